//! An open transaction as a finding with its commands, and as a row of `open_transactions`.

use super::kinds::{HANGING_TRANSACTION, OPEN_TRANSACTION};
use super::producer_name;
use super::tool::Tool;
use crate::analyze::Inspection;
use crate::analyze::transactions::{AbortForm, JudgedTransaction, Reason, Verdict};
use crate::format::TRANSACTION_STATE;
use crate::log::{Catalog, LONG_WAIT_MS, Partition};
use crate::report::{Evidence, Finding, Severity, Table, Value, words};
use crate::row;

const COLUMNS: [&str; 13] = [
    "topic",
    "partition",
    "producer_id",
    "producer_epoch",
    "first_offset",
    "transactional_id",
    "verdict",
    "reason",
    "age_ms",
    "records_held",
    "bytes_held",
    "blocked_groups",
    "abort_command",
];

pub fn table(inspection: &Inspection, all: &[JudgedTransaction]) -> Table {
    let catalog = &inspection.catalog;
    let tool = Tool::new(inspection);
    let rows = all.iter().map(|open| {
        let partition = &catalog[open.partition];
        let JudgedTransaction {
            transaction,
            judgement,
            ..
        } = open;
        let verdict: &str = judgement.verdict().into();
        row![
            partition.topic.clone(),
            partition.index,
            transaction.producer_id,
            transaction.producer_epoch,
            transaction.first_offset,
            open.transactional_id.as_deref().map(String::from),
            verdict,
            reason(catalog, open),
            judgement.age_ms,
            transaction.records_held,
            transaction.bytes_held,
            Value::from_iter(open.blocked_groups.iter().map(|it| it.to_string())),
            judgement
                .abort
                .map(|form| tool.abort(partition, open, form)),
        ]
    });
    Table::listed("open_transactions", &COLUMNS, rows)
}

pub fn finding(inspection: &Inspection, open: &JudgedTransaction) -> Finding {
    let catalog = &inspection.catalog;
    let partition = &catalog[open.partition];
    let JudgedTransaction {
        transaction,
        judgement,
        ..
    } = open;
    let whose = producer_name(open.transactional_id.as_deref(), transaction.producer_id);
    let age = match judgement.age_ms {
        Some(age @ 1..) => format!(" for at least {}", words::duration(age)),
        _ => String::new(),
    };
    let reason = reason(catalog, open);
    let first_offset = transaction.first_offset;
    let finding = if let Some(form) = judgement.abort {
        let stuck_at = first_offset.max(partition.log_start);
        let message = format!(
            "{partition} is stuck at offset {stuck_at}: a transaction of {whose} has hung there{age}"
        );
        let cause = if transaction.follows_abort {
            format!("a write landed after its transaction's ABORT marker. {reason}")
        } else {
            reason
        };
        let tool = Tool::new(inspection);
        let held = words::count(transaction.records_held, "record");
        HANGING_TRANSACTION
            .finding(message)
            .when(&format!(", holding back {held} since"), judgement.began_by)
            .cause(cause)
            .next(abort_advice(&tool, partition, open, form))
            .commands(tool.confirm_and_abort(partition, open, form))
    } else {
        let message = format!(
            "{partition} has had a transaction of {whose} open at offset {first_offset}{age}"
        );
        let is_old = judgement.age_ms >= Some(LONG_WAIT_MS);
        let verdict: &str = judgement.verdict().into();
        OPEN_TRANSACTION
            .finding(message)
            .severity(if is_old {
                Severity::Warning
            } else {
                Severity::Note
            })
            .cause(format!("{verdict}: {reason}"))
            .next(next_step(catalog, open))
    };
    finding
        .suspected_if(!judgement.is_proven)
        .at(&partition.topic, partition.index)
        .about(format!(
            "producer {} from offset {first_offset}",
            transaction.producer_id
        ))
        .evidence([data_evidence(catalog, open)])
        .evidence(coordinator_evidence(catalog, open))
}

fn reason(catalog: &Catalog, open: &JudgedTransaction) -> String {
    let partition = &catalog[open.partition];
    let id = open.transactional_id.as_deref().unwrap_or_default();
    match open.judgement.reason {
        Reason::Released(released) => format!(
            "{id} was {:?} at {} and has not held {partition} since, so the coordinator will \
             never write this marker.",
            released.state,
            words::time(released.time)
        ),
        Reason::NoOwner => "no transactional id has this producer id, so no coordinator will \
             ever write its marker."
            .into(),
        Reason::TwoPhase => format!("{id} is in a two-phase transaction, which has no timeout."),
        Reason::WithinTimeout {
            deadline,
            timeout_ms,
        } => format!(
            "the coordinator holds it for {id}, and aborts it at {} (timeout {}).",
            words::time(deadline),
            words::duration(timeout_ms)
        ),
        Reason::PastTimeout { deadline } => format!(
            "the coordinator holds it for {id}, past its timeout at {}.",
            words::time(deadline)
        ),
        Reason::MarkerOwed(state) => {
            format!("{id} is in {state:?}: the coordinator has decided, and still owes the marker.")
        }
        Reason::InFlight => "it began or ended while eos was reading the cluster.".into(),
        Reason::OwnerMayBeHidden => {
            "no transactional id that this user may describe has that producer id.".into()
        }
        Reason::MarkerMayBeUnread => {
            "its marker may lie in a range of this copy that is damaged or missing.".into()
        }
        Reason::DataMayBeOlder { released_at } => format!(
            "the coordinator has not held {partition} for {id} since {}, but no broker timestamp \
             in this copy of the partition is late enough to show that the marker never came.",
            words::time(released_at)
        ),
        Reason::CoordinatorIsOlder { partition, epoch } => format!(
            "the copy of {} is older than this data: it ends at epoch {epoch} of {id}, and the \
             data has epoch {}.",
            catalog[partition], open.transaction.producer_epoch
        ),
        Reason::CoordinatorMayBeOlder(partition) => format!(
            "the copy of {} may be older than this data, so the coordinator may know more than \
             it shows.",
            catalog[partition]
        ),
        Reason::CoordinatorUnread(partition) => format!(
            "{} has records that eos could not read, and they may concern it.",
            catalog[partition]
        ),
        Reason::OwnerMayBeNewer => format!(
            "no transactional id in this copy has that producer id, but {TRANSACTION_STATE} may \
             have been copied before it began."
        ),
        Reason::CoordinatorAbsent => "its coordinator's log is not in this copy.".into(),
    }
}

/// What would settle or end a transaction that is not proven to hang.
fn next_step(catalog: &Catalog, open: &JudgedTransaction) -> String {
    let data = &catalog[open.partition];
    let is_live = catalog.chosen(open.partition).live.is_some();
    let needs_copy = open.judgement.verdict() == Verdict::Unconfirmed;
    match open.judgement.reason {
        Reason::OwnerMayBeHidden => {
            "run eos as a user with Describe on every TransactionalId.".into()
        }
        _ if is_live && needs_copy => {
            "read the cluster again, or ask it with kafka-transactions.sh find-hanging.".into()
        }
        Reason::Released(_) | Reason::NoOwner => HANGING_TRANSACTION.remedy.into(),
        Reason::TwoPhase => {
            "have the transaction manager that prepared it commit or abort it.".into()
        }
        Reason::WithinTimeout { .. } => "wait, or start a producer under that transactional.id, \
             which ends it at once. Do not abort it by hand."
            .into(),
        Reason::PastTimeout { .. } => "the coordinator owes the abort. If readers are still \
             stuck, check that it is running; do not abort by hand."
            .into(),
        Reason::MarkerOwed(_) => "check that the coordinator can reach this partition's leader. \
             An abort by hand could split the transaction."
            .into(),
        Reason::InFlight => "nothing, unless the next run shows it too.".into(),
        Reason::MarkerMayBeUnread => format!("copy {data} again, or from another replica."),
        Reason::DataMayBeOlder { .. } => format!(
            "copy {data} again, or ask the live cluster with kafka-transactions.sh find-hanging."
        ),
        Reason::CoordinatorIsOlder { partition, .. } | Reason::CoordinatorMayBeOlder(partition) => {
            format!("copy {} again, after the data.", catalog[partition])
        }
        Reason::CoordinatorUnread(partition) => {
            format!(
                "copy {} again, or from another replica.",
                catalog[partition]
            )
        }
        Reason::OwnerMayBeNewer => format!("copy {TRANSACTION_STATE}-* again, after the data."),
        Reason::CoordinatorAbsent => format!(
            "fetch {} from the brokers that hold them, and run eos on all the copies together.",
            absent_coordinators(catalog)
        ),
    }
}

fn absent_coordinators(catalog: &Catalog) -> String {
    if !catalog.has_topic(TRANSACTION_STATE) {
        return format!("{TRANSACTION_STATE}-*");
    }
    let absent = catalog.absent_partitions(TRANSACTION_STATE);
    let names = absent
        .iter()
        .map(|number| format!("{TRANSACTION_STATE}-{number}"));
    words::list(names, 8)
}

fn abort_advice(
    tool: &Tool,
    partition: &Partition,
    open: &JudgedTransaction,
    form: AbortForm,
) -> String {
    let producer_id = open.transaction.producer_id;
    let first_offset = open.transaction.first_offset;
    let set_up = if tool.knows_address {
        ""
    } else {
        "set BOOTSTRAP, and "
    };
    let mut advice = match form {
        AbortForm::StartOffset => format!(
            "{set_up}confirm on the live cluster that producer {producer_id} still \
             starts at offset {first_offset} and that no ongoing transaction lists {partition}. \
             Then abort; that cannot be undone."
        ),
        AbortForm::ProducerId { .. } => format!(
            "this broker seems older than Kafka 2.8, so the abort must name the producer, and \
             hits whatever producer {producer_id} has open in {partition}. Stop that producer, \
             and confirm on a fresh copy that it still hangs at offset {first_offset}. Then set \
             BOOTSTRAP and abort, with the tool of Kafka 3.x and not 4; that cannot be undone."
        ),
    };
    if !open.judgement.is_aborted_work {
        advice += " The data may belong to a transaction that committed and lost its marker: \
                   aborting discards it.";
    }
    advice
}

fn data_evidence(catalog: &Catalog, open: &JudgedTransaction) -> Evidence {
    let replica = catalog.chosen(open.partition);
    let transaction = &open.transaction;
    let offset = transaction.first_offset;
    let mut held = format!(
        "it holds back {} ({})",
        words::count(transaction.records_held, "record"),
        words::bytes(transaction.bytes_held)
    );
    if replica.partition.is_compacted {
        held += ", and stalls compaction";
    }
    if !open.blocked_groups.is_empty() {
        let noun = words::verb(open.blocked_groups.len() as u64, "group", "groups");
        held += &format!("; {noun} blocked: {}", words::list(&open.blocked_groups, 5));
    }
    if let Some(address) = transaction.address {
        let records = words::count(transaction.records, "record");
        let epoch = transaction.producer_epoch;
        let text = format!("offset {offset}, epoch {epoch}: {records} with no marker; {held}");
        return replica.evidence(address, offset, text);
    }
    let fate = if offset < replica.partition.log_start {
        "is deleted"
    } else {
        "was not read"
    };
    let keeper = if replica.live.is_some() {
        "its leader"
    } else {
        "the producer snapshot"
    };
    let text = format!("its data at offset {offset} {fate}, but {keeper} keeps it open; {held}");
    let evidence = replica.evidence_at_offset(offset, text);
    if replica.live.is_some() || !replica.has_files() {
        return evidence;
    }
    let snapshot = format!("{:020}.snapshot", transaction.open_up_to);
    evidence.file(&replica.files.directory.join(snapshot))
}

fn coordinator_evidence(catalog: &Catalog, open: &JudgedTransaction) -> Option<Evidence> {
    let (partition, witness) = open.judgement.witness?;
    let replica = catalog.chosen(partition);
    let text = format!(
        "{} offset {}: {:?}, epoch {}",
        replica.partition, witness.offset, witness.state, witness.producer_epoch
    );
    Some(replica.evidence(witness.address, witness.offset, text))
}
