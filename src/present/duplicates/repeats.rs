//! The findings about events that came more than once.

use super::Topic;
use super::kinds::{ABORTED_COPY_VISIBLE, DUPLICATE_RECORDS, REPEATED_SNAPSHOT};
use super::story::{self, Story};
use crate::analyze::duplicates::{Cause, Example, Method, Pattern, Repeats, Run, WiderKey};
use crate::payload::identity::{Basis, Sender};
use crate::report::{EXAMPLES, Finding, Severity, words};

/// A terminal shows this many rows of a table.
const ROWS_SHOWN: u64 = 40;

/// A number selects a column of a tab-separated value.
fn in_words(selector: String) -> String {
    match selector.parse::<u8>() {
        Ok(number) => format!("column {number}"),
        Err(_) => selector,
    }
}

impl Topic<'_> {
    pub(super) fn repeats(&self, repeats: &Repeats) -> Finding {
        let given_key = self.given_key().filter(|_| repeats.basis.is_none());
        let key = given_key.clone().or_else(|| self.learned_key());
        let story = Story::of(
            repeats,
            self.result.sender,
            key.as_deref().unwrap_or("a business key"),
        );
        let cause: &str = repeats.cause.into();
        let shown = &repeats.runs[..repeats.runs.len().min(EXAMPLES)];
        let mut finding = DUPLICATE_RECORDS
            .finding(self.message(repeats, story.how))
            .at(&self.result.name, None)
            .about(if given_key.is_some() {
                format!("{cause} by key")
            } else {
                cause.into()
            })
            .count(repeats.totals.events)
            .evidence(shown.iter().map(|run| self.run(run)))
            .cause(format!("{cause}: {}", story.why))
            .next(story.remedy)
            .suspected_if(
                self.result.has_doubtful_outcomes && repeats.totals.resting_on_markers > 0,
            );
        if !self.is_told_as_restart(repeats) || repeats.totals.same_timestamp > 0 {
            let lead = match repeats.totals.same_timestamp {
                0 if repeats.run_count == 1 => ", at",
                0 => ", beginning at",
                _ => ", with timestamps from",
            };
            finding = finding.when(lead, repeats.times.first);
        }
        if repeats.totals.events > EXAMPLES as u64 {
            let format: &[_] = if repeats.totals.events > ROWS_SHOWN {
                &["--format", "json"]
            } else {
                &[]
            };
            let command = self.command(given_key.as_deref(), format);
            finding.more = Some(format!(
                "all {}: {command}",
                words::number(repeats.totals.events)
            ));
        }
        match (repeats.basis, &self.result.method, &self.result.wider_key) {
            (Some(basis), Some(method), _) => self.as_learned(finding, repeats, basis, method),
            (None, _, Some(wider)) => self.as_different_events(finding, repeats, wider),
            _ => finding,
        }
    }

    fn given_key(&self) -> Option<String> {
        self.query.key.as_ref().map(ToString::to_string)
    }

    pub(super) fn learned_key(&self) -> Option<String> {
        let key = self.result.method.as_ref()?.key.as_ref()?;
        Some(self.key(key))
    }

    /// A key made of the records' own field names.
    fn key(&self, key: &str) -> String {
        Vec::from_iter(key.split(',').map(|field| self.field(field))).join(",")
    }

    fn is_told_as_restart(&self, repeats: &Repeats) -> bool {
        self.result.sender.is_some()
            && repeats.pattern == Pattern::Replay
            && repeats.cause != Cause::Retry
            && repeats.totals.uncommitted < repeats.totals.events
            && (repeats.basis.is_some() || self.result.wider_key.is_none())
    }

    fn message(&self, repeats: &Repeats, how: &str) -> String {
        let topic = &self.result.name;
        let events = repeats.totals.events;
        if let Some(sender) = self.result.sender
            && self.is_told_as_restart(repeats)
        {
            let noun = if sender == Sender::Debezium {
                "change"
            } else {
                "record"
            };
            let told = format!(
                "{} sent {} to {topic} again",
                story::name(sender),
                words::count(events, noun)
            );
            return match repeats.totals.same_timestamp {
                0 => format!(
                    "{told} after a restart at {}",
                    words::time(repeats.times.first)
                ),
                // The copies keep the source's timestamps, which do not say when it happened.
                _ => format!("{told} after a restart"),
            };
        }
        let subject = match (repeats.basis, self.given_key()) {
            (None, Some(key)) => format!("{} of {}", words::count(events, "value"), in_words(key)),
            _ => words::count(events, "event"),
        };
        let times = match repeats.totals.surplus {
            surplus if surplus == events => "twice".into(),
            surplus if events == 1 => format!("{} times", words::number(surplus + 1)),
            surplus if repeats.pattern == Pattern::Loop => {
                format!("{} times in all", words::number(surplus + events))
            }
            _ => "more than once".into(),
        };
        let mut message = format!(
            "{subject} in {topic} {} written {times}, {how}",
            words::verb(events, "was", "were")
        );
        // Records that share one item of a list differ in their other items, which says nothing of that one.
        let has_list = self.query.key.as_ref().is_some_and(|key| key.has_list());
        if !repeats.differs_in.is_empty() && !has_list {
            let fields = repeats
                .differs_in
                .iter()
                .map(|field| in_words(self.field(field)));
            message += &format!("; the copies differ in {}", words::list(fields, 3));
        }
        message
    }

    /// Without a key, only a source position or a repeated batch proves that two records are one event.
    fn as_learned(
        &self,
        mut finding: Finding,
        repeats: &Repeats,
        basis: Basis,
        method: &Method,
    ) -> Finding {
        let is_retried_batch = repeats.cause == Cause::Retry
            && repeats.totals.in_retried_batches > 0
            && self.result.sender != Some(Sender::MirrorMaker);
        if let Some(cause) = &mut finding.cause {
            *cause += &format!(" eos compared {}.", self.method(method));
        }
        if let Some(key) = self.learned_key() {
            finding.next_step += " To repeat this search:";
            finding.commands.push(self.command(Some(&key), &[]));
        }
        match basis == Basis::Position || is_retried_batch {
            true => finding,
            false => finding.severity(Severity::Warning).suspected_if(true),
        }
    }

    /// Completes "eos compared ...".
    pub(super) fn method(&self, method: &Method) -> String {
        let list = |fields: &[String]| {
            words::list(fields.iter().map(|field| in_words(self.field(field))), 4)
        };
        let compared = match &method.compared[..] {
            _ if method.is_by_order => "the order of the records".into(),
            [] => "whole records".into(),
            fields => format!("the records by {}", list(fields)),
        };
        match &method.ignored[..] {
            [] => compared,
            ignored => format!("{compared}, and ignored {}", list(ignored)),
        }
    }

    fn as_different_events(
        &self,
        mut finding: Finding,
        repeats: &Repeats,
        wider: &WiderKey,
    ) -> Finding {
        // Copies that are equal byte for byte are one event, whatever the others under this key are.
        if repeats.totals.identical == repeats.totals.events {
            return finding;
        }
        let example = |run: &Run| Example {
            label: run.label.clone(),
            first: run.first_original,
            again: Some(run.first),
        };
        let runs = repeats.runs.iter().take(EXAMPLES);
        finding.evidence = runs.map(|run| self.example(&example(run))).collect();
        let telling = words::list(wider.telling.iter().map(|field| self.field(field)), 3);
        let key = self.given_key().unwrap_or_default();
        finding.message = format!(
            "{} of {key} in {} {} more than once, but the records differ in {telling}",
            words::count(repeats.totals.events, "value"),
            self.result.name,
            words::verb(repeats.totals.events, "comes", "come"),
        );
        let finding = (finding.severity(Severity::Warning).suspected_if(true)).cause(format!(
            "they look like different events of one {key}, and not like re-sends. A consumer that kept only one of them would lose the others."
        ));
        let wider_key = wider.key.as_deref().map(|key| self.key(key));
        match (wider_key, wider.repeated) {
            (Some(key), 0) => finding
                .next(format!("search by {key}, which tells them all apart:"))
                .commands([self.command(Some(&key), &[])]),
            (Some(key), repeated) => finding
                .next(format!(
                    "search by {key}, of which {} still repeated:",
                    words::count(repeated, "value") + words::verb(repeated, " is", " are")
                ))
                .commands([self.command(Some(&key), &[])]),
            (None, _) => finding
                .next("let eos work out what identifies an event:")
                .commands([self.command(None, &[])]),
        }
    }

    pub(super) fn repeated_snapshot(&self) -> Option<Finding> {
        let snapshot = &self.result.snapshot;
        let rows = snapshot.rows.count;
        let message = format!(
            "Debezium read {} of {} again, in a snapshot that began at {}",
            words::count(rows, "row"),
            self.result.name,
            words::time(snapshot.times?.first),
        );
        let finding = REPEATED_SNAPSHOT
            .finding(message)
            .at(&self.result.name, None)
            .count(rows)
            .evidence(
                snapshot
                    .rows
                    .examples
                    .iter()
                    .map(|example| self.example(example)),
            );
        Some(if snapshot.incremental == rows {
            (finding
                .severity(Severity::Note)
                .cause("a signal asked for an incremental snapshot."))
            .next("nothing, if consumers treat a read as an upsert.")
        } else {
            finding.cause(
                "the connector started without its saved offsets, or stopped during a snapshot.",
            )
        })
    }

    pub(super) fn aborted_copies(&self) -> Option<Finding> {
        let hidden = &self.result.hidden;
        if hidden.count == 0 {
            return None;
        }
        let message = format!(
            "a read_uncommitted consumer, Java's default, gets {} of {} again from an aborted or open transaction",
            words::count(hidden.count, "record"),
            self.result.name,
        );
        let key = self.given_key().filter(|_| self.result.has_keys);
        let examples = hidden.examples.iter().take(EXAMPLES - 1);
        let finding = ABORTED_COPY_VISIBLE
            .finding(message)
            .at(&self.result.name, None)
            .count(hidden.count)
            .suspected_if(self.result.has_open_copy || self.result.has_doubtful_outcomes)
            .evidence(examples.map(|example| self.example(example)));
        Some(finding.rest(&self.command(key.as_deref(), &["--isolation", "read_uncommitted"])))
    }
}
