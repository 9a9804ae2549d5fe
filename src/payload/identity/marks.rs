//! The hashes by which the pass finds a record's copies.

use super::anchor::with_field;
use super::{Anchor, AnchorReader, ChangeKind, ChangeLogReader, Identity};
use crate::format::Record;
use crate::payload::Schemas;
use crate::payload::json::WrittenName;

/// What a hash is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The anchor at this index.
    Anchor(usize),
    /// The bytes and the timestamp of a record that has no anchor.
    Unanchored,
    /// The row that a change is about. It comes again with every change, and means nothing by itself.
    Row,
    /// The row that a snapshot has read.
    RowRead,
}

/// Keep one for each thread.
pub struct MarkReader<'a> {
    anchors: Vec<AnchorReader<'a>>,
    unanchored: AnchorReader<'a>,
    changes: Option<ChangeLogReader<'a>>,
    /// One for each anchor, or none unless they are all that a record is marked by.
    names: Vec<WrittenName>,
    buffer: Vec<u8>,
}

impl Identity {
    pub fn marks<'a>(&'a self, schemas: &'a Schemas) -> MarkReader<'a> {
        let names = self
            .anchors
            .iter()
            .map(|anchor| anchor.name_in_value().cloned());
        MarkReader {
            names: match self.change_log {
                None => names.collect::<Option<_>>().unwrap_or_default(),
                Some(_) => Vec::new(),
            },
            buffer: Vec::new(),
            anchors: self
                .anchors
                .iter()
                .map(|anchor| anchor.reader(schemas))
                .collect(),
            unanchored: Anchor::bytes_and_time().reader(schemas),
            changes: self.change_log.as_ref().map(|log| log.reader(schemas)),
        }
    }
}

impl MarkReader<'_> {
    /// The short way to what [`Self::read`] gives, with the index of each anchor. Returns whether it has found them all.
    #[inline(always)]
    pub fn read_by_names(&mut self, value: &[u8], mut visit: impl FnMut(usize, u64)) -> bool {
        for (index, name) in self.names.iter().enumerate() {
            match name.scalar_in(value, &mut self.buffer) {
                Some(text) => visit(index, with_field(0, text)),
                None => return false,
            }
        }
        !self.names.is_empty()
    }

    /// Visits the hashes of a record that has a value. Each copy of its event shares at least one of them.
    #[inline]
    pub fn read(&mut self, record: &Record<'_>, mut visit: impl FnMut(Mark, u64)) {
        if let Some(changes) = &mut self.changes {
            let is_read = changes.kind(record) != ChangeKind::Change;
            if let Some(row) = changes.row.as_mut().and_then(|row| row.hash(record)) {
                visit(if is_read { Mark::RowRead } else { Mark::Row }, row);
            }
            if is_read {
                return;
            }
        }
        let mut is_anchored = false;
        for (index, anchor) in self.anchors.iter_mut().enumerate() {
            anchor.each_hash(record, |hash| {
                is_anchored = true;
                visit(Mark::Anchor(index), hash);
            });
        }
        if !is_anchored && let Some(hash) = self.unanchored.hash(record) {
            visit(Mark::Unanchored, hash);
        }
    }
}
