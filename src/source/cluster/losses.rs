//! The partitions that could not be read, told once for each topic and cause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Loss;
use crate::client::TopicPartition;
use crate::report::{EXAMPLES, words};
use crate::source::Shortfall;

#[derive(Default)]
pub struct Losses(BTreeMap<(Arc<str>, Loss), BTreeSet<i32>>);

impl Losses {
    pub fn add(&mut self, partition: &TopicPartition, loss: Loss) {
        self.0
            .entry((partition.topic.clone(), loss))
            .or_default()
            .insert(partition.index);
    }

    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let tell = |((topic, loss), indexes): (&(Arc<str>, Loss), &BTreeSet<i32>)| {
            let names = words::list(
                indexes.iter().map(|index| format!("{topic}-{index}")),
                EXAMPLES,
            );
            Shortfall {
                topic: Some(topic.to_string()),
                partition: if indexes.len() == 1 {
                    indexes.first().copied()
                } else {
                    None
                },
                message: match loss {
                    Loss::Deleted => format!(
                        "records of {names} that the broker deleted before eos reached them"
                    ),
                    Loss::Failed(cause) => format!("records of {names}: {cause}"),
                },
                hides_records: true,
            }
        };
        self.0.iter().map(tell).collect()
    }
}
