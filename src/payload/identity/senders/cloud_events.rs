//! CloudEvents 1.0, in the value or in `ce_` headers. Its `source` and `id` together name an event.

use super::Known;
use crate::payload::identity::sample::Sample;
use crate::payload::identity::{Anchor, Basis};

pub fn recognize(sample: &Sample<'_>) -> Option<Known> {
    let names =
        |prefix: &str| ["specversion", "source", "id"].map(|name| format!("{prefix}{name}"));
    let mut spellings = ["", "header:ce_"].into_iter().map(names);
    let [_, source, id] =
        spellings.find(|names| names.iter().all(|name| sample.is_mostly(name)))?;
    Some(Known {
        anchor: Some(Anchor::new(Basis::Id, [&*source, &*id], sample)),
        ..Known::default()
    })
}
