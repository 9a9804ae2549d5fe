//! The verdicts of the real clients.

use std::path::Path;

use eos::internals::lint::{Library, Options, lint_bytes};
use serde_json::Value;

use super::{json, lint_in, producers};
use crate::support::testdata;

/// Returns the number of cells.
fn check_matrix(library: &str) -> usize {
    let text = std::fs::read_to_string(testdata(&format!("lint/{library}-matrix.csv"))).unwrap();
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    let (keys, versions) = rows[0].split_at(5);
    for row in &rows[1..] {
        let set = keys.iter().zip(row).filter(|(_, value)| !value.is_empty());
        let file = set.fold(
            "bootstrap.servers=b:9092\n".to_owned(),
            |file, (key, value)| format!("{file}{key}={value}\n"),
        );
        for (version, verdict) in versions.iter().zip(&row[5..]) {
            let options = Options {
                library: Library::named(library),
                version: version.parse().ok(),
                ..Options::default()
            };
            let report = json(&lint_bytes(
                Path::new("p.properties"),
                file.as_bytes(),
                &options,
            ));
            assert_eq!(
                report["clients"][0]["verdict"], *verdict,
                "{library} {version}\n{file}"
            );
        }
    }
    (rows.len() - 1) * versions.len()
}

#[test]
fn agrees_with_every_cell_of_both_matrices() {
    assert_eq!(check_matrix("java") + check_matrix("librdkafka"), 3960);
}

#[test]
fn agrees_with_every_case() {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(testdata("lint/truth.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 68);
    for case in &cases {
        let flags = ["client", "client_version", "profile"].map(|name| {
            Some(format!(
                "--{} {}",
                name.replace('_', "-"),
                case[name].as_str()?
            ))
        });
        let files = case["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file.as_str().unwrap().to_owned());
        let arguments = files
            .chain(flags.into_iter().flatten())
            .collect::<Vec<_>>()
            .join(" ");
        let run = lint_in(
            &testdata("lint/cases").join(case["case"].as_str().unwrap()),
            &format!("{arguments} --format json"),
        );
        let producers = producers(&run);
        assert_eq!(producers.len(), 1, "{case}\n{}", run.stdout);
        for column in ["client", "verdict", "cause", "ignored_keys"] {
            assert_eq!(producers[0][column], case[column], "{case}\n{}", run.stdout);
        }
        match case["verdict"].as_str().unwrap() {
            "idempotent" | "transactional" if case["ignored_keys"] == serde_json::json!([]) => {
                assert_eq!(run.code, 0, "{}", run.stdout)
            }
            "silently-off" | "will-not-start" => assert_eq!(run.code, 1, "{case}"),
            _ => assert_ne!(run.table("findings"), [] as [Value; 0], "{case}"),
        }
    }
}
