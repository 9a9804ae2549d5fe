//! Which files of a folder hold rows.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

/// The files under `folder`, in the order of their paths.
pub fn data_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1);
    let mut entries = walk.sort_by_file_name().into_iter();
    let mut files = Vec::new();
    while let Some(entry) = entries.next() {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        let name = entry.file_name().to_string_lossy();
        if let Some(format) = table_format(&name) {
            bail!(
                "{} is a table of {format}, whose files also hold rows that were replaced or \
                 never committed. Export it with a query",
                folder.display()
            );
        }
        if !is_bookkeeping(&entry) {
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        } else if entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
    }
    ensure!(!files.is_empty(), "{} holds no file", folder.display());
    Ok(files)
}

/// A table format in which a log, and not the folder's listing, says which files count.
fn table_format(name: &str) -> Option<&'static str> {
    match name {
        "_delta_log" => Some("Delta Lake"),
        ".hoodie" => Some("Hudi"),
        "_spark_metadata" => Some("Spark Structured Streaming"),
        _ if name.ends_with(".metadata.json") => Some("Iceberg"),
        _ => None,
    }
}

/// Hadoop's readers skip names that start with `_` or `.`, which is where writers put markers,
/// checksums and unfinished files. A partition column's name may start so too: `_date=2027-01-02`.
/// Kafka Connect's HDFS sink keeps unfinished files in `+tmp`.
fn is_bookkeeping(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_partition = entry.file_type().is_dir() && name.contains('=');
    (name.starts_with(['_', '.']) && !is_partition) || name == "+tmp" || name.ends_with("_$folder$")
}
