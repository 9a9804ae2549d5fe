//! The file system, with each archive mounted as a directory. So `bundle.tgz/data/payments-0` is a
//! path like any other, and whatever reads a log directory goes through here.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::Window;

/// The default is the file system alone.
#[derive(Debug, Default)]
pub struct Tree {
    /// Where each archive lies.
    roots: Vec<PathBuf>,
    nodes: Nodes,
}

pub(super) type Nodes = HashMap<PathBuf, Node>;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Directory(Vec<String>),
    File(Opened),
    /// A file that was left packed.
    Packed,
}

/// A file, or the part of one that an archive's entry takes.
#[derive(Clone, Debug)]
pub struct Opened {
    pub file: Arc<File>,
    pub start: u64,
    pub stat: Stat,
}

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub size: u64,
    /// Changes when another file takes the name.
    pub identity: u64,
}

impl From<Metadata> for Stat {
    #[cfg(unix)]
    fn from(metadata: Metadata) -> Self {
        Self {
            size: metadata.len(),
            identity: std::os::unix::fs::MetadataExt::ino(&metadata),
        }
    }

    /// Windows does not let the cleaner replace a file that is being read.
    #[cfg(not(unix))]
    fn from(metadata: Metadata) -> Self {
        Self {
            size: metadata.len(),
            identity: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Child {
    File,
    Directory,
    Link,
}

impl Tree {
    pub(super) fn mount(&mut self, root: &Path, nodes: Nodes) {
        self.roots.push(root.into());
        self.nodes.extend(nodes);
    }

    pub fn is_in_archive(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// Whether this very file is one of the archives.
    pub(super) fn is_mounted(&self, file: &Path) -> bool {
        let real = file.canonicalize().ok();
        real.is_some()
            && self
                .roots
                .iter()
                .any(|root| root.canonicalize().ok() == real)
    }

    fn node(&self, path: &Path) -> io::Result<&Node> {
        let absent = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such entry");
        self.nodes.get(path).ok_or_else(absent)
    }

    pub(in crate::source) fn open(&self, path: &Path) -> io::Result<Opened> {
        if !self.is_in_archive(path) {
            let file = File::open(path)?;
            return Ok(Opened {
                stat: file.metadata()?.into(),
                file: file.into(),
                start: 0,
            });
        }
        match self.node(path)? {
            Node::File(opened) => Ok(opened.clone()),
            Node::Directory(_) => Err(io::ErrorKind::IsADirectory.into()),
            Node::Packed => Err(io::Error::other(
                "only the files of a log directory are read from an archive",
            )),
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Window> {
        let file = self.open(path)?;
        Window::new(&file, 0..file.stat.size)
    }

    /// Empty if the file cannot be read.
    pub fn text(&self, path: &Path) -> String {
        let bytes = self.read(path);
        bytes
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .unwrap_or_default()
    }

    pub fn stat(&self, path: &Path) -> io::Result<Stat> {
        if self.is_in_archive(path) {
            Ok(self.open(path)?.stat)
        } else {
            fs::metadata(path).map(Into::into)
        }
    }

    pub fn exists(&self, path: &Path) -> bool {
        if self.is_in_archive(path) {
            self.nodes.contains_key(path)
        } else {
            path.exists()
        }
    }

    pub fn is_dir(&self, path: &Path) -> bool {
        if self.is_in_archive(path) {
            matches!(self.node(path), Ok(Node::Directory(_)))
        } else {
            path.is_dir()
        }
    }

    /// The path without links, of which an archive has none.
    pub(super) fn real(&self, path: &Path) -> io::Result<PathBuf> {
        if self.is_in_archive(path) {
            self.node(path).map(|_| path.components().collect())
        } else {
            path.canonicalize()
        }
    }

    pub(super) fn children(&self, directory: &Path) -> io::Result<Vec<(String, Child)>> {
        if !self.is_in_archive(directory) {
            return fs::read_dir(directory)?
                .map(|entry| Ok(child(&entry?)))
                .collect();
        }
        let Node::Directory(names) = self.node(directory)? else {
            return Err(io::ErrorKind::NotADirectory.into());
        };
        let with_kind = |name: &String| match self.is_dir(&directory.join(name)) {
            true => (name.clone(), Child::Directory),
            false => (name.clone(), Child::File),
        };
        Ok(names.iter().map(with_kind).collect())
    }

    /// The names in a directory, sorted.
    pub fn names(&self, directory: &Path) -> io::Result<Vec<String>> {
        let mut names: Vec<_> = self
            .children(directory)?
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        names.sort_unstable();
        Ok(names)
    }
}

fn child(entry: &fs::DirEntry) -> (String, Child) {
    let kind = match entry.file_type() {
        Ok(kind) if kind.is_dir() => Child::Directory,
        Ok(kind) if kind.is_symlink() => Child::Link,
        _ => Child::File,
    };
    (entry.file_name().to_string_lossy().into_owned(), kind)
}
