//! Keys with values in memory, and their stable order.

use serde::Serialize;

/// A pair starts with the lengths of its key and of its value.
const HEAD: usize = 8;
/// So many bytes of a key are sorted as a number, with the pair's position in the bits below.
const PREFIX: usize = 12;

/// Appends a pair whose value `write` appends.
#[inline(always)]
pub(super) fn append_with(bytes: &mut Vec<u8>, key: &[u8], write: impl FnOnce(&mut Vec<u8>)) {
    let start = bytes.len();
    bytes.extend_from_slice(&(key.len() as u64).to_le_bytes());
    bytes.extend_from_slice(key);
    write(bytes);
    let value_length = (bytes.len() - start - HEAD - key.len()) as u32;
    bytes[start + HEAD / 2..start + HEAD].copy_from_slice(&value_length.to_le_bytes());
}

#[inline]
pub(super) fn append(bytes: &mut Vec<u8>, key: &[u8], item: &impl Serialize) {
    append_with(bytes, key, |bytes| super::append(bytes, item));
}

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
    pub whole: &'a [u8],
}

impl<'a> Pair<'a> {
    /// The pair that `bytes` start with.
    #[inline]
    pub fn first_in(bytes: &'a [u8]) -> Self {
        let head = u64::from_le_bytes(*bytes.first_chunk().expect("eos wrote it"));
        let key_end = HEAD + head as u32 as usize;
        let whole = &bytes[..key_end + (head >> 32) as usize];
        Self {
            key: &whole[HEAD..key_end],
            value: &whole[key_end..],
            whole,
        }
    }
}

/// Where each pair starts, by key. Equal keys stay in their order.
pub(super) fn order(bytes: &[u8]) -> Vec<u32> {
    let key_at = |start: usize| Pair::first_in(&bytes[start..]).key;
    let mut entries = Vec::new();
    let mut common = if bytes.is_empty() { &[] } else { key_at(0) };
    let mut start = 0;
    while start < bytes.len() {
        let pair = Pair::first_in(&bytes[start..]);
        if !pair.key.starts_with(common) {
            let equal = common.iter().zip(pair.key).take_while(|(a, b)| a == b);
            common = &common[..equal.count()];
        }
        entries.push(start as u128);
        start += pair.whole.len();
    }
    for entry in &mut entries {
        *entry |= prefix(&key_at(*entry as usize)[common.len()..]);
    }
    entries.sort_unstable();
    let start_of = |entry: &u128| *entry as u32;
    for tie in entries.chunk_by_mut(|a, b| (a ^ b) >> u32::BITS == 0) {
        tie.sort_by_key(|entry| key_at(start_of(entry) as usize));
    }
    entries.iter().map(start_of).collect()
}

/// It sorts as the key does, but keys that differ only later or in trailing zeros are equal.
#[inline]
fn prefix(key: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    match key.first_chunk::<PREFIX>() {
        Some(start) => bytes[..PREFIX].copy_from_slice(start),
        None => bytes[..key.len()].copy_from_slice(key),
    }
    u128::from_be_bytes(bytes)
}
