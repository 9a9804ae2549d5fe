//! Reading batches of many partitions again, without a round trip for each partition.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{BatchAddress, Replica, Source};
use crate::format::Batch;

/// Batches that a stream has given before. The addresses ascend and lie in one segment.
#[derive(Clone)]
pub struct Scattered<'a> {
    pub replica: &'a Replica,
    pub addresses: Arc<[BatchAddress]>,
}

/// All of one [`Scattered`], or a stretch of it.
pub struct Portion<'a> {
    /// Which of those that the source took.
    pub(super) number: usize,
    pub(super) wanted: Scattered<'a>,
    pub(super) prefetched: Option<Prefetched>,
}

pub(super) struct Prefetched {
    /// The portion is the wanted batches that end in these offsets.
    pub offsets: Range<i64>,
    /// With others between them.
    pub batches: Vec<Bytes>,
}

/// The portions of `wanted` in order, each with what the caller attached to it.
pub fn portions<'a, T: Clone + Send>(
    source: &'a dyn Source,
    mut wanted: impl Iterator<Item = (Scattered<'a>, T)> + Send,
) -> impl Iterator<Item = (Portion<'a>, T)> + Send {
    let rounds = std::iter::from_fn(move || {
        let mut attached = Vec::new();
        let portions = source.prefetch(&mut wanted.by_ref().map(|(scattered, attachment)| {
            attached.push(attachment);
            scattered
        }));
        if attached.is_empty() {
            return None;
        }
        Some(portions.map(move |portion| {
            let attachment = attached[portion.number].clone();
            (portion, attachment)
        }))
    });
    rounds.flatten()
}

impl Portion<'_> {
    pub fn is_prefetched(&self) -> bool {
        self.prefetched.is_some()
    }

    /// As [`Source::reread`].
    pub fn read(&self, source: &dyn Source, visit: &mut dyn FnMut(BatchAddress, Batch<'_>)) {
        let Scattered { replica, addresses } = &self.wanted;
        let Some(Prefetched { offsets, batches }) = &self.prefetched else {
            return source.reread(replica, addresses, visit);
        };
        let below = |offset| addresses.partition_point(|it| replica.offset_at(*it) < offset);
        let mut rest = &addresses[below(offsets.start)..below(offsets.end)];
        for batch in batches.iter().flat_map(|bytes| Batch::all(bytes)) {
            let position = replica.position_by_offset(&batch.header);
            if let Ok(index) = rest.binary_search_by_key(&position, |it| it.position)
                && batch.crc_is_valid()
            {
                visit(rest[index], batch);
                rest = &rest[index + 1..];
            }
        }
    }
}
