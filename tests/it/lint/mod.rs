//! `eos lint`.

mod ci;
mod examples;
mod input;
mod observed;
mod oracle;
mod output;
mod projects;

use std::path::Path;

use serde_json::Value;

use crate::support::{self, Run};

/// Runs `eos lint` in a new folder that holds these files.
fn lint(files: &[(&str, impl AsRef<[u8]>)], arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    lint_in(folder.path(), arguments)
}

fn lint_in(folder: &Path, arguments: &str) -> Run {
    let output = support::command()
        .current_dir(folder)
        .arg("lint")
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Run {
        code: output.status.code().unwrap(),
        stdout,
        stderr,
    }
}

fn producers(run: &Run) -> Vec<Value> {
    let clients = run.table("clients").into_iter();
    clients
        .filter(|client| client["role"] == "producer")
        .collect()
}

/// A report as `--format json` prints it.
fn json(report: &eos::internals::report::Report) -> Value {
    let mut text = Vec::new();
    eos::internals::render::json::write(report, &mut text).unwrap();
    serde_json::from_slice(&text).unwrap()
}

/// The files of the cases that real clients answered.
fn case_files() -> impl Iterator<Item = std::path::PathBuf> {
    let files = walkdir::WalkDir::new(support::testdata("lint/cases"))
        .min_depth(2)
        .sort_by_file_name();
    files.into_iter().map(|entry| entry.unwrap().into_path())
}
