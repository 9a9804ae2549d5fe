//! `eos scenario`, and the analyzers against what scenarios did.

mod cases;
mod matrix;
#[path = "../../../src/scenario/tests/truth.rs"]
mod truth;
mod usage;

use std::ffi::OsStr;
use std::path::PathBuf;

use serde_json::{Value, json};

use self::truth::{Rows, holds_cluster, project, rows};
use crate::support::{self, Run};

fn names() -> Vec<String> {
    let listed = crate::eos!["scenario", "list", "--format", "json"].table("scenarios");
    assert!(!listed.is_empty());
    listed
        .iter()
        .map(|row| row["name"].as_str().unwrap().into())
        .collect()
}

/// A scenario that has run.
struct Played {
    out: tempfile::TempDir,
    run: Run,
}

/// A scenario's name, and any flags.
fn play(arguments: &str) -> Played {
    let out = tempfile::tempdir().unwrap();
    let words = ["scenario", "run", "--format", "json"]
        .into_iter()
        .chain(arguments.split(' '))
        .chain(["--out"]);
    let run = support::run(
        &words
            .map(OsStr::new)
            .chain([out.path().as_os_str()])
            .collect::<Vec<_>>(),
    );
    assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{arguments}");
    Played { out, run }
}

impl Played {
    fn data(&self) -> PathBuf {
        self.out.path().join("data")
    }

    fn truth(&self) -> Value {
        support::truth(&self.data())
    }

    fn workload(&self) -> Value {
        self.truth()["workload"].take()
    }

    /// Runs the commands that the story names, each with these arguments too.
    fn looks(&self, more: &[&str]) -> Vec<Run> {
        let run = |command: &Value| {
            let words = rows(&command["arguments"])
                .iter()
                .map(|word| word.as_str().unwrap())
                .chain(more.iter().copied());
            support::run(&words.map(OsStr::new).collect::<Vec<_>>())
        };
        self.run.table("commands").iter().map(run).collect()
    }

    fn reports<const N: usize>(&self) -> [Run; N] {
        self.looks(&["--format", "json"])
            .try_into()
            .ok()
            .expect("the story names that many commands")
    }
}

/// Checks an audit against the truth's lists of orders.
fn assert_audit(audit: &Run, lost: &Value, duplicated: &Value) {
    let keys = |orders, status| {
        rows(orders)
            .iter()
            .map(move |order| json!([order, status]).to_string())
    };
    let expected: Rows = keys(lost, "lost")
        .chain(keys(duplicated, "duplicated"))
        .collect();
    assert_eq!(
        audit.code,
        i32::from(!expected.is_empty()),
        "{}{}",
        audit.stdout,
        audit.stderr
    );
    assert_eq!(project(&audit.table("keys"), &["key", "status"]), expected);
}
