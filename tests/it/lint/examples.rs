//! Runs `testdata/lint/examples.txt`, which says how it is laid out, and `idioms.txt`.

use std::collections::BTreeSet;

use super::lint;
use crate::support::{Run, testdata};

fn ids(run: &Run) -> BTreeSet<String> {
    run.table("findings")
        .iter()
        .map(|finding| finding["id"].as_str().unwrap().into())
        .collect()
}

fn clients(run: &Run) -> String {
    let describe = |client: &serde_json::Value| {
        let words = [&client["name"], &client["verdict"]]
            .into_iter()
            .chain(client["cause"].as_array().unwrap());
        words
            .filter_map(|word| word.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut clients: Vec<_> = run.table("clients").iter().map(describe).collect();
    clients.sort();
    clients.join("; ")
}

/// Checks every example in a file, and returns the rules that a cure has cleared.
fn check(file: &str) -> BTreeSet<String> {
    let text = std::fs::read_to_string(testdata(file)).unwrap();
    let mut cured = BTreeSet::new();
    let mut faults = Vec::new();
    for example in text.split("\n=== ").skip(1) {
        let (head, files) = example.split_once("\n--- ").unwrap();
        let field = |name| {
            head.lines()
                .find_map(|line| line.strip_prefix(name))
                .map(str::trim)
        };
        let files: Vec<_> = files
            .split("\n--- ")
            .map(|file| file.split_once('\n').unwrap_or((file, "")))
            .collect();
        let arguments = format!("{} --format json", head.lines().next().unwrap());
        let run = lint(&files, &arguments);
        let mut expected: Vec<_> = field("clients:").unwrap().split("; ").collect();
        expected.sort();
        let raises: Vec<_> = field("raises:").unwrap().split_whitespace().collect();
        if clients(&run) != expected.join("; ")
            || ids(&run) != raises.iter().map(|id| id.to_string()).collect()
        {
            faults.push(format!("{head}\ngave {}: {:?}", clients(&run), ids(&run)));
        }
        let Some(cure) = field("cure:").map(|cure| cure.replace(r"\n", "\n")) else {
            continue;
        };
        let (from, to) = cure.split_once(" => ").unwrap();
        let twin: Vec<_> = files
            .iter()
            .map(|(name, content)| (*name, content.replace(from, to)))
            .collect();
        let twin = lint(&twin, &arguments);
        if twin.code != 0 || ids(&twin).contains(raises[0]) {
            faults.push(format!("{head}\nis not cured: {:?}", ids(&twin)));
        }
        cured.insert(raises[0].to_owned());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    cured
}

#[test]
fn each_example_gives_its_verdicts_and_each_rule_has_a_cure() {
    let ids = eos::internals::lint::kinds()
        .into_iter()
        .map(|kind| kind.id.to_owned());
    let rules = ids.filter(|id| !id.starts_with("config-"));
    assert_eq!(check("lint/examples.txt"), rules.collect());
}

#[test]
fn settings_are_followed_through_each_idiom() {
    check("lint/idioms.txt");
}
