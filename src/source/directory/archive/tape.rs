//! Goes through a tar, as GNU tar, bsdtar and BusyBox write it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tar::{Archive, Entries, Entry, EntryType};

use super::BLOCK;
use super::limits::MAX_HEADER_BYTES;
use super::unpacked::{CUT_SHORT, Kind, Unpacked, cut_short};

/// Jumps from header to header.
pub fn list(file: &Arc<File>, unpacked: &mut Unpacked<'_>) -> Result<()> {
    let left = Cell::new(MAX_HEADER_BYTES);
    let mut archive = Archive::new(Rationed {
        input: &**file,
        left: &left,
    });
    visit(archive.entries_with_seek()?, &left, Some(file), unpacked)?;
    ensure_end(archive.into_inner().input)
}

pub fn unpack(input: impl Read, unpacked: &mut Unpacked<'_>) -> Result<()> {
    let left = Cell::new(MAX_HEADER_BYTES);
    let mut archive = Archive::new(Rationed { input, left: &left });
    visit(archive.entries()?, &left, None, unpacked)?;
    ensure_end(archive.into_inner().input)
}

/// A tar ends with two empty blocks, of which one has been read. After them, gzip and zstd check their sums.
fn ensure_end(input: impl Read) -> Result<()> {
    let mut rest = Vec::new();
    input
        .take(MAX_HEADER_BYTES)
        .read_to_end(&mut rest)
        .map_err(cut_short)?;
    ensure!(rest.len() >= BLOCK, CUT_SHORT);
    ensure!(
        rest.iter().all(|&byte| byte == 0),
        "it holds several archives one after another; name each of them as a PATH"
    );
    Ok(())
}

fn visit(
    entries: Entries<'_, impl Read>,
    left: &Cell<u64>,
    file: Option<&Arc<File>>,
    unpacked: &mut Unpacked<'_>,
) -> Result<()> {
    for entry in entries {
        let mut entry = entry.context("the archive is damaged or cut short")?;
        let kind = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => Kind::File,
            EntryType::Directory => Kind::Directory,
            EntryType::Symlink | EntryType::Link => Kind::Link,
            // `git archive` begins with a comment.
            EntryType::XGlobalHeader => continue,
            _ => Kind::Special,
        };
        let Layout {
            name,
            size,
            extents,
        } = Layout::of(&mut entry)?;
        let (is_whole, whole) = (extents.is_none(), 0..size);
        let extents = extents.unwrap_or_else(|| vec![whole]);
        left.set(u64::MAX);
        match (unpacked.admit(&name, kind)?, file) {
            (Some(path), Some(file)) if is_whole => {
                unpacked.point(path, file, entry.raw_file_position(), size)
            }
            (Some(path), _) => unpacked
                .copy(path, size, &extents, &mut entry)
                .context(name)?,
            (None, None) => unpacked.skip(&name, &extents, &mut entry).context(name)?,
            (None, Some(_)) => {}
        }
        left.set(MAX_HEADER_BYTES);
    }
    Ok(())
}

struct Layout {
    name: String,
    size: u64,
    /// Of a sparse file, the parts that reading the entry gives.
    extents: Option<Vec<Range<u64>>>,
}

impl Layout {
    fn of(entry: &mut Entry<'_, impl Read>) -> Result<Self> {
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut layout = Self {
            name,
            size: entry.size(),
            extents: None,
        };
        if let Some(header) = entry
            .header()
            .as_gnu()
            .filter(|_| entry.header().entry_type().is_gnu_sparse())
        {
            // The tar crate spells out the holes, so all that can be spared is the last.
            let ends = header
                .sparse
                .iter()
                .filter_map(|part| Some((part.offset().ok()?, part.length().ok()?)));
            let ends = ends
                .filter(|(_, length)| *length > 0)
                .map(|(offset, length)| offset.saturating_add(length));
            let used = 0..if header.is_extended() {
                layout.size
            } else {
                ends.max().unwrap_or(0)
            };
            layout.extents = Some(vec![used]);
        }
        let mut has_map = false;
        for extension in entry.pax_extensions()?.into_iter().flatten().flatten() {
            match (
                extension.key_bytes(),
                String::from_utf8_lossy(extension.value_bytes()),
            ) {
                (b"GNU.sparse.name", name) => layout.name = name.into(),
                (b"GNU.sparse.realsize", size) => (layout.size, has_map) = (size.parse()?, true),
                (b"GNU.sparse.size", _) => {
                    bail!("it has sparse files in the old format 0.x; unpack it first")
                }
                _ => {}
            }
        }
        if has_map {
            layout.extents = Some(
                sparse_map(entry)
                    .with_context(|| format!("{}: its sparse map is damaged", layout.name))?,
            );
        }
        Ok(layout)
    }
}

/// A count, then so many offsets and lengths: decimal lines, padded to whole blocks.
fn sparse_map(input: &mut impl Read) -> Result<Vec<Range<u64>>> {
    let (mut numbers, mut digits, mut block) = (Vec::<u64>::new(), String::new(), [0; BLOCK]);
    while numbers
        .first()
        .is_none_or(|&count| (numbers.len() as u64 - 1) / 2 < count)
    {
        input.read_exact(&mut block)?;
        for byte in block {
            match byte {
                b'\n' => numbers.push(std::mem::take(&mut digits).parse()?),
                _ => digits.push(byte.into()),
            }
        }
    }
    let extents: Vec<_> = numbers[1..]
        .chunks_exact(2)
        .map(|pair| pair[0]..pair[0].saturating_add(pair[1]))
        .collect();
    ensure!(
        extents.is_sorted_by(|a, b| a.end <= b.start),
        "its parts overlap"
    );
    Ok(extents)
}

/// The tar crate holds in memory whatever precedes an entry, however long it claims to be.
struct Rationed<'a, R> {
    input: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        let too_long = || {
            io::Error::other(format!(
                "a header is longer than the limit of {} MiB",
                MAX_HEADER_BYTES >> 20
            ))
        };
        self.left.set(
            self.left
                .get()
                .checked_sub(length as u64)
                .ok_or_else(too_long)?,
        );
        Ok(length)
    }
}

impl<R: Seek> Seek for Rationed<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.input.seek(position)
    }
}
