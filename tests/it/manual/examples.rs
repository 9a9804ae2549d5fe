//! Runs each `$ eos ...` in a `console` block of the docs, and compares what follows it with stdout and then stderr.
//! A line `...` stands for any lines. The examples of a page share a scratch directory with the test data that they name.

use std::path::Path;

use super::{read, root};
use crate::support::{self, Run, copy_tree};

/// As a shell splits them, knowing only quotes and comments.
pub fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in line.chars() {
        match (quote, c) {
            (None, '#') if word.is_none() => break,
            (None, ' ') => words.extend(word.take()),
            (None, '\'' | '"') => (quote, _) = (Some(c), word.get_or_insert_default()),
            (Some(open), _) if c == open => quote = None,
            (None, '|' | '>' | '<' | ';' | '&' | '$') => {
                panic!("no shell runs this; put it in an sh block: {line}")
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.into_iter().chain(word).collect()
}

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((first, rest)) if first.trim() == "..." => {
            (0..=actual.len()).any(|skip| matches(rest, &actual[skip..]))
        }
        Some((first, rest)) => actual.first() == Some(first) && matches(rest, &actual[1..]),
    }
}

/// What is wrong with an example, if anything.
fn check(example: &str, scratch: &Path) -> Option<String> {
    let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
    let words = words(line);
    assert_eq!(
        words[0], "eos",
        "only eos runs here; put it in an sh block: {line}"
    );
    // A copy, so that no example can write into the repository. A partition needs what lies beside it.
    for path in words
        .iter()
        .flat_map(|word| word.split([',', '=']))
        .filter(|path| path.starts_with("testdata/"))
    {
        let case = path.split('/').take(4).collect::<Vec<_>>().join("/");
        if !scratch.join(&case).exists() {
            copy_tree(&root().join(&case), &scratch.join(&case));
        }
    }
    let run = Run::from(
        support::command()
            .current_dir(scratch)
            .args(&words[1..])
            .output()
            .unwrap(),
    );
    let printed = run.stdout + &run.stderr;
    let texts = [expected, &printed].map(|text| {
        if cfg!(windows) {
            text.replace('\\', "/")
        } else {
            text.into()
        }
    });
    let [expected, actual] = texts.each_ref().map(|text| {
        text.trim_end()
            .lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
    });
    (!matches(&expected, &actual)).then(|| format!("$ {line}\n{printed}"))
}

#[test]
fn every_example_prints_what_the_docs_show() {
    let docs = walkdir::WalkDir::new(root().join("docs"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let (mut count, mut wrong) = (0, String::new());
    for page in docs
        .filter(|path| path.extension() == Some("md".as_ref()))
        .chain([root().join("README.md")])
    {
        let (text, scratch) = (
            read(&page).replace(" \\\n", " "),
            tempfile::tempdir().unwrap(),
        );
        let blocks = text
            .split("```console")
            .skip(1)
            .map(|rest| rest.split("\n```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            count += 1;
            wrong.extend(
                check(example, scratch.path())
                    .map(|printed| format!("\nIn {}, it prints:\n{printed}", page.display())),
            );
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{wrong}");
}

#[test]
fn a_stale_example_is_noticed() {
    let scratch = tempfile::tempdir().unwrap();
    let is_right =
        |shown: &str| check(&format!("eos --version\n{shown}"), scratch.path()).is_none();
    let version = concat!("eos ", env!("CARGO_PKG_VERSION"));
    assert_eq!(
        [version, "...", "eos 0.0.0", "", "...\nmore"].map(is_right),
        [true, true, false, false, false]
    );
}
