//! A dataset that DuckDB or Spark can join across brokers. `docs/clusters.md` describes it.

mod columns;
mod file;
mod manifest;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use columns::Columnar;
use file::SegmentFile;
use manifest::Exported;
use tempfile::{NamedTempFile, TempPath};

use super::outcomes::Log;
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

/// Files get their names only once all are complete, and the manifest is the last.
pub fn export(query: Query<'_>, sink: &Columnar<'_>, out: &Path, console: &mut Console<'_>) -> Result<Written> {
    let mut logs = query.logs();
    logs.retain(|log| !log.source.partition.is_internal());
    ensure!(
        !logs.is_empty(),
        "there is nothing to export: Kafka's own topics are left out; use --format jsonl for them"
    );
    let mut exported: Vec<_> = logs.iter().map(|log| Exported::new(query, sink, log)).collect();
    let manifest = manifest::path(out, &exported);
    let targets = logs
        .iter()
        .zip(&exported)
        .flat_map(|(log, replica)| log.source.replica.segments.iter().map(|segment| replica.path(out, segment)));
    if let Some(taken) = targets.chain([manifest.clone()]).find(|path| path.exists()) {
        anyhow::bail!("{} exists, and eos never overwrites; choose another --out", taken.display());
    }

    let (mut written, mut finished) = (Written::default(), Vec::new());
    write_records(query, &logs, sink, console, (out, &mut exported), |file| {
        written.keys += file.keys;
        let (path, draft) = file.finish()?;
        (written.files, written.bytes) = (written.files + 1, written.bytes + draft.as_file().metadata()?.len());
        finished.push((path, draft.into_temp_path()));
        Ok(())
    })?;
    written.rows = exported.iter().map(|replica| replica.records).sum();
    ensure!(
        written.keys > 0 || written.rows == 0 || query.filter.key.is_none(),
        "no record has that key, so nothing was exported; eos dupes names the fields that look like one"
    );
    let mut draft = draft_of(&manifest)?;
    for replica in &exported {
        writeln!(draft, "{}", serde_json::to_string(replica)?)?;
    }
    finished.push((manifest, draft.into_temp_path()));
    finished.into_iter().try_for_each(|(path, draft): (PathBuf, TempPath)| {
        draft.persist_noclobber(&path).with_context(|| format!("cannot write {}", path.display()))
    })?;
    Ok(written)
}

/// Hands over a file for each segment that has rows.
fn write_records(
    query: Query<'_>,
    logs: &[Log<'_>],
    sink: &Columnar<'_>,
    console: &mut Console<'_>,
    (out, exported): (&Path, &mut [Exported]),
    mut finish: impl FnMut(SegmentFile) -> Result<()> + Send,
) -> Result<()> {
    let (mut current, mut index) = (None::<((usize, i64), SegmentFile)>, 0);
    query.run(logs, sink, console, |_, source, segment, page, is_damaged| {
        index += logs[index..].iter().take_while(|log| log.source.id != source.id).count();
        let (replica, place) = (&mut exported[index], (index, segment.base_offset));
        replica.is_damaged |= is_damaged;
        replica.records += page.len() as u64;
        if page.len() == 0 {
            return Ok(());
        }
        if let Some((_, file)) = current.take_if(|(current, _)| *current != place) {
            finish(file)?;
        }
        let (_, file) = match &mut current {
            Some(current) => current,
            None => current.insert((place, SegmentFile::create(replica, segment, out, sink.has_payloads)?)),
        };
        file.append(std::mem::take(page))
    })?;
    current.map_or(Ok(()), |(_, file)| finish(file))
}

/// A hidden file beside `path`, which engines skip and which goes if the export fails.
fn draft_of(path: &Path) -> Result<NamedTempFile> {
    let directory = path.parent().expect("it lies under --out");
    // Unlike a temporary file, the dataset is for other users too, as far as the umask allows.
    let create = |path: &Path| fs::File::create_new(path);
    let draft = fs::create_dir_all(directory).and_then(|()| tempfile::Builder::new().make_in(directory, create));
    draft.with_context(|| format!("cannot write to {}", directory.display()))
}
