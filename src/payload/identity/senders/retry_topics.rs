//! The retry and dead-letter topics of Spring for Apache Kafka and of Kafka Connect.
//!
//! They take a failed record again for each attempt. Its place in the original topic and the attempt name an event.

use super::Known;
use crate::payload::identity::column::{Columns, Role};
use crate::payload::identity::sample::Sample;
use crate::payload::identity::{Anchor, Basis};

/// What comes before `topic`, `partition` and `offset` in the headers that say where a record came from.
const ORIGINS: [&str; 3] = [
    "header:kafka_original-",
    "header:kafka_dlt-original-",
    "header:__connect.errors.",
];
/// Each attempt, and each consumer that fails, makes a record of its own.
const ATTEMPTS: [&str; 4] = [
    "header:retry_topic-attempts",
    "header:kafka_dlt-original-consumer-group",
    "header:__connect.errors.connector.name",
    "header:__connect.errors.stage",
];

pub fn recognize(sample: &Sample<'_>, columns: &mut Columns) -> Option<Known> {
    let mut origins = ORIGINS.iter();
    let origin = origins.find(|origin| sample.is_mostly(&format!("{origin}offset")))?;
    let place = ["topic", "partition", "offset"].map(|name| format!("{origin}{name}"));
    let all = place.iter().map(String::as_str).chain(ATTEMPTS);
    let fields: Vec<_> = all.filter(|shape| sample.is_mostly(shape)).collect();
    for column in columns.iter_mut() {
        let is_fixed = fields.contains(&column.shape.as_str()) || !column.is_header();
        column.role = if is_fixed { Role::Fixed } else { Role::Stamp };
    }
    Some(Known {
        anchor: Some(Anchor::new(Basis::Position, fields, sample)),
        ..Known::default()
    })
}
