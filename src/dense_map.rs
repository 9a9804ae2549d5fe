//! A map for millions of entries that carry their own keys.
//!
//! The entries lie in one vector, and the hash table holds only their indexes. That costs about ten
//! bytes for each entry, where a map of the entries themselves would double their size.

use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut, Range};

use hashbrown::{DefaultHashBuilder, HashTable};

pub trait Keyed {
    type Key<'a>: Hash + Copy;

    fn key(&self) -> Self::Key<'_>;
    fn has_key(&self, key: Self::Key<'_>) -> bool;
}

/// It derefs to its entries, whose keys must not be changed.
pub struct DenseMap<T> {
    entries: Vec<T>,
    /// Of the first entries. Those that were pushed since are indexed when a search needs it.
    indexes: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// A log mostly asks for one key several times in a row.
    last_found: usize,
}

impl<T> Default for DenseMap<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            indexes: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            last_found: 0,
        }
    }
}

impl<T: Keyed> DenseMap<T> {
    pub fn find(&self, key: T::Key<'_>) -> Option<usize> {
        let is_it = |index: &u32| self.entries[*index as usize].has_key(key);
        let indexed = self.indexes.find(self.hasher.hash_one(key), is_it).copied();
        let index = indexed.or_else(|| self.not_indexed().find(is_it))?;
        Some(index as usize)
    }

    fn not_indexed(&self) -> Range<u32> {
        self.indexes.len() as u32..self.entries.len() as u32
    }

    #[inline]
    fn index_all(&mut self) {
        for index in self.not_indexed() {
            let hash = |index: &u32| self.hasher.hash_one(self.entries[*index as usize].key());
            self.indexes.insert_unique(hash(&index), index, hash);
        }
    }

    /// Adds an entry whose key is known to be new, and returns its index.
    #[inline]
    pub fn push(&mut self, entry: T) -> usize {
        self.last_found = self.entries.len();
        self.entries.push(entry);
        self.last_found
    }

    /// The index of the entry with this key. `new` makes the entry if there is none.
    #[inline(always)]
    pub fn find_or_insert(&mut self, key: T::Key<'_>, new: impl FnOnce() -> T) -> usize {
        let last = self.entries.get(self.last_found);
        if last.is_some_and(|last| last.has_key(key)) {
            return self.last_found;
        }
        self.look_up_or_insert(key, new)
    }

    fn look_up_or_insert(&mut self, key: T::Key<'_>, new: impl FnOnce() -> T) -> usize {
        self.index_all();
        let slot = self.indexes.entry(
            self.hasher.hash_one(key),
            |index| self.entries[*index as usize].has_key(key),
            |index| self.hasher.hash_one(self.entries[*index as usize].key()),
        );
        self.last_found = *slot.or_insert(self.entries.len() as u32).get() as usize;
        if self.last_found == self.entries.len() {
            self.entries.push(new());
        }
        self.last_found
    }

    /// Removes an entry. The last one takes its index.
    pub fn swap_remove(&mut self, index: usize) -> T {
        self.index_all();
        let last = self.entries.len() - 1;
        let hash = |at: usize| self.hasher.hash_one(self.entries[at].key());
        if let Ok(slot) = self
            .indexes
            .find_entry(hash(index), |at| *at as usize == index)
        {
            slot.remove();
        }
        if let Some(slot) = self.indexes.find_mut(hash(last), |at| *at as usize == last) {
            *slot = index as u32;
        }
        self.entries.swap_remove(index)
    }

    /// Lets `edit` add, remove or move entries, and indexes them anew.
    pub fn rebuild(&mut self, edit: impl FnOnce(&mut Vec<T>)) {
        edit(&mut self.entries);
        self.indexes.clear();
        self.index_all();
    }

    /// Keeps the memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.indexes.clear();
    }

    pub fn into_vec(self) -> Vec<T> {
        self.entries
    }
}

impl<T> Deref for DenseMap<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.entries
    }
}

impl<T> DerefMut for DenseMap<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Keyed for u32 {
        type Key<'a> = u32;

        fn key(&self) -> u32 {
            *self
        }

        fn has_key(&self, key: u32) -> bool {
            *self == key
        }
    }

    #[test]
    fn finds_entries_however_they_were_added_or_moved() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut map = DenseMap::<u32>::default();
        for _ in 0..5000 {
            let key = random.u32(..60);
            let position = map.iter().position(|entry| *entry == key);
            assert_eq!(map.find(key), position);
            match position {
                None if random.bool() => _ = map.push(key),
                Some(index) if random.bool() => assert_eq!(map.swap_remove(index), key),
                _ => {
                    let expected = position.unwrap_or(map.len());
                    assert_eq!(map.find_or_insert(key, || key), expected);
                }
            }
        }
    }
}
