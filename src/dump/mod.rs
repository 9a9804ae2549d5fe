//! `eos dump`: what is in a log, streamed. [`kafka`] is the drop-in for `kafka-dump-log.sh`; in eos's own formats a
//! [`Query`] picks the rows and a [`Sink`] renders them.

pub mod at;
mod console;
mod contents;
mod filter;
mod hex;
mod internal;
mod java;
mod jsonl;
pub mod kafka;
mod log;

pub mod parquet;
mod pick;
mod query;

mod stream;
mod table;
mod text;

use anyhow::Result;
pub use console::{Console, Trouble};
pub use contents::Contents;
pub use filter::{Filter, Isolation, Limit};
pub use jsonl::JsonLines;
pub use pick::{Picked, Row, Sink};
pub use query::{Query, complete_copies, replicas};
pub use stream::Page;
pub use table::Table;

use crate::log::ReplicaRef;
use crate::source::Segment;

/// A format whose pages go to the console.
pub trait TextSink: Sink<Page = Vec<u8>> {
    /// Comes before a segment's first row.
    fn heading(
        &self,
        _out: &mut Vec<u8>,
        _replica: ReplicaRef<'_>,
        _segment: &Segment,
        _is_first: bool,
    ) {
    }
}

/// Returns how many rows there were.
pub fn print(query: Query<'_>, sink: &impl TextSink, console: &mut Console<'_>) -> Result<u64> {
    let logs = query.logs();
    let excerpts = query.excerpts(&logs)?;
    let mut current = None;
    query.run(&excerpts, sink, console, |console, part, page| {
        let segment = Some((part.wanted, part.segment_number));
        if !page.is_empty() && current != segment {
            let mut heading = Vec::new();
            sink.heading(
                &mut heading,
                logs[part.wanted].replica,
                &part.segment,
                current.is_none(),
            );
            console.out.write_all(&heading)?;
            current = segment;
        }
        Ok(console.out.write_all(page)?)
    })
}
