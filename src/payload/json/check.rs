//! The steps in which a document is held against a [`Layout`](super::layout::Layout).

use std::hint::black_box;

use wide::u8x16;

use super::gap::Scalar;
use super::token;

/// So many bytes are compared at once.
pub const TEXT: usize = 32;
/// A longer string is measured in a loop.
const SHORT_STRING: usize = 48;
const WINDOW: usize = TEXT + SHORT_STRING;
/// The position in a document that has failed a check. No batch is that large.
pub const LOST: u32 = u32::MAX;

/// Some fixed text, and perhaps a scalar.
#[derive(Clone, Copy)]
pub struct Check {
    text: [u8x16; 2],
    /// A bit for each byte of `text` that is not in use.
    unused: u32,
    text_length: u8,
    form: (Text, Then),
    /// Of the text and the scalar together.
    usual_length: Option<u8>,
}

/// Whether a check's text fits in one block of 16 bytes.
#[derive(Clone, Copy, PartialEq)]
enum Text {
    Short,
    Long,
}

#[derive(Clone, Copy)]
enum Then {
    Nothing,
    String,
    Bare,
}

/// The end of a document with zeros after it. No text or scalar has a zero, so no check reaches into them.
#[inline(always)]
pub fn padded_end(json: &[u8]) -> [u8; 2 * WINDOW] {
    let mut padded = [0; 2 * WINDOW];
    match json.last_chunk::<WINDOW>() {
        Some(end) => padded[..WINDOW].copy_from_slice(end),
        None => pad(json, &mut padded),
    }
    padded
}

#[inline(never)]
fn pad(json: &[u8], padded: &mut [u8; 2 * WINDOW]) {
    padded[WINDOW - json.len()..WINDOW].copy_from_slice(json);
}

/// Returns what follows the checks.
#[inline(always)]
pub fn pass<'a>(
    checks: &[Check],
    mut json: &'a [u8],
    padded_end: &[u8; 2 * WINDOW],
) -> Option<&'a [u8]> {
    for check in checks {
        let window = match json.first_chunk() {
            Some(window) => window,
            None => padded_end[WINDOW - json.len()..].first_chunk()?,
        };
        json = json.get(check.as_bet(check.length_in(check.form, json, window)?)..)?;
    }
    Some(json)
}

/// Moves each position in `bytes` over the checks, or makes it [`LOST`].
#[inline(never)]
pub fn pass_side_by_side(checks: &[Check], bytes: &[u8], positions: &mut [u32]) {
    for check in checks {
        // Each arm becomes a loop that asks nothing about the check.
        match check.form {
            form @ (Text::Short, Then::Nothing) => check.pass_all(form, bytes, positions),
            form @ (Text::Short, Then::String) => check.pass_all(form, bytes, positions),
            form @ (Text::Short, Then::Bare) => check.pass_all(form, bytes, positions),
            form @ (Text::Long, Then::Nothing) => check.pass_all(form, bytes, positions),
            form @ (Text::Long, Then::String) => check.pass_all(form, bytes, positions),
            form @ (Text::Long, Then::Bare) => check.pass_all(form, bytes, positions),
        }
    }
}

impl Check {
    pub fn of_text(bytes: &[u8]) -> Self {
        let mut text = [[0; 16]; 2];
        text.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        Self {
            text: text.map(u8x16::from),
            unused: (u64::MAX << bytes.len()) as u32,
            text_length: bytes.len() as u8,
            form: (
                if bytes.len() <= 16 {
                    Text::Short
                } else {
                    Text::Long
                },
                Then::Nothing,
            ),
            usual_length: None,
        }
    }

    /// Lets a scalar follow the text. `usual_length` is that of the scalar, if it is worth a bet.
    pub fn set_scalar(&mut self, scalar: Scalar, usual_length: Option<usize>) {
        self.form.1 = match scalar {
            Scalar::String => Then::String,
            Scalar::Bare => Then::Bare,
            Scalar::EndOfDocument => Then::Nothing,
        };
        self.usual_length = usual_length
            .and_then(|length| (usize::from(self.text_length) + length).try_into().ok());
    }

    #[inline(always)]
    fn pass_all(self, form: (Text, Then), bytes: &[u8], positions: &mut [u32]) {
        let Some(last_window) = bytes.len().checked_sub(WINDOW) else {
            return positions.fill(LOST);
        };
        for position in positions {
            let start = *position as usize;
            let length = match start <= last_window {
                true => {
                    let json = &bytes[start..];
                    json.first_chunk()
                        .and_then(|window| self.length_in(form, json, window))
                }
                false => None,
            };
            *position = length.map_or(LOST, |length| (start + length) as u32);
        }
    }

    /// `form` is the check's own, and `window` is the start of `json`.
    #[inline(always)]
    fn length_in(
        &self,
        (text, then): (Text, Then),
        json: &[u8],
        window: &[u8; WINDOW],
    ) -> Option<usize> {
        let blocks = window.as_chunks().0;
        let equal = |half: usize| {
            u8x16::from(blocks[half])
                .simd_eq(self.text[half])
                .to_bitmask()
        };
        let second = if text == Text::Long {
            equal(1) << 16
        } else {
            0
        };
        if equal(0) | second | self.unused != u32::MAX {
            return None;
        }
        let start = usize::from(self.text_length).min(TEXT);
        let scalar = window[start..].first_chunk::<SHORT_STRING>()?;
        let length = match then {
            Then::Nothing => 0,
            Then::String => match token::plain_length(scalar) {
                Some(length) if scalar[length] == b'"' => length,
                _ => long_scalar(json, start, Scalar::String)? - 1,
            },
            Then::Bare => match token::simple_length(scalar.first_chunk()?) {
                Some(length) => length,
                None => long_scalar(json, start, Scalar::Bare)?,
            },
        };
        Some(start + length)
    }

    /// The same number, but mostly known long before. So the processor goes on with the next check meanwhile.
    #[inline(always)]
    fn as_bet(&self, length: usize) -> usize {
        match &self.usual_length {
            Some(usual) if usize::from(*usual) == length => usize::from(*black_box(usual)),
            _ => length,
        }
    }
}

#[cold]
#[inline(never)]
fn long_scalar(json: &[u8], start: usize, scalar: Scalar) -> Option<usize> {
    Some(json.len() - start - scalar.skip(json.get(start..)?)?.len())
}
