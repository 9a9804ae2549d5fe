//! Skips JSON's scalars. Each function returns what follows the token, if that is well formed.

use wide::u8x16;

/// From after the opening quote. Bytes above ASCII pass unchecked, as they do for a consumer that decodes leniently.
#[inline(always)]
pub fn string(mut json: &[u8]) -> Option<&[u8]> {
    loop {
        json = plain_text(json);
        match json {
            [b'"', rest @ ..] => return Some(rest),
            _ => json = escape(json)?,
        }
    }
}

/// Up to a quote, a backslash or a control character.
#[inline(always)]
pub fn plain_text(json: &[u8]) -> &[u8] {
    skip_until(json, are_special, |byte| {
        matches!(byte, b'"' | b'\\' | ..b' ')
    })
}

#[inline(always)]
fn are_special(bytes: u8x16) -> u8x16 {
    // Flipping one bit puts the quote right after the control characters.
    is_at_most(bytes ^ u8x16::splat(2), b' ') | bytes.simd_eq(u8x16::splat(b'\\'))
}

/// The length of the plain text that `json` starts with. Keys are mostly short, and then no branch depends on it.
#[inline(always)]
pub fn key_length(json: &[u8]) -> usize {
    match json.first_chunk().map(|start| bits_of(start, are_special)) {
        Some(special @ 1..) => special.trailing_zeros() as usize,
        _ => json.len() - plain_text(json).len(),
    }
}

/// A bit for each of the bytes: set where `test` holds.
#[inline(always)]
pub fn bits_of(bytes: &[u8; 32], test: impl Fn(u8x16) -> u8x16) -> u32 {
    let half = |index: usize| test(u8x16::from(bytes.as_chunks().0[index])).to_bitmask();
    half(0) | half(1) << 16
}

/// As [`plain_text`], for text that ends within these bytes.
#[inline(always)]
pub fn plain_length<const N: usize>(json: &[u8; N]) -> Option<usize> {
    let mut blocks = json.as_chunks().0.iter().zip((0..).step_by(16));
    blocks.find_map(
        |(block, start)| match are_special(u8x16::from(*block)).to_bitmask() {
            0 => None,
            special => Some(start + special.trailing_zeros() as usize),
        },
    )
}

/// The length of the word or the number that these bytes start with. Of a number, it leaves out any exponent.
///
/// A negative number has none.
#[inline(always)]
pub fn simple_length(json: &[u8; 16]) -> Option<usize> {
    let block = u8x16::from(*json);
    let digits = is_at_most(block - u8x16::splat(b'0'), 9).to_bitmask();
    if !matches!(json, [b'1'..=b'9', ..] | [b'0', ..b'0' | b':'.., ..]) {
        return word(json).map(|rest| json.len() - rest.len());
    }
    // Adding one carries over the lowest run of bits, and so marks the byte after it.
    let point = (digits + 1) & block.simd_eq(u8x16::splat(b'.')).to_bitmask() & digits >> 1;
    Some((digits | point).trailing_ones() as usize)
}

#[inline(always)]
fn word(json: &[u8]) -> Option<&[u8]> {
    json.strip_prefix(b"null")
        .or_else(|| json.strip_prefix(b"true"))
        .or_else(|| json.strip_prefix(b"false"))
}

#[inline]
fn escape(json: &[u8]) -> Option<&[u8]> {
    match json {
        [
            b'\\',
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
            rest @ ..,
        ] => Some(rest),
        [b'\\', b'u', a, b, c, d, rest @ ..]
            if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) =>
        {
            Some(rest)
        }
        _ => None,
    }
}

/// A number, `true`, `false` or `null`.
#[inline(always)]
pub fn bare(json: &[u8]) -> Option<&[u8]> {
    match json {
        [b'0'..=b'9', ..] => number(json),
        [b'-', rest @ ..] => number(rest),
        _ => word(json),
    }
}

#[inline(always)]
fn number(json: &[u8]) -> Option<&[u8]> {
    let mut rest = if let [b'0', rest @ ..] = json {
        rest
    } else {
        digits(json)?
    };
    if let [b'.', fraction @ ..] = rest {
        rest = digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
            digits(exponent)
        }
        _ => Some(rest),
    }
}

#[inline(always)]
fn digits(json: &[u8]) -> Option<&[u8]> {
    let rest = skip_until(
        json,
        |bytes| !is_at_most(bytes - u8x16::splat(b'0'), 9),
        |byte| !byte.is_ascii_digit(),
    );
    (rest.len() < json.len()).then_some(rest)
}

#[inline(always)]
pub fn space(mut json: &[u8]) -> &[u8] {
    while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = json {
        json = rest;
    }
    json
}

#[inline(always)]
fn is_at_most(bytes: u8x16, limit: u8) -> u8x16 {
    bytes.min(u8x16::splat(limit)).simd_eq(bytes)
}

/// Sixteen bytes at a time, and the last few one by one.
#[inline(always)]
fn skip_until(
    mut json: &[u8],
    are_ends: impl Fn(u8x16) -> u8x16,
    is_end: impl Fn(u8) -> bool,
) -> &[u8] {
    while let Some((block, rest)) = json.split_first_chunk() {
        match are_ends(u8x16::from(*block)).to_bitmask() as u16 {
            0 => json = rest,
            ends => return &json[ends.trailing_zeros() as usize..],
        }
    }
    &json[json
        .iter()
        .position(|byte| is_end(*byte))
        .unwrap_or(json.len())..]
}

/// For a few bytes, two overlapping loads are quicker than a call of `memcmp`.
#[inline(always)]
pub fn starts_with(json: &[u8], prefix: &[u8]) -> bool {
    fn ends_equal<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    json.get(..prefix.len())
        .is_some_and(|start| match prefix.len() {
            4..8 => ends_equal::<4>(start, prefix),
            8..=16 => ends_equal::<8>(start, prefix),
            17..=32 => ends_equal::<16>(start, prefix),
            _ => start == prefix,
        })
}
