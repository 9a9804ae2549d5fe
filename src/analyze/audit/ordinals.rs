//! Every key that was read has a number, so that a fact about it costs one bit.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Counts the keys in the order of the pass, and then those of the exports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ordinal(pub u64);

impl Ordinal {
    #[inline]
    pub fn plus(self, keys: u64) -> Self {
        Self(self.0 + keys)
    }

    #[inline]
    fn word(self) -> usize {
        (self.0 / 64) as usize
    }

    #[inline]
    fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }

    /// Its own bit in its word, and those above.
    #[inline]
    fn bits_from(self) -> u64 {
        u64::MAX << (self.0 % 64)
    }
}

#[derive(Default)]
pub struct OrdinalSet {
    words: Vec<u64>,
}

impl OrdinalSet {
    pub fn count(&self) -> u64 {
        self.words
            .iter()
            .map(|word| u64::from(word.count_ones()))
            .sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    #[inline]
    pub fn insert(&mut self, ordinal: Ordinal) {
        if self.words.len() <= ordinal.word() {
            self.words.resize(ordinal.word() + 1, 0);
        }
        self.words[ordinal.word()] |= ordinal.bit();
    }

    pub fn insert_all(&mut self, range: &Range<Ordinal>) {
        (range.start.0..range.end.0).for_each(|number| self.insert(Ordinal(number)));
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn contains(&self, ordinal: Ordinal) -> bool {
        self.word(ordinal.word()) & ordinal.bit() != 0
    }

    /// The first member from `start` on.
    #[inline]
    pub fn next_member(&self, start: Ordinal) -> Option<Ordinal> {
        let mut index = start.word();
        let mut members = self.words.get(index)? & start.bits_from();
        while members == 0 {
            index += 1;
            members = *self.words.get(index)?;
        }
        Some(lowest(index, members))
    }

    /// The first ordinal from `start` on that is no member.
    #[inline]
    pub fn skip_members(&self, start: Ordinal) -> Ordinal {
        let mut index = start.word();
        let mut others = !self.word(index) & start.bits_from();
        while others == 0 {
            index += 1;
            others = !self.word(index);
        }
        lowest(index, others)
    }

    /// The members in a range, ascending.
    pub fn iter_in(&self, range: Range<Ordinal>) -> impl Iterator<Item = Ordinal> {
        let first = self.next_member(range.start);
        std::iter::successors(first, |member| self.next_member(member.plus(1)))
            .take_while(move |member| *member < range.end)
    }

    /// How many ordinals of a range are in neither set.
    pub fn count_in_neither(&self, other: &Self, range: &Range<Ordinal>) -> u64 {
        let mut count = 0;
        for index in range.start.word()..=range.end.word() {
            let mut free = !(self.word(index) | other.word(index));
            if index == range.start.word() {
                free &= range.start.bits_from();
            }
            if index == range.end.word() {
                free &= !range.end.bits_from();
            }
            count += u64::from(free.count_ones());
        }
        count
    }
}

#[inline]
fn lowest(word: usize, bits: u64) -> Ordinal {
    Ordinal(word as u64 * 64 + u64::from(bits.trailing_zeros()))
}
