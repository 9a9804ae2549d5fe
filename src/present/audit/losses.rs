//! The findings about events that the sink lacks.

use super::View;
use super::findings::{RESPELL, UNSURE_OUTCOMES, causes};
use super::kinds::LOST_EVENTS;
use crate::analyze::audit::{Discrepancy, Doubt, Pattern, Verdict};
use crate::report::{Finding, Severity, words};

impl View<'_> {
    pub(super) fn lost(&self, discrepancy: &Discrepancy) -> Finding {
        let mut finding = LOST_EVENTS.finding(self.loss(discrepancy));
        if self.is_outbox() {
            finding = finding.next(
                "send these again. Use acks=all with idempotence, check the result of every send, \
                 and mark an outbox row as sent only after its acknowledgement.",
            );
        } else if self.audit.is_mirror {
            finding = finding.next(
                "copy these events again, and search the mirror's log for failed sends and for \
                 offsets that were out of range.",
            );
        }
        let likeliest = discrepancy.causes.first().map(|(pattern, _)| *pattern);
        if likeliest == Some(Pattern::Skipped) {
            finding = finding.next(
        "search the consumer's log for these keys, and replay the events. Make it stop or park an \
         event that fails, and commit an offset only once every event below it is written.",
    );
        }
        let explanation = causes(discrepancy).or_else(|| self.usual_cause().map(String::from));
        let Some(doubt) = &discrepancy.doubt else {
            finding.cause = explanation;
            return finding;
        };
        finding = finding.severity(Severity::Warning);
        if let Doubt::Mismatch(mismatch) = doubt {
            return finding.cause(self.mismatch(mismatch)).next(RESPELL);
        }
        finding.cause = match (self.doubt_of_loss(discrepancy.verdict, doubt), explanation) {
            (Some(doubt), Some(explanation)) => Some(format!("{doubt} Otherwise, {explanation}")),
            (doubt, explanation) => doubt.or(explanation),
        };
        if !self.is_outbox() {
            let first = "look these keys up in the live sink. If they are absent, ";
            finding.next_step.insert_str(0, first);
        }
        finding
    }

    fn is_outbox(&self) -> bool {
        self.audit.source.export.is_some() && self.audit.sink.export.is_none()
    }

    fn loss(&self, discrepancy: &Discrepancy) -> String {
        let count = discrepancy.keys;
        let sink = self.sink().name;
        if discrepancy.verdict == Verdict::FewerCopies {
            let keys = words::count(count, "key");
            let verb = words::verb(count, "has", "have");
            let source = self.source().name;
            return format!("{keys} {verb} fewer records in {sink} than in {source}");
        }
        let missing = format!("{} missing from {sink}", self.events(count, "is", "are"));
        match &self.audit.group {
            Some(group) => {
                let them = words::verb(count, "it", "them");
                format!("{missing}, though {group} has committed past {them}")
            }
            None => missing,
        }
    }

    /// What explains a loss where no commits do.
    fn usual_cause(&self) -> Option<&'static str> {
        if self.is_outbox() {
            Some(
                "the send never reached the log. With acks=0 every send succeeds, even one that \
                 the broker refuses; with acks=1 a change of leader can drop it; or the \
                 application ignored the error.",
            )
        } else if self.audit.is_mirror {
            Some(
                "the mirror skipped them: it went on after a failed send, or resumed at a later \
                 offset.",
            )
        } else if self.audit.source.export.is_none() && self.audit.group.is_none() {
            Some(
                "the consumer lost them, or has not read them yet. Add --group to tell which, and \
                 where it stopped.",
            )
        } else {
            None
        }
    }

    fn doubt_of_loss(&self, verdict: Verdict, doubt: &Doubt) -> Option<String> {
        let sink = self.sink();
        Some(match doubt {
            Doubt::SinkIncomplete => {
                format!("they may be in what eos could not see: {}.", sink.gaps())
            }
            Doubt::DeadLettersIncomplete => format!(
                "they may be in a part of {} that eos could not see.",
                self.audit.dead_letter_topics.join(" or ")
            ),
            Doubt::UnsureOutcomes => UNSURE_OUTCOMES.into(),
            Doubt::AfterLastMatch if self.audit.is_mirror => {
                "nothing after them matches, so the mirror may not have come that far. --until \
                 leaves the newest events out."
                    .into()
            }
            Doubt::AfterLastMatch => format!(
                "nothing after them matches, so {} may only have been saved before they arrived.",
                sink.name
            ),
            Doubt::MayBeDeleted => {
                "this topic deletes rows, and these may have been deleted after eos read it, or by \
                 a tombstone that lacks this key."
                    .into()
            }
            Doubt::MayBeIntended if verdict == Verdict::LostInRetries => format!(
                "they were moved to {}, and may still be waiting there.",
                self.audit.retry_topics.join(" or ")
            ),
            Doubt::MayBeIntended => "the mirror may not have reached their later records.".into(),
            Doubt::NoGroup | Doubt::Mismatch(_) | Doubt::SourceIncomplete => return None,
        })
    }
}
