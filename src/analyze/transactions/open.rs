//! An open transaction as a finding, with its commands, and as a row of `open_transactions`.

use super::kinds::{HANGING_TRANSACTION, OPEN_TRANSACTION};
use super::verdict::{Case, Judgement, Verdict};
use crate::analyze::groups::Groups;
use crate::format::CONSUMER_OFFSETS;
use crate::log::LONG_WAIT_MS;
use crate::report::{Evidence, Finding, Severity, Value, words};
use crate::row;

pub const COLUMNS: [&str; 13] = [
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

impl Case<'_> {
    pub fn blocked_groups(&self, groups: &Groups) -> Vec<String> {
        if !self.source.is(CONSUMER_OFFSETS) {
            return groups.blocked_at(self.source, self.history, self.open.first_offset);
        }
        let waiting = groups.coordinator.positions.iter().filter(|position| {
            position.home == self.source.id
                && position
                    .pending
                    .is_some_and(|(producer_id, _)| producer_id == self.open.producer_id)
                && (self.source.partition.is_selected
                    || self.catalog.scope.has(&position.topic, position.partition))
        });
        waiting
            .map(|position| position.group.to_string())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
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
        format!(
            "{} --start-offset {}",
            self.on_partition("abort"),
            self.open.first_offset
        )
    }

    pub fn row(&self, judgement: Judgement, blocked: Vec<String>) -> [Value<'static>; 13] {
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

    pub fn finding(&self, judgement: &Judgement, blocked: &[String]) -> Finding {
        let (open, partition) = (self.open, self.source.partition);
        let whose = self.coordinator.name(open.producer_id);
        let age = judgement
            .age
            .filter(|age| *age > 0)
            .map_or(String::new(), |age| {
                format!(" for at least {}", words::duration(age))
            });
        let finding = if judgement.verdict == Verdict::Hanging {
            let describe = self.owner().map(|owner| {
                self.tool(&format!(
                    "describe {}",
                    option("--transactional-id", &owner.transactional_id)
                ))
            });
            let commands = [
                Some(self.on_partition("describe-producers")),
                describe,
                Some(self.abort_command()),
            ];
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
                .severity(if judgement.age >= Some(LONG_WAIT_MS) {
                    Severity::Warning
                } else {
                    Severity::Note
                })
                .suspected_if(judgement.verdict == Verdict::Unconfirmed)
                .cause(format!(
                    "{}: {}",
                    judgement.verdict.name(),
                    judgement.reason
                ))
                .next(&judgement.next_step)
        };
        finding
            .at(&partition.topic, partition.index)
            .evidence(self.evidence(judgement, blocked))
    }

    fn abort_advice(&self) -> String {
        let is_aborted_work = self.open.follows_abort
            || self
                .watch()
                .is_some_and(|watch| watch.last_decision.is_some() && !watch.has_committed);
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
        let mut held = format!(
            "it holds back {} ({})",
            words::count(open.records_held, "record"),
            words::bytes(open.bytes_held)
        );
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
        let data = match open.address {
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
                let snapshot = self
                    .source
                    .replica
                    .files
                    .directory
                    .join(format!("{:020}.snapshot", open.open_up_to));
                Evidence::new(format!(
                    "its data at offset {first_offset} is deleted, but the producer snapshot keeps it open; {held}"
                ))
                .file(&snapshot)
                .offset(first_offset)
            }
        };
        let coordinator = self.owner().zip(judgement.witness).map(|(owner, witness)| {
            let home = self.catalog.chosen(owner.home);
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
    format!(
        "{name}{}{}",
        if value.starts_with('-') { "=" } else { " " },
        words::quoted(value)
    )
}
