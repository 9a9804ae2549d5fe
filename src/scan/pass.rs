//! Reads each wanted replica once, for all analyzers.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::analyzer::Extraction;
use super::fill::{Buffers, ChunkFiller};
use super::{Enough, Participant, Settings, unless_enough, walk};
use crate::log::{Catalog, Chunk, Correction, Histories, History, Replay, ReplicaRef};
use crate::parallel::Spares;
use crate::source::{Damage, Part, Reader, Wanted};

/// A replica, and the analyzers that want it.
struct Step<'a> {
    replica: ReplicaRef<'a>,
    audience: Vec<&'a dyn Participant>,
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
    let spare_chunks = Spares::<Chunk>::default();
    walk(
        catalog.source.stream(&wanted, settings.chunk_bytes),
        settings,
        |(chunk, extractions): &(Chunk, Extractions<'_>)| {
            let digests = extractions.iter().map(|it| it.bytes_held());
            size_of_val(&chunk.batches[..]) + digests.sum::<usize>()
        },
        |buffers, part, reader| {
            let mut chunk = spare_chunks.take().unwrap_or_default();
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
            spare_chunks.put(chunk);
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
        |chunk: &Chunk| size_of_val(&chunk.batches[..]),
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
        buffers: &mut Buffers,
        chunk: &mut Chunk,
    ) -> Extractions<'a> {
        chunk.reset(part.segment_number);
        let mut extractions: Extractions<'a> = self
            .audience
            .iter()
            .map(|analyzer| analyzer.begin(self.replica))
            .collect();
        let mut readers: Vec<_> = extractions
            .iter_mut()
            .filter(|it| it.reads_records())
            .collect();
        let mut filler = ChunkFiller {
            replica: self.replica,
            is_file: part.segment.is_file(),
            has_readers: !readers.is_empty(),
            offer: &mut |bundle| readers.iter_mut().for_each(|it| it.extract(bundle)),
            chunk,
            buffers,
        };
        filler.fill(reader, corrections);
        if let Some(flaw) = part.failure {
            filler.add_damage(Damage { bytes: 0..0, flaw });
        }
        extractions
    }
}
