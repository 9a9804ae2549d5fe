//! How many records were searched, and how.

use std::ops::AddAssign;

/// The records that the chosen isolation level delivers, and that the filters select.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub records: u64,
    pub tombstones: u64,
    /// Those that lack the `--key`, tombstones aside.
    pub unreadable: u64,
    /// Those that lack the topic's learned anchors too, and were compared byte for byte.
    pub unanchored: u64,
}

impl Counts {
    pub fn with_value(self) -> u64 {
        self.records - self.tombstones
    }
}

/// A batch's or a topic's counts, and how many records were searched by learned identity whatever the filters.
#[derive(Clone, Copy, Default)]
pub struct Searched {
    pub selected: Counts,
    pub learned: u64,
    pub keyed: u64,
}

impl Searched {
    /// Of records that all took the short way.
    #[inline(always)]
    pub fn usual(records: u64, are_keyed: bool) -> Self {
        let keyed = if are_keyed { records } else { 0 };
        Self {
            selected: Counts {
                records,
                ..Counts::default()
            },
            learned: records - keyed,
            keyed,
        }
    }
}

impl AddAssign for Searched {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.selected.records += other.selected.records;
        self.selected.tombstones += other.selected.tombstones;
        self.selected.unreadable += other.selected.unreadable;
        self.selected.unanchored += other.selected.unanchored;
        self.learned += other.learned;
        self.keyed += other.keyed;
    }
}

/// The counts of a transaction. Most have only usual records, and are then one number.
#[derive(Default)]
pub struct Undecided {
    pub usual: u64,
    pub others: Option<Box<Searched>>,
}
