//! Replays `__transaction_state`. Memory follows the live ids, not their history.

use hashbrown::HashMap;

use super::endings::{Endings, Step};
use super::producers::TxnProducers;
use super::records::NamedTransition;
use super::{Digest, Transition};
use crate::analyze::undecoded::Undecoded;
use crate::dense_map::{DenseMap, Keyed};
use crate::format::{CONSUMER_OFFSETS, ProducerId};
use crate::log::PartitionIdx;
use crate::state::Status;

/// A successor's InitProducerId is answered this soon after the abort that it caused.
const FENCING_MS: i64 = 1500;

/// The last state of a transactional id, and its totals in what compaction has left.
///
/// A sink that takes a new id for each checkpoint leaves millions, so this is kept small.
#[derive(Default)]
pub struct TransactionalId {
    pub name: Box<str>,
    pub state: Status,
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub timeout_ms: i32,
    pub last_update: i64,
    pub commits: u32,
    pub aborts: u32,
    pub fencings: u32,
    pub timeouts: u32,
    /// The last abort raised the epoch and was no timeout, so the producer or a successor asked for it.
    may_be_fenced: bool,
    unfinished: Option<Box<Unfinished>>,
}

/// A transaction for which the coordinator owes markers.
#[derive(Default)]
struct Unfinished {
    last: Transition,
    partitions: String,
    has_timed_out: bool,
    /// Those of its partitions that were read, ascending by producer.
    held: Vec<Held>,
}

struct Held {
    /// An index into [`TxnProducers::all`].
    producer: usize,
    added: Transition,
}

/// What the coordinator has said about a producer id that has a transaction open.
pub(super) struct Owner {
    pub transactional_id: Box<str>,
    pub coordinator_partition: PartitionIdx,
    pub first: Transition,
    pub last: Transition,
}

#[derive(Default)]
pub(super) struct TxnCoordinator {
    ids: DenseMap<TransactionalId>,
    /// Whether an id is kept between its transactions.
    keeps_ids: bool,
    owners: HashMap<ProducerId, Option<Box<Owner>>>,
    pub endings: Endings,
    pub undecoded: Undecoded,
    pub longest_timeout_ms: i32,
    skew: i64,
}

impl TxnCoordinator {
    pub fn new(skew: i64, keeps_ids: bool) -> Self {
        Self {
            skew,
            keeps_ids,
            ..Self::default()
        }
    }

    /// Asks, before the replay, for the owner of a producer id.
    pub fn look_for_owner(&mut self, producer_id: ProducerId) {
        self.owners.entry(producer_id).or_default();
    }

    pub fn owner(&self, producer_id: ProducerId) -> Option<&Owner> {
        self.owners.get(&producer_id)?.as_deref()
    }

    pub fn replay(
        &mut self,
        partition: PartitionIdx,
        digest: &Digest,
        producers: &mut TxnProducers,
    ) {
        for record in &digest.undecoded {
            self.undecoded.add(partition, *record);
        }
        let mut listed = Vec::new();
        for record in digest.iter() {
            let transition = record.transition;
            let step = Step {
                transactional_id: record.transactional_id,
                coordinator_partition: partition,
                transition,
                skew: self.skew,
            };
            listed.clear();
            if transition.state.owes_markers() {
                let names = record.partitions.split_terminator(' ');
                listed
                    .extend(names.filter_map(|name| producers.find(name, transition.producer_id)));
                listed.sort_unstable();
            }
            self.note_owner(&step);
            self.longest_timeout_ms = self.longest_timeout_ms.max(transition.timeout_ms);
            self.advance(&record, &step, &listed, producers);
        }
    }

    fn note_owner(&mut self, step: &Step<'_>) {
        if let Some(owner) = self.owners.get_mut(&step.transition.producer_id) {
            let new = || Owner {
                transactional_id: step.transactional_id.into(),
                coordinator_partition: step.coordinator_partition,
                first: *step.transition,
                last: *step.transition,
            };
            owner.get_or_insert_with(|| Box::new(new())).last = *step.transition;
        }
    }

    /// `listed` has the producers of the partitions to which the record owes markers, ascending.
    fn advance(
        &mut self,
        record: &NamedTransition<'_>,
        step: &Step<'_>,
        listed: &[usize],
        producers: &mut TxnProducers,
    ) {
        let next = record.transition;
        let name = record.transactional_id;
        let index = self.ids.find_or_insert(name, || TransactionalId {
            name: name.into(),
            ..TransactionalId::default()
        });
        let id = &mut self.ids[index];
        let has_timed_out = id.is_timed_out_by(next);
        id.count(next);
        if next.state == Status::PrepareCommit {
            self.endings.commit(name, record.partitions);
        }

        if let Some(unfinished) = &mut id.unfinished {
            let is_let_go = |held: &mut Held| listed.binary_search(&held.producer).is_err();
            for held in unfinished.held.extract_if(.., is_let_go) {
                let is_whole = producers.has_every_marker(producers.all[held.producer].partition);
                let producer = &mut producers.all[held.producer];
                if unfinished.has_timed_out {
                    self.endings.time_out(producer, &unfinished.last, step);
                }
                self.endings
                    .release(producer, is_whole, [&held.added, &unfinished.last], step);
            }
        }
        if next.state.owes_markers() {
            let unfinished = id.unfinished.get_or_insert_default();
            unfinished.last = *next;
            // An aborted offset commit makes the application read its input again.
            unfinished.has_timed_out =
                has_timed_out && !record.partitions.contains(CONSUMER_OFFSETS);
            record.partitions.clone_into(&mut unfinished.partitions);
            for &producer in listed {
                if let Err(at) = unfinished
                    .held
                    .binary_search_by_key(&producer, |it| it.producer)
                {
                    unfinished.held.insert(
                        at,
                        Held {
                            producer,
                            added: *next,
                        },
                    );
                    self.endings.add(&mut producers.all[producer], step);
                }
            }
        } else if self.keeps_ids && next.state != Status::Dead {
            id.unfinished = None;
        } else {
            self.ids.swap_remove(index);
        }
    }

    pub fn into_ids(self) -> Vec<TransactionalId> {
        if !self.keeps_ids {
            return Vec::new();
        }
        let mut ids = self.ids.into_vec();
        ids.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        ids
    }
}

impl Keyed for TransactionalId {
    type Key<'a> = &'a str;

    fn key(&self) -> &str {
        &self.name
    }

    fn has_key(&self, key: &str) -> bool {
        *self.name == *key
    }
}

impl TransactionalId {
    /// The partitions of its unfinished transaction, by names such as `orders-0`.
    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        let names = self.unfinished.as_ref().map_or("", |it| &it.partitions);
        names.split_terminator(' ')
    }

    /// Whether the coordinator itself ends the ongoing transaction with this record.
    fn is_bumped_by(&self, next: &Transition) -> bool {
        self.state == Status::Ongoing
            && next.state == Status::PrepareAbort
            && next.producer_epoch > self.producer_epoch
    }

    fn is_timed_out_by(&self, next: &Transition) -> bool {
        self.is_bumped_by(next)
            && next.time.saturating_sub(next.start_time) > self.timeout_ms.into()
    }

    fn count(&mut self, next: &Transition) {
        let may_be_fenced = std::mem::take(&mut self.may_be_fenced);
        let add_one = |total: &mut u32| *total = total.saturating_add(1);
        match next.state {
            Status::CompleteCommit => add_one(&mut self.commits),
            Status::CompleteAbort => {
                add_one(&mut self.aborts);
                self.may_be_fenced = may_be_fenced;
            }
            _ if self.is_timed_out_by(next) => add_one(&mut self.timeouts),
            _ if self.is_bumped_by(next) && next.bumps_epoch => self.may_be_fenced = true,
            _ if self.is_bumped_by(next) => add_one(&mut self.fencings),
            Status::Empty
                if may_be_fenced && next.time.saturating_sub(self.last_update) < FENCING_MS =>
            {
                add_one(&mut self.fencings);
            }
            _ => {}
        }
        self.state = next.state;
        self.producer_id = next.producer_id;
        self.producer_epoch = next.producer_epoch;
        self.timeout_ms = next.timeout_ms;
        self.last_update = next.time;
    }
}
