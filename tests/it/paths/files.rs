//! `eos files`: a copy of just those files gives the verdicts of the whole broker.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::*;
use crate::support::{all_cases, data, scratch_copy};

fn copy_listed(data: &Path, scope: &str) -> (tempfile::TempDir, Vec<String>) {
    let (run, copy) = (
        inside(data, &format!("files {scope}")),
        tempfile::tempdir().unwrap(),
    );
    assert_eq!(run.code, 0, "{}", run.stderr);
    for line in run.stdout.lines() {
        fs::create_dir_all(copy.path().join(line).parent().unwrap()).unwrap();
        fs::write(copy.path().join(line), fs::read(data.join(line)).unwrap()).unwrap();
    }
    (copy, run.stdout.lines().map(Into::into).collect())
}

fn user_topics(data: &Path) -> BTreeSet<String> {
    let partitions = inside(data, "txns --format json").table("partitions");
    partitions
        .iter()
        .map(|row| row["topic"].as_str().unwrap().to_owned())
        .filter(|name| !name.starts_with('_'))
        .collect()
}

/// The time of each batch of a topic.
fn times(data: &Path, topic: &str) -> Vec<i64> {
    let lines = inside(data, &format!("dump --topic {topic} --format jsonl")).stdout;
    lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|batch| batch["control"] == false)
        .filter_map(|batch| batch["max_timestamp"].as_i64())
        .collect()
}

#[test]
fn the_listed_files_give_the_same_report() {
    for data in all_cases() {
        for topic in user_topics(&data).iter().rev().take(2) {
            let (copy, _) = copy_listed(&data, &format!("--topic {topic}"));
            let command = format!("triage --topic {topic} --key order_id --format json");
            let [whole, part] = [&*data, copy.path()].map(|directory| inside(directory, &command));
            assert_eq!(part.code, whole.code, "{data:?} {topic}");
            let verdicts = |run: &Run| {
                ["findings", "partitions", "open_transactions", "groups"]
                    .map(|name| run.table(name))
            };
            assert!(
                whole.code == 2 || verdicts(&part) == verdicts(&whole),
                "{topic}:\n{}\n{}",
                part.stdout,
                whole.stdout
            );
        }
    }
}

#[test]
fn a_cut_keeps_every_record_in_range_and_raises_nothing_new() {
    let mut cuts = 0;
    for (case, topic) in [
        ("hanging", "payments"),
        ("hanging", "merged"),
        ("hanging", "trimmed"),
        ("formats", "trimmed"),
        ("formats", "balances"),
        ("cluster", "orders"),
        ("compacted-replicas", "order-state"),
    ] {
        let (data, times) = (data(case), times(&data(case), topic));
        let all = copy_listed(&data, &format!("--topic {topic}")).1.len();
        for since in [times[times.len() / 2], times[times.len() - 1]] {
            let scope = format!("--topic {topic} --since {since}");
            let (copy, listed) = copy_listed(&data, &scope);
            cuts += usize::from(listed.len() < all);
            let both = |command: &str| {
                [&*data, copy.path()]
                    .map(|directory| inside(directory, &format!("{command} {scope}")))
            };
            let [whole, part] = both("dump --records --format jsonl");
            assert_eq!(part.stdout, whole.stdout, "{case} {scope}");
            let [whole, part] = both("triage --format json");
            assert!(
                part.alarms().iter().all(|id| whole.alarms().contains(id)),
                "{case} {scope}: {}",
                part.stdout
            );
            // Whether a group waits at a transaction depends on the records before it.
            let open = |run: &Run| {
                let mut rows = run.table("open_transactions");
                rows.iter_mut()
                    .for_each(|row| _ = row["blocked_groups"].take());
                rows
            };
            assert_eq!(open(&part), open(&whole), "{case} {scope}");
        }
    }
    assert!(cuts >= 5, "only {cuts} lists were shorter");
}

#[test]
fn a_group_behind_the_cut_has_lost_nothing() {
    // `settlement` is stuck near the start of `payments`.
    let (copy, _) = copy_listed(&data("hanging"), "--topic payments");
    let directory = copy.path().join("payments-0");
    let mut names: Vec<_> = directory
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    let active = names
        .iter()
        .rfind(|name| name.to_str().unwrap().ends_with(".log"))
        .unwrap()
        .to_str()
        .unwrap()[..20]
        .to_owned();
    names
        .iter()
        .filter(|name| **name < *active)
        .for_each(|name| fs::remove_file(directory.join(name)).unwrap());
    let run = inside(copy.path(), "groups --topic payments --format json");
    assert!(
        run.findings("commit-below-log-start").is_empty() && run.stdout.contains("(not copied)"),
        "{}",
        run.stdout
    );

    // Retention would have trimmed the leader epochs too.
    fs::write(
        directory.join("leader-epoch-checkpoint"),
        format!("0\n1\n0 {}\n", active.parse::<i64>().unwrap()),
    )
    .unwrap();
    assert!(
        !inside(copy.path(), "groups --topic payments --format json")
            .findings("commit-below-log-start")
            .is_empty()
    );
}

#[test]
fn the_total_adds_up_and_other_topics_are_left_out() {
    let (copy, listed) = copy_listed(&data("resend"), "--topic payments --partition 1");
    let directories: BTreeSet<_> = listed
        .iter()
        .filter_map(|path| path.split('/').nth(1))
        .filter(|name| name.starts_with(|c| c != '_'))
        .collect();
    assert!(
        directories
            .iter()
            .all(|name| *name == "payments-1" || copy.path().join(name).is_file()),
        "{directories:?}"
    );
    let bytes: usize = entries(copy.path())
        .iter()
        .map(|(_, bytes)| bytes.len())
        .sum();
    let total = inside(
        &data("resend"),
        "files --topic payments --partition 1 --format json",
    )
    .table("total");
    assert_eq!(
        total,
        [serde_json::json!({"files": listed.len(), "bytes": bytes})]
    );
}

#[test]
fn a_segment_without_its_time_index_is_kept() {
    let copy = scratch_copy(&data("cluster").join("broker-3"));
    let lists_first = || {
        inside(copy.path(), "files --topic orders --since 2100-01-01")
            .stdout
            .contains("orders-0/00000000000000000000.log")
    };
    assert!(!lists_first());
    fs::remove_file(copy.path().join("orders-0/00000000000000000000.timeindex")).unwrap();
    assert!(lists_first());
}
