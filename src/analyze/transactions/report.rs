//! Findings and the `open_transactions` table.

use super::Transactions;
use super::coordinator::Coordinator;
use super::kinds::{HANGING_TRANSACTION, LATE_WRITE, MARKER_MISSING, OPEN_TRANSACTION, SPLIT_TRANSACTION};
use super::verdict::{Case, Judgement, Verdict};
use super::watch::Watch;
use crate::analyze::Inspection;
use crate::analyze::groups::Groups;
use crate::format::{CONSUMER_OFFSETS, TRANSACTION_STATE};
use crate::report::{EXAMPLES, Evidence, Finding, NotCovered, Report, Severity, Table, Value, words};
use crate::row;
use crate::scan::{Catalog, Histories, History, LONG_WAIT_MS, Source};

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

/// With `only`, keeps to that transactional id.
pub fn report(
    inspection: &Inspection,
    histories: &Histories,
    transactions: &Transactions,
    groups: &Groups,
    only: Option<&str>,
) -> Report {
    let (catalog, coordinator) = (&inspection.catalog, &transactions.coordinator);
    let is_asked = |producer_id| {
        only.is_none() || coordinator.owner(producer_id).map(|owner| owner.transactional_id.as_str()) == only
    };
    let (mut report, mut rows) = (Report::default(), Vec::new());
    for (source, history) in histories.all(catalog).filter(|(source, _)| source.is_leading()) {
        for open in history.open.iter().filter(|open| is_asked(open.producer_id)) {
            let case = Case { catalog, histories, coordinator, source, history, open };
            // A pending commit stops a group in the topic that was asked about.
            let blocked = case.blocked_groups(groups);
            if source.partition.is_selected || source.is(CONSUMER_OFFSETS) && !blocked.is_empty() {
                let judgement = case.judge();
                report.findings.push(case.finding(&judgement, &blocked));
                rows.push(case.row(judgement, blocked));
            }
        }
        report
            .findings
            .extend(missing_markers(source, history).filter(|_| source.partition.is_selected && only.is_none()));
    }
    let mut watches: Vec<_> = coordinator
        .watches
        .iter()
        .filter(|(_, watch)| !(watch.late_writes.is_empty() && watch.contradictions.is_empty()))
        .collect();
    watches.sort_by_key(|(producer_id, watch)| (watch.partition_id, *producer_id));
    for (producer_id, watch) in watches
        .into_iter()
        .filter(|(producer_id, watch)| is_asked(*producer_id) && catalog.partitions[watch.partition_id].is_selected)
    {
        report.findings.extend(late_writes(catalog, coordinator, *producer_id, watch));
        report.findings.extend(contradictions(catalog, coordinator, *producer_id, watch));
    }
    if rows.is_empty() {
        report.all_clear.push(
            only.map_or("no open transaction holds readers back.".into(), |id| {
                format!("{id} has no open transaction.")
            }),
        );
    }
    report.tables.push(Table::listed("open_transactions", &COLUMNS, rows));
    report.not_covered.extend(coordinator.undecoded.not_covered(catalog));
    let has_transactions =
        histories.selected(catalog).any(|(_, history)| history.markers > 0 || !history.open.is_empty());
    if has_transactions
        && (catalog.topic(TRANSACTION_STATE).is_empty() || !catalog.absent_partitions(TRANSACTION_STATE).is_empty())
    {
        let message = format!(
            "late writes and split transactions of the ids whose partition of {TRANSACTION_STATE} is not in this copy"
        );
        report.not_covered.push(NotCovered::new(message).at(TRANSACTION_STATE, None));
    }
    report
}

impl Case<'_> {
    fn blocked_groups(&self, groups: &Groups) -> Vec<String> {
        if !self.source.is(CONSUMER_OFFSETS) {
            return groups.blocked_at(self.source, self.history, self.open.first_offset);
        }
        let waiting = groups.coordinator.positions.iter().filter(|position| {
            position.home == self.source.id
                && position.pending.is_some_and(|(producer_id, _)| producer_id == self.open.producer_id)
                && (self.source.partition.is_selected || self.catalog.scope.has(&position.topic, position.partition))
        });
        waiting.map(|position| position.group.clone()).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn tool(&self, arguments: &str) -> String {
        format!("kafka-transactions.sh --bootstrap-server \"$BOOTSTRAP\" {arguments}")
    }

    fn on_partition(&self, action: &str) -> String {
        self.tool(&format!(
            "{action} {} --partition {}",
            option("--topic", &self.source.partition.topic),
            self.source.partition.index
        ))
    }

    /// Only this form names the first offset, and so cannot hit a later transaction.
    fn abort_command(&self) -> String {
        format!("{} --start-offset {}", self.on_partition("abort"), self.open.first_offset)
    }

    fn row(&self, judgement: Judgement, blocked: Vec<String>) -> [Value<'static>; 13] {
        let (open, partition) = (self.open, self.source.partition);
        row![
            partition.topic.clone(),
            partition.index,
            open.producer_id,
            open.producer_epoch,
            open.first_offset,
            self.owner().map(|owner| owner.transactional_id.clone()),
            judgement.verdict.name(),
            judgement.reason,
            judgement.age,
            open.records_held,
            open.bytes_held,
            Value::from_iter(blocked),
            (judgement.verdict == Verdict::Hanging).then(|| self.abort_command()),
        ]
    }

    fn finding(&self, judgement: &Judgement, blocked: &[String]) -> Finding {
        let (open, partition) = (self.open, self.source.partition);
        let whose = name(self.coordinator, open.producer_id);
        let age = judgement
            .age
            .filter(|age| *age > 0)
            .map_or(String::new(), |age| format!(" for at least {}", words::duration(age)));
        let finding = if judgement.verdict == Verdict::Hanging {
            let describe = self
                .owner()
                .map(|owner| self.tool(&format!("describe {}", option("--transactional-id", &owner.transactional_id))));
            let commands = [Some(self.on_partition("describe-producers")), describe, Some(self.abort_command())];
            HANGING_TRANSACTION
                .finding(format!(
                    "{partition} is stuck at offset {}: a transaction of {whose} has hung there{age}",
                    open.first_offset.max(self.history.log_start)
                ))
                .cause(if open.follows_abort {
                    format!("a write landed after its transaction's ABORT marker. {}", judgement.reason)
                } else {
                    judgement.reason.clone()
                })
                .next(self.abort_advice())
                .commands(commands.into_iter().flatten())
        } else {
            OPEN_TRANSACTION
                .finding(format!(
                    "{partition} has had a transaction of {whose} open at offset {}{age}",
                    open.first_offset
                ))
                .severity(if judgement.age >= Some(LONG_WAIT_MS) { Severity::Warning } else { Severity::Note })
                .suspected_if(judgement.verdict == Verdict::Unconfirmed)
                .cause(format!("{}: {}", judgement.verdict.name(), judgement.reason))
                .next(&judgement.next_step)
        };
        finding.at(&partition.topic, partition.index).evidence(self.evidence(judgement, blocked))
    }

    fn abort_advice(&self) -> String {
        let is_aborted_work = self.open.follows_abort
            || self.watch().is_some_and(|watch| watch.last_decision.is_some() && !watch.has_committed);
        let risk = if is_aborted_work {
            ""
        } else {
            " The data may belong to a transaction that committed and lost its marker: aborting discards it."
        };
        format!(
            "set BOOTSTRAP, and confirm on the live cluster that producer {} still starts at offset {} and that no ongoing transaction lists {}. Then abort; that cannot be undone.{risk}",
            self.open.producer_id, self.open.first_offset, self.source.partition
        )
    }

    fn evidence(&self, judgement: &Judgement, blocked: &[String]) -> Vec<Evidence> {
        let (open, first_offset) = (self.open, self.open.first_offset);
        let mut held =
            format!("it holds back {} ({})", words::count(open.records_held, "record"), words::bytes(open.bytes_held));
        if self.source.partition.is_compacted {
            held += ", and stalls compaction";
        }
        if !blocked.is_empty() {
            held += &format!(
                "; {} blocked: {}",
                words::verb(blocked.len() as u64, "group", "groups"),
                words::list(blocked, 5)
            );
        }
        let data = match open.place {
            Some(place) => self.source.evidence(
                place,
                first_offset,
                format!(
                    "offset {first_offset}, epoch {}: {} with no marker; {held}",
                    open.producer_epoch,
                    words::count(open.records, "record")
                ),
            ),
            None => {
                let snapshot = self.source.replica.directory.join(format!("{:020}.snapshot", open.open_up_to));
                Evidence::new(format!(
                    "its data at offset {first_offset} is deleted, but the producer snapshot keeps it open; {held}"
                ))
                .file(&snapshot)
                .offset(first_offset)
            }
        };
        let coordinator = self.owner().zip(judgement.witness).map(|(owner, witness)| {
            let home = self.catalog.leading(owner.home);
            home.evidence(
                witness.place,
                witness.offset,
                format!(
                    "{} offset {}: {:?}, epoch {}",
                    home.partition, witness.offset, witness.state, witness.producer_epoch
                ),
            )
        });
        [data].into_iter().chain(coordinator).collect()
    }
}

/// A value that starts with a dash must not pass for an option.
fn option(name: &str, value: &str) -> String {
    format!("{name}{}{}", if value.starts_with('-') { "=" } else { " " }, words::quoted(value))
}

fn name(coordinator: &Coordinator, producer_id: i64) -> String {
    coordinator.owner(producer_id).map_or(format!("producer {producer_id}"), |owner| {
        format!("{} (producer {producer_id})", owner.transactional_id)
    })
}

fn late_writes(catalog: &Catalog, coordinator: &Coordinator, producer_id: i64, watch: &Watch) -> Option<Finding> {
    let source = catalog.leading(watch.partition_id);
    let in_range = watch.late_writes.iter().filter(|late| {
        late.data
            .after_abort
            .is_some_and(|(_, time)| catalog.scope.overlaps(time, late.commit.map_or(i64::MAX, |commit| commit.1)))
    });
    let late: Vec<_> = in_range.filter_map(|late| Some((late, late.lead?, late.data.after_abort?.0))).collect();
    let evidence = late.iter().take(EXAMPLES).map(|(late, (lead, _), abort)| {
        let ending = late.commit.map_or("that transaction is still open".into(), |(offset, _)| format!("the COMMIT at offset {offset} delivered it"));
        let text = format!(
            "offset {} ({}) follows the ABORT at offset {abort}, {} before the next transaction added the partition; {ending}",
            late.data.first_offset, words::count(late.data.first_records, "record"), words::duration(*lead)
        );
        source.evidence(late.data.place, late.data.first_offset, text)
    });
    let is_proven = late.iter().any(|(_, (_, is_proven), _)| *is_proven);
    let message = format!(
        "{} has a write of {} that was meant to be aborted, and that its next transaction took over",
        source.partition,
        name(coordinator, producer_id)
    );
    let finding = LATE_WRITE
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(late.len() as u64)
        .evidence(evidence);
    (!late.is_empty())
        .then(|| finding.suspected_if(!is_proven).severity(if is_proven { Severity::Error } else { Severity::Warning }))
}

fn contradictions(catalog: &Catalog, coordinator: &Coordinator, producer_id: i64, watch: &Watch) -> Option<Finding> {
    let source = catalog.leading(watch.partition_id);
    let split: Vec<_> = watch
        .contradictions
        .iter()
        .filter(|(_, decision)| catalog.scope.overlaps(decision.start_time, decision.time))
        .collect();
    let evidence = split.iter().take(EXAMPLES).map(|(ending, decision)| {
        let marker = if ending.committed { "only COMMITs from" } else { "an ABORT at" };
        let text = format!(
            "{marker} offset {}, but the coordinator decided {:?} at {}",
            ending.offset,
            decision.state,
            words::time(decision.time)
        );
        source.evidence(ending.place, ending.offset, text)
    });
    let message = format!(
        "a transaction of {} ended differently in {} than everywhere else",
        name(coordinator, producer_id),
        source.partition
    );
    // Times from two brokers' clocks identify a transaction less surely than its own epoch does.
    let is_proven =
        catalog.clock_skew() == 0 || split.iter().any(|(ending, decision)| decision.bumps_epoch && !ending.committed);
    let finding = SPLIT_TRANSACTION
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(split.len() as u64);
    (!split.is_empty()).then(|| finding.evidence(evidence).suspected_if(!is_proven))
}

fn missing_markers(source: Source<'_>, history: &History) -> Option<Finding> {
    // Damage that took the marker is a finding of its own.
    let unmarked: Vec<_> = history
        .forgotten
        .iter()
        .filter(|open| !history.losses().any(|gap| gap.offsets.end > open.first_offset))
        .collect();
    let evidence = unmarked.iter().take(EXAMPLES).filter_map(|open| {
        let text = format!(
            "producer {}: {} from offset {}",
            open.producer_id,
            words::count(open.records, "record"),
            open.first_offset
        );
        Some(source.evidence(open.place?, open.first_offset, text))
    });
    let message = format!(
        "{} has transactional data with no marker, which its producer snapshot does not hold open",
        source.partition
    );
    let finding = MARKER_MISSING
        .finding(message)
        .at(&source.partition.topic, source.partition.index)
        .count(unmarked.len() as u64);
    (!unmarked.is_empty()).then(|| finding.evidence(evidence))
}
