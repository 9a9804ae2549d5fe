//! The source for what a broker keeps on disk, in directories or in archives of them. Nothing is
//! ever opened for writing.

mod archive;
mod contents;
mod discover;
mod files;
mod kraft;
mod list;
mod renamed;
mod root;
mod seek;
mod since;
mod span;
mod strays;
mod tree;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use archive::Mounter;
pub use discover::split_partition_name;
pub use files::{PARTITION_FILES, ReplicaFiles, numbered};
pub use root::{LogDir, ROOT_FILES};
pub use seek::{clip, header_with};
pub use since::{first_needed_segment, skip_older};
pub use span::{Span, stream_spans};
pub(super) use tree::Opened;
pub use tree::{Stat, Tree};

use super::{BatchAddress, Item, Listing, Reader, Replica, Scope, Source, Stream, Wanted};
use crate::format::index::AbortedTxn;
use crate::format::snapshot::{self, ProducerEntry};
use crate::format::{Batch, CLUSTER_METADATA};
use crate::report::words;

/// Batches that lie further apart are read one by one, which costs less than to map all between them.
const SPARSE_BYTES: u64 = 64 << 10;

/// Finds the replicas that `scope` needs under `paths`. `tree` has the archives among them.
pub fn open(tree: &Arc<Tree>, paths: &[PathBuf], scope: &Scope, threads: usize) -> Result<Listing> {
    let mut found = discover::discover(tree, paths, scope, threads)?;
    let mut replicas = list::replicas(tree, &mut found, threads);
    let metadata_logs = replicas
        .iter()
        .filter(|replica| replica.topic == CLUSTER_METADATA);
    let newest = metadata_logs.max_by_key(|replica| {
        let last = replica.files.last_header();
        last.map(|last| (last.leader_epoch, last.last_offset))
    });
    let metadata = newest
        .map(|replica| kraft::read(&replica.files))
        .unwrap_or_default();

    let mut shortfalls = found.shortfalls;
    shortfalls.extend(renamed::restore_names(&mut replicas, &metadata));
    renamed::ensure_distinct(&replicas, threads)?;
    renamed::tell_copies_apart(&mut replicas);
    shortfalls.extend(replicas.iter().flat_map(strays::in_partition));
    let log_dirs: BTreeMap<_, _> = replicas
        .chunk_by(|a, b| Arc::ptr_eq(&a.files.log_dir, &b.files.log_dir))
        .map(|in_log_dir| &*in_log_dir[0].files.log_dir)
        .map(|log_dir| (&log_dir.path, log_dir))
        .collect();
    let is_known =
        |topic: &str| found.topics.contains(topic) || metadata.topics.contains_key(topic);
    shortfalls.extend(strays::only_checkpointed(
        log_dirs.into_values(),
        is_known,
        scope,
    ));
    let mut listing = Listing {
        source: Arc::new(Directories),
        location: format!(
            "under {}",
            words::list(paths.iter().map(|path| path.display()), 3)
        ),
        metadata,
        replicas,
        topics: found.topics,
        shortfalls,
        unreadable: found.unreadable,
    };
    super::cluster::saved::complete_listing(&mut listing, tree, scope)?;
    Ok(listing)
}

/// Each replica knows its own files, so the source has no state.
pub struct Directories;

impl Source for Directories {
    fn stream<'a>(&'a self, wanted: &'a [Wanted<'a>], part_bytes: u64) -> Stream<'a> {
        let mut spans = Vec::new();
        for (index, range) in wanted.iter().enumerate() {
            if range.offsets.is_empty() {
                continue;
            }
            for mut span in seek::spans(&range.replica.files.segments, &range.offsets) {
                span.wanted = index;

                spans.push(span);
            }
        }
        stream_spans(&spans, part_bytes)
    }

    fn reread(
        &self,
        replica: &Replica,
        addresses: &[BatchAddress],
        visit: &mut dyn FnMut(BatchAddress, Batch<'_>),
    ) {
        let (Some(first), Some(last)) = (addresses.first(), addresses.last()) else {
            return;
        };
        let segment = &replica.files.segments[first.segment];
        let mut reader = Reader::new(segment, first.position..last.position + 1);
        let are_sparse = (last.position - first.position) / addresses.len() as u64 > SPARSE_BYTES;
        for &address in addresses {
            let end = if are_sparse {
                address.position
            } else {
                last.position
            };
            reader.seek(address.position..end + 1);
            if let Some(Item::Batch(_, batch)) = reader.read() {
                visit(address, batch);
            }
        }
    }

    /// Like a broker, this passes over a snapshot that is damaged or lies outside the log.
    fn producer_snapshot(
        &self,
        replica: &Replica,
        log_end: i64,
        visit: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64> {
        if let Some(live) = &replica.live {
            return live.producer_snapshot(replica.first_offset, log_end, visit);
        }
        let in_log = if replica.skips_older {
            0
        } else {
            replica.first_offset
        }..=log_end;
        let snapshots = replica.files.numbered_files(".snapshot").rev();
        snapshots
            .filter(|(offset, _)| in_log.contains(offset))
            .find_map(|(offset, path)| {
                let bytes = replica.files.tree.read(&path).ok()?;
                snapshot::parse(&bytes).ok()?.for_each(&mut *visit);
                Some(offset)
            })
    }

    fn aborted_transactions(&self, replica: &Replica) -> Vec<AbortedTxn> {
        replica.files.indexed_aborts()
    }
}
