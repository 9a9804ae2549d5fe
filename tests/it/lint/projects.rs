//! Whole projects: those whose producers were built and run, and layouts seen in public repositories.

use serde_json::{Value, json};

use super::{lint_in, producers};
use crate::support::{Run, testdata};

/// Each case of a set, with what `eos lint` says in its folder.
fn runs(set: &str) -> Vec<(Value, Run)> {
    let folder = testdata("lint").join(set);
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("truth.json")).unwrap()).unwrap();
    let run = |case: Value| {
        let run = lint_in(
            &folder.join("cases").join(case["case"].as_str().unwrap()),
            "--format json",
        );
        (case, run)
    };
    cases.into_iter().map(run).collect()
}

#[test]
fn every_producer_in_code_gets_the_verdict_of_its_real_client() {
    let runs = runs("code");
    assert_eq!(runs.len(), 28);
    for (case, run) in runs {
        let expected = case["producers"].as_array().unwrap();
        let found = producers(&run);
        assert_eq!(found.len(), expected.len(), "{case}\n{}", run.stdout);
        for (found, expected) in found.iter().zip(expected) {
            for column in ["file", "line", "verdict", "cause"] {
                assert!(
                    expected[column].is_null() || found[column] == expected[column],
                    "{column} of {case}\n{found}"
                );
            }
        }
        let is_sound = |producer: &Value| {
            producer["verdict"] == "idempotent" || producer["verdict"] == "transactional"
        };
        if expected.iter().all(is_sound) {
            assert_eq!(run.code, 0, "{case}\n{}", run.stdout);
        }
    }
}

#[test]
fn every_layout_gets_its_verdicts() {
    let runs = runs("projects");
    assert_eq!(runs.len(), 27);
    for (case, run) in runs {
        let mut verdicts: Vec<_> = producers(&run)
            .iter()
            .map(|producer| producer["verdict"].clone())
            .collect();
        verdicts.sort_by_key(Value::to_string);
        let is_right = match (case.get("includes"), case.get("excludes")) {
            (Some(wanted), _) => verdicts.contains(wanted),
            (_, Some(unwanted)) => !verdicts.is_empty() && !verdicts.contains(unwanted),
            _ => json!(verdicts) == case["verdicts"],
        };
        assert!(is_right, "{case}\ngave {verdicts:?}");
    }
}
