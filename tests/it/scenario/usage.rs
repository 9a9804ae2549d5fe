//! The command itself.

use std::fs;
use std::path::Path;

use super::*;
use crate::eos;

fn files(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (
                file.path().strip_prefix(directory).unwrap().into(),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn the_list_and_the_manual_name_every_scenario() {
    let manual = include_str!("../../../docs/scenarios.md");
    let documented = manual
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    assert_eq!(names(), documented.collect::<Vec<_>>());
    assert_eq!(
        eos!["scenario", "list"].stdout.lines().count(),
        names().len() + 1
    );
}

#[test]
fn the_seed_alone_decides_the_bytes() {
    for name in names() {
        let [first, again, other] = [5, 5, 6].map(|seed| play(&format!("{name} --seed {seed}")));
        assert!(files(first.out.path()) == files(again.out.path()), "{name}");
        assert_eq!(first.run.table("steps"), again.run.table("steps"));
        let segments = |played: &Played| {
            files(&played.data())
                .into_iter()
                .filter(|(name, _)| name.to_string_lossy().ends_with(".log"))
        };
        assert!(segments(&first).ne(segments(&other)), "{name}");
    }
}

#[test]
fn nothing_is_overwritten() {
    let earlier = play("retry-duplicates");
    let before = files(earlier.out.path());
    for (out, message) in [
        ("", "is not empty"),
        ("data", "is not empty"),
        ("truth.json", "cannot use"),
    ] {
        let run = eos![
            "scenario",
            "run",
            "epoch-bump",
            "--out",
            earlier.out.path().join(out)
        ];
        assert!(
            run.code == 2 && run.stderr.contains(message),
            "{}",
            run.stderr
        );
    }
    assert!(files(earlier.out.path()) == before);
}

#[test]
fn a_mistake_is_named_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    for (name, flag, message) in [
        ("zombie", "--seed=1", "did you mean zombie-fenced?"),
        (
            "zombie-fenced",
            "--retries=3",
            "only for retry-duplicates, retry-idempotent and epoch-bump",
        ),
        (
            "crash-matrix",
            "--transaction-version=1",
            "only for partial-write",
        ),
        (
            "retry-idempotent",
            "--retries=0",
            "needs --retries of 1 or more",
        ),
        (
            "retry-duplicates",
            "--delivery-timeout-ms=200",
            "at least --request-timeout-ms",
        ),
    ] {
        let run = eos!["scenario", "run", name, flag, "--out", out];
        assert!(
            run.code == 2 && run.stderr.contains(message) && !out.exists(),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn the_last_line_of_a_story_can_be_pasted_into_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["scenario", "run", "Retry_Duplicates", "--out=-it's $here"];
    let story = String::from_utf8(
        support::command()
            .current_dir(&folder)
            .args(arguments)
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    assert!(story.contains("is in the log 3 times"), "{story}");
    let script = story.lines().last().unwrap().replacen("eos", "\"$0\"", 1);
    let shell = std::process::Command::new("sh")
        .current_dir(&folder)
        .args(["-c", &script, env!("CARGO_BIN_EXE_eos")])
        .output();
    assert!(
        String::from_utf8(shell.unwrap().stdout)
            .unwrap()
            .contains("error[duplicate-records]")
    );
}
