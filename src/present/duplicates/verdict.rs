//! What is ok, what eos could not tell, and what it did not cover.

use std::collections::BTreeSet;

use super::kinds::{DUPLICATES_UNDECIDED, UNREADABLE_RECORDS};
use super::{Topic, absent_key_in};
use crate::analyze::duplicates::{Duplicates, Query, Undecided};
use crate::format::SCHEMAS;
use crate::log::Coverage;
use crate::payload::Unreadable;
use crate::present::coverage::vouch;
use crate::report::{EXAMPLES, Evidence, Finding, NotCovered, Report, words};

pub(super) fn add(
    report: &mut Report,
    coverage: &Coverage<'_>,
    query: &Query,
    duplicates: &Duplicates,
    topics: &[Topic<'_>],
) {
    report.findings.extend(undecided(topics));
    if let Some(key) = &query.key {
        match absent_key_in(duplicates, key) {
            Some(message) => report.not_covered.push(NotCovered::new(message)),
            None => topics
                .iter()
                .for_each(|topic| topic.add_unreadable(report, &key.to_string())),
        }
    }
    topics.iter().for_each(|topic| topic.add_unanchored(report));
    if duplicates.gone > 0 {
        let gone = words::count(duplicates.gone, "record");
        let message = format!("{gone} deleted during the scan, which may be duplicates");
        report.not_covered.push(NotCovered::new(message));
    } else if query.equals.is_some() {
        topics
            .iter()
            .for_each(|topic| topic.vouch_for_single(report, coverage));
    } else if topics.iter().all(|topic| topic.result.repeats.is_empty()) {
        vouch_for_key(report, coverage, query, topics);
        vouch_for_learned(report, coverage, topics);
    }
}

fn vouch_for_key(
    report: &mut Report,
    coverage: &Coverage<'_>,
    query: &Query,
    topics: &[Topic<'_>],
) {
    let counts = topics.iter().map(|topic| topic.result.counts);
    let keyed: u64 = counts
        .map(|counts| counts.with_value() - counts.unreadable)
        .sum();
    if let Some(key) = &query.key
        && keyed > 0
    {
        let claim = format!(
            "no {key} is repeated among the {} that have one",
            words::count(keyed, "record")
        );
        vouch_for(report, coverage, topics.iter(), &claim);
    }
}

fn vouch_for_learned(report: &mut Report, coverage: &Coverage<'_>, topics: &[Topic<'_>]) {
    let is_sound = |topic: &&Topic<'_>| {
        topic.result.undecided.is_none()
            && topic.result.snapshot.rows.count == 0
            && topic.learned_records() > 0
    };
    let sound: Vec<_> = topics.iter().filter(is_sound).collect();
    let records = words::count(
        sound.iter().map(|topic| topic.learned_records()).sum(),
        "record",
    );
    let names = words::list(sound.iter().map(|topic| &topic.result.name), EXAMPLES);
    report.not_covered.extend(with_new_ids(&sound));
    let mut claim = format!("no event is repeated among {records} of {names}");
    match &sound[..] {
        [] => return,
        [only] => claim.extend(
            only.result
                .method
                .iter()
                .map(|method| format!("; eos compared {}", only.method(method))),
        ),
        _ => {}
    }
    vouch_for(report, coverage, sound.into_iter(), &claim);
}

/// Where only a random id or a counter tells events apart, a sender may have made a new one for its second send.
fn with_new_ids(sound: &[&Topic<'_>]) -> Option<NotCovered> {
    let results = sound.iter().map(|topic| topic.result);
    let unsure = results.filter(|result| !result.identity.outlasts_resend());
    let names: Vec<_> = unsure.map(|result| &result.name).collect();
    let line = NotCovered::new(format!(
        "re-sends in {} that got a new id, since too little else tells the events apart",
        words::list(&names, EXAMPLES)
    ));
    match names[..] {
        [] => None,
        [name] => Some(line.at(name, None)),
        _ => Some(line),
    }
}

fn vouch_for<'t>(
    report: &mut Report,
    coverage: &Coverage<'_>,
    topics: impl Iterator<Item = &'t Topic<'t>>,
    claim: &str,
) {
    let names: BTreeSet<_> = topics.map(|topic| &topic.result.name).collect();
    vouch(
        report,
        coverage,
        |partition| names.contains(&partition.topic),
        claim,
    );
}

/// One note for all topics, so that a healthy cluster prints a few lines.
fn undecided(topics: &[Topic<'_>]) -> Option<Finding> {
    let selected = topics
        .iter()
        .filter(|topic| topic.result.counts.with_value() > 0);
    let mut undecided: Vec<_> = selected
        .filter_map(|topic| Some((topic, topic.result.undecided.as_ref()?)))
        .collect();
    undecided.sort_by_key(|(_, reason)| matches!(reason, Undecided::Opaque | Undecided::NoId));
    let &(first, _) = undecided.first()?;
    let names = words::list(
        undecided.iter().map(|(topic, _)| &topic.result.name),
        EXAMPLES,
    );
    let count = undecided.len() as u64;
    let reasons = undecided.iter().take(EXAMPLES);
    let finding = DUPLICATES_UNDECIDED
        .finding(format!(
            "eos cannot tell whether {names} {} duplicates",
            words::verb(count, "holds", "hold")
        ))
        .count(count)
        .suspected_if(true)
        .evidence(reasons.map(|(topic, reason)| {
            Evidence::new(format!(
                "{}: {}",
                topic.result.name,
                topic.why_undecided(reason)
            ))
        }))
        .rest(&first.inspection.command("dupes", &[]));
    Some(if count == 1 {
        finding.at(&first.result.name, None)
    } else {
        finding
    })
}

impl Topic<'_> {
    fn why_undecided(&self, reason: &Undecided) -> String {
        match reason {
            Undecided::Repeats { events } => format!(
                "{} more than once, but nothing marks the repeats as re-sends",
                words::count(*events, "record") + words::verb(*events, " comes", " come")
            ),
            Undecided::IdRepeats { id } if id.contains("[*]") => {
                format!(
                    "some values of {} come in more than one record",
                    self.field(id)
                )
            }
            Undecided::IdRepeats { id } => format!(
                "some values of {} come again with other content",
                self.field(id)
            ),
            Undecided::Opaque => {
                "eos finds no fields in the values, and compared only their bytes".into()
            }
            Undecided::NoId => "nothing in the records identifies an event".into(),
        }
    }

    /// The selected records that were searched by one of the topic's anchors.
    fn learned_records(&self) -> u64 {
        let counts = self.result.counts;
        match &self.query.key {
            _ if self.result.method.is_none() => 0,
            Some(_) => counts.unreadable - counts.unanchored,
            None => counts.with_value() - counts.unanchored,
        }
    }

    fn add_unreadable(&self, report: &mut Report, key: &str) {
        let name = &self.result.name;
        let counts = self.result.counts;
        let reasons = self.result.reasons.keys();
        let lacks_schema = reasons
            .clone()
            .any(|reason| matches!(reason, Unreadable::MissingSchema(_)));
        // The registry's own records are here to explain the others.
        if counts.unreadable == 0 || name == SCHEMAS {
            return;
        }
        let message = format!(
            "{} of {} in {name} gave no {key}{}: {}",
            words::number(counts.unreadable),
            words::count(counts.records, "record"),
            if self.query.falls_back {
                ", so they were searched without it"
            } else {
                ""
            },
            words::list(reasons.rev(), 2),
        );
        if lacks_schema {
            report.findings.push(
                UNREADABLE_RECORDS
                    .finding(&message)
                    .at(name, None)
                    .count(counts.unreadable),
            );
        }
        report
            .not_covered
            .push(NotCovered::new(message).at(name, None));
    }

    fn add_unanchored(&self, report: &mut Report) {
        let unanchored = self.result.counts.unanchored;
        if unanchored > 0 && self.query.key.is_none() && self.result.undecided.is_none() {
            let name = &self.result.name;
            let message = format!(
                "re-sends among {} of {name} without the fields that identify its events",
                words::count(unanchored, "record")
            );
            report
                .not_covered
                .push(NotCovered::new(message).at(name, None));
        }
    }

    fn vouch_for_single(&self, report: &mut Report, coverage: &Coverage<'_>) {
        let Some(single) = &self.result.single else {
            return;
        };
        let times = match single.first.outcome().is_delivered() || self.query.reads_uncommitted {
            true => "delivered once",
            false => "never delivered to a read_committed consumer",
        };
        let claim = format!("{}: {times}", self.example(single).text);
        vouch(
            report,
            coverage,
            |partition| partition.topic == self.result.name,
            &claim,
        );
    }
}
