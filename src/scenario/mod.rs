//! Failures that play out on the mini broker, with a built-in client and a simulated clock.
//!
//! A case ([`SCENARIOS`]) directs clients on a [`Stage`]. They tell what they do to the [`Story`],
//! and note it in the [`WriteHistory`], from which `truth.json` is written. Nothing here opens a log
//! file.

mod cases;
mod client;
mod cluster;
mod history;
mod payment;
mod stage;
mod story;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
pub use cases::SCENARIOS;
pub use client::Timeouts;
use client::{Consumer, Guarantee, Isolation, Producer, ProducerConfig, failure};
use history::{End, Outcome, Session, WriteHistory, Written};
use payment::Payment;
use stage::{Ending, Stage};
pub use story::{Step, Story, Suggestion};

use crate::report::words;

pub struct Scenario {
    pub name: &'static str,
    pub summary: &'static str,
    pub tuning: Tuning,
    play: fn(&Plan) -> Result<Story>,
}

/// The part of a [`Plan`] that a scenario heeds, beside the seed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tuning {
    None,
    Timeouts,
    TransactionVersion,
}

/// One run's choices.
pub struct Plan {
    pub out: PathBuf,
    pub seed: u64,
    /// How long a slow response takes.
    pub delay_ms: u32,
    /// Of the producer that waits for it.
    pub timeouts: Timeouts,
    /// Without one, the scenario chooses.
    pub transaction_version: Option<i16>,
}

impl Scenario {
    pub fn find(name: &str) -> Result<&'static Self> {
        let wanted = name.trim().replace('_', "-");
        SCENARIOS
            .iter()
            .find(|scenario| scenario.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| {
                let near =
                    words::near_misses(&wanted, SCENARIOS.iter().map(|scenario| scenario.name));
                let hint = near
                    .first()
                    .map_or(String::new(), |name| format!("did you mean {name}? "));
                anyhow!("there is no scenario '{name}'; {hint}`eos scenario list` names them all")
            })
    }

    /// Writes only into a directory that is new or empty.
    pub fn run(&self, plan: &Plan) -> Result<Story> {
        let first_entry =
            fs::create_dir_all(&plan.out).and_then(|()| Ok(fs::read_dir(&plan.out)?.next()));
        ensure!(
            first_entry
                .with_context(|| format!("cannot use {}", plan.out.display()))?
                .is_none(),
            "{} is not empty, and a scenario overwrites nothing; give a new or empty directory",
            plan.out.display()
        );
        (self.play)(plan)
    }
}
