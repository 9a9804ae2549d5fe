//! Renders segments in parallel, and hands the pages over in log order, in bounded memory.

use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use anyhow::Result;

use crate::format::Record;
use crate::logdir::{Item, Reader};
use crate::scan::{Settings, Span, walk};

/// Roughly what one page may hold while it waits for its turn.
const PAGE_BYTES: usize = 8 << 20;
/// What a line takes besides the record's own bytes.
const LINE_BYTES: usize = 160;

/// The output for a run of batches. Pages are used again, since fresh memory costs more than filling it.
pub trait Page: Default + Send {
    fn clear(&mut self);
}

impl<T: Send> Page for Vec<T> {
    fn clear(&mut self) {
        Vec::clear(self);
    }
}

/// How much more a page takes. A chunk may inflate a thousandfold, so a page can end inside a batch.
pub struct Room {
    bytes: usize,
    /// The records of the current batch that are behind us.
    done: usize,
}

impl Room {
    /// Whether an earlier page holds the beginning of the current batch.
    pub fn is_resuming(&self) -> bool {
        self.done > 0
    }

    /// Offers the records that no earlier page was offered, until this one is full. `put` says whether it took one.
    #[inline]
    pub fn fill<'r>(
        &mut self,
        records: impl Iterator<Item = Record<'r>>,
        mut put: impl FnMut(usize, &Record<'r>) -> bool,
    ) -> ControlFlow<()> {
        for record in records.skip(self.done) {
            if self.bytes == 0 && self.done > 0 {
                return ControlFlow::Break(());
            }
            if put(self.done, &record) {
                let size = [record.key, record.value].iter().flatten().map(|bytes| bytes.len()).sum::<usize>();
                self.bytes = self.bytes.saturating_sub(LINE_BYTES + size + record.headers.0.len());
            }
            self.done += 1;
        }
        ControlFlow::Continue(())
    }
}

pub trait Render: Sync {
    /// One for each thread.
    type Buffers: Default;
    type Page: Page;

    /// Gives the function that adds the items of one chunk of a span to a page.
    fn begin<'a>(
        &'a self,
        span: usize,
        buffers: &'a mut Self::Buffers,
    ) -> impl FnMut(&Item<'_>, &mut Self::Page, &mut Room) -> ControlFlow<()>;
}

/// What did not fit: these bytes, less some records of the first batch.
struct Rest {
    bytes: Range<u64>,
    done: usize,
}

pub fn stream<R: Render>(
    spans: &[Span<'_>],
    settings: &Settings,
    render: &R,
    mut write: impl FnMut(usize, &mut R::Page) -> Result<()> + Send,
) -> Result<()> {
    let spare = Mutex::new(Vec::new());
    let spare = || spare.lock().expect("a panic has ended the dump");
    let fill = |buffers: &mut R::Buffers, span, reader: &mut Reader<'_>, mut room: Room| {
        let (mut page, mut put) = (spare().pop().unwrap_or_default(), render.begin(span, buffers));
        loop {
            let start = reader.position();
            let Some(item) = reader.read() else { return (page, None) };
            if room.bytes == 0 || put(&item, &mut page, &mut room).is_break() {
                while reader.read().is_some() {}
                return (page, Some(Rest { bytes: start..reader.position(), done: room.done }));
            }
            room.done = 0;
        }
    };
    let extract = |buffers: &mut R::Buffers, span, reader: &mut Reader<'_>| {
        fill(buffers, span, reader, Room { bytes: PAGE_BYTES, done: 0 })
    };
    walk(spans, settings, extract, |span, (mut page, mut rest)| {
        loop {
            write(span, &mut page)?;
            page.clear();
            spare().push(page);
            let Some(Rest { bytes, done }) = rest else { return Ok(()) };
            let mut reader = Reader::new(spans[span].segment, bytes);
            (page, rest) = fill(&mut R::Buffers::default(), span, &mut reader, Room { bytes: 4 * PAGE_BYTES, done });
        }
    })
}

/// Ends a walk early.
#[derive(Debug)]
pub struct Enough;

impl std::fmt::Display for Enough {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("enough was read")
    }
}

impl std::error::Error for Enough {}

pub fn unless_enough(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.is::<Enough>() { Ok(()) } else { Err(error) })
}
