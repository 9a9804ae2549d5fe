//! What to say of a `--key` that no record has.

use std::collections::BTreeSet;

use anyhow::anyhow;

use crate::analyze::duplicates::{Duplicates, sample};
use crate::log::Catalog;
use crate::payload::identity::Identity;
use crate::payload::{Schemas, Selector, Unreadable, redact_path};
use crate::report::words;

/// None if some record has the key.
pub fn absent_key_in(duplicates: &Duplicates, key: &Selector) -> Option<String> {
    let topics = duplicates.topics.iter();
    if topics.clone().any(|topic| topic.has_keys) {
        return None;
    }
    let fields = topics.clone().flat_map(|topic| names(&topic.identity));
    let reasons = topics.flat_map(|topic| topic.reasons.keys().copied());
    Some(message(key, &fields.collect(), &reasons.collect()))
}

/// The same for a topic that has not been sampled.
pub fn absent_key(
    catalog: &Catalog,
    schemas: &Schemas,
    key: &Selector,
    topic: &str,
    reasons: BTreeSet<Unreadable>,
) -> anyhow::Error {
    let identity = Identity::learn(&sample(catalog, topic, 1), schemas);
    anyhow!(message(key, &names(&identity).collect(), &reasons))
}

/// The keys of maps are data, and no field to suggest.
fn names(identity: &Identity) -> impl Iterator<Item = &str> {
    let is_name = |field: &&str| redact_path(field, |_| String::new()) == *field;
    identity.usual_fields().filter(is_name)
}

fn message(key: &Selector, fields: &BTreeSet<&str>, reasons: &BTreeSet<Unreadable>) -> String {
    let why = if reasons.is_empty() {
        "there are no records to search".into()
    } else {
        words::list(reasons.iter().rev(), 3)
    };
    let key = key.to_string();
    let last_part = key.rsplit(',').next().unwrap_or(&key);
    let hint = match &words::near_misses(last_part, fields.iter().copied())[..] {
        [] if fields.is_empty() => String::new(),
        [] => format!("; the records have {}", words::list(fields, 20)),
        near => format!("; did you mean {}?", near.join(" or ")),
    };
    format!("no record has the key {key}: {why}{hint}")
}
