//! How a check takes part in the pass.

use std::sync::Mutex;

use anyhow::Result;

use super::{History, Source};
use crate::format::{Header, Marker, Records};
use crate::logdir::Damage;

/// A sound batch, without its records.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub position: u64,
    pub header: Header,
    pub marker: Option<Marker>,
}

/// A sound batch, with its records.
pub struct Scanned<'a> {
    /// An index into the replica's segments.
    pub segment: usize,
    pub entry: &'a Entry,
    pub records: Records<'a>,
}

/// A run of batches in one segment.
#[derive(Default)]
pub struct Chunk {
    /// An index into the replica's segments.
    pub segment: usize,
    pub entries: Vec<Entry>,
    pub damage: Vec<Damage>,
}

/// Workers check and decompress each batch once, and offer it to every analyzer that wants its replica.
///
/// Replicas are folded and closed one after another, in the order of [`Catalog::partitions`](super::Catalog).
pub trait Analyzer: Sync {
    /// What is kept of one chunk's records: `()` where headers are enough.
    type Digest<'a>: Send
    where
        Self: 'a;
    type State: Send;

    fn wants(&self, source: Source<'_>) -> bool;

    /// An empty digest for a chunk of `source`, or none if its records are of no interest.
    fn digest<'a>(&'a self, _source: Source<'a>) -> Option<Self::Digest<'a>> {
        None
    }

    /// Called in parallel, for chunks in any order. A digest may be thrown away.
    fn extract(&self, _digest: &mut Self::Digest<'_>, _batch: &Scanned<'_>) {}

    /// Called for chunks in log order.
    fn fold(
        &self,
        state: &mut Self::State,
        source: Source<'_>,
        chunk: &Chunk,
        digest: Option<Self::Digest<'_>>,
    ) -> Result<()>;

    /// Called after a replica's last chunk, also where it has none.
    fn close(&self, _state: &mut Self::State, _source: Source<'_>, _history: &History) {}
}

/// An analyzer and its state, during a pass.
pub struct Running<A: Analyzer> {
    analyzer: A,
    state: Mutex<A::State>,
}

impl<A: Analyzer> Running<A> {
    pub fn new(analyzer: A, state: A::State) -> Self {
        Self {
            analyzer,
            state: Mutex::new(state),
        }
    }

    pub fn finish(self) -> A::State {
        self.state.into_inner().expect("a panic has ended the pass")
    }

    fn state(&self) -> std::sync::MutexGuard<'_, A::State> {
        self.state.lock().expect("a panic has ended the pass")
    }
}

/// A [`Running`] analyzer without its types, so that several share a pass.
pub trait Participant: Sync {
    fn wants(&self, source: Source<'_>) -> bool;
    fn begin<'a>(&'a self, source: Source<'a>) -> Box<dyn Extraction + 'a>;
    fn close(&self, source: Source<'_>, history: &History);
}

/// One analyzer's work on one chunk.
pub trait Extraction: Send {
    fn reads_records(&self) -> bool;
    fn extract(&mut self, batch: &Scanned<'_>);
    fn fold(self: Box<Self>, source: Source<'_>, chunk: &Chunk) -> Result<()>;
}

impl<A: Analyzer> Participant for Running<A> {
    fn wants(&self, source: Source<'_>) -> bool {
        self.analyzer.wants(source)
    }

    fn begin<'a>(&'a self, source: Source<'a>) -> Box<dyn Extraction + 'a> {
        Box::new((self, self.analyzer.digest(source)))
    }

    fn close(&self, source: Source<'_>, history: &History) {
        self.analyzer.close(&mut self.state(), source, history);
    }
}

impl<'a, A: Analyzer> Extraction for (&'a Running<A>, Option<A::Digest<'a>>) {
    fn reads_records(&self) -> bool {
        self.1.is_some()
    }

    fn extract(&mut self, batch: &Scanned<'_>) {
        if let (running, Some(digest)) = self {
            running.analyzer.extract(digest, batch);
        }
    }

    fn fold(self: Box<Self>, source: Source<'_>, chunk: &Chunk) -> Result<()> {
        let (running, digest) = *self;
        running
            .analyzer
            .fold(&mut running.state(), source, chunk, digest)
    }
}
