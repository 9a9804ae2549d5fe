//! An archive's entries so far: which are refused, which are needed, and where those lie.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::limits::{Budget, FREE_PADDING, MAX_FILE_BYTES};
use super::{BUFFER, Mounter};
use crate::source::directory::discover::partition_of;
use crate::source::directory::tree::{Node, Nodes, Opened, Stat, Tree};
use crate::source::directory::{PARTITION_FILES, ROOT_FILES, numbered};

const PAGE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Link,
    /// A device or a pipe.
    Special,
}

pub struct Unpacked<'a> {
    root: &'a Path,
    mounter: Mounter<'a>,
    budget: &'a Budget<'a>,
    nodes: Nodes,
    /// The needed files one after another, with holes for their zeros.
    spool: Option<Arc<File>>,
    spool_end: u64,
    buffer: Vec<u8>,
}

impl<'a> Unpacked<'a> {
    pub fn new(root: &'a Path, mounter: Mounter<'a>, budget: &'a Budget<'a>) -> Self {
        let nodes = Nodes::from([(root.into(), Node::Directory(Vec::new()))]);
        Self {
            root,
            mounter,
            budget,
            nodes,
            spool: None,
            spool_end: 0,
            buffer: vec![0; BUFFER],
        }
    }

    /// Lists an entry, and gives its path if its contents are needed.
    pub fn admit(&mut self, name: &str, kind: Kind) -> Result<Option<PathBuf>> {
        let parts = || name.split('/').filter(|part| !["", "."].contains(part));
        let escapes =
            |part: &str| part.split('\\').any(|part| part == "..") || part.starts_with('\\');
        let has_drive = name.as_bytes().get(1..3) == Some(b":/");
        ensure!(
            !name.starts_with('/') && !has_drive && !parts().any(escapes),
            "the entry {name} leads out of the archive"
        );
        ensure!(
            kind != Kind::Link,
            "the entry {name} is a link, and eos follows none in an archive; pack it with tar -h"
        );
        ensure!(
            kind != Kind::Special,
            "the entry {name} is neither a file nor a directory"
        );
        self.budget.name(name.len())?;
        let (mut path, mut parts) = (self.root.to_owned(), parts().peekable());
        while let Some(part) = parts.next() {
            let (child, is_last) = (path.join(part), parts.peek().is_none());
            if !self.nodes.contains_key(&child) {
                let Some(Node::Directory(names)) = self.nodes.get_mut(&path) else {
                    anyhow::bail!("the entry {name} lies inside a file");
                };
                names.push(part.into());
                let node = if is_last && kind == Kind::File {
                    Node::Packed
                } else {
                    Node::Directory(Vec::new())
                };
                self.nodes.insert(child.clone(), node);
                if !is_last {
                    self.budget.name(child.as_os_str().len())?;
                }
            }
            path = child;
        }
        Ok((kind == Kind::File && self.needs(&path)).then_some(path))
    }

    /// A support bundle also holds heap dumps and the broker's own logs.
    fn needs(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let directory = path
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy();
        if numbered(&name).is_some() || PARTITION_FILES.contains(&&*name) {
            return (self.mounter.wants)(partition_of(&directory).0);
        }
        ROOT_FILES.contains(&&*name)
    }

    /// Takes an entry that can be read where it lies.
    pub fn point(&mut self, path: PathBuf, file: &Arc<File>, start: u64, size: u64) {
        self.nodes.insert(
            path,
            Node::File(Opened {
                file: Arc::clone(file),
                start,
                stat: Stat { size, identity: 0 },
            }),
        );
    }

    /// Takes an entry whose `extents` come from `input`, and whose other bytes are zeros.
    pub fn copy(
        &mut self,
        path: PathBuf,
        size: u64,
        extents: &[Range<u64>],
        input: &mut dyn Read,
    ) -> Result<()> {
        ensure!(
            size <= MAX_FILE_BYTES,
            "it is larger than the limit of {} GiB, as a bomb is",
            MAX_FILE_BYTES >> 30
        );
        let (spool, start, temp_dir) = (self.spool()?, self.spool_end, self.mounter.temp_dir);
        self.spool_end += size;
        self.read(
            &path.to_string_lossy(),
            size,
            extents,
            input,
            |position, bytes| {
                let written = (&*spool)
                    .seek(SeekFrom::Start(start + position))
                    .and_then(|_| (&*spool).write_all(bytes));
                written.with_context(|| cannot_unpack(temp_dir))
            },
        )?;
        self.point(path, &spool, start, size);
        Ok(())
    }

    /// Gets past an entry in a stream.
    pub fn skip(&mut self, name: &str, extents: &[Range<u64>], input: &mut dyn Read) -> Result<()> {
        self.read(
            name,
            extents.last().map_or(0, |last| last.end),
            extents,
            input,
            |_, _| Ok(()),
        )
    }

    /// Offers what is not zeros to `keep`.
    fn read(
        &mut self,
        name: &str,
        size: u64,
        extents: &[Range<u64>],
        input: &mut dyn Read,
        mut keep: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let is_index = name.trim_end_matches(".deleted").ends_with("index");
        self.budget.spend(if is_index {
            size.saturating_sub(FREE_PADDING)
        } else {
            0
        })?;
        let mut holes = size;
        for extent in extents {
            ensure!(extent.end <= size, "its sparse map is damaged");
            for position in extent.clone().step_by(BUFFER) {
                let bytes = &mut self.buffer[..(extent.end - position).min(BUFFER as u64) as usize];
                input.read_exact(bytes).map_err(cut_short)?;
                let pages = bytes
                    .chunks(PAGE)
                    .rposition(|page| page != &[0; PAGE][..page.len()])
                    .map_or(0, |last| last + 1);
                let used = &bytes[..bytes.len().min(pages * PAGE)];
                self.budget
                    .spend(if is_index { used.len() } else { bytes.len() } as u64)?;
                holes = holes.saturating_sub(bytes.len() as u64);
                if !used.is_empty() {
                    keep(position, used)?;
                }
            }
        }
        self.budget.spend(if is_index { 0 } else { holes })?;
        // A zip checks its CRC on reaching the end.
        _ = input.read(&mut [0]).map_err(cut_short)?;
        Ok(())
    }

    fn spool(&mut self) -> Result<Arc<File>> {
        let directory = self.mounter.temp_dir;
        let new = || {
            tempfile::tempfile_in(directory)
                .map(Arc::new)
                .with_context(|| cannot_unpack(directory))
        };
        let spool = self.spool.take().map_or_else(new, Ok)?;
        Ok(Arc::clone(self.spool.insert(spool)))
    }

    pub fn mount(self, tree: &mut Tree) -> Result<()> {
        self.spool
            .map_or(Ok(()), |spool| spool.set_len(self.spool_end))?;
        tree.mount(self.root, self.nodes);
        Ok(())
    }
}

fn cannot_unpack(directory: &Path) -> String {
    format!(
        "cannot unpack into {}; choose another --temp-dir, or fewer topics with --topic",
        directory.display()
    )
}

pub const CUT_SHORT: &str = "the archive is cut short; copy it again";

pub fn cut_short(error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::UnexpectedEof {
        anyhow::anyhow!(CUT_SHORT)
    } else {
        error.into()
    }
}
