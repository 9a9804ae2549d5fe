//! Renders segments in parallel, and hands the pages over in log order, in bounded memory.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use crate::format::{Batch, Decompressor, Header, Malformed, Record};
use crate::logdir::{Damage, Flaw, Item, Reader};
use crate::scan::{Settings, Span, walk};

/// Roughly what one page may hold while it waits for its turn.
const PAGE_BYTES: usize = 6 << 20;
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

impl Default for Room {
    fn default() -> Self {
        Self {
            bytes: PAGE_BYTES,
            done: 0,
        }
    }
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
    ) -> Result<(), Stop> {
        for record in records.skip(self.done) {
            if self.bytes == 0 && self.done > 0 {
                return Err(Stop::Full);
            }
            if put(self.done, &record) {
                let size = [record.key, record.value]
                    .iter()
                    .flatten()
                    .map(|bytes| bytes.len())
                    .sum::<usize>();
                self.bytes = self
                    .bytes
                    .saturating_sub(LINE_BYTES + size + record.headers.0.len());
            }
            self.done += 1;
        }
        Ok(())
    }
}

/// Why a batch was not added whole.
pub enum Stop {
    Full,
    Undecodable(Malformed),
}

pub trait Render: Sync {
    type Page: Page;

    /// Gives the function that adds the items of one chunk of a span to a page.
    fn begin<'a>(
        &'a self,
        span: usize,
        decompressor: &'a mut Decompressor,
    ) -> impl FnMut(&Item<'_>, &mut Self::Page, &mut Room) -> Result<(), Stop>;
}

/// A page, and what was met while it was filled.
struct Filled<P> {
    page: P,
    damage: Vec<Damage>,
    first: Option<(u64, Header)>,
    next_offset: Option<i64>,
    /// What did not fit: these bytes, less so many records of the first batch.
    rest: Option<(Range<u64>, usize)>,
}

/// Calls `write` with the index of a span, a page of it, and the damage there.
pub fn stream<R: Render>(
    spans: &[Span<'_>],
    settings: &Settings,
    render: &R,
    mut write: impl FnMut(usize, &mut R::Page, &[Damage]) -> Result<()> + Send,
) -> Result<()> {
    let spare = Mutex::new(Vec::new());
    let spare = || spare.lock().expect("a panic has ended the dump");
    let extract = |decompressor: &mut Decompressor, span, reader: &mut Reader<'_>| {
        let page = spare().pop().unwrap_or_default();
        fill(
            page,
            reader,
            Room::default(),
            render.begin(span, decompressor),
        )
    };
    let (mut current, mut next_offset) = (0, None);
    let fold = |span, mut filled: Filled<R::Page>| {
        if std::mem::replace(&mut current, span) != span {
            next_offset = None;
        }
        let mut decompressor = None;
        loop {
            let Filled {
                mut page,
                mut damage,
                first,
                rest,
                ..
            } = filled;
            damage.extend(
                first.and_then(|(position, header)| regression(next_offset, position, &header)),
            );
            damage.sort_by_key(|damage| damage.bytes.start);
            next_offset = filled.next_offset.or(next_offset);
            write(span, &mut page, &damage)?;
            page.clear();
            let Some((bytes, done)) = rest else {
                spare().extend(decompressor.is_none().then_some(page));
                return Ok(());
            };
            // This page waits for no other, so it may grow, and a huge batch is inflated less often. It is not kept.
            let (mut reader, room) = (
                Reader::new(spans[span].segment, bytes),
                Room {
                    bytes: 4 * PAGE_BYTES,
                    done,
                },
            );
            filled = fill(
                page,
                &mut reader,
                room,
                render.begin(span, decompressor.get_or_insert_default()),
            );
        }
    };
    walk(spans, settings, extract, fold)
}

#[inline]
fn fill<P>(
    page: P,
    reader: &mut Reader<'_>,
    mut room: Room,
    mut put: impl FnMut(&Item<'_>, &mut P, &mut Room) -> Result<(), Stop>,
) -> Filled<P> {
    let mut filled = Filled {
        page,
        damage: Vec::new(),
        first: None,
        next_offset: None,
        rest: None,
    };
    loop {
        let start = reader.position();
        let Some(item) = reader.read() else {
            return filled;
        };
        let result = if room.bytes == 0 {
            Err(Stop::Full)
        } else {
            put(&item, &mut filled.page, &mut room)
        };
        match (item, result) {
            (_, Err(Stop::Full)) => {
                while reader.read().is_some() {}
                return Filled {
                    rest: Some((start..reader.position(), room.done)),
                    ..filled
                };
            }
            (Item::Damage(damage, _), _) => filled.damage.push(damage),
            (Item::Batch(..), Err(Stop::Undecodable(reason))) => filled.damage.push(Damage {
                bytes: start..reader.position(),
                flaw: Flaw::Records(reason),
            }),
            (Item::Batch(_, Batch { header, .. }), Ok(())) => {
                filled.first.get_or_insert((start, header));
                if let Some(damage) = regression(
                    filled.next_offset.replace(header.next_offset()),
                    start,
                    &header,
                ) {
                    filled.damage.push(damage);
                }
            }
        }
        room.done = 0;
    }
}

/// No CRC covers a base offset.
#[inline]
fn regression(expected: Option<i64>, position: u64, header: &Header) -> Option<Damage> {
    let (stated, expected) = (
        header.base_offset,
        expected.filter(|&expected| header.base_offset < expected)?,
    );
    let flaw = Flaw::Offset {
        stated,
        expected,
        is_repeat: true,
    };
    Some(Damage {
        bytes: position..position + u64::from(header.size),
        flaw,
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
    result.or_else(|error| {
        if error.is::<Enough>() {
            Ok(())
        } else {
            Err(error)
        }
    })
}
