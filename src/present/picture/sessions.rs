//! A lane for each producer session, from the headers.

use std::collections::BTreeSet;

use std::ops::Range;

use anyhow::Result;
use hashbrown::HashMap;

use super::subjects::Subject;
use crate::analyze::transactions::Transactions;
use crate::format::{Header, ProducerId};
use crate::log::{Chunk, History, Outcome, ReplicaRef};
use crate::report::picture::{Fill, Lane, Picture, View};
use crate::report::words;
use crate::scan::{Analyzer, Running};

/// The sessions that get a lane for coming first. The producers that a finding is about get as many again.
const MAX_LANES: usize = 8;

pub struct Sketcher<'a> {
    subjects: &'a [Subject<'a>],
}

impl<'a> Sketcher<'a> {
    pub fn start(
        subjects: &'a [Subject<'a>],
        pictures: &[Picture],
        involved: &[BTreeSet<ProducerId>],
    ) -> Running<Self> {
        let sketches =
            subjects
                .iter()
                .zip(pictures)
                .zip(involved)
                .map(|((subject, picture), involved)| {
                    let open = subject
                        .history
                        .open
                        .iter()
                        .take(MAX_LANES / 2)
                        .map(|open| open.producer_id);
                    let favoured: Vec<_> = open.chain(involved.iter().copied()).collect();
                    picture
                        .views
                        .iter()
                        .map(|view| Sketch::new(view, favoured.clone()))
                        .collect()
                });
        Running::new(Self { subjects }, sketches.collect())
    }

    fn position(&self, replica: ReplicaRef<'_>) -> Option<usize> {
        self.subjects
            .iter()
            .position(|subject| replica.is_chosen() && subject.replica.idx() == replica.idx())
    }
}

impl Analyzer for Sketcher<'_> {
    type Digest<'a>
        = ()
    where
        Self: 'a;
    /// For each subject, one for each view.
    type State = Vec<Vec<Sketch>>;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        self.position(replica).is_some()
    }

    fn fold(
        &self,
        sketches: &mut Self::State,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        _: Option<()>,
    ) -> Result<()> {
        let Some(index) = self.position(replica) else {
            return Ok(());
        };
        for sketch in &mut sketches[index] {
            chunk
                .batches
                .iter()
                .for_each(|entry| sketch.add(&entry.header, self.subjects[index].history));
        }
        Ok(())
    }
}

pub struct Sketch {
    window: Range<i64>,
    favoured: Vec<ProducerId>,
    sessions: Vec<Session>,
    others: Lane,
    other_batches: u64,
}

struct Session {
    producer_id: ProducerId,
    epochs: Range<i16>,
    lane: Lane,
}

impl Session {
    /// A new epoch begins a new session, except that every transaction may have an epoch of its own.
    fn wrote(&self, header: &Header) -> bool {
        self.producer_id == header.producer_id
            && (header.is_transactional()
                || !header.has_producer_id()
                || self.epochs.end == header.producer_epoch)
    }
}

impl Sketch {
    fn new(view: &View, favoured: Vec<ProducerId>) -> Self {
        let (window, others) = (
            view.offsets.clone(),
            Lane::new("other producers", &view.offsets),
        );
        Self {
            window,
            favoured,
            sessions: Vec::new(),
            others,
            other_batches: 0,
        }
    }

    fn add(&mut self, header: &Header, history: &History) {
        let offsets = header.base_offset..header.next_offset();
        if offsets.end <= self.window.start || offsets.start >= self.window.end {
            return;
        }
        let fill = match history.outcome(header) {
            Outcome::Plain => Fill::Plain,
            Outcome::Committed => Fill::Committed,
            Outcome::Aborted => Fill::Aborted,
            Outcome::Open | Outcome::Unmarked => Fill::Open,
            Outcome::Marker => Fill::Marker,
        };
        self.lane(header).add(offsets, fill);
    }

    fn lane(&mut self, header: &Header) -> &mut Lane {
        let (producer_id, epoch) = (header.producer_id, header.producer_epoch);
        let is_favoured = || !header.has_producer_id() || self.favoured.contains(&producer_id);
        let index = match self
            .sessions
            .iter()
            .position(|session| session.wrote(header))
        {
            Some(index) => index,
            None if self.sessions.len() < MAX_LANES
                || self.sessions.len() < 2 * MAX_LANES && is_favoured() =>
            {
                let label = if producer_id.assigned().is_none() {
                    "no producer id".into()
                } else {
                    format!("producer {producer_id}")
                };
                self.sessions.push(Session {
                    producer_id,
                    epochs: epoch..epoch,
                    lane: Lane::new(label, &self.window),
                });
                self.sessions.len() - 1
            }
            None => {
                self.other_batches += 1;
                return &mut self.others;
            }
        };
        let session = &mut self.sessions[index];
        session.epochs.end = epoch;
        &mut session.lane
    }

    pub fn add_to(mut self, view: &mut View, transactional_ids: &HashMap<ProducerId, &str>) {
        let copies = std::mem::take(&mut view.lanes);
        for Session {
            producer_id,
            epochs,
            mut lane,
        } in self.sessions
        {
            let epochs = match epochs {
                Range { start, end } if start == end => format!("epoch {start}"),
                Range { start, end } => format!("epochs {start}–{end}"),
            };
            let facts = transactional_ids
                .get(&producer_id)
                .map(|name| name.to_string())
                .into_iter()
                .chain(producer_id.assigned().map(|_| epochs));
            lane.detail = facts.collect::<Vec<_>>().join(", ");
            view.lanes.push(lane);
        }
        self.others.detail = words::count(self.other_batches, "batch");
        view.lanes.extend(
            (self.other_batches > 0)
                .then_some(self.others)
                .into_iter()
                .chain(copies),
        );
    }
}

/// By producer id, as far as the command has learned them.
pub fn transactional_ids(transactions: Option<&Transactions>) -> HashMap<ProducerId, &str> {
    let mut names = HashMap::new();
    if let Some(Transactions { ids, open, .. }) = transactions {
        names.extend(ids.iter().map(|id| (id.producer_id, &*id.name)));
        for open in open {
            let name = open.transactional_id.as_deref();
            names.extend(name.map(|name| (open.transaction.producer_id, name)));
        }
    }
    names
}
