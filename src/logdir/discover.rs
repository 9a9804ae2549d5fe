//! Turns the paths that a user names into replicas.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::replica::numbered;
use super::root::field;
use super::tree::{self, Child};
use super::{Checkpointed, Item, LogDir, Reader, Replica, Segment};
use crate::format::checkpoint::PARTITION_METADATA;
use crate::parallel;

/// Deep enough for a support bundle, and it ends a loop of links.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Discovery {
    pub replicas: Vec<Replica>,
    /// Every topic that has a directory, wanted or not.
    pub topics: BTreeSet<String>,
    /// `-delete`, `-stray` and `-future` directories, each with its topic.
    pub leftovers: Vec<(String, PathBuf)>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// A directory that may hold a partition.
struct Candidate {
    directory: PathBuf,
    topic: String,
    partition: i32,
    /// Set where the user named segment files.
    only: Option<Vec<Segment>>,
}

struct Search<'a> {
    wants: &'a dyn Fn(&str) -> bool,
    found: Discovery,
    /// By real path, so that a directory reached twice counts once.
    candidates: BTreeMap<PathBuf, Candidate>,
    visited: BTreeSet<PathBuf>,
}

/// Looks into the directories of the topics that `wants` accepts, and no others.
pub fn discover(
    paths: &[PathBuf],
    wants: &dyn Fn(&str) -> bool,
    threads: usize,
) -> Result<Discovery> {
    let mut search = Search {
        wants,
        found: Discovery::default(),
        candidates: BTreeMap::new(),
        visited: BTreeSet::new(),
    };
    for path in paths {
        search
            .named(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    let Search {
        mut found,
        candidates,
        ..
    } = search;
    let mut log_dirs = BTreeMap::new();
    let candidates = candidates.into_iter().map(|(real, candidate)| {
        let is_nested = candidate.directory.file_name().is_some()
            && candidate.directory.parent() != Some(Path::new(""));
        let root = if is_nested {
            candidate.directory.with_file_name("")
        } else {
            candidate.directory.join("..")
        };
        let log_dir = log_dirs
            .entry(real.with_file_name(""))
            .or_insert_with(|| Arc::new(LogDir::read(&root)));
        (candidate, Arc::clone(log_dir))
    });
    for listed in parallel::map(candidates.collect(), threads, |(candidate, log_dir)| {
        candidate.list(log_dir)
    }) {
        match listed {
            Ok(replica)
                if replica.segments.is_empty()
                    && replica
                        .side_files
                        .iter()
                        .all(|name| numbered(name).is_none()) => {}
            Ok(replica) => found.replicas.push(replica),
            Err(unreadable) => found.unreadable.push(unreadable),
        }
    }
    Ok(found)
}

impl Search<'_> {
    fn named(&mut self, path: &Path) -> io::Result<()> {
        let real = tree::real(path)?;
        if tree::is_dir(&real) {
            return self.directory(path, real, 0);
        }
        let segment = Segment::at(path)?;
        let is_numbered =
            numbered(&file_name(path)).is_some_and(|(_, suffix)| suffix.starts_with(".log"));
        if !is_numbered && !matches!(Reader::new(&segment, 0..1).read(), Some(Item::Batch(..))) {
            return Err(io::Error::other(
                "it is not a Kafka log segment, a directory or an archive",
            ));
        }
        let directory = path
            .parent()
            .filter(|parent| parent != &Path::new(""))
            .unwrap_or(Path::new("."));
        let (real, name) = match real.parent() {
            Some(parent) if is_numbered => (parent.to_owned(), file_name(parent)),
            _ => (real.clone(), file_name(&real.with_extension(""))),
        };
        if let Some(candidate) = self.candidate(directory, real, &name, Some(Vec::new())) {
            candidate
                .only
                .iter_mut()
                .for_each(|only| only.push(segment.clone()));
        }
        Ok(())
    }

    fn directory(&mut self, path: &Path, real: PathBuf, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || !self.visited.insert(real.clone()) {
            return Ok(());
        }
        let entries = tree::children(path)?;
        let names = || entries.iter().map(|(name, _)| name);
        if names().any(|name| numbered(name).is_some_and(|(_, suffix)| suffix == ".log")) {
            if let Some(candidate) = self.candidate(path, real.clone(), &file_name(&real), None) {
                candidate.only = None;
            }
            return Ok(());
        }
        // Elsewhere, `broker-1` is a folder and not a partition.
        let is_log_dir =
            names().any(|name| name == "meta.properties" || name.ends_with("-offset-checkpoint"));
        for (name, kind) in entries.iter().filter(|(_, kind)| *kind != Child::File) {
            let child = path.join(name);
            if *kind == Child::Link && !child.is_dir()
                || name.starts_with('.') && split(name).is_none()
            {
                // A partition that was moved to a disk which is gone must not pass for one that never was.
                let lost = child
                    .metadata()
                    .err()
                    .filter(|_| split(name).is_some_and(|(topic, _)| (self.wants)(topic)));
                self.found
                    .unreadable
                    .extend(lost.map(|error| (child, error)));
                continue;
            }
            if let Some(topic) = leftover_topic(name) {
                self.found.leftovers.push((topic.into(), child));
            } else if !["lost+found", "remote-log-index-cache", "__MACOSX"].contains(&name.as_str())
            {
                let real = if *kind == Child::Link {
                    child.canonicalize()?
                } else {
                    real.join(name)
                };
                if split(name).is_some()
                    && (is_log_dir || tree::exists(&child.join("00000000000000000000.log")))
                {
                    self.candidate(&child, real, name, None);
                } else if let Err(error) = self.directory(&child, real, depth + 1) {
                    self.found.unreadable.push((child, error));
                }
            }
        }
        Ok(())
    }

    fn candidate(
        &mut self,
        directory: &Path,
        real: PathBuf,
        name: &str,
        only: Option<Vec<Segment>>,
    ) -> Option<&mut Candidate> {
        let (topic, partition) = partition_of(name);
        if !self.found.topics.contains(topic) {
            self.found.topics.insert(topic.into());
        }
        let new = || Candidate {
            directory: directory.into(),
            topic: topic.into(),
            partition,
            only,
        };
        (self.wants)(topic).then(|| self.candidates.entry(real).or_insert_with(new))
    }
}

impl Candidate {
    fn list(self, log_dir: Arc<LogDir>) -> Result<Replica, (PathBuf, io::Error)> {
        let is_partial = self.only.is_some();
        let mut replica = Replica {
            checkpointed: if is_partial {
                Checkpointed::default()
            } else {
                log_dir.checkpointed(&self.topic, self.partition)
            },
            topic: self.topic,
            partition: self.partition,
            topic_id: None,
            directory: self.directory,
            log_dir,
            segments: self.only.unwrap_or_default(),
            side_files: Vec::new(),
            is_partial,
        };
        if !is_partial {
            list_files(&mut replica).map_err(|error| (replica.directory.clone(), error))?;
        }
        // A `.swap` sorts before the `.log` that it replaces.
        replica.segments.sort_by(|a, b| {
            a.base_offset
                .cmp(&b.base_offset)
                .then_with(|| b.path.cmp(&a.path))
        });
        replica.segments.dedup_by_key(|segment| segment.base_offset);
        let metadata = replica
            .side_file(PARTITION_METADATA)
            .map(|path| tree::text(&path));
        replica.topic_id = metadata.and_then(|text| {
            field(&text, "topic_id:")
                .filter(|id| id.len() == 22)
                .map(Into::into)
        });
        Ok(replica)
    }
}

fn list_files(replica: &mut Replica) -> io::Result<()> {
    let names = tree::names(&replica.directory)?;
    let unfinished = names
        .iter()
        .filter_map(|name| numbered(name))
        .find(|(_, suffix)| *suffix == ".log.cleaned");
    let unfinished_from = unfinished.map_or(i64::MAX, |(offset, _)| offset);
    for name in names {
        match numbered(&name) {
            Some((offset, suffix))
                if suffix == ".log" || suffix == ".log.swap" && offset < unfinished_from =>
            {
                replica
                    .segments
                    .push(Segment::listed(replica.directory.join(name), offset));
            }
            _ => replica.side_files.push(name),
        }
    }
    Ok(())
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A name that is not `topic-partition` stands for the topic, so that a renamed copy can still be read.
pub(super) fn partition_of(name: &str) -> (&str, i32) {
    let stem = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".zip"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    let name = stem.unwrap_or(name);
    let live_name = leftover_topic(name)
        .and(name.rsplit_once('.'))
        .map_or(name, |(live, _)| live);
    split(live_name).unwrap_or((name, 0))
}

/// Topic names may hold dashes, so the last one counts.
fn split(name: &str) -> Option<(&str, i32)> {
    let (topic, partition) = name.rsplit_once('-')?;
    Some((topic, partition.parse().ok().filter(|_| !topic.is_empty())?))
}

/// Of `<topic>-<partition>.<32 hex>-delete` and its kin.
fn leftover_topic(name: &str) -> Option<&str> {
    let stem = ["-delete", "-stray", "-future"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))?;
    Some(split(stem.rsplit_once('.')?.0)?.0)
}
