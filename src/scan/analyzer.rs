//! How a check takes part in the pass.

use std::sync::Mutex;

use anyhow::Result;

use crate::log::{Bundle, Chunk, DecodedBatch, History, ReplicaRef};

/// Workers check and decompress each batch once, and offer it to every analyzer that wants its replica.
///
/// Replicas are folded and closed one after another, in the order of [`Catalog::partitions`](crate::log::Catalog).
pub trait Analyzer: Sync {
    /// What is kept of one chunk's records: `()` where headers are enough.
    type Digest<'a>: Send
    where
        Self: 'a;
    type State: Send;

    fn wants(&self, replica: ReplicaRef<'_>) -> bool;

    /// An empty digest for a chunk of `replica`, or none if its records are of no interest.
    fn digest<'a>(&'a self, _replica: ReplicaRef<'a>) -> Option<Self::Digest<'a>> {
        None
    }

    /// Called for each data batch, in parallel, for chunks in any order. A digest may be thrown away.
    fn extract(&self, _digest: &mut Self::Digest<'_>, _batch: &DecodedBatch<'_>) {}

    /// For an analyzer that is faster on many records at once.
    #[inline]
    fn extract_bundle(&self, digest: &mut Self::Digest<'_>, bundle: &Bundle<'_>) {
        for (batch, _) in bundle.batches() {
            self.extract(digest, &batch);
        }
    }

    /// Roughly how large a digest is, if it grows with its chunk's records. The pass then holds fewer at once.
    fn bytes_in(_digest: &Self::Digest<'_>) -> usize {
        0
    }

    /// Called for chunks in log order.
    fn fold(
        &self,
        state: &mut Self::State,
        replica: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Self::Digest<'_>>,
    ) -> Result<()>;

    /// Called after a replica's last chunk, also where it has none.
    fn close(&self, _state: &mut Self::State, _replica: ReplicaRef<'_>, _history: &History) {}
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
    fn wants(&self, replica: ReplicaRef<'_>) -> bool;
    fn begin<'a>(&'a self, replica: ReplicaRef<'a>) -> Box<dyn Extraction + 'a>;
    fn close(&self, replica: ReplicaRef<'_>, history: &History);
}

/// One analyzer's work on one chunk.
pub trait Extraction: Send {
    fn reads_records(&self) -> bool;
    fn extract(&mut self, bundle: &Bundle<'_>);
    fn bytes_held(&self) -> usize;
    fn fold(self: Box<Self>, replica: ReplicaRef<'_>, chunk: &Chunk) -> Result<()>;
}

impl<A: Analyzer> Participant for Running<A> {
    fn wants(&self, replica: ReplicaRef<'_>) -> bool {
        self.analyzer.wants(replica)
    }

    fn begin<'a>(&'a self, replica: ReplicaRef<'a>) -> Box<dyn Extraction + 'a> {
        Box::new((self, self.analyzer.digest(replica)))
    }

    fn close(&self, replica: ReplicaRef<'_>, history: &History) {
        self.analyzer.close(&mut self.state(), replica, history);
    }
}

impl<'a, A: Analyzer> Extraction for (&'a Running<A>, Option<A::Digest<'a>>) {
    fn reads_records(&self) -> bool {
        self.1.is_some()
    }

    fn extract(&mut self, bundle: &Bundle<'_>) {
        if let (running, Some(digest)) = self {
            running.analyzer.extract_bundle(digest, bundle);
        }
    }

    fn bytes_held(&self) -> usize {
        self.1.as_ref().map_or(0, A::bytes_in)
    }

    fn fold(self: Box<Self>, replica: ReplicaRef<'_>, chunk: &Chunk) -> Result<()> {
        let (running, digest) = *self;
        running
            .analyzer
            .fold(&mut running.state(), replica, chunk, digest)
    }
}
