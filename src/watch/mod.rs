//! Follows a running cluster, one round after another.
//!
//! A round surveys the cluster and runs the ordinary pass over the offsets that are new. The analyzers of transactions
//! and groups take part as they do in `triage`; [`commits`] carries the groups from round to round.
//!
//! A duplicate's first copy may be a whole window old, and the window's records would not fit anywhere. So the
//! [`follower`] keeps only their hashes, in each [`topic`]'s [`index`]. Where a hash comes again, the batches of both
//! copies are fetched into an [`excerpt`], and the ordinary search for duplicates judges that ([`repeats`]).
//!
//! The [`journal`] turns each round's report into what is new, and the [`server`] shows the totals.

mod commits;
mod delivered;
mod excerpt;
mod follower;
mod index;
mod journal;
mod partition;
mod repeats;
mod round;
mod server;
mod topic;

use std::collections::BTreeMap;

use anyhow::Result;
pub use journal::Event;
use journal::Journal;
pub use round::Setup;
use round::{Round, Rounds};
pub use server::MetricsServer;

use crate::report::metrics::Metrics;
use crate::report::{Allowance, Report};

pub struct Watcher {
    rounds: Rounds,
    allowances: Vec<Allowance>,
    window_ms: i64,
    journal: Journal,
    metrics: Metrics,
    has_begun: bool,
}

impl Watcher {
    pub fn new(setup: Setup, allowances: Vec<Allowance>) -> Self {
        Self {
            window_ms: setup.window_ms,
            rounds: Rounds::new(setup),
            allowances,
            journal: Journal::default(),
            metrics: Metrics::default(),
            has_begun: false,
        }
    }

    /// Reads what is new. Only the first round fails, since its cause is likely a wrong address, password or topic.
    pub fn round(&mut self, now: i64) -> Result<Vec<Event>> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let Round {
            mut report,
            failure,
        } = match self.rounds.next(now) {
            Ok(round) => round,
            Err(error) if is_first => return Err(error),
            Err(error) => return Ok(Vec::from_iter(self.journal.fail(format!("{error:#}")))),
        };
        report.allow(&self.allowances);
        report.rank();
        let mut events = self.journal.add(&report, now);
        self.add_metrics(report.metrics, failure.is_none());
        match failure {
            Some(message) => events.extend(self.journal.fail(message)),
            None => {
                self.metrics.last_success = Some(now);
                events.extend(self.journal.succeed(now, self.window_ms));
            }
        }
        Ok(events)
    }

    /// Only a round that has read everything can take a series away.
    fn add_metrics(&mut self, round: Metrics, is_complete: bool) {
        let all = &mut self.metrics;
        if is_complete {
            all.open_transaction_ms.clear();
            all.hanging_transactions.clear();
            all.records_behind.clear();
            let is_live = |labels: &_, _: &mut _| round.records_behind.contains_key(labels);
            all.rewinds.retain(is_live);
            let duplicates = &mut all.duplicate_records;
            duplicates.retain(|labels, _| self.rounds.has_topic(&labels.topic));
        }
        all.open_transaction_ms.extend(round.open_transaction_ms);
        all.hanging_transactions.extend(round.hanging_transactions);
        all.records_behind.extend(round.records_behind);
        add(&mut all.rewinds, round.rewinds);
        add(&mut all.duplicate_records, round.duplicate_records);
    }

    /// The findings that have not ended, and the metrics.
    pub fn state(&self) -> Report {
        Report {
            metrics: self.metrics.clone(),
            ..self.journal.current()
        }
    }
}

fn add<L: Ord>(totals: &mut BTreeMap<L, u64>, counts: BTreeMap<L, u64>) {
    for (labels, count) in counts {
        *totals.entry(labels).or_default() += count;
    }
}
