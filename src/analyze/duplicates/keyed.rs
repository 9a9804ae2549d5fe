//! Judges the repeats of a business key in one topic.

use std::collections::{BTreeMap, BTreeSet};

use super::Cause;
use super::group::Group;
use super::repeats::{Narrator, Repeats};
use crate::payload;
use crate::report::{Finding, Severity, words};

#[derive(Default)]
pub struct Keyed(pub BTreeMap<Cause, Repeats>);

impl Keyed {
    pub fn add(&mut self, group: &Group) {
        self.0.entry(group.cause).or_default().add(group);
    }

    /// `has_losses`: a marker may be lost, so a copy that counts as committed may have been aborted.
    pub fn findings(&self, narrator: &Narrator<'_>, key: &str, has_losses: bool) -> Vec<Finding> {
        let finding = |(&cause, repeats): (_, &Repeats)| {
            let mut finding = narrator
                .finding(repeats, cause, Some(key))
                .suspected_if(has_losses && repeats.is_transactional());
            let mut fields = BTreeSet::new();
            for group in &repeats.sample {
                fields.extend(narrator.store.differs_in(narrator.query, group));
            }
            if !fields.is_empty() {
                finding.message += &format!("; the copies differ in {}", words::list(&fields, 3));
            }
            if repeats.differing == repeats.keys
                && let Some(field) = telling_field(narrator, &repeats.sample, &fields)
            {
                let wider = format!("{key},{field}");
                let command = [
                    "--topic",
                    narrator.topic(&repeats.sample[0]),
                    "--key",
                    &wider,
                ];
                finding = (finding.severity(Severity::Warning).suspected_if(true))
                    .cause(format!("{field} tells the copies apart, so these look like the steps of one life and not like re-sends."))
                    .next(format!("if {field} belongs to an event's identity, add it to the key:"))
                    .commands([narrator.inspection.command("dupes", &command)]);
            }
            finding
        };
        self.0.iter().map(finding).collect()
    }
}

/// A field that differs between all copies of each key, yet takes few values overall: `status`, and not `sent_at`.
fn telling_field(
    narrator: &Narrator<'_>,
    sample: &[Group],
    fields: &BTreeSet<String>,
) -> Option<String> {
    const COPIES_LOOKED_AT: usize = 8;
    let fields_of = |copy| {
        narrator.store.with_record(copy, |record| {
            BTreeMap::from_iter(payload::fields(&narrator.query.schemas, record))
        })
    };
    let groups = sample.iter().map(|group| {
        group
            .head
            .iter()
            .take(COPIES_LOOKED_AT)
            .filter_map(fields_of)
            .collect()
    });
    let groups: Vec<Vec<_>> = groups.collect();
    let tells = |field: &&String| {
        let values = |copies: &[BTreeMap<String, String>]| {
            copies
                .iter()
                .map(|copy| copy.get(*field).cloned())
                .collect::<BTreeSet<_>>()
        };
        let all: BTreeSet<_> = groups.iter().flat_map(|copies| values(copies)).collect();
        // A field that only some copies have tells of a new schema, and a long number of a clock.
        let is_step = |value: &Option<String>| {
            value
                .as_ref()
                .is_some_and(|value| value.bytes().filter(u8::is_ascii_digit).count() < 4)
        };
        groups
            .iter()
            .all(|copies| values(copies).len() == copies.len())
            && all.iter().all(is_step)
            && !["attempt", "retr", "resen", "redeliver"]
                .iter()
                .any(|word| field.to_lowercase().contains(word))
    };
    fields.iter().find(tells).cloned()
}
