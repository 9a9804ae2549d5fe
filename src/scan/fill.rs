//! Checks and decompresses each batch of a part once.

use crate::format::{Batch, Decompressor, Malformed, Marker};
use crate::log::{BatchMeta, Bundle, Bundler, Chunk, Correction, ReplicaRef};
use crate::source::{BatchAddress, Damage, Flaw, Item, Reader};

/// What a thread keeps from part to part.
#[derive(Default)]
pub struct Buffers {
    decompressor: Decompressor,
    bundler: Bundler,
}

/// Puts a part's batches and damage into a chunk, and offers their records.
pub struct ChunkFiller<'a> {
    pub replica: ReplicaRef<'a>,
    pub is_file: bool,
    /// Whether any analyzer wants the records.
    pub has_readers: bool,
    pub offer: &'a mut dyn FnMut(&Bundle<'_>),
    pub chunk: &'a mut Chunk,
    pub buffers: &'a mut Buffers,
}

impl ChunkFiller<'_> {
    pub fn fill(&mut self, reader: &mut Reader<'_>, corrections: &[Correction]) {
        while let Some(item) = reader.read() {
            match item {
                Item::Batch(position, batch) => self.add_corrected(position, batch, corrections),
                Item::Damage(damage, _) => self.add_damage(damage),
            }
            while corrections.is_empty() && self.add_usual(reader) {}
        }
        self.buffers.bundler.flush(self.chunk, self.offer);
    }

    /// Returns whether there were any.
    #[inline(never)]
    fn add_usual(&mut self, reader: &mut Reader<'_>) -> bool {
        let before = reader.position();
        for (position, batch) in reader.read_usual() {
            self.add(self.position_of(position, batch), batch);
        }
        reader.position() > before
    }

    #[inline(never)]
    fn add_corrected(&mut self, position: u64, mut batch: Batch<'_>, corrections: &[Correction]) {
        let address = BatchAddress {
            segment: self.chunk.segment,
            position: self.position_of(position, batch),
        };
        if let Some(correction) = Correction::of(corrections, address) {
            correction.apply(&mut batch.header);
        }
        self.add(address.position, batch);
    }

    #[inline(always)]
    fn position_of(&self, in_part: u64, batch: Batch<'_>) -> u64 {
        match self.is_file {
            true => in_part,
            false => self.replica.position_by_offset(&batch.header),
        }
    }

    #[inline(always)]
    fn add(&mut self, position: u64, batch: Batch<'_>) {
        let header = batch.header;
        let added = if self.has_readers && !header.is_control() {
            self.add_to_bundle(position, batch)
        } else {
            self.add_unread(position, batch)
        };
        if let Err(reason) = added {
            self.add_damage(Damage {
                bytes: position..position + u64::from(header.size),
                flaw: Flaw::Records(reason),
            });
        }
    }

    #[inline(always)]
    fn add_to_bundle(&mut self, position: u64, batch: Batch<'_>) -> Result<(), Malformed> {
        let Buffers {
            decompressor,
            bundler,
        } = self.buffers;
        let records = bundler.decode(&batch, decompressor)?;
        let header = batch.header.with_records(&records);
        self.chunk
            .batches
            .push(BatchMeta::new(position, header, None));
        bundler.add(self.chunk, records.bytes(), self.offer);
        Ok(())
    }

    /// The records are decoded only where the header does not tell all.
    #[inline(always)]
    fn add_unread(&mut self, position: u64, batch: Batch<'_>) -> Result<(), Malformed> {
        let header = batch.header;
        let marker = Marker::of_usual(&batch);
        let is_known = marker.is_some() || !header.is_control();
        if header.magic == 2 && header.has_possible_count() && is_known {
            self.chunk
                .batches
                .push(BatchMeta::new(position, header, marker));
            return Ok(());
        }
        let mut records = batch.records(&mut self.buffers.decompressor)?;
        let header = header.with_records(&records);
        let control = records.next().filter(|_| header.is_control());
        let marker = control.and_then(|record| Marker::parse(&record));
        self.chunk
            .batches
            .push(BatchMeta::new(position, header, marker));
        Ok(())
    }

    #[cold]
    pub fn add_damage(&mut self, mut damage: Damage) {
        if !self.is_file {
            // Positions are offsets here, so the damage goes just after the last sound batch.
            let position = self
                .chunk
                .batches
                .last()
                .map_or(0, |last| last.position + 1);
            damage.bytes = position..position + (damage.bytes.end - damage.bytes.start);
        }
        self.chunk.damage.push(damage);
    }
}
