//! A finding for each sort of verdict, in words.

use super::Input;
use super::crash::Pattern;
use super::doubts;
use super::kinds::{
    ABSORBED_DUPLICATES, DUPLICATE_EFFECTS, LOST_EVENTS, PENDING_EVENTS, UNEXPECTED_KEYS,
};
use super::ledger::{Case, Ledger, Status, Tally, Verdict};
use super::sides::{SINK, SOURCE, Sides};
use crate::report::{Evidence, Finding, Severity, words};

pub struct Narrator<'a> {
    sides: &'a Sides<'a>,
    ledger: &'a Ledger,
    source: String,
    sink: String,
    /// For each side.
    blind_spots: [Option<String>; 2],
    mismatch: Option<String>,
}

impl<'a> Narrator<'a> {
    pub fn new(sides: &'a Sides<'a>, ledger: &'a Ledger, has_matches: bool) -> Self {
        let [source, sink] = [SOURCE, SINK].map(|side| sides.name(side));
        let blind_spots = [SOURCE, SINK].map(|side| doubts::blind_spots(sides, side));
        Self {
            sides,
            ledger,
            source,
            sink,
            blind_spots,
            mismatch: doubts::mismatch(sides, ledger, has_matches),
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.ledger
            .tallies
            .iter()
            .filter_map(|(&(verdict, pattern), tally)| {
                let mut finding = match verdict.status() {
                    Some(Status::Lost) => self.lost(verdict, pattern, tally.keys),
                    Some(Status::Duplicated) => self.duplicated(verdict, pattern, tally.keys),
                    Some(Status::Unexpected) => self.unexpected(verdict, tally.keys),
                    Some(Status::Pending) => PENDING_EVENTS.finding(format!(
                        "{} not been consumed yet",
                        self.events(tally.keys, "has", "have")
                    )),
                    None if verdict == Verdict::Absorbed => ABSORBED_DUPLICATES.finding(format!(
                        "{} written more than once, and took effect once",
                        self.events(tally.keys, "was", "were")
                    )),
                    None => return None,
                };
                finding.topic = self
                    .sides
                    .query
                    .topic(SOURCE)
                    .or(self.sides.query.topic(SINK))
                    .map(String::from);
                Some(self.with_examples(finding.count(tally.keys), verdict, tally))
            })
    }

    /// `3 events in orders are`.
    fn events(&self, count: u64, one: &'static str, many: &'static str) -> String {
        format!(
            "{} in {} {}",
            words::count(count, "event"),
            self.source,
            words::verb(count, one, many)
        )
    }

    fn lost(&self, verdict: Verdict, pattern: Option<Pattern>, count: u64) -> Finding {
        let (sink, group) = (&self.sink, self.sides.query.group.as_ref());
        let committed = group.map_or(String::new(), |group| {
            format!(
                ", though {group} has committed past {}",
                words::verb(count, "it", "them")
            )
        });
        let mut finding = LOST_EVENTS.finding(format!(
            "{} missing from {sink}{committed}",
            self.events(count, "is", "are")
        ));
        let is_outbox = matches!(
            self.sides.query.inputs,
            [Input::File { .. }, Input::Topic { .. }]
        );
        let doubt = self.mismatch.clone().or_else(|| match &self.blind_spots[SINK] {
            Some(unseen) => Some(format!("they may be in what eos could not see: {unseen}.")),
            None if verdict == Verdict::Lost => None,
            None => {
                Some(format!("nothing after them matches, so {sink} may only have been saved before they arrived."))
            }
        });
        let explanation = match pattern {
            _ if self.mismatch.is_some() => None,
            Some(pattern) => Some(pattern.cause()),
            None if is_outbox => Some(
                "the send never reached the log. With acks=0 every send succeeds, even one that the broker refuses; with \
                 acks=1 a change of leader can drop it; or the application ignored the error.",
            ),
            None if self.sides.query.topic(SOURCE).is_some() => Some(
                "the consumer lost them, or has not read them yet. Add --group to tell which, and where it stopped.",
            ),
            None => None,
        };
        if is_outbox {
            finding = finding.next(
                "send these again. Use acks=all with idempotence, check the result of every send, and mark an outbox row \
                 as sent only after its acknowledgement.",
            );
        }
        let is_suspected = doubt.is_some() || group.is_none();
        finding.cause = match (doubt, explanation) {
            (Some(doubt), Some(explanation)) => Some(format!("{doubt} Otherwise, {explanation}")),
            (doubt, explanation) => doubt.or(explanation.map(String::from)),
        };
        if self.mismatch.is_some() {
            finding =
                finding.next("make both sides name and spell the key alike, and audit again.");
        } else if is_suspected && !is_outbox {
            finding.next_step.insert_str(
                0,
                "look these keys up in the live sink. If they are absent, ",
            );
        }
        if is_suspected {
            finding.suspected_if(true).severity(Severity::Warning)
        } else {
            finding
        }
    }

    fn duplicated(&self, verdict: Verdict, pattern: Option<Pattern>, count: u64) -> Finding {
        let (source, sink) = (&self.source, &self.sink);
        let finding = |who: &str| {
            DUPLICATE_EFFECTS.finding(format!("{} in {sink} more than once: {who}", keys(count)))
        };
        let inputs = &self.sides.query.inputs;
        match (verdict, inputs) {
            (Verdict::RepeatedByProducer, [Input::Topic { name, key }, _]) => {
                finding("the producer repeated them")
                    .cause(format!(
                        "{source} holds them as often, and the consumer passed the repeats on."
                    ))
                    .commands([self
                        .sides
                        .inspection
                        .command("dupes", &["--topic", name, "--key", &key.to_string()])])
            }
            (Verdict::RepeatedByProducer, _) => finding(&format!("{source} repeats them too")),
            (Verdict::RepeatedUncommitted, _) => finding("the consumer read aborted attempts")
                .cause(format!(
                    "the extra copies in {source} are in transactions that did not commit."
                ))
                .next(READ_COMMITTED),
            (_, [Input::File { .. }, Input::Topic { name, key }]) => finding(
                "they were sent again",
            )
            .cause(
                "a relay that stops between sending a row and marking it as sent sends it again.",
            )
            .next("deduplicate by key in the consumers: an outbox delivers at least once.")
            .commands([self
                .sides
                .inspection
                .command("dupes", &["--topic", name, "--key", &key.to_string()])]),
            _ => {
                let cause = pattern.map_or(
                    "the sink has more copies than the source. --group shows the crash point.",
                    Pattern::cause,
                );
                let finding = finding("the consumer repeated them");
                let finding = match &self.blind_spots[SOURCE]
                    .as_ref()
                    .filter(|_| pattern.is_none_or(|it| it == Pattern::WroteTwice))
                {
                    Some(unseen) => finding.cause(format!(
                        "{cause} Or the producer did, in what eos could not see: {unseen}."
                    )),
                    None => finding.cause(cause),
                };
                match self.sides.query.topic(SINK) {
                    Some(_) => finding.next("write the output and the offsets in one Kafka transaction (sendOffsetsToTransaction), or deduplicate downstream."),
                    None => finding,
                }
            }
        }
    }

    fn unexpected(&self, verdict: Verdict, count: u64) -> Finding {
        let (source, sink) = (&self.source, &self.sink);
        let finding =
            UNEXPECTED_KEYS.finding(format!("{} in {sink} but not in {source}", keys(count)));
        let unseen = self.blind_spots[SOURCE]
            .as_ref()
            .filter(|_| self.fits_unseen(count));
        match (verdict, &self.mismatch, unseen) {
            (Verdict::UnexpectedUncommitted, ..) => finding
                .severity(Severity::Error)
                .cause(format!(
                    "{source} holds them only in transactions that did not commit, and the consumer read those."
                ))
                .next(READ_COMMITTED),
            (_, Some(mismatch), _) => finding
                .suspected_if(true)
                .cause(mismatch)
                .next("make both sides name and spell the key alike, and audit again."),
            (.., Some(unseen)) if verdict == Verdict::Unexpected || self.ledger.counts.early == 0 => finding
                .severity(Severity::Note)
                .cause(format!("what eos could not see can explain them: {unseen}."))
                .next("nothing, if these are old or from other partitions. Export only the time that the copy covers."),
            (Verdict::UnexpectedAfterLastMatch, ..) => finding
                .suspected_if(true)
                .cause(format!("nothing after them matches, so {sink} may only have been saved later than {source}.")),
            _ => finding,
        }
    }

    /// Retention alone cannot explain more keys than the offsets that it deleted.
    fn fits_unseen(&self, count: u64) -> bool {
        let deleted: Vec<_> = self.sides.log_starts().filter(|start| *start > 0).collect();
        let is_only_retention =
            !deleted.is_empty() && deleted.len() == self.sides.gaps(SOURCE).len();
        !is_only_retention || count <= deleted.into_iter().fold(0, i64::saturating_add) as u64
    }

    fn with_examples(&self, mut finding: Finding, verdict: Verdict, tally: &Tally) -> Finding {
        for (position, case) in tally.examples.iter().enumerate() {
            finding.evidence.push(self.example(case));
            if let (0, Some((diagnosis, run)), None) =
                (position, case.diagnosis.zip(case.run), &self.mismatch)
            {
                finding.evidence.extend(diagnosis.evidence(self.sides, run));
            }
        }
        let rest = tally.keys - tally.examples.len() as u64;
        if rest > 0 && verdict.status().is_some() {
            finding.more = Some(format!(
                "to list all {}: add --format json",
                words::number(tally.keys)
            ));
        }
        finding
    }

    fn example(&self, case: &Case) -> Evidence {
        let (sides, copies) = (self.sides, &case.copies);
        let (key, place) = (
            sides.inspection.redaction.text(&case.key),
            sides.describe(copies.anchor),
        );
        let mut text = match case.run.filter(|_| case.keys > 1) {
            Some(run) => format!(
                "{key} and the next {}  {place} to {}",
                words::number(case.keys - 1),
                run.last
            ),
            None => format!("{key}  {place}"),
        };
        if copies.in_sink > 1 {
            let [first, second] = copies.effects;
            let second = if sides.lane(first.place) == sides.lane(second.place) {
                second.offset.to_string()
            } else {
                sides.describe(second)
            };
            text += &format!(", at {} and again at {second}", sides.describe(first));
        }
        sides.evidence(copies.anchor, text)
    }
}

const READ_COMMITTED: &str =
    "undo these effects, and set isolation.level=read_committed in the consumer.";

/// `3 keys are`.
fn keys(count: u64) -> String {
    format!(
        "{} {}",
        words::count(count, "key"),
        words::verb(count, "is", "are")
    )
}
