//! Reads each wanted replica once, for all analyzers.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use anyhow::Result;

use super::analyzer::Extraction;
use super::{Enough, Participant, Settings, unless_enough, walk};
use crate::format::{Batch, Decompressor, Malformed, Marker};
use crate::log::{
    BatchMeta, Bundle, Bundler, Catalog, Chunk, Correction, Histories, History, Replay, ReplicaRef,
};
use crate::source::{BatchAddress, Damage, Flaw, Item, Part, Reader, Wanted};

/// A replica, and the analyzers that want it.
struct Step<'a> {
    replica: ReplicaRef<'a>,
    audience: Vec<&'a dyn Participant>,
}

/// What a thread keeps from part to part.
#[derive(Default)]
struct Buffers {
    decompressor: Decompressor,
    bundler: Bundler,
}

type Extractions<'a> = Vec<Box<dyn Extraction + 'a>>;

/// Reads the replicas that an analyzer wants or `also` accepts, and returns the history of each.
pub fn pass(
    catalog: &Catalog,
    settings: &Settings,
    analyzers: &[&dyn Participant],
    also: impl Fn(ReplicaRef<'_>) -> bool,
) -> Result<Histories> {
    let mut plan = Vec::new();
    for replica in catalog.all_replicas() {
        let audience: Vec<_> = analyzers
            .iter()
            .copied()
            .filter(|it| it.wants(replica))
            .collect();
        if !audience.is_empty() || also(replica) {
            plan.push(Step { replica, audience });
        }
    }
    let wanted: Vec<_> = plan
        .iter()
        .map(|step| Wanted::whole(step.replica.replica))
        .collect();
    let mut progress = Progress {
        catalog,
        plan: &plan,
        step: 0,
        replay: None,
        histories: Histories::new(catalog),
    };
    // Fresh memory for each chunk would cost a page fault for every fifty batches.
    let spare_chunks = Mutex::new(Vec::<Chunk>::new());
    let spare_chunks = || spare_chunks.lock().expect("nothing panics under this lock");
    walk(
        catalog.source.stream(&wanted, settings.chunk_bytes),
        settings,
        |buffers, part, reader| {
            let mut chunk = spare_chunks().pop().unwrap_or_default();
            let extractions = plan[part.wanted].read(part, reader, &[], buffers, &mut chunk);
            (chunk, extractions)
        },
        |buffers, part, (mut chunk, mut extractions)| {
            let step = &plan[part.wanted];
            let replay = progress.advance_to(part.wanted);
            let corrections = replay.put_in_order(&mut chunk);
            if !corrections.is_empty() {
                // The analyzers saw these records under wrong offsets.
                let reader = &mut part.reader();
                extractions = step.read(part, reader, corrections, buffers, &mut Chunk::default());
            }
            replay.fold(&mut chunk);
            for extraction in extractions {
                extraction.fold(step.replica, &chunk)?;
            }
            spare_chunks().push(chunk);
            Ok(())
        },
    )?;
    progress.close_before(plan.len());
    Ok(progress.histories)
}

/// Reads only as much of one replica as decides the outcomes of these offsets.
///
/// The result speaks for the rest of the log only if the range has no upper end.
pub fn history_of(
    catalog: &Catalog,
    settings: &Settings,
    replica: ReplicaRef<'_>,
    offsets: RangeInclusive<i64>,
) -> Result<History> {
    let (from, to) = offsets.into_inner();
    let step = Step {
        replica,
        audience: Vec::new(),
    };
    let wanted = [Wanted::offsets(replica.replica, from..=i64::MAX)];
    let mut replay = Replay::new(replica, &catalog.scope, from <= replica.first_offset);
    let mut is_at_end = true;
    unless_enough(walk(
        catalog.source.stream(&wanted, settings.chunk_bytes),
        settings,
        |buffers, part, reader| {
            let mut chunk = Chunk::default();
            step.read(part, reader, &[], buffers, &mut chunk);
            chunk
        },
        |_, _, mut chunk| {
            if replay.has_decided(to) {
                is_at_end = false;
                return Err(Enough.into());
            }
            replay.put_in_order(&mut chunk);
            replay.fold(&mut chunk);
            Ok(())
        },
    ))?;
    Ok(replay.finish(is_at_end))
}

/// How far the fold has come.
struct Progress<'a> {
    catalog: &'a Catalog,
    plan: &'a [Step<'a>],
    step: usize,
    replay: Option<Replay<'a>>,
    histories: Histories,
}

impl<'a> Progress<'a> {
    fn advance_to(&mut self, step: usize) -> &mut Replay<'a> {
        self.close_before(step);
        let new = || Replay::new(self.plan[step].replica, &self.catalog.scope, true);
        self.replay.get_or_insert_with(new)
    }

    fn close_before(&mut self, step: usize) {
        for Step { replica, audience } in &self.plan[self.step..step] {
            let without_batches = || Replay::new(*replica, &self.catalog.scope, true);
            let history = self
                .replay
                .take()
                .unwrap_or_else(without_batches)
                .finish(true);
            for analyzer in audience {
                analyzer.close(*replica, &history);
            }
            self.histories.insert(*replica, history);
        }
        self.step = step;
    }
}

impl<'a> Step<'a> {
    /// Checks and decompresses each batch of a part once, and offers it to the audience.
    fn read(
        &self,
        part: &Part<'_>,
        reader: &mut Reader<'_>,
        corrections: &[Correction],
        Buffers {
            decompressor,
            bundler,
        }: &mut Buffers,
        chunk: &mut Chunk,
    ) -> Extractions<'a> {
        let segment = part.segment_number;
        chunk.reset(segment);
        let mut extractions: Extractions<'a> = self
            .audience
            .iter()
            .map(|analyzer| analyzer.begin(self.replica))
            .collect();
        let mut readers: Vec<_> = extractions
            .iter_mut()
            .filter(|it| it.reads_records())
            .collect();
        let has_readers = !readers.is_empty();
        let offer = &mut |bundle: &Bundle<'_>| readers.iter_mut().for_each(|it| it.extract(bundle));
        let is_file = part.segment.is_file();
        while let Some(item) = reader.read() {
            let (mut position, mut batch) = match item {
                Item::Batch(position, batch) => (position, batch),
                Item::Damage(damage, _) => {
                    add_damage(chunk, damage, is_file);
                    continue;
                }
            };
            if !is_file {
                position = self.replica.position_by_offset(&batch.header);
            }
            if !corrections.is_empty()
                && let Some(it) = Correction::of(corrections, BatchAddress { segment, position })
            {
                it.apply(&mut batch.header);
            }
            let header = &batch.header;
            let added = if has_readers && !header.is_control() {
                bundler.decode(&batch, decompressor).map(|records| {
                    chunk.batches.push(BatchMeta::new(
                        position,
                        header.with_records(&records),
                        None,
                    ));
                    bundler.add(chunk, records.bytes(), offer);
                })
            } else {
                add_unread(chunk, position, &batch, decompressor)
            };
            if let Err(reason) = added {
                let damage = Damage {
                    bytes: position..position + u64::from(header.size),
                    flaw: Flaw::Records(reason),
                };
                add_damage(chunk, damage, is_file);
            }
        }
        bundler.flush(chunk, offer);
        if let Some(flaw) = part.failure {
            add_damage(chunk, Damage { bytes: 0..0, flaw }, is_file);
        }
        extractions
    }
}

/// Adds a batch whose records no analyzer reads. They are decoded only where the header does not tell all.
#[inline(always)]
fn add_unread(
    chunk: &mut Chunk,
    position: u64,
    batch: &Batch<'_>,
    decompressor: &mut Decompressor,
) -> Result<(), Malformed> {
    let header = &batch.header;
    let marker = Marker::of_usual(batch);
    if header.magic == 2
        && header.has_possible_count()
        && (marker.is_some() || !header.is_control())
    {
        chunk
            .batches
            .push(BatchMeta::new(position, *header, marker));
        return Ok(());
    }
    add_decoded(chunk, position, *batch, decompressor)
}

#[inline(never)]
fn add_decoded(
    chunk: &mut Chunk,
    position: u64,
    batch: Batch<'_>,
    decompressor: &mut Decompressor,
) -> Result<(), Malformed> {
    let mut records = batch.records(decompressor)?;
    let header = batch.header.with_records(&records);
    let control = records.next().filter(|_| header.is_control());
    let marker = control.and_then(|record| Marker::parse(&record));
    chunk.batches.push(BatchMeta::new(position, header, marker));
    Ok(())
}

#[cold]
fn add_damage(chunk: &mut Chunk, mut damage: Damage, is_file: bool) {
    if !is_file {
        // Positions are offsets here, so the damage goes just after the last sound batch.
        let position = chunk.batches.last().map_or(0, |last| last.position + 1);
        damage.bytes = position..position + (damage.bytes.end - damage.bytes.start);
    }
    chunk.damage.push(damage);
}
