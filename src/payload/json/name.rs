//! Finds a name in a document without parsing it.

use memchr::memmem;
use wide::u8x16;

use super::token;

const STEP: usize = 32;
const LONG: usize = 4096;

/// A name as a compact document writes it, such as `"id":`.
#[derive(Clone)]
pub struct WrittenName(Box<[u8]>);

impl WrittenName {
    pub fn new(name: &str) -> Self {
        Self(format!("\"{name}\":").into_bytes().into())
    }

    /// The canonical text of the scalar after its first occurrence.
    #[inline(always)]
    pub fn scalar_in<'a>(&self, json: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        scalar(&json[self.end_in(json, 0)?..], buffer)
    }

    /// As [`Self::scalar_in`], for each occurrence. Returns whether there was a scalar.
    #[inline]
    pub fn each_scalar_in(
        &self,
        json: &[u8],
        buffer: &mut Vec<u8>,
        mut visit: impl FnMut(&[u8]),
    ) -> bool {
        let (mut from, mut has_any) = (0, false);
        while let Some(end) = self.end_in(json, from) {
            if let Some(text) = scalar(&json[end..], buffer) {
                visit(text);
                has_any = true;
            }
            from = end;
        }
        has_any
    }

    /// Where its first occurrence at or after `from` ends. In a short document a search library takes twice as long.
    #[inline(always)]
    fn end_in(&self, json: &[u8], from: usize) -> Option<usize> {
        let name = &*self.0;
        let colon = name.len() - 1;
        let last_step = match json.len().checked_sub(colon + STEP) {
            Some(step @ ..LONG) => step,
            Some(_) => return memmem::find(&json[from..], name).map(|at| from + at + name.len()),
            None => {
                let at = (from..json.len()).find(|at| token::starts_with(&json[*at..], name));
                return Some(at? + name.len());
            }
        };
        let mut step = from.min(last_step);
        loop {
            let starts = json[step + 1..].first_chunk()?;
            let ends = json[step + colon..].first_chunk()?;
            let mut candidates = where_equal(starts, name[1]) & where_equal(ends, b':');
            while candidates != 0 {
                let at = step + candidates.trailing_zeros() as usize;
                if at >= from && token::starts_with(&json[at..], name) {
                    return Some(at + name.len());
                }
                candidates &= candidates - 1;
            }
            if step == last_step {
                return None;
            }
            // The last step overlaps the one before.
            step = last_step.min(step + STEP);
        }
    }
}

#[inline(always)]
fn scalar<'a>(mut value: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    if value.first() != Some(&b'"') {
        value = value.trim_ascii_start();
        if let [] | [b'{' | b'[', ..] = value {
            return None;
        }
    }
    super::text(value, buffer).ok()
}

/// A bit for each of the bytes.
#[inline(always)]
fn where_equal(bytes: &[u8; STEP], wanted: u8) -> u32 {
    token::bits_of(bytes, |block| block.simd_eq(u8x16::splat(wanted)))
}

#[cfg(test)]
#[test]
fn finds_the_next_occurrence_wherever_it_lies() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [r#""id":"#, r#""id""#, r#""ix":"#, "i", "\"", ":", "filler"];
    for _ in 0..5000 {
        let count = if random.u8(..50) == 0 {
            LONG
        } else {
            random.usize(..40)
        };
        let json: String = (0..count)
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let from = random.usize(..=json.len()) * usize::from(random.bool());
        let expected = json[from..].find(pieces[0]);
        assert_eq!(
            WrittenName::new("id").end_in(json.as_bytes(), from),
            expected.map(|at| from + at + pieces[0].len())
        );
    }
}
