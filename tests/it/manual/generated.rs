//! `UPDATE_GENERATED=1 cargo test --test it generated` rewrites these files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{read, root};

fn reference() -> String {
    let mut page = String::from(
        "# Findings\n\n<!-- Generated from the source by tests/it/manual/generated.rs. -->\n\n\
         `eos explain` lists these, and `eos explain ID` prints one. The severity is the usual one: a finding may have another, and says \
         whether it is proven or suspected.\n",
    );
    for (heading, kinds) in [
        ("In logs", eos::internals::present::kinds()),
        ("In configs", eos::internals::lint::kinds()),
    ] {
        page += &format!("\n## {heading}\n");
        let text = |text: &str| {
            text.replace('<', "&lt;")
                .replace('|', "\\|")
                .replace("__", "\\_\\_")
                .replace('*', "\\*")
        };
        // Code spans take no escapes.
        let prose = |prose: &str| {
            let parts = prose
                .split('`')
                .enumerate()
                .map(|(at, part)| if at % 2 == 0 { text(part) } else { part.into() });
            parts.collect::<Vec<_>>().join("`")
        };
        for kind in &kinds {
            let [title, explanation, remedy] =
                [kind.title, kind.explanation, kind.remedy].map(prose);
            page += &format!(
                "\n### {}\n\n{title} ({}).\n\n{explanation}\n\n**Next:** {remedy}\n",
                kind.id,
                kind.severity.name()
            );
        }
    }
    page
}

fn in_directories(under: &std::path::Path) -> BTreeMap<PathBuf, String> {
    let files = ["man", "completions"]
        .into_iter()
        .flat_map(|name| under.join(name).read_dir())
        .flatten();
    files
        .map(|file| file.unwrap().path())
        .map(|path| (path.strip_prefix(under).unwrap().into(), read(&path)))
        .collect()
}

fn generate() -> BTreeMap<PathBuf, String> {
    let scratch = tempfile::tempdir().unwrap();
    let [man, completions] = ["man", "completions"].map(|name| scratch.path().join(name));
    [&man, &completions]
        .into_iter()
        .for_each(|directory| std::fs::create_dir(directory).unwrap());
    clap_mangen::generate_to(eos::internals::cli::Cli::command(), man).unwrap();
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell] {
        clap_complete::generate_to(
            shell,
            &mut eos::internals::cli::Cli::command(),
            "eos",
            &completions,
        )
        .unwrap();
    }
    in_directories(scratch.path())
        .into_iter()
        .chain([("docs/findings.md".into(), reference())])
        .collect()
}

#[test]
fn generated_files_are_current() {
    let fresh = generate();
    let surplus = in_directories(root())
        .into_keys()
        .filter(|path| !fresh.contains_key(path));
    let changed = fresh
        .iter()
        .filter(|(path, text)| read(&root().join(path)) != **text)
        .map(|(path, _)| path.clone());
    let stale: Vec<_> = surplus.chain(changed).collect();
    if std::env::var_os("UPDATE_GENERATED").is_none() {
        return assert!(
            stale.is_empty(),
            "{stale:?} are stale: UPDATE_GENERATED=1 cargo test --test it generated"
        );
    }
    for (text, path) in stale
        .iter()
        .map(|path| (fresh.get(path), root().join(path)))
    {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        text.map_or_else(
            || std::fs::remove_file(&path),
            |text| std::fs::write(&path, text),
        )
        .unwrap();
    }
}

#[test]
fn every_command_has_examples_that_parse() {
    for command in eos::internals::cli::Cli::command().get_subcommands() {
        let help = command
            .get_after_help()
            .or(command.get_after_long_help())
            .map(ToString::to_string)
            .unwrap_or_default();
        let examples: Vec<_> = help
            .lines()
            .filter_map(|line| {
                line.split(" | ")
                    .find(|part| part.trim().starts_with("eos "))
            })
            .collect();
        assert!(
            !examples.is_empty(),
            "eos {} has no example",
            command.get_name()
        );
        for example in examples {
            let words = super::examples::words(example.split(" > ").next().unwrap());
            eos::internals::cli::Cli::command()
                .try_get_matches_from(words)
                .unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
