//! The usual layout of a topic's documents: the same gaps in the same order, with any scalars between them.
//!
//! A document that has it is well formed, and to check that takes half as long as to follow it from gap to gap.

use std::cell::OnceCell;
use std::hint::black_box;

use wide::u8x16;

use super::gap::{PathValue, Place, Scalar};
use super::token;
use crate::payload::field_list::FieldList;
use crate::payload::selector::Step;

/// So many bytes are compared at once.
const TEXT: usize = 32;
/// A longer string is measured in a loop.
const SHORT_STRING: usize = 48;
const WINDOW: usize = TEXT + SHORT_STRING;
/// A document with more scalars has lists, whose lengths differ.
const MOST_SCALARS: usize = 512;
/// A bet on a scalar's length pays where it changed at most twice in the last eight samples.
const MOST_CHANGES: u32 = 2;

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

/// Some fixed text, and perhaps a scalar.
struct Check {
    text: [u8x16; 2],
    /// A bit for each byte of `text` that is not in use.
    unused: u32,
    text_length: u8,
    has_string: bool,
    has_bare: bool,
    usual_length: Option<u8>,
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
            check.has_string = slot.then == Scalar::String;
            check.has_bare = slot.then == Scalar::Bare;
            if slot.changes.count_ones() <= MOST_CHANGES {
                check.usual_length =
                    u8::try_from(slot.last_length - usize::from(check.has_string)).ok();
            }
            // A string's closing quote is checked with the text after it.
            text.clear();
            text.extend(check.has_string.then_some(b'"'));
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

    #[inline(never)]
    fn position_on_path(&self, json: &[u8]) -> Option<usize> {
        // No text or scalar has a zero, so a check cannot reach into the padding.
        let mut padded_end = [0; 2 * WINDOW];
        match json.last_chunk::<WINDOW>() {
            Some(end) => *padded_end.first_chunk_mut()? = *end,
            None => pad(json, &mut padded_end),
        }
        let (before, after) = self.checks.split_at(self.check_on_path);
        let at_value = pass(before, json, &padded_end)?;
        let rest = pass(after, at_value, &padded_end)?;
        rest.is_empty()
            .then_some(json.len() - at_value.len() + self.on_path.position)
    }
}

#[inline(never)]
fn pad(json: &[u8], padded_end: &mut [u8; 2 * WINDOW]) {
    padded_end[WINDOW - json.len()..WINDOW].copy_from_slice(json);
}

/// Returns what follows the checks.
#[inline(always)]
fn pass<'a>(
    checks: &[Check],
    mut json: &'a [u8],
    padded_end: &[u8; 2 * WINDOW],
) -> Option<&'a [u8]> {
    for check in checks {
        let window = match json.first_chunk() {
            Some(window) => window,
            None => padded_end[WINDOW - json.len()..].first_chunk()?,
        };
        json = json.get(check.length_in(json, window)?..)?;
    }
    Some(json)
}

impl Check {
    fn of_text(bytes: &[u8]) -> Self {
        let mut text = [[0; 16]; 2];
        text.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        Self {
            text: text.map(u8x16::from),
            unused: (u64::MAX << bytes.len()) as u32,
            text_length: bytes.len() as u8,
            has_string: false,
            has_bare: false,
            usual_length: None,
        }
    }

    /// `window` is the start of `json`.
    #[inline(always)]
    fn length_in(&self, json: &[u8], window: &[u8; WINDOW]) -> Option<usize> {
        let blocks = window.as_chunks().0;
        let equal = |half: usize| {
            u8x16::from(blocks[half])
                .simd_eq(self.text[half])
                .to_bitmask()
        };
        if equal(0) | equal(1) << 16 | self.unused != u32::MAX {
            return None;
        }
        let start = usize::from(self.text_length);
        let scalar = window.get(start..)?.first_chunk::<SHORT_STRING>()?;
        let length = if self.has_string {
            match token::plain_length(scalar) {
                Some(length) if scalar[length] == b'"' => length,
                _ => long_scalar(json, start, Scalar::String)? - 1,
            }
        } else if self.has_bare {
            match token::simple_length(scalar.first_chunk()?) {
                Some(length) => length,
                None => long_scalar(json, start, Scalar::Bare)?,
            }
        } else {
            0
        };
        match &self.usual_length {
            // This is the same number, but known long before. So the processor goes on with the next check meanwhile.
            Some(usual) if usize::from(*usual) == length => {
                Some(start + usize::from(*black_box(usual)))
            }
            _ => Some(start + length),
        }
    }
}

#[inline(never)]
fn long_scalar(json: &[u8], start: usize, scalar: Scalar) -> Option<usize> {
    Some(json.len() - start - scalar.skip(json.get(start..)?)?.len())
}
