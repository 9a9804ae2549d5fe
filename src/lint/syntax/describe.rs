//! The output of `kafka-topics.sh --describe`, one document for each topic.

use std::path::Path;
use std::sync::Arc;

use super::{Collector, Parsed, lines};
use crate::lint::document::{BOM, Entry};

pub fn is_topic(line: &str) -> bool {
    line.starts_with("Topic:") && line.contains("ReplicationFactor:")
}

pub fn parse(file: &Arc<Path>, text: &str) -> Parsed {
    let mut collector = Collector::default();
    for (number, line) in (1..)
        .zip(lines(text.trim_start_matches(BOM)))
        .filter(|(_, line)| is_topic(line.trim()))
    {
        let field = |name| {
            line.split_once(name)
                .and_then(|(_, rest)| rest.split_whitespace().next())
                .unwrap_or("")
        };
        let fields = [
            ("topic", field("Topic:")),
            ("replication.factor", field("ReplicationFactor:")),
        ];
        for (key, value) in fields.into_iter().chain(
            field("Configs:")
                .split(',')
                .filter_map(|pair| pair.split_once('=')),
        ) {
            collector.push(Entry::new(key, value, &format!("{key}="), file, number))?;
        }
        collector.end_document();
    }
    collector.finish()
}
