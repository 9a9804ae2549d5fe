//! Renders segments in parallel, and hands the pages over in log order, in bounded memory.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use crate::format::{Batch, Decompressor, Header, Malformed, Record};
use crate::log::Correction;
use crate::scan::{Settings, walk};
use crate::source::{BatchAddress, Part, Stream};
use crate::source::{Damage, Flaw, Item, Reader};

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

    /// The batches of a part's segment whose offsets are damaged, and the segment's number there.
    fn corrections(&self, _part: &Part<'_>) -> (&[Correction], usize) {
        (&[], 0)
    }

    /// Gives the function that adds the items of one part to a page.
    fn begin<'a>(
        &'a self,
        part: &'a Part<'a>,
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

/// Calls `write` with a part, a page of it, and the damage there.
pub fn stream<R: Render>(
    parts: Stream<'_>,
    settings: &Settings,
    render: &R,
    mut write: impl FnMut(&Part<'_>, &mut R::Page, &[Damage]) -> Result<()> + Send,
) -> Result<()> {
    let spare = Mutex::new(Vec::new());
    let spare = || spare.lock().expect("a panic has ended the dump");
    let extract = |decompressor: &mut Decompressor, part: &Part<'_>, reader: &mut Reader<'_>| {
        let page = spare().pop().unwrap_or_default();
        fill(render, part, reader, decompressor, page, Room::default())
    };
    let mut current_segment = None;
    let mut next_offset = None;
    let fold = |decompressor: &mut Decompressor, part: &Part<'_>, mut filled: Filled<R::Page>| {
        let segment = Some((part.wanted, part.segment_number));
        if std::mem::replace(&mut current_segment, segment) != segment {
            next_offset = None;
        }
        let mut is_first_page = true;
        loop {
            let Filled {
                mut page,
                mut damage,
                first,
                rest,
                ..
            } = filled;
            if let Some((position, header)) = first {
                damage.extend(regression(next_offset, position, &header));
            }
            damage.sort_by_key(|damage| damage.bytes.start);
            next_offset = filled.next_offset.or(next_offset);
            write(part, &mut page, &damage)?;
            page.clear();
            let Some((bytes, done)) = rest else {
                if is_first_page {
                    spare().push(page);
                }
                return Ok(());
            };
            // This page waits for no other, so it may grow, and a huge batch is inflated less often.
            // It is not kept.
            is_first_page = false;
            let room = Room {
                bytes: 4 * PAGE_BYTES,
                done,
            };
            let reader = &mut Reader::new(&part.segment, bytes);
            filled = fill(render, part, reader, decompressor, page, room);
        }
    };
    // A page has its own limit.
    walk(parts, settings, |_| 0, extract, fold)
}

#[inline]
fn fill<R: Render>(
    render: &R,
    part: &Part<'_>,
    reader: &mut Reader<'_>,
    decompressor: &mut Decompressor,
    page: R::Page,
    mut room: Room,
) -> Filled<R::Page> {
    let (corrections, segment) = render.corrections(part);
    let mut put = render.begin(part, decompressor);
    let mut filled = Filled {
        page,
        damage: Vec::new(),
        first: None,
        next_offset: None,
        rest: None,
    };
    loop {
        let position = reader.position();
        let Some(mut item) = reader.read() else {
            return filled;
        };
        let correction = Correction::of(corrections, BatchAddress { segment, position });
        if let (Some(correction), Item::Batch(_, batch)) = (correction, &mut item) {
            correction.apply(&mut batch.header);
        }
        let result = match room.bytes {
            0 => Err(Stop::Full),
            _ => put(&item, &mut filled.page, &mut room),
        };
        match (item, result) {
            (_, Err(Stop::Full)) => {
                while reader.read().is_some() {}
                filled.rest = Some((position..reader.position(), room.done));
                return filled;
            }
            (Item::Damage(damage, _), _) => filled.damage.push(damage),
            (Item::Batch(..), Err(Stop::Undecodable(reason))) => filled.damage.push(Damage {
                bytes: position..reader.position(),
                flaw: Flaw::Records(reason),
            }),
            (Item::Batch(_, Batch { header, .. }), Ok(())) => {
                filled.first.get_or_insert((position, header));
                let expected = filled.next_offset.replace(header.next_offset());
                filled
                    .damage
                    .extend(regression(expected, position, &header));
                if let Some(&Correction {
                    stated,
                    base_offset: expected,
                    ..
                }) = correction
                {
                    filled.damage.push(Damage {
                        bytes: position..reader.position(),
                        flaw: Flaw::Offset {
                            stated,
                            expected,
                            is_repeat: false,
                        },
                    });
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
