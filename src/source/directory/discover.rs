//! Finds the partition directories under the paths that a user names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::contents::Contents;
use super::tree::Child;
use super::{Tree, numbered};
use crate::parallel;
use crate::source::{Item, Reader, Scope, Segment, Shortfall};

/// Deep enough for a support bundle, and it ends a loop of links.
const MAX_DEPTH: usize = 16;
const ENTRIES_FOR_A_THREAD: usize = 256;
const ARCHIVE_SUFFIXES: [&str; 8] = [
    ".tar", ".tar.gz", ".tgz", ".tar.zst", ".zip", ".tar.xz", ".tar.bz2", ".7z",
];
/// Folders that tools and file systems put beside the partitions.
const NOT_PARTITIONS: [&str; 3] = ["lost+found", "remote-log-index-cache", "__MACOSX"];

#[derive(Default)]
pub(super) struct Discovery {
    /// By the real path of the log directory and by real name, so that a directory reached twice counts once.
    pub candidates: BTreeMap<PathBuf, BTreeMap<OsString, Box<Candidate>>>,
    /// Every topic that has a directory, wanted or not.
    pub topics: BTreeSet<String>,
    pub shortfalls: Vec<Shortfall>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// A directory that may hold a partition.
pub(super) struct Candidate {
    pub directory: PathBuf,
    pub topic: String,
    pub partition: i32,
    /// Set where the user named segment files, and not their directory.
    pub named_segments: Option<Vec<Segment>>,
    /// What the directory holds, where the search had to look.
    pub contents: Option<Contents>,
}

/// What a first look shows of a directory's entry.
enum Seen {
    /// With what it holds, if its name was not enough.
    Partition(Option<Contents>),
    Other,
}

struct Search<'a> {
    tree: &'a Arc<Tree>,
    scope: &'a Scope,
    threads: usize,
    found: Discovery,
    visited: BTreeSet<PathBuf>,
}

/// Looks into the directories of the topics that `scope` needs, and no others.
pub(super) fn discover(
    tree: &Arc<Tree>,
    paths: &[PathBuf],
    scope: &Scope,
    threads: usize,
) -> Result<Discovery> {
    let mut search = Search {
        tree,
        scope,
        threads,
        found: Discovery::default(),
        visited: BTreeSet::new(),
    };
    for path in paths {
        search
            .named(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(search.found)
}

impl Search<'_> {
    fn named(&mut self, path: &Path) -> io::Result<()> {
        let real = self.tree.real(path)?;
        if self.tree.is_dir(&real) {
            return self.directory(path, real, 0);
        }
        let segment = Segment::at(self.tree, path)?;
        let name = file_name(path);
        let is_numbered = numbered(&name).is_some_and(|(_, suffix)| suffix.starts_with(".log"));
        if !is_numbered && !matches!(Reader::new(&segment, 0..1).read(), Some(Item::Batch(..))) {
            let reason = "it is not a Kafka log segment, a directory or an archive";
            return Err(io::Error::other(reason));
        }
        let directory = match path.parent() {
            Some(parent) if parent != Path::new("") => parent,
            _ => Path::new("."),
        };
        let (real, name) = match real.parent() {
            Some(parent) if is_numbered => (parent.to_owned(), file_name(parent)),
            _ => (real.clone(), file_name(&real.with_extension(""))),
        };
        if let Some(candidate) = self.candidate(directory, real, &name, Some(Vec::new()))
            && let Some(named) = &mut candidate.named_segments
        {
            named.push(segment);
        }
        Ok(())
    }

    fn directory(&mut self, path: &Path, real: PathBuf, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || !self.visited.insert(real.clone()) {
            return Ok(());
        }
        let entries = self.tree.children(path)?;
        let names = || entries.iter().map(|(name, _)| name.as_str());
        if names().any(is_of_segment) {
            if let Some(candidate) = self.candidate(path, real.clone(), &file_name(&real), None) {
                candidate.named_segments = None;
            }
            return Ok(());
        }
        // Elsewhere, `broker-1` is a folder and not a partition.
        let is_log_dir =
            names().any(|name| name == "meta.properties" || name.ends_with("-offset-checkpoint"));
        let look_into = |(name, kind): &(String, Child)| match split_partition_name(name) {
            Some(_) if *kind != Child::File && is_log_dir => Seen::Partition(None),
            Some((topic, _)) if *kind != Child::File => self.look_into(&path.join(name), topic),
            _ => Seen::Other,
        };
        let threads = self.threads.min(1 + entries.len() / ENTRIES_FOR_A_THREAD);
        let seen = parallel::map(entries.iter().collect(), threads, look_into);
        for ((name, kind), seen) in entries.iter().zip(seen) {
            let child = path.join(name);
            if *kind == Child::File {
                self.loose_file(&child, name);
            } else if *kind == Child::Link && !child.is_dir() {
                self.dangling_link(child, name);
            } else if let Some(topic) = leftover_topic(name) {
                self.leftover(&child, topic);
            } else if !is_ignored(name) {
                let real = match kind {
                    Child::Link => child.canonicalize()?,
                    _ => real.join(name),
                };
                if let Seen::Partition(contents) = seen {
                    if let Some(candidate) = self.candidate(&child, real, name, None) {
                        candidate.named_segments = None;
                        candidate.contents = contents;
                    }
                } else if let Err(error) = self.directory(&child, real, depth + 1) {
                    self.found.unreadable.push((child, error));
                }
            }
        }
        Ok(())
    }

    /// One visit does all, while the system still has the directory in its caches.
    fn look_into(&self, directory: &Path, topic: &str) -> Seen {
        match self.tree.names(directory) {
            Ok(names) if names.iter().any(|name| is_of_segment(name)) => {
                let contents = || Contents::with_first_crc(self.tree, directory, names);
                Seen::Partition(self.scope.needs(topic).then(contents))
            }
            _ => Seen::Other,
        }
    }

    /// An archive is read only if the user names it.
    fn loose_file(&mut self, file: &Path, name: &str) {
        if archive_stem(name).is_none() || self.tree.is_mounted(file) {
            return;
        }
        let remedy = match self.tree.is_in_archive(file) {
            true => "an archive inside an archive; unpack the outer one, and name this as PATH",
            false => "an archive; name it as PATH to have it read",
        };
        self.found.shortfalls.push(Shortfall {
            topic: None,
            partition: None,
            message: format!("{} is {remedy}", file.display()),
            hides_records: false,
        });
    }

    /// A partition that was moved to a disk which is gone must not pass for one that never was.
    fn dangling_link(&mut self, link: PathBuf, name: &str) {
        if split_partition_name(name).is_some_and(|(topic, _)| self.scope.needs(topic))
            && let Err(error) = link.metadata()
        {
            self.found.unreadable.push((link, error));
        }
    }

    fn leftover(&mut self, directory: &Path, topic: &str) {
        if self.scope.has_topic(topic) {
            self.found.shortfalls.push(Shortfall {
                topic: Some(topic.into()),
                partition: None,
                message: format!(
                    "{} is a leftover that no consumer reads; name it as PATH to look inside",
                    directory.display()
                ),
                hides_records: false,
            });
        }
    }

    fn candidate(
        &mut self,
        directory: &Path,
        real: PathBuf,
        name: &str,
        named_segments: Option<Vec<Segment>>,
    ) -> Option<&mut Candidate> {
        let (topic, partition) = partition_of(name);
        if !self.found.topics.contains(topic) {
            self.found.topics.insert(topic.into());
        }
        if !self.scope.needs(topic) {
            return None;
        }
        let new = || {
            Box::new(Candidate {
                directory: directory.into(),
                topic: topic.into(),
                partition,
                named_segments,
                contents: None,
            })
        };
        let in_log_dir = self
            .found
            .candidates
            .entry(real.with_file_name(""))
            .or_default();
        let real_name = real.file_name().unwrap_or_default();
        Some(in_log_dir.entry(real_name.into()).or_insert_with(new))
    }
}

/// Whether a file is a segment, or shows that there was one beside it.
fn is_of_segment(name: &str) -> bool {
    numbered(name).is_some_and(|(_, suffix)| suffix.starts_with(".log") || suffix == ".index")
}

fn archive_stem(name: &str) -> Option<&str> {
    ARCHIVE_SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
}

fn is_ignored(name: &str) -> bool {
    NOT_PARTITIONS.contains(&name) || name.starts_with('.') && split_partition_name(name).is_none()
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A name that is not `topic-partition` stands for the topic, so that a renamed copy can be read.
pub(super) fn partition_of(name: &str) -> (&str, i32) {
    let name = archive_stem(name).unwrap_or(name);
    let live_name = match (leftover_topic(name), name.rsplit_once('.')) {
        (Some(_), Some((live, _))) => live,
        _ => name,
    };
    split_partition_name(live_name).unwrap_or((name, 0))
}

/// Topic names may hold dashes, so the last one counts.
pub fn split_partition_name(name: &str) -> Option<(&str, i32)> {
    match name.rsplit_once('-')? {
        ("", _) => None,
        (topic, partition) => Some((topic, partition.parse().ok()?)),
    }
}

/// The topic of `<topic>-<partition>.<32 hex>-delete` and its kin.
fn leftover_topic(name: &str) -> Option<&str> {
    let stem = ["-delete", "-stray", "-future"]
        .iter()
        .find_map(|end| name.strip_suffix(end))?;
    Some(split_partition_name(stem.rsplit_once('.')?.0)?.0)
}
