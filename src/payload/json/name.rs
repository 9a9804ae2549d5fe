//! Finds a name in a document without parsing it.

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
        let mut value = self.after_first_in(json)?;
        if value.first() != Some(&b'"') {
            value = value.trim_ascii_start();
            if let [] | [b'{' | b'[', ..] = value {
                return None;
            }
        }
        super::text(value, buffer).ok()
    }

    /// What follows its first occurrence. In a short document a search library takes twice as long.
    #[inline(always)]
    fn after_first_in<'a>(&self, mut json: &'a [u8]) -> Option<&'a [u8]> {
        let name = &*self.0;
        if json.len() > LONG {
            return memchr::memmem::find(json, name).map(|at| &json[at + name.len()..]);
        }
        let colon = name.len() - 1;
        while let Some(starts) = json.get(1..).and_then(<[u8]>::first_chunk)
            && let Some(ends) = json.get(colon..).and_then(<[u8]>::first_chunk)
        {
            let mut candidates = where_equal(starts, name[1]) & where_equal(ends, b':');
            while candidates != 0 {
                let rest = &json[candidates.trailing_zeros() as usize..];
                if token::starts_with(rest, name) {
                    return Some(&rest[name.len()..]);
                }
                candidates &= candidates - 1;
            }
            json = &json[STEP..];
        }
        (0..json.len()).find_map(|at| json[at..].strip_prefix(name))
    }
}

/// A bit for each of the bytes.
#[inline(always)]
fn where_equal(bytes: &[u8; STEP], wanted: u8) -> u32 {
    token::bits_of(bytes, |block| block.simd_eq(u8x16::splat(wanted)))
}

#[cfg(test)]
#[test]
fn finds_the_first_occurrence_wherever_it_lies() {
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
        let expected = json.split_once(pieces[0]).map(|(_, rest)| rest.as_bytes());
        assert_eq!(
            WrittenName::new("id").after_first_in(json.as_bytes()),
            expected
        );
    }
}
