//! `eos dump`: against what Kafka's tool printed, what its broker answered, and what a test wrote.

mod damage;
mod drop_in;
mod rows;
mod secrets;
mod seeking;
#[cfg(unix)]
mod shrinking;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{self, Run};

const SEGMENT: &str = "00000000000000000000.log";

/// `flags` are split at spaces.
fn dump(path: &Path, flags: &str) -> Run {
    let flags = flags.split_whitespace().map(AsRef::as_ref);
    support::run(
        &["dump".as_ref(), path.as_os_str()]
            .into_iter()
            .chain(flags)
            .collect::<Vec<_>>(),
    )
}

fn rows(path: &Path, flags: &str) -> Vec<Value> {
    let run = dump(path, &format!("--format jsonl {flags}"));
    assert_ne!(run.code, 2, "{flags}: {}", run.stderr);
    run.stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn offsets(path: &Path, flags: &str) -> Vec<i64> {
    rows(path, &format!("--records {flags}"))
        .iter()
        .map(|row| row["offset"].as_i64().unwrap())
        .collect()
}

/// A partition directory that holds this one segment.
fn partition(topic: &str, segment: &[u8]) -> (tempfile::TempDir, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join(format!("{topic}-0"));
    std::fs::create_dir(&directory).unwrap();
    std::fs::write(directory.join(SEGMENT), segment).unwrap();
    (root, directory)
}
