//! A broker, a clock and a source of chance, with the record of what happens there.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::{End, Payment, Plan, Step, Story, Suggestion, WriteHistory, Written};
use crate::broker::{Broker, Event, Fault, Options, Settings, error_name};
use crate::format::NodeId;

/// 2026-01-05T09:00Z
const OPENING_MS: i64 = 1_767_603_600_000;
const BROKER_RESTART_MS: i64 = 2000;
const DATA: &str = "data";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Stop,
    /// Leaves what a copy of a running broker holds.
    Kill,
}

impl Ending {
    fn end(self, broker: Broker) -> Result<()> {
        if self == Self::Stop {
            broker.stop()
        } else {
            Ok(())
        }
    }
}

pub struct Stage {
    pub now: i64,
    pub random: fastrand::Rng,
    pub history: WriteHistory,
    pub story: Story,
    pub(super) broker: Broker,
    pub(super) options: Options,
    out: PathBuf,
    orders: usize,
    workload: Map<String, Value>,
}

impl Plan {
    pub(super) fn settings(&self) -> Settings {
        Settings {
            offsets_partitions: 3,
            transaction_state_partitions: 3,
            transaction_version: self.transaction_version.unwrap_or(2),
            ..Settings::default()
        }
    }

    /// A stage with Kafka's defaults, and these topics of one partition each.
    pub(super) fn stage(&self, topics: &[&str]) -> Result<Stage> {
        let mut stage = Stage::open(self.out.clone(), DATA, self.seed, self.settings())?;
        topics
            .iter()
            .try_for_each(|topic| stage.create_topic(topic, 1, &[]))?;
        Ok(stage)
    }
}

impl Stage {
    /// `log_dir` is `data`, or a directory in it.
    pub fn open(out: PathBuf, log_dir: &str, seed: u64, settings: Settings) -> Result<Self> {
        let log_dir = out.join(log_dir);
        let options = Options {
            settings,
            seed,
            ..Options::default()
        };
        let broker = Broker::open(&log_dir, options.clone(), OPENING_MS)?;
        Ok(Self {
            now: OPENING_MS,
            random: fastrand::Rng::with_seed(seed),
            history: WriteHistory::default(),
            story: Story::default(),
            broker,
            options,
            out,
            orders: 0,
            workload: Map::new(),
        })
    }

    /// Makes payments for orders that no one has sent yet.
    pub fn payments(&mut self, count: usize) -> Vec<Payment> {
        self.orders += count;
        (self.orders - count..self.orders)
            .map(|number| Payment::new(number, &mut self.random))
            .collect()
    }

    /// Makes two or three payments, as the seed decides.
    pub fn a_few_payments(&mut self) -> Vec<Payment> {
        let count = self.random.usize(2..=3);
        self.payments(count)
    }

    /// Plays a part with a fault armed, written as for `eos broker --fault`.
    pub fn with_fault<T>(
        &mut self,
        fault: &str,
        part: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.broker.add_fault(fault.parse::<Fault>()?);
        let result = part(self);
        self.broker.clear_faults();
        result
    }

    /// Plays a part that the story leaves out.
    pub(super) fn offstage<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let told = self.story.steps.len();
        let result = part(self);
        self.story.steps.truncate(told);
        result
    }

    pub fn wait(&mut self, ms: i64) -> Result<()> {
        self.note_events();
        self.now += ms;
        self.broker.tick(self.now)?;
        self.note_events();
        Ok(())
    }

    /// Notes what the broker has done unasked.
    fn note_events(&mut self) {
        for event in self.broker.take_events() {
            match event {
                Event::TimedOut {
                    transactional_id: id,
                } => {
                    self.history.end(&id, End::Timeout);
                    self.tell(
                        "broker",
                        format!(
                            "aborts the transaction of {id}, which timed out, and bumps its epoch"
                        ),
                    );
                }
                Event::Released { partition, outcome } => {
                    self.history.release(&partition, outcome.ok());
                    let effect = match outcome {
                        Ok(offset) => format!("writes it at {partition} offset {offset}"),
                        Err(error) => format!("refuses it with {}", error_name(error)),
                    };
                    self.tell(
                        "broker",
                        format!("gets the stuck batch after the marker, and {effect}"),
                    );
                }
                _ => {}
            }
        }
    }

    /// The broker comes back under a new leader epoch.
    #[cfg(test)]
    pub fn restart(self, ending: Ending) -> Result<Self> {
        let log_dir = self.out.join(DATA);
        let node_id = self.options.node_id;
        self.hand_over(ending, log_dir, node_id)
    }

    /// Ends the broker, and goes on with the one that has this log directory.
    pub(super) fn hand_over(
        mut self,
        ending: Ending,
        log_dir: PathBuf,
        node_id: NodeId,
    ) -> Result<Self> {
        ending.end(self.broker)?;
        self.history.lose_held();
        self.now += BROKER_RESTART_MS;
        self.options = Options {
            node_id,
            leader_epoch: self.options.leader_epoch + 1,
            ..self.options
        };
        Ok(Self {
            broker: Broker::open(&log_dir, self.options.clone(), self.now)?,
            ..self
        })
    }

    pub fn tell(&mut self, actor: &str, action: impl Into<String>) {
        self.story.steps.push(Step {
            elapsed_ms: self.now - OPENING_MS,
            actor: actor.into(),
            action: action.into(),
        });
    }

    pub(super) fn explain(&mut self, result: impl Into<String>, cause: &str, fix: &str) {
        self.story.result = result.into();
        self.story.cause = cause.into();
        self.story.fix = fix.into();
    }

    /// Suggests `eos COMMAND`, in which `./` stands for the output directory.
    pub(super) fn show(&mut self, purpose: &'static str, command: &str) {
        let placed = |name| self.out.join(name).display().to_string();
        let arguments = command
            .split(' ')
            .map(|word| word.strip_prefix("./").map_or(word.into(), placed))
            .collect();
        self.story
            .suggestions
            .push(Suggestion { purpose, arguments });
    }

    /// Adds to the `workload` of `truth.json`.
    pub(super) fn note(&mut self, name: &str, truth: Value) {
        self.workload.insert(name.into(), truth);
    }

    /// Writes a file beside the data.
    pub(super) fn export(&self, name: &str, lines: impl IntoIterator<Item = String>) -> Result<()> {
        let path = self.out.join(name);
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Ends the broker, and writes `truth.json`.
    pub fn finish(mut self, ending: Ending) -> Result<Story> {
        let topics: BTreeSet<_> = self
            .history
            .written
            .iter()
            .map(|record| record.partition.topic.as_str())
            .collect();
        let dupes = topics.into_iter().map(|topic| self.dupes(topic)).collect();
        self.note("dupes", dupes);
        self.note(
            "transactions",
            self.history
                .ends
                .iter()
                .map(|(id, ends)| count_ends(id, ends))
                .collect(),
        );
        let truth = json!({
            "kafka": "eos broker",
            "ending": <&str>::from(ending),
            "cluster": self.describe_cluster()?,
            "workload": self.workload,
        });
        self.export("truth.json", [serde_json::to_string_pretty(&truth)?])?;
        ending.end(self.broker)?;
        Ok(self.story)
    }

    fn dupes(&self, topic: &str) -> Value {
        let mut repeated = self.history.copies(topic, Written::is_delivered);
        repeated.retain(|_, copies| copies.len() > 1);
        let cause = repeated
            .values()
            .next()
            .map(|copies| WriteHistory::cause(copies));
        let places = |copies: &[&Written]| {
            copies
                .iter()
                .map(|copy| json!([copy.partition.partition, copy.offset]))
                .collect()
        };
        let offsets: Map<_, _> = repeated
            .iter()
            .map(|(order, copies)| (order.to_string(), places(copies)))
            .collect();
        json!({
            "topic": topic,
            "key": "order_id",
            "repeated": Vec::from_iter(repeated.keys()),
            "cause": cause,
            "offsets": offsets,
        })
    }
}

fn count_ends(id: &str, ends: &[End]) -> Value {
    let [commits, fencings, timeouts] = [End::Commit, End::Fencing, End::Timeout]
        .map(|wanted| ends.iter().filter(|end| **end == wanted).count());
    json!({"transactional_id": id, "commits": commits, "fencings": fencings, "timeouts": timeouts})
}
