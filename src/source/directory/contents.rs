//! Tells the segments in a partition directory from its other files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Tree, numbered};
use crate::source::Segment;

#[derive(Default)]
pub(super) struct Contents {
    pub segments: Vec<Segment>,
    pub side_files: Vec<String>,
}

impl Contents {
    /// `names` are the directory's, sorted.
    pub fn new(tree: &Arc<Tree>, directory: &Path, names: Vec<String>) -> Self {
        Self::sort(directory, names, |_, path| Segment::listed(tree, path))
    }

    /// For a directory that no checkpoint vouches for. Its first batch will be compared with those of the others.
    pub fn with_first_crc(tree: &Arc<Tree>, directory: &Path, names: Vec<String>) -> Self {
        Self::sort(directory, names, |index, path| match index {
            0 => Segment::listed_with_first_crc(tree, path),
            _ => Segment::listed(tree, path),
        })
    }

    fn sort(
        directory: &Path,
        names: Vec<String>,
        segment: impl Fn(usize, PathBuf) -> Segment,
    ) -> Self {
        let mut numbered_names = names.iter().filter_map(|name| numbered(name));
        // A broker discards every swap from the first segment that the cleaner had not finished.
        let unfinished = numbered_names.find(|(_, suffix)| *suffix == ".log.cleaned");
        let unfinished_from = unfinished.map_or(i64::MAX, |(offset, _)| offset);
        let mut contents = Self::default();
        for name in names {
            let is_segment = match numbered(&name) {
                Some((_, ".log")) => true,
                Some((offset, ".log.swap")) => offset < unfinished_from,
                _ => false,
            };
            if is_segment {
                let segment = segment(contents.segments.len(), directory.join(name));
                contents.segments.push(segment);
            } else {
                contents.side_files.push(name);
            }
        }
        contents
    }
}
