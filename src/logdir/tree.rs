//! The file system, with each archive mounted as a directory. So `bundle.tgz/data/payments-0` is a path like any
//! other, and whatever reads a log directory goes through here.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use super::Window;

/// Like a process's other mounts, these last until it ends.
static MOUNTS: RwLock<Vec<(PathBuf, Nodes)>> = RwLock::new(Vec::new());

pub(super) type Nodes = HashMap<PathBuf, Node>;

#[derive(Clone)]
pub(super) enum Node {
    Directory(Vec<String>),
    File(Opened),
    /// A file that was left packed.
    Packed,
}

/// A file, or the part of one that an archive's entry takes.
#[derive(Clone)]
pub(super) struct Opened {
    pub file: Arc<File>,
    pub start: u64,
    pub stat: Stat,
}

#[derive(Clone, Copy)]
pub struct Stat {
    pub size: u64,
    /// Changes when another file takes the name.
    pub(super) identity: u64,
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

pub(super) fn mount(root: &Path, nodes: Nodes) {
    MOUNTS
        .write()
        .expect("a panic has ended the run")
        .push((root.into(), nodes));
}

/// `None` for a path outside every archive.
fn mounted<T>(
    path: &Path,
    look: impl FnOnce(&Node, &Nodes) -> io::Result<T>,
) -> Option<io::Result<T>> {
    let mounts = MOUNTS.read().expect("a panic has ended the run");
    let (_, nodes) = mounts.iter().find(|(root, _)| path.starts_with(root))?;
    let absent = || io::Error::new(io::ErrorKind::NotFound, "the archive has no such entry");
    Some(
        nodes
            .get(path)
            .ok_or_else(absent)
            .and_then(|node| look(node, nodes)),
    )
}

fn entry(path: &Path) -> Option<io::Result<Opened>> {
    mounted(path, |node, _| match node {
        Node::File(opened) => Ok(opened.clone()),
        Node::Directory(_) => Err(io::ErrorKind::IsADirectory.into()),
        Node::Packed => Err(io::Error::other(
            "only the files of a log directory are read from an archive",
        )),
    })
}

pub fn is_in_archive(path: &Path) -> bool {
    mounted(path, |_, _| Ok(())).is_some()
}

pub(super) fn open(path: &Path) -> io::Result<Opened> {
    entry(path).unwrap_or_else(|| {
        let file = File::open(path)?;
        Ok(Opened {
            stat: file.metadata()?.into(),
            file: file.into(),
            start: 0,
        })
    })
}

pub fn stat(path: &Path) -> io::Result<Stat> {
    entry(path).map_or_else(
        || fs::metadata(path).map(Into::into),
        |opened| Ok(opened?.stat),
    )
}

pub fn exists(path: &Path) -> bool {
    mounted(path, |_, _| Ok(())).map_or_else(|| path.exists(), |found| found.is_ok())
}

pub fn is_dir(path: &Path) -> bool {
    mounted(path, |node, _| Ok(matches!(node, Node::Directory(_))))
        .map_or_else(|| path.is_dir(), |is| is.unwrap_or(false))
}

/// Without links, of which an archive has none.
pub(super) fn real(path: &Path) -> io::Result<PathBuf> {
    mounted(path, |_, _| Ok(path.components().collect())).unwrap_or_else(|| path.canonicalize())
}

pub(super) fn children(directory: &Path) -> io::Result<Vec<(String, Child)>> {
    let packed = mounted(directory, |node, nodes| {
        let Node::Directory(names) = node else {
            return Err(io::ErrorKind::NotADirectory.into());
        };
        let is_dir = |name| matches!(nodes.get(&directory.join(name)), Some(Node::Directory(_)));
        Ok(names
            .iter()
            .map(|name| {
                (
                    name.clone(),
                    if is_dir(name) {
                        Child::Directory
                    } else {
                        Child::File
                    },
                )
            })
            .collect())
    });
    let child = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_dir() => Child::Directory,
            Ok(kind) if kind.is_symlink() => Child::Link,
            _ => Child::File,
        };
        Ok((entry.file_name().to_string_lossy().into_owned(), kind))
    };
    packed.unwrap_or_else(|| fs::read_dir(directory)?.map(child).collect())
}

/// Sorted.
pub fn names(directory: &Path) -> io::Result<Vec<String>> {
    let mut names: Vec<_> = children(directory)?
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    names.sort_unstable();
    Ok(names)
}

/// Empty if the file cannot be read.
pub(super) fn text(path: &Path) -> String {
    Window::whole(path)
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .unwrap_or_default()
}
