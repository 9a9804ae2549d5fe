//! The usual layout of a topic's documents: the same gaps in the same order, with any scalars between them.
//!
//! A document that has it is well formed, and to check that takes half as long as to follow it from gap to gap.

use std::cell::OnceCell;

use super::check::{self, Check, LOST, TEXT, pass, pass_side_by_side};
use super::gap::{PathValue, Place, Scalar};
use super::token;
use crate::format::ValueAt;
use crate::payload::field_list::FieldList;
use crate::payload::selector::Step;

/// A document with more scalars has lists, whose lengths differ.
const MOST_SCALARS: usize = 512;
/// A bet on a scalar's length pays where it changed at most twice in the last eight samples.
const MOST_CHANGES: u32 = 2;

/// So many documents stay in a core's first cache while each check goes through them.
const SIDE_BY_SIDE: usize = 64;

pub struct Layout {
    slots: Vec<Slot>,
    /// The slots in the form in which they are checked fastest.
    checks: Vec<Check>,
    /// The value on the path starts `position` bytes after the start of this check.
    check_on_path: usize,
    on_path: PathValue,
    /// The fields of any document with this layout, for a [`Walker`](super::Walker).
    pub(super) names: OnceCell<Option<FieldList>>,
}

/// A gap, and what the samples had after it.
struct Slot {
    gap: Box<[u8]>,
    on_path: Option<PathValue>,
    then: Scalar,
    /// The scalar, if it is short and has never changed.
    constant: Option<Box<[u8]>>,
    last_length: usize,
    /// A bit for each recent sample: set where the scalar's length changed.
    changes: u8,
}

impl Layout {
    /// The layout of one document, in which each short scalar counts as a constant.
    pub fn of(mut json: &[u8], path: &[Step]) -> Option<Self> {
        let mut place = Place::default();
        let mut slots = Vec::new();
        while slots
            .last()
            .is_none_or(|last: &Slot| last.then != Scalar::EndOfDocument)
        {
            if slots.len() == MOST_SCALARS {
                return None;
            }
            let gap = place.cross(json, path)?;
            let (bytes, scalar) = json.split_at(gap.length);
            json = gap.then.skip(scalar)?;
            let scalar = &scalar[..scalar.len() - json.len()];
            slots.push(Slot {
                gap: bytes.into(),
                on_path: gap.on_path,
                then: gap.then,
                constant: (scalar.len() <= TEXT).then(|| scalar.into()),
                last_length: scalar.len(),
                changes: 0,
            });
        }
        let mut layout = Self {
            slots,
            checks: Vec::new(),
            check_on_path: 0,
            on_path: PathValue::default(),
            names: OnceCell::new(),
        };
        layout.compile();
        Some(layout)
    }

    pub fn scalar_count(&self) -> usize {
        self.slots.len() - 1
    }

    /// Visits each scalar as it is written, with its index, for as long as the document has these gaps.
    #[inline(always)]
    pub fn each_scalar<'a>(
        &self,
        json: &'a [u8],
        mut visit: impl FnMut(usize, &'a [u8]) -> Option<()>,
    ) -> Option<()> {
        let (end, slots) = self.slots.split_last()?;
        let mut rest = json;
        for (index, slot) in slots.iter().enumerate() {
            if !token::starts_with(rest, &slot.gap) {
                return None;
            }
            let scalar = &rest[slot.gap.len()..];
            rest = slot.then.skip(scalar)?;
            let start = json.len() - scalar.len() - usize::from(slot.then == Scalar::String);
            visit(index, &json[start..json.len() - rest.len()])?;
        }
        (*rest == *end.gap).then_some(())
    }

    /// A document with this layout, whose scalars are empty strings and zeros.
    pub fn blank_document(&self) -> Vec<u8> {
        let mut json = Vec::new();
        for slot in &self.slots {
            json.extend(&slot.gap);
            match slot.then {
                Scalar::String => json.push(b'"'),
                Scalar::Bare => json.push(b'0'),
                Scalar::EndOfDocument => {}
            }
        }
        json
    }

    /// Learns which scalars vary, if the document has these gaps.
    pub fn adapt_to(&mut self, json: &[u8]) -> Option<()> {
        let mut scalars = Vec::with_capacity(self.slots.len());
        self.each_scalar(json, |index, written| {
            let quote = usize::from(self.slots[index].then == Scalar::String);
            scalars.push(&written[quote..]);
            Some(())
        })?;
        for (slot, scalar) in self.slots.iter_mut().zip(scalars) {
            slot.constant.take_if(|constant| **constant != *scalar);
            slot.changes = slot.changes << 1 | u8::from(slot.last_length != scalar.len());
            slot.last_length = scalar.len();
        }
        self.compile();
        Some(())
    }

    fn compile(&mut self) {
        self.checks.clear();
        let mut text = Vec::new();
        for slot in &self.slots {
            if let Some(PathValue { position, steps }) = slot.on_path {
                self.check_on_path = self.checks.len();
                self.on_path = PathValue {
                    position: text.len() + position,
                    steps,
                };
            }
            text.extend(&slot.gap);
            if let Some(constant) = &slot.constant
                && slot.then != Scalar::EndOfDocument
            {
                text.extend(constant);
                continue;
            }
            self.checks.extend(text.chunks(TEXT).map(Check::of_text));
            if text.is_empty() {
                self.checks.push(Check::of_text(&[]));
            }
            let check = self.checks.last_mut().expect("one was added");
            let has_string = slot.then == Scalar::String;
            let is_steady = slot.changes.count_ones() <= MOST_CHANGES;
            check.set_scalar(
                slot.then,
                is_steady.then(|| slot.last_length - usize::from(has_string)),
            );
            // A string's closing quote is checked with the text after it.
            text.clear();
            text.extend(has_string.then_some(b'"'));
        }
    }

    /// The deepest value on the path, if the document has this layout.
    #[inline(always)]
    pub fn find(&self, json: &[u8]) -> Option<PathValue> {
        Some(PathValue {
            position: self.position_on_path(json)?,
            steps: self.on_path.steps,
        })
    }

    /// As [`Self::find`], for documents that lie in one buffer. It gives the index and the value of most that have this layout.
    ///
    /// Each check goes through all documents before the next does. No step then waits for the one before it.
    #[inline(always)]
    pub fn find_each(
        &self,
        bytes: &[u8],
        documents: &[ValueAt],
        mut found: impl FnMut(usize, PathValue),
    ) {
        let (before, after) = self.checks.split_at(self.check_on_path);
        for (documents, first) in documents
            .chunks(SIDE_BY_SIDE)
            .zip((0..).step_by(SIDE_BY_SIDE))
        {
            let mut positions = [LOST; SIDE_BY_SIDE];
            for (position, document) in positions.iter_mut().zip(documents) {
                *position = document.start;
            }
            pass_side_by_side(before, bytes, &mut positions[..documents.len()]);
            let on_path = positions;
            pass_side_by_side(after, bytes, &mut positions[..documents.len()]);
            // Positions only grow, so one that ends with its document has never left it.
            for (index, document) in documents.iter().enumerate() {
                if positions[index] == document.end {
                    let position =
                        (on_path[index] - document.start) as usize + self.on_path.position;
                    found(
                        first + index,
                        PathValue {
                            position,
                            ..self.on_path
                        },
                    );
                }
            }
        }
    }

    #[inline(never)]
    fn position_on_path(&self, json: &[u8]) -> Option<usize> {
        let padded_end = check::padded_end(json);
        let (before, after) = self.checks.split_at(self.check_on_path);
        let at_value = pass(before, json, &padded_end)?;
        let rest = pass(after, at_value, &padded_end)?;
        rest.is_empty()
            .then_some(json.len() - at_value.len() + self.on_path.position)
    }
}
