//! Mounts a tar or zip archive as a directory.
//!
//! A plain tar is read where it lies. Of any other, the files that the question needs are copied into one temporary file
//! that has no name. So no entry's name reaches the file system, and nothing is left behind however the run ends.

mod limits;
mod tape;
mod unpacked;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use limits::Budget;
use unpacked::{Kind, Unpacked, cut_short};

use super::Tree;

const BLOCK: usize = 512;
const BUFFER: usize = 128 << 10;

#[derive(Clone, Copy)]
pub struct Mounter<'a> {
    /// Whether a topic's files are to be unpacked.
    pub wants: &'a dyn Fn(&str) -> bool,
    pub temp_dir: &'a Path,
    /// Takes how many of an archive's bytes have been read, and how many it has.
    pub progress: &'a dyn Fn(u64, u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Tar,
    Gzip,
    Zstd,
    Zip,
    Unsupported(&'static str),
}

impl Packing {
    /// A segment begins with an offset, and so with a zero.
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0, ..] => None,
            _ if start.get(257..262) == Some(b"ustar") => Some(Self::Tar),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'P', b'K', 3 | 5, ..] => Some(Self::Zip),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Unsupported("xz")),
            [b'B', b'Z', b'h', ..] => Some(Self::Unsupported("bzip2")),
            [b'7', b'z', 0xbc, 0xaf, ..] => Some(Self::Unsupported("7z")),
            _ => None,
        }
    }
}

impl Mounter<'_> {
    /// Does nothing unless `path` is an archive, or leads into one.
    pub fn mount(self, tree: &mut Tree, path: &Path) -> Result<()> {
        let root = path.ancestors().find(|ancestor| ancestor.exists());
        let Some(root) = root.filter(|root| !root.is_dir() && !tree.is_in_archive(root)) else {
            return Ok(());
        };
        let Ok(file) = File::open(root) else {
            return Ok(());
        };
        let mounted = if root.is_file() {
            self.file(tree, root, file)
        } else {
            self.stream(tree, root, file)
        };
        mounted.with_context(|| format!("cannot read {}", root.display()))
    }

    /// Mounts what comes through a pipe under the name `root`.
    pub fn stream(self, tree: &mut Tree, root: &Path, mut input: impl Read) -> Result<()> {
        let (start, budget) = (start_of(&mut input)?, Budget::new(None, self.progress));
        let packing = Packing::of(&start).context(if start.is_empty() {
            "it is empty"
        } else {
            "it is not a tar"
        })?;
        let mut unpacked = Unpacked::new(root, self, &budget);
        unpack(
            packing,
            BufReader::with_capacity(BUFFER, budget.counting(start.chain(input))),
            &mut unpacked,
        )?;
        unpacked.mount(tree)
    }

    fn file(self, tree: &mut Tree, root: &Path, file: File) -> Result<()> {
        let Some(packing) = Packing::of(&start_of(&file)?) else {
            return Ok(());
        };
        (&file).rewind()?;
        let (budget, file) = (
            Budget::new(Some(file.metadata()?.len()), self.progress),
            Arc::new(file),
        );
        let mut unpacked = Unpacked::new(root, self, &budget);
        match packing {
            Packing::Tar => tape::list(&file, &mut unpacked),
            Packing::Zip => unzip(BufReader::new(budget.counting(&*file)), &mut unpacked),
            _ => unpack(
                packing,
                BufReader::with_capacity(BUFFER, budget.counting(&*file)),
                &mut unpacked,
            ),
        }?;
        unpacked.mount(tree)
    }
}

fn start_of(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(BLOCK as u64).read_to_end(&mut start)?;
    Ok(start)
}

fn unpack(packing: Packing, input: impl BufRead, unpacked: &mut Unpacked<'_>) -> Result<()> {
    let mut input: Box<dyn Read> = match packing {
        Packing::Tar => Box::new(input),
        Packing::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Packing::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        Packing::Zip => bail!("a zip cannot be read from a pipe; name the file"),
        Packing::Unsupported(name) => {
            bail!(
                "it is packed with {name}, and eos reads tar, gzip, zstd and zip; unpack it first"
            )
        }
    };
    let start = start_of(&mut input).map_err(cut_short)?;
    if Packing::of(&start) != Some(Packing::Tar) {
        bail!("what it holds is not a tar; unpack it first");
    }
    tape::unpack(start.chain(input), unpacked)
}

fn unzip(input: impl Read + Seek, unpacked: &mut Unpacked<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        // Windows tools separate with backslashes.
        let (name, size) = (entry.name()?.replace('\\', "/"), entry.size());
        let kind = match () {
            () if entry.is_symlink() => Kind::Link,
            () if entry.is_dir() => Kind::Directory,
            () => Kind::File,
        };
        if let Some(path) = unpacked.admit(&name, kind)? {
            unpacked
                .copy(path, size, std::slice::from_ref(&(0..size)), &mut entry)
                .context(name)?;
        }
    }
    Ok(())
}
