//! Reads each wanted replica once, for all analyzers.

use std::sync::Mutex;

use anyhow::Result;

use super::analyzer::Extraction;
use super::history::Replay;
use super::order::Order;
use super::{Catalog, Chunk, Entry, Histories, Participant, Scanned, Settings, Source, Span, walk};
use crate::format::{Batch, Decompressor, Marker};
use crate::logdir::{Damage, Flaw, Item, Reader};

/// Reads the replicas that `also` accepts or an analyzer wants, and returns the history of each.
pub fn pass(
    catalog: &Catalog,
    settings: &Settings,
    analyzers: &[&dyn Participant],
    also: impl Fn(Source<'_>) -> bool,
) -> Result<Histories> {
    let audiences = catalog.sources().map(|source| {
        (
            source,
            analyzers
                .iter()
                .copied()
                .filter(|analyzer| analyzer.wants(source))
                .collect(),
        )
    });
    let plan: Vec<(Source<'_>, Vec<_>)> = audiences
        .filter(|(source, audience): &(_, Vec<_>)| !audience.is_empty() || also(*source))
        .collect();
    let segments = |(step, (source, _)): (usize, &(Source<'_>, _))| {
        (0..source.replica.segments.len()).map(move |segment| (step, segment))
    };
    let origins: Vec<_> = plan.iter().enumerate().flat_map(segments).collect();
    let spans: Vec<_> = origins
        .iter()
        .map(|&(step, segment)| Span::whole(&plan[step].0.replica.segments[segment]))
        .collect();

    let mut progress = Progress {
        plan: &plan,
        step: 0,
        current: None,
        histories: Histories::new(catalog),
    };
    // Fresh memory for each chunk's entries would cost a page fault for every fifty batches.
    let spares = Mutex::new(Vec::new());
    let spares = || spares.lock().expect("nothing panics under this lock");
    walk(
        &spans,
        settings,
        |decompressor, span, reader| {
            let (step, segment) = origins[span];
            let (source, audience) = &plan[step];
            let mut extractions: Vec<_> = audience
                .iter()
                .map(|analyzer| analyzer.begin(*source))
                .collect();
            let mut chunk = Chunk {
                segment,
                entries: spares().pop().unwrap_or_default(),
                damage: Vec::new(),
            };
            read_chunk(reader, &mut chunk, decompressor, &mut extractions);
            (chunk, extractions)
        },
        |span, (mut chunk, extractions)| {
            let step = origins[span].0;
            progress.advance_to(step);
            let source = plan[step].0;
            let (order, replay) = progress
                .current
                .get_or_insert_with(|| (Order::new(source), Replay::new(source)));
            order.check(&mut chunk);
            replay.fold(&chunk);
            extractions
                .into_iter()
                .try_for_each(|extraction| extraction.fold(source, &chunk))?;
            chunk.entries.clear();
            spares().push(chunk.entries);
            Ok(())
        },
    )?;
    progress.advance_to(plan.len());
    Ok(progress.histories)
}

struct Progress<'a> {
    plan: &'a [(Source<'a>, Vec<&'a dyn Participant>)],
    step: usize,
    current: Option<(Order<'a>, Replay<'a>)>,
    histories: Histories,
}

impl Progress<'_> {
    /// Closes the replicas before `step`.
    fn advance_to(&mut self, step: usize) {
        for (source, audience) in &self.plan[self.step..step] {
            let history = self
                .current
                .take()
                .map_or_else(|| Replay::new(*source), |(_, replay)| replay)
                .finish();
            audience
                .iter()
                .for_each(|analyzer| analyzer.close(*source, &history));
            self.histories.insert(*source, history);
        }
        self.step = step;
    }
}

fn read_chunk(
    reader: &mut Reader<'_>,
    chunk: &mut Chunk,
    decompressor: &mut Decompressor,
    extractions: &mut [Box<dyn Extraction + '_>],
) {
    let mut extractions: Vec<_> = extractions
        .iter_mut()
        .filter(|extraction| extraction.reads_records())
        .collect();
    while let Some(item) = reader.read() {
        match item {
            Item::Damage(damage, _) => chunk.damage.push(damage),
            Item::Batch(position, Batch { header, .. })
                if extractions.is_empty()
                    && header.magic == 2
                    && !header.is_control()
                    && header.has_possible_count() =>
            {
                chunk.entries.push(Entry {
                    position,
                    header,
                    marker: None,
                });
            }
            Item::Batch(position, batch) => match batch.records(decompressor) {
                Err(reason) => chunk.damage.push(Damage {
                    bytes: position..position + batch.bytes.len() as u64,
                    flaw: Flaw::Records(reason),
                }),
                Ok(records) => {
                    let marker = if batch.header.is_control() {
                        records
                            .clone()
                            .next()
                            .and_then(|record| Marker::parse(&record))
                    } else {
                        None
                    };
                    chunk.entries.push(Entry {
                        position,
                        header: batch.header.with_records(&records),
                        marker,
                    });
                    for extraction in &mut extractions {
                        let entry = chunk.entries.last().expect("one was just pushed");
                        extraction.extract(&Scanned {
                            segment: chunk.segment,
                            entry,
                            records: records.clone(),
                        });
                    }
                }
            },
        }
    }
}
