//! The transaction coordinator's state, replayed. Memory follows the live ids, not their history.

use hashbrown::HashMap;

use super::watch::Watch;
use super::{Digest, Transition};
use crate::analyze::undecoded::Undecoded;
use crate::report::{Table, Value};
use crate::row;
use crate::state::Status;

/// A successor's InitProducerId is answered this soon after the abort that it caused.
const FENCING_MS: i64 = 1500;

#[derive(Default)]
struct TransactionalId {
    last: Transition,
    partitions: String,
    /// The watches whose partitions it holds.
    holding: Vec<usize>,
    commits: u64,
    aborts: u64,
    fencings: u64,
    timeouts: u64,
    /// The last abort raised the epoch and was no timeout, so the producer or its successor asked for it.
    may_be_fenced: bool,
}

/// What the coordinator has said about a producer id that the data shows.
pub struct Owner {
    pub transactional_id: String,
    /// The id of its partition of `__transaction_state`.
    pub home: usize,
    pub first: Transition,
    pub last: Transition,
}

/// A sink that takes a new transactional id for each checkpoint leaves millions, so what is large is boxed.
#[derive(Default)]
pub struct Coordinator {
    ids: HashMap<String, Box<TransactionalId>>,
    /// Of every producer id that the data shows.
    owners: HashMap<i64, Option<Box<Owner>>>,
    /// Each with its producer id.
    pub watches: Vec<(i64, Box<Watch>)>,
    /// By producer id and partition id, as indexes into the watches.
    watched: HashMap<(i64, usize), usize>,
    /// The ids of the partitions that have watches, by name.
    partitions: HashMap<String, usize>,
    pub undecoded: Undecoded,
    pub longest_timeout: i64,
    skew: i64,
}

impl Coordinator {
    pub fn new(skew: i64) -> Self {
        Self {
            skew,
            ..Self::default()
        }
    }

    pub fn watch(&mut self, partition: &str, producer_id: i64, watch: Box<Watch>) {
        self.partitions
            .entry_ref(partition)
            .insert(watch.partition_id);
        self.owners.entry(producer_id).or_default();
        self.watched
            .insert((producer_id, watch.partition_id), self.watches.len());
        self.watches.push((producer_id, watch));
    }

    pub fn owner(&self, producer_id: i64) -> Option<&Owner> {
        self.owners.get(&producer_id)?.as_deref()
    }

    /// A producer as people know it.
    pub fn name(&self, producer_id: i64) -> String {
        let named = |owner: &Owner| format!("{} (producer {producer_id})", owner.transactional_id);
        self.owner(producer_id)
            .map_or(format!("producer {producer_id}"), named)
    }

    pub fn watch_of(&self, producer_id: i64, partition_id: usize) -> Option<&Watch> {
        Some(&self.watches[*self.watched.get(&(producer_id, partition_id))?].1)
    }

    pub fn replay(&mut self, home: usize, digest: &Digest) {
        digest
            .undecoded
            .iter()
            .for_each(|&(offset, error)| self.undecoded.add(home, offset, error));
        let mut holding = Vec::new();
        for (name, partitions, transition) in digest.iter() {
            let id = self.ids.entry_ref(name).or_default();
            holding.clear();
            if let Some(owner) = self.owners.get_mut(&transition.producer_id) {
                let new = || Owner {
                    transactional_id: name.into(),
                    home,
                    first: *transition,
                    last: *transition,
                };
                owner.get_or_insert_with(|| Box::new(new())).last = *transition;
                let listed = partitions
                    .split_terminator(' ')
                    .filter(|_| transition.state.owes_markers());
                let watch = |name| {
                    self.watched
                        .get(&(transition.producer_id, *self.partitions.get(name)?))
                };
                holding.extend(listed.filter_map(watch));
                holding.sort_unstable();
            }
            for &index in id
                .holding
                .iter()
                .filter(|index| holding.binary_search(*index).is_err())
            {
                self.watches[index]
                    .1
                    .release(&id.last, transition, self.skew);
            }
            for &index in holding
                .iter()
                .filter(|index| id.holding.binary_search(index).is_err())
            {
                self.watches[index].1.add(transition);
            }
            std::mem::swap(&mut id.holding, &mut holding);
            id.advance(transition, partitions);
            self.longest_timeout = self.longest_timeout.max(transition.timeout_ms);
            if transition.state == Status::Dead {
                self.ids.remove(name);
            }
        }
    }

    pub fn into_table(self, only: Option<&str>) -> Table {
        const COLUMNS: [&str; 11] = [
            "transactional_id",
            "state",
            "producer_id",
            "producer_epoch",
            "timeout_ms",
            "partitions",
            "commits",
            "aborts",
            "fencings",
            "timeouts",
            "last_update",
        ];
        let mut ids: Vec<_> = self
            .ids
            .into_iter()
            .filter(|(name, _)| only.is_none_or(|only| only == name))
            .collect();
        ids.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let table = Table::of("transactional_ids", &COLUMNS, ids, |(name, id)| {
            let (last, mut partitions) = (
                &id.last,
                Vec::from_iter(id.partitions.split_terminator(' ')),
            );
            partitions.sort_unstable();
            let (state, partitions, time) = (
                format!("{:?}", last.state),
                Value::from_iter(partitions),
                Value::time(last.time),
            );
            row![
                name,
                state,
                last.producer_id,
                last.producer_epoch,
                last.timeout_ms,
                partitions,
                id.commits,
                id.aborts,
                id.fencings,
                id.timeouts,
                time
            ]
        });
        table.showing(&[
            "transactional_id",
            "state",
            "producer_id:pid",
            "commits",
            "aborts",
            "fencings:fenced",
            "timeouts",
        ])
    }
}

impl TransactionalId {
    fn advance(&mut self, next: &Transition, partitions: &str) {
        let may_be_fenced = std::mem::take(&mut self.may_be_fenced);
        match next.state {
            Status::CompleteCommit => self.commits += 1,
            Status::CompleteAbort => {
                (self.aborts, self.may_be_fenced) = (self.aborts + 1, may_be_fenced)
            }
            Status::PrepareAbort
                if self.last.state == Status::Ongoing
                    && next.producer_epoch > self.last.producer_epoch =>
            {
                let has_timed_out =
                    next.time.saturating_sub(next.start_time) > self.last.timeout_ms;
                self.timeouts += u64::from(has_timed_out);
                self.fencings += u64::from(!has_timed_out && !next.bumps_epoch);
                self.may_be_fenced = !has_timed_out && next.bumps_epoch;
            }
            Status::Empty => {
                self.fencings += u64::from(
                    may_be_fenced && next.time.saturating_sub(self.last.time) < FENCING_MS,
                )
            }
            _ => {}
        }
        self.last = *next;
        partitions.clone_into(&mut self.partitions);
    }
}
