//! Points at copies and at runs of them.

use super::Topic;
use crate::analyze::duplicates::{Example, Pattern, RecordCopy, Run};
use crate::report::{Evidence, words};

impl Topic<'_> {
    /// Where the first copy is and, if there is one, the second, to which the evidence points.
    pub(super) fn example(&self, example: &Example) -> Evidence {
        let Example {
            label,
            first,
            again,
        } = example;
        self.evidence(
            again.as_ref().unwrap_or(first),
            self.copies(label, first, again.as_ref()),
        )
    }

    pub(super) fn run(&self, run: &Run) -> Evidence {
        let catalog = &self.inspection.catalog;
        let mut text = self.copies(&run.label, &run.first_original, Some(&run.first));
        if run.pattern == Pattern::Loop {
            let span_ms = run
                .last
                .timestamp
                .saturating_sub(run.first_original.timestamp);
            text += &format!("; {} in all", words::count(run.copies, "copy"));
            if span_ms > 0 {
                text += &format!(
                    ", about one every {}",
                    words::duration(span_ms / run.records as i64)
                );
            }
        } else if run.records > 1 {
            let partition = &catalog[run.first.partition()];
            let repeats = range(&run.first, &run.last);
            let others = words::number(run.records - 1);
            let is_in_place = run.has_ordered_originals
                && run.first_original.partition() == run.first.partition();
            let story = match is_in_place {
                true => format!(
                    "{partition} {} came again as {repeats}",
                    range(&run.first_original, &run.last_original)
                ),
                false => format!("came again as {partition} {repeats}"),
            };
            text = format!(
                "{} and {others} more  {story}{}",
                self.label(&run.label),
                later(&run.first_original, &run.first)
            );
        } else if run.copies > 2 {
            text += &format!("; {} in all", words::count(run.copies, "copy"));
        }
        self.evidence(&run.first, text)
    }

    fn copies(&self, label: &[u8], first: &RecordCopy, again: Option<&RecordCopy>) -> String {
        let catalog = &self.inspection.catalog;
        let epoch = |copy: &RecordCopy| copy.producer().map(|producer| producer.epoch);
        let shows_epoch = again.is_some_and(|again| epoch(first) != epoch(again));
        let mut text = format!(
            "{}  {} {}",
            self.label(label),
            catalog[first.partition()],
            describe(first, shows_epoch)
        );
        if let Some(again) = again {
            text += ", again at ";
            if again.partition() != first.partition() {
                text += &format!("{} ", catalog[again.partition()]);
            }
            text += &(describe(again, shows_epoch) + &later(first, again));
        }
        text
    }

    fn evidence(&self, copy: &RecordCopy, text: String) -> Evidence {
        let replica = self.inspection.catalog.chosen(copy.partition());
        replica.evidence(self.duplicates.store.address(copy), copy.offset, text)
    }
}

fn describe(copy: &RecordCopy, shows_epoch: bool) -> String {
    let mut facts = Vec::new();
    if let Some(producer) = copy.producer() {
        facts.push(format!("producer {}", producer.id));
        facts.extend(shows_epoch.then(|| format!("epoch {}", producer.epoch)));
        facts.extend((producer.sequence >= 0).then(|| format!("sequence {}", producer.sequence)));
    }
    facts.extend((!copy.outcome().is_delivered()).then(|| copy.outcome().name().into()));
    match facts.is_empty() {
        true => format!("offset {}", copy.offset),
        false => format!("offset {} ({})", copy.offset, facts.join(", ")),
    }
}

fn range(first: &RecordCopy, last: &RecordCopy) -> String {
    let offsets = format!("offsets {}-{}", first.offset, last.offset);
    match first
        .producer_id()
        .filter(|_| first.producer_id() == last.producer_id())
    {
        Some(id) => format!("{offsets} (producer {id})"),
        None => offsets,
    }
}

fn later(first: &RecordCopy, again: &RecordCopy) -> String {
    if again.timestamp > first.timestamp && first.timestamp >= 0 {
        format!(
            ", {} later",
            words::duration(again.timestamp - first.timestamp)
        )
    } else {
        String::new()
    }
}
