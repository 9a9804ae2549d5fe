//! The finding about records that follow a later one of their key.

use super::Topic;
use super::kinds::OUT_OF_ORDER;
use crate::analyze::duplicates::LateRecord;
use crate::report::{EXAMPLES, Evidence, Finding, Severity, words};

impl Topic<'_> {
    pub(super) fn out_of_order(&self) -> Option<Finding> {
        let found = self.result.out_of_order.as_ref()?;
        let count = found.records.len() as u64;
        let message = format!(
            "{}{} in {} {} a later record of the same key",
            if found.may_be_more { "at least " } else { "" },
            words::count(count, "record"),
            self.result.name,
            words::verb(count, "follows", "follow"),
        );
        let follows = |a: &LateRecord, b: &LateRecord| {
            a.partition == b.partition && a.key == b.key && a.offset + 1 == b.offset
        };
        let stretches = found.records.chunk_by(follows).take(EXAMPLES);
        let finding = OUT_OF_ORDER
            .finding(message)
            .at(&self.result.name, None)
            .count(count)
            .suspected_if(true)
            .evidence(stretches.map(|records| self.late_records(records)));
        let retry =
            "the producer has no idempotence, and its retry of a batch landed behind later ones.";
        Some(match &found.counter {
            Some(counter) => finding.cause(format!(
                "{retry} Both the timestamps and {} step back.",
                self.field(counter)
            )),
            None => (finding.severity(Severity::Note)).cause(format!(
                "perhaps {retry} Only the timestamps say so, and two senders' clocks may differ."
            )),
        })
    }

    fn late_records(&self, records: &[LateRecord]) -> Evidence {
        let first = &records[0];
        let replica = self.inspection.catalog.chosen(first.partition);
        let offsets = match records {
            [_, .., last] => format!("offsets {}-{} were", first.offset, last.offset),
            _ => format!("offset {} was", first.offset),
        };
        let text = format!(
            "{}  {} {offsets} sent {} before offset {}",
            self.label(&first.key),
            replica.partition,
            words::duration(first.follows_timestamp - first.timestamp),
            first.follows_offset,
        );
        replica.evidence(first.address, first.offset, text)
    }
}
