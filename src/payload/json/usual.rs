//! Learns the usual [`Layout`] of some documents, and gives up on it while most have another.

use super::gap::PathValue;
use super::layout::Layout;
use crate::format::ValueAt;
use crate::payload::selector::Step;

/// After so many documents a layout that was given up is learned afresh.
const ROUND: u32 = 1 << 14;
/// The first documents of a round show which scalars vary, and so does one in this many after them.
const FIRST_SAMPLES: u32 = 12;
const SAMPLE_EVERY: u32 = 1 << 11;
/// To learn from a document takes as long as to read ten. So only the first misses of a round are learned from.
const MOST_LESSONS: u32 = 48;

#[derive(Default)]
pub struct UsualLayout {
    layout: Option<Layout>,
    /// In this round.
    documents: u32,
    misses: u32,
}

impl UsualLayout {
    /// What `read` finds with the layout. It gives nothing for a document that has another.
    #[inline(always)]
    pub fn read<T>(
        &mut self,
        json: &[u8],
        path: &[Step],
        read: impl FnOnce(&Layout) -> Option<T>,
    ) -> Option<T> {
        if self.documents < FIRST_SAMPLES || self.documents.is_multiple_of(SAMPLE_EVERY) {
            self.sample(json, path);
        }
        self.documents += 1;
        let found = read(self.layout.as_ref()?);
        if found.is_none() {
            self.miss(json);
        }
        found
    }

    /// As [`Layout::find_each`]. The documents that it leaves out teach nothing until they go through [`Self::read`].
    #[inline(always)]
    pub fn find_each(
        &mut self,
        bytes: &[u8],
        documents: &[ValueAt],
        path: &[Step],
        mut found: impl FnMut(usize, PathValue),
    ) {
        let (Some(first), FIRST_SAMPLES..) = (documents.first(), self.documents) else {
            return;
        };
        if self.documents.is_multiple_of(SAMPLE_EVERY) {
            self.sample(first.of(bytes), path);
            self.documents += 1;
        }
        let Some(layout) = &self.layout else {
            return;
        };
        let mut count = self.documents;
        layout.find_each(
            bytes,
            documents,
            #[inline(always)]
            |index, value| {
                count += 1;
                found(index, value);
            },
        );
        self.documents = count.min(self.documents.next_multiple_of(SAMPLE_EVERY));
    }

    #[cold]
    fn sample(&mut self, json: &[u8], path: &[Step]) {
        if self.documents == ROUND {
            self.documents = 0;
            self.misses = 0;
        }
        match &mut self.layout {
            Some(layout) => _ = layout.adapt_to(json),
            None if self.documents < FIRST_SAMPLES => self.layout = Layout::of(json, path),
            None => {}
        }
    }

    #[cold]
    fn miss(&mut self, json: &[u8]) {
        self.misses += 1;
        if self.misses <= MOST_LESSONS
            && let Some(layout) = &mut self.layout
            && layout.adapt_to(json).is_some()
        {
            return;
        }
        // Among the first samples this moves on from a first document that was unusual.
        if self.misses * 2 > self.documents {
            self.layout = None;
        }
    }
}
