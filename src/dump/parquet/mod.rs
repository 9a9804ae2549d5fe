//! A dataset that DuckDB or Spark can join across brokers. `docs/parquet.md` describes it.

mod columns;
mod drafts;
mod file;
mod manifest;

use std::io::Write;

use anyhow::{Result, ensure};
pub use columns::Columnar;
pub use drafts::Drafts;
use file::SegmentFile;
use manifest::Exported;

use super::query::Excerpt;
use super::{Console, Query};

/// Rises when a column goes or changes its meaning.
const FORMAT_VERSION: u32 = 1;

#[derive(Default)]
pub struct Written {
    pub rows: u64,
    /// The rows that have a business key.
    pub keys: u64,
    pub files: u64,
    pub bytes: u64,
}

/// The manifest is the last file to appear.
pub fn export(
    query: Query<'_>,
    sink: &Columnar<'_>,
    drafts: &Drafts,
    console: &mut Console<'_>,
) -> Result<Written> {
    let (out, mut logs) = (&drafts.out, query.logs());
    logs.retain(|log| !log.replica.partition.is_internal());
    ensure!(
        !logs.is_empty(),
        "there is nothing to export: Kafka's own topics are left out; use --format jsonl for them"
    );
    let excerpts = query.excerpts(&logs)?;
    let mut exported: Vec<_> = excerpts
        .iter()
        .map(|excerpt| Exported::new(query, sink, excerpt))
        .collect();
    let manifest = manifest::path(out, &exported);
    let targets = logs.iter().zip(&exported).flat_map(|(log, replica)| {
        log.replica
            .replica
            .files
            .segments
            .iter()
            .map(|segment| replica.path(out, segment))
    });
    if let Some(taken) = targets.chain([manifest.clone()]).find(|path| path.exists()) {
        anyhow::bail!(
            "{} exists, and eos never overwrites; choose another --out",
            taken.display()
        );
    }

    let mut written = Written::default();
    write_records(
        query,
        &excerpts,
        sink,
        console,
        (drafts, &mut exported),
        |file| {
            written.keys += file.keys;
            written.files += 1;
            written.bytes += file.finish()?;
            Ok(())
        },
    )?;
    written.rows = exported.iter().map(|replica| replica.records).sum();
    ensure!(
        written.keys > 0 || written.rows == 0 || query.filter.key.is_none(),
        "no record has that key, so nothing was exported; eos dupes names the fields that look like one"
    );
    let mut draft = drafts.create(manifest)?;
    for replica in &exported {
        writeln!(draft, "{}", serde_json::to_string(replica)?)?;
    }
    drop(draft);
    drafts.publish()?;
    Ok(written)
}

/// Hands over a file for each segment that has rows.
fn write_records(
    query: Query<'_>,
    excerpts: &[Excerpt<'_>],
    sink: &Columnar<'_>,
    console: &mut Console<'_>,
    (drafts, exported): (&Drafts, &mut [Exported]),
    mut finish: impl FnMut(SegmentFile) -> Result<()> + Send,
) -> Result<()> {
    let mut current = None::<((usize, usize), SegmentFile)>;
    query.run(excerpts, sink, console, |_, part, page| {
        let replica = &mut exported[part.wanted];
        let place = (part.wanted, part.segment_number);
        replica.records += page.len() as u64;
        if page.len() == 0 {
            return Ok(());
        }
        if let Some((_, file)) = current.take_if(|(current, _)| *current != place) {
            finish(file)?;
        }
        let (_, file) = match &mut current {
            Some(current) => current,
            None => current.insert((
                place,
                SegmentFile::create(replica, &part.segment, drafts, sink.has_payloads)?,
            )),
        };
        file.append(std::mem::take(page))
    })?;
    current.map_or(Ok(()), |(_, file)| finish(file))
}
