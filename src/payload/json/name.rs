//! Finds a name in a document without parsing it.

use wide::u8x16;

/// A name as a compact document writes it, such as `"id":`.
#[derive(Clone)]
pub struct WrittenName(Box<[u8]>);

impl WrittenName {
    pub fn new(name: &str) -> Self {
        Self(format!("\"{name}\":").into_bytes().into())
    }

    /// What follows its first occurrence. A search library takes twice as long for so short a way.
    #[inline(always)]
    pub fn after_first_in<'a>(&self, mut json: &'a [u8]) -> Option<&'a [u8]> {
        let name = &*self.0;
        let colon = name.len() - 1;
        while let Some(start) = json.get(1..).and_then(<[u8]>::first_chunk)
            && let Some(end) = json.get(colon..).and_then(<[u8]>::first_chunk)
        {
            let starts_alike = u8x16::from(*start).simd_eq(u8x16::splat(name[1]));
            let ends_alike = u8x16::from(*end).simd_eq(u8x16::splat(b':'));
            let mut candidates = (starts_alike & ends_alike).to_bitmask();
            while candidates != 0 {
                let rest = &json[candidates.trailing_zeros() as usize..];
                if super::token::starts_with(rest, name) {
                    return Some(&rest[name.len()..]);
                }
                candidates &= candidates - 1;
            }
            json = &json[16..];
        }
        (0..json.len()).find_map(|at| json[at..].strip_prefix(name))
    }
}
