//! Times whole processes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy)]
pub struct Cost {
    pub ms: f64,
    /// Peak resident memory, mapped file pages included.
    pub megabytes: u64,
}

/// The best of `runs`, output discarded. `before` runs ahead of each, untimed.
pub fn measure(command: &Command, runs: u32, before: impl Fn() -> Result<()>) -> Result<Cost> {
    // GNU time adds a millisecond or two, so it watches only the first run.
    let memory = tempfile::NamedTempFile::new()?;
    let mut best = f64::MAX;
    for run in 0..runs {
        let mut program = Command::new(command.get_program());
        if run == 0 {
            program = Command::new("/usr/bin/time");
            program
                .args(["--quiet", "--format=%M", "--output"])
                .arg(memory.path())
                .arg(command.get_program());
        }
        program
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap_or(Path::new(".")))
            .stdout(Stdio::null());
        before()?;
        let start = Instant::now();
        let output = program.output().context("the benchmark needs GNU time")?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    let kilobytes: u64 = std::fs::read_to_string(memory.path())?.trim().parse()?;
    Ok(Cost {
        ms: best,
        megabytes: kilobytes / 1000,
    })
}

/// Relative to `root`, so that 3,000 of them fit in one argument.
pub fn segments(root: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.into()))
        .collect()
}

/// Drops a log from the page cache.
pub fn evict(root: &Path) -> Result<()> {
    let script = "sync && find . -type f -exec dd if={} iflag=nocache count=0 status=none ';'";
    ensure!(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(root)
            .status()?
            .success(),
        "cannot drop the cache"
    );
    Ok(())
}
