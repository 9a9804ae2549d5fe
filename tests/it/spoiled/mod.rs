//! Property tests: however a source is spoiled, eos does not contradict itself, proves nothing
//! false, and does not fall silent.
//!
//! `SPOILED_SEEDS=0..2000 cargo test --test it spoiled` runs more rounds.

mod agreement;
mod cluster;
mod spoil;
mod text;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;
use spoil::Spoiled;

use crate::support::{self, Run, copy_tree, data};

const CASES: [&str; 10] = [
    "transactions",
    "hanging",
    "resend",
    "pending-offsets",
    "retry",
    "consumers",
    "cluster",
    "diverged",
    "streams",
    "compacted-replicas",
];
/// What a spoiled file may prove.
const ABOUT_DAMAGE: [&str; 12] = [
    "corrupt-batch",
    "offset-regression",
    "missing-offsets",
    "torn-tail",
    "corrupt-index",
    "corrupt-snapshot",
    "corrupt-checkpoint",
    "unreadable-file",
    "marker-missing",
    "missing-file",
    "will-not-start",
    "stray-partition",
];
/// What was true at an earlier moment of a healthy log.
const OF_THE_MOMENT: [&str; 3] = [
    "aborted-copy-visible",
    "open-transaction",
    "pending-offset-commit",
];

fn seeds() -> Range<u64> {
    let Ok(typed) = std::env::var("SPOILED_SEEDS") else {
        return 0..60;
    };
    let (start, end) = typed.split_once("..").expect("SPOILED_SEEDS is FROM..TO");
    start.parse().unwrap()..end.parse().unwrap()
}

fn triage(root: &Path, filter: &[String]) -> Run {
    let words = ["triage", "--format", "json"]
        .into_iter()
        .chain(filter.iter().map(String::as_str));
    support::run(
        &words
            .map(OsStr::new)
            .chain([root.as_os_str()])
            .collect::<Vec<_>>(),
    )
}

#[test]
fn a_spoiled_copy_gives_no_false_verdict_and_no_false_ok() {
    let wholes = CASES.map(|case| triage(&data(case), &[]));
    each_seed(|seed, rng| {
        let number = seed as usize % CASES.len();
        let copy = tempfile::tempdir().unwrap();
        copy_tree(&data(CASES[number]), &copy.path().join("data"));
        let spoiled = spoil::spoil(copy.path(), rng);
        eprintln!("round {seed}, on {}: {}", CASES[number], spoiled.what);
        check(copy.path(), &wholes[number], &spoiled, seed);
    });
}

/// Goes on after a round that fails.
fn each_seed(round: impl Fn(u64, &mut Rng)) {
    let has_failed = |&seed: &u64| {
        let round = AssertUnwindSafe(|| round(seed, &mut Rng::with_seed(seed)));
        std::panic::catch_unwind(round).is_err()
    };
    let failed: Vec<_> = seeds().filter(has_failed).collect();
    assert_eq!(failed, [0; 0], "these seeds failed");
}

/// What `triage` and `dupes` say about one source.
struct Answers {
    triage: Run,
    /// The line `ok: ...` of `dupes`, which counts the records.
    all_clear: Option<String>,
}

impl Answers {
    fn of(key: &str, run: impl Fn(&[&str]) -> Run) -> Self {
        let dupes = run(&["dupes", "--key", key]).stdout;
        let all_clear = dupes.lines().find(|line| line.starts_with("ok:"));
        Self {
            triage: run(&["triage", "--key", key, "--format", "json"]),
            all_clear: all_clear.map(String::from),
        }
    }

    fn of_path(key: &str, path: &Path) -> Self {
        Self::of(key, |words| {
            support::command()
                .args(words)
                .arg(path)
                .output()
                .unwrap()
                .into()
        })
    }

    fn assert_true_to(&self, whole: &Self, spoiled: &Spoiled) {
        if self.all_clear.is_some() && !spoiled.leaves_no_trace {
            assert_eq!(self.all_clear, whole.all_clear);
        }
        if self.triage.code == 2 {
            assert!(!spoiled.keeps_all, "{}", self.triage.stderr);
            return;
        }
        assert_nothing_false(&whole.triage, &self.triage);
        assert_nothing_silenced(&whole.triage, &self.triage, spoiled);
    }
}

fn check(root: &Path, whole: &Run, spoiled: &Spoiled, seed: u64) {
    let run = triage(root, &spoiled.filter);
    if run.code == 2 {
        assert!(!spoiled.keeps_all, "{}", run.stderr);
        return;
    }
    assert_nothing_false(whole, &run);
    assert_nothing_silenced(whole, &run, spoiled);

    let partitions = run.table("partitions");
    let topics = partitions.iter().map(|row| row["topic"].as_str().unwrap());
    let topics: BTreeSet<_> = topics.filter(|topic| !topic.starts_with('_')).collect();
    let spoiled_topic = topics
        .iter()
        .find(|topic| spoiled.what.contains(&format!("/{topic}-")));
    let any_topic = topics.iter().nth(seed as usize % topics.len().max(1));
    if let Some(topic) = spoiled_topic
        .or(any_topic)
        .filter(|_| spoiled.filter.is_empty())
    {
        agreement::assert_agreement(root, topic, &run);
    }
}

/// A finding's kind and topic.
fn subjects(run: &Run, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<(String, String)> {
    let subject = |it: Value| (it["id"].as_str().unwrap().into(), it["topic"].to_string());
    run.table("findings")
        .into_iter()
        .filter(is_wanted)
        .map(subject)
        .collect()
}

fn assert_nothing_false(whole: &Run, run: &Run) {
    let is_proven = |finding: &Value| finding["certainty"] == "proven";
    let known = subjects(whole, |_| true);
    for subject @ (id, topic) in &subjects(run, is_proven) {
        let is_excused =
            ABOUT_DAMAGE.contains(&id.as_str()) || OF_THE_MOMENT.contains(&id.as_str());
        // A finding about several topics names none, and may be left with one.
        let is_known = known.contains(subject) || known.contains(&(id.clone(), "null".into()));
        assert!(
            is_excused || is_known,
            "{id} in {topic} is new and proven:\n{}",
            run.stdout
        );
    }
    let aborts = |run: &Run| -> BTreeSet<_> {
        let rows = run.table("open_transactions").into_iter();
        let to_abort = rows.filter(|row| !row["abort_command"].is_null());
        to_abort
            .map(|row| {
                format!(
                    "{}-{} {}",
                    row["topic"], row["partition"], row["producer_id"]
                )
            })
            .collect()
    };
    assert!(
        aborts(run).is_subset(&aborts(whole)),
        "a healthy transaction:\n{}",
        run.stdout
    );
}

fn assert_nothing_silenced(whole: &Run, run: &Run, spoiled: &Spoiled) {
    let alarms = subjects(whole, |finding| finding["severity"] != "note");
    let found = subjects(run, |_| true);
    let vanished: Vec<_> = alarms.difference(&found).collect();
    if vanished.is_empty() || spoiled.leaves_no_trace {
        return;
    }
    assert!(
        !spoiled.keeps_all,
        "{vanished:?} vanished beside a second copy:\n{}",
        run.stdout
    );
    let has_new_finding = !found.is_subset(&subjects(whole, |_| true));
    let known_gaps = whole.table("not_covered");
    let has_new_gap = run
        .table("not_covered")
        .iter()
        .any(|line| !known_gaps.contains(line));
    assert!(
        has_new_finding || has_new_gap,
        "{vanished:?} vanished in silence:\n{}",
        run.stdout
    );
}
