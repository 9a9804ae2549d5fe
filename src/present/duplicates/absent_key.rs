//! What to say of a `--key` that no record has.

use std::collections::BTreeSet;

use anyhow::anyhow;

use super::field_name;
use crate::analyze::Inspection;
use crate::analyze::duplicates::{Duplicates, sample};
use crate::payload::identity::Identity;
use crate::payload::{Schemas, Selector, Unreadable};
use crate::report::{Redaction, words};

/// None if some record has the key.
pub fn absent_key_in(
    duplicates: &Duplicates,
    key: &Selector,
    redaction: &Redaction,
) -> Option<String> {
    let topics = duplicates.topics.iter();
    if topics.clone().any(|topic| topic.has_keys) {
        return None;
    }
    let fields = topics
        .clone()
        .flat_map(|topic| names(&topic.identity, redaction));
    let reasons = topics.flat_map(|topic| topic.reasons.keys().copied());
    Some(message(key, &fields.collect(), &reasons.collect()))
}

/// The same for a topic that has not been sampled.
pub fn absent_key(
    inspection: &Inspection,
    schemas: &Schemas,
    key: &Selector,
    topic: &str,
    reasons: BTreeSet<Unreadable>,
) -> anyhow::Error {
    let identity = Identity::learn(&sample(&inspection.catalog, topic, 1), schemas);
    let fields = names(&identity, &inspection.redaction);
    anyhow!(message(key, &fields.into_iter().collect(), &reasons))
}

fn names(identity: &Identity, redaction: &Redaction) -> Vec<String> {
    let fields = identity.usual_fields();
    fields
        .map(|field| field_name(field, identity, redaction))
        .collect()
}

fn message(key: &Selector, fields: &BTreeSet<String>, reasons: &BTreeSet<Unreadable>) -> String {
    let why = if reasons.is_empty() {
        "there are no records to search".into()
    } else {
        words::list(reasons.iter().rev(), 3)
    };
    let key = key.to_string();
    let last_part = key.rsplit(',').next().unwrap_or(&key);
    let hint = match &words::near_misses(last_part, fields.iter().map(String::as_str))[..] {
        [] if fields.is_empty() => String::new(),
        [] => format!("; the records have {}", words::list(fields, 20)),
        near => format!("; did you mean {}?", near.join(" or ")),
    };
    format!("no record has the key {key}: {why}{hint}")
}
