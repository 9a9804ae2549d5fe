//! Data flows one way, and each library and stream has one place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Everything that a module may import from the crate. None names a module above it.
const ARROWS: &[(&str, &str)] = &[
    ("logs", "*"),
    ("cli", "*"),
    ("watch", "*"),
    ("checks", "*"),
    ("scenario", "broker format report"),
    ("broker", "format state"),
    (
        "dump",
        "format log payload present render report scan source",
    ),
    ("render", "report"),
    ("lint", "properties report"),
    (
        "present",
        "analyze export format log payload report scan source spill state",
    ),
    (
        "analyze",
        "dense_map export format log parallel payload report scan source spill state",
    ),
    ("export", "format parallel payload report spill"),
    ("scan", "format log parallel source spill"),
    ("log", "dense_map format parallel report source state"),
    ("source", "client format parallel report state"),
    ("client", "format properties report"),
    ("payload", "format"),
    ("state", "format"),
    ("report", "format"),
    ("format", ""),
    ("spill", ""),
    ("dense_map", ""),
    ("properties", ""),
    ("parallel", ""),
];

/// A piece of code, and the only paths that may hold it.
const CONFINED: &[(&str, &[&str])] = &[
    ("clap", &["cli"]),
    ("indicatif", &["cli"]),
    ("io::stdin", &["cli"]),
    ("io::stdout", &["cli"]),
    ("io::stderr", &["cli", "process"]),
    ("println!", &["cli"]),
    ("process::exit", &["cli/resources.rs", "process"]),
    ("comfy_table", &["render"]),
    (
        "unsafe ",
        &[
            "format/crc.rs",
            "format/prefetch.rs",
            "source/window.rs",
            "process",
            "broker/program.rs",
            "cli/resources.rs",
        ],
    ),
];

/// Each file's path under `src`, its top-level module, and its code without comments and unit tests.
fn sources() -> Vec<(String, String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&src)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let source = |path: std::path::PathBuf| {
        let name = path
            .strip_prefix(&src)
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        let text = std::fs::read_to_string(path).unwrap();
        let code = text
            .lines()
            .take_while(|line| *line != "mod tests {")
            .filter(|line| !line.trim().starts_with("//"));
        (
            name.clone(),
            name.split(['/', '.']).next().unwrap().to_owned(),
            code.collect::<Vec<_>>().join("\n"),
        )
    };
    paths
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .filter(|path| {
            !path
                .strip_prefix(&src)
                .unwrap()
                .iter()
                .any(|part| part == "tests")
        })
        .map(source)
        .collect()
}

/// The first name after each `prefix`, and of each item in `prefix{..}`.
fn names_after<'c>(code: &'c str, prefix: &str) -> Vec<&'c str> {
    let items = code
        .split(prefix)
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').collect(),
            None => vec![rest],
        });
    let name = |item: &'c str| {
        item.trim()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap()
    };
    items.map(name).filter(|name| !name.is_empty()).collect()
}

fn imports(code: &str) -> impl Iterator<Item = &str> {
    names_after(code, "crate::")
        .into_iter()
        .map(|name| if name == "row" { "report" } else { name })
}

#[test]
fn imports_follow_the_arrows() {
    for (at, (module, allowed)) in ARROWS.iter().enumerate() {
        let is_below =
            |name| name == "*" || ARROWS[at + 1..].iter().any(|(other, _)| *other == name);
        assert!(
            allowed.split_whitespace().all(is_below),
            "an arrow from {module} points up"
        );
    }
    for (path, module, code) in sources()
        .iter()
        .filter(|(_, module, _)| !["lib", "main", "process"].contains(&&**module))
    {
        let (_, allowed) = ARROWS
            .iter()
            .find(|(name, _)| name == module)
            .unwrap_or_else(|| panic!("{module} is new"));
        for import in imports(code) {
            assert!(
                import == module
                    || *allowed == "*"
                    || allowed.split(' ').any(|name| name == import),
                "{path} imports {import}"
            );
        }
    }
}

#[test]
fn streams_libraries_and_unsafe_code_stay_in_their_places() {
    for (path, module, code) in sources() {
        for (piece, places) in CONFINED {
            assert!(
                !code.contains(piece) || places.iter().any(|place| path.starts_with(place)),
                "{path} has {piece}"
            );
        }
        assert!(
            module != "format" || !code.contains("std::fs"),
            "{path} does I/O"
        );
    }
}

/// The folders of `analyze` that a file there names.
fn analyzers_named<'c>(path: &str, code: &'c str) -> Vec<&'c str> {
    let depth = path.matches('/').count() - usize::from(path.ends_with("/mod.rs"));
    let prefixes = [
        "crate::analyze::".to_owned(),
        "super::".repeat(depth.max(1)),
    ];
    prefixes
        .iter()
        .flat_map(|prefix| names_after(code, prefix))
        .collect()
}

#[test]
fn no_analyzers_import_one_another_in_a_circle() {
    let mut needs = BTreeMap::<String, BTreeSet<String>>::new();
    for (path, _, code) in sources()
        .iter()
        .filter(|(_, module, _)| module == "analyze")
    {
        let folder = path.split(['/', '.']).nth(1).unwrap();
        let named = analyzers_named(path, code)
            .into_iter()
            .filter(|name| *name != folder);
        needs
            .entry(folder.into())
            .or_default()
            .extend(named.map(Into::into));
    }
    assert!(
        needs["audit"].contains("groups"),
        "the imports were not understood"
    );
    // Whatever needs nothing that is left can go. Only a circle stays.
    loop {
        let left: BTreeSet<_> = needs.keys().cloned().collect();
        needs.retain(|_, needed| !needed.is_disjoint(&left));
        if needs.len() == left.len() {
            break;
        }
    }
    assert_eq!(needs, BTreeMap::new());
}

/// Only coverage knows whether an "ok" is earned. The gate's broker and a config are read whole.
#[test]
fn only_coverage_says_ok_about_a_log() {
    let sayers = sources().into_iter().filter(|(_, module, code)| {
        module != "lint" && (code.contains("all_clear.push") || code.contains("all_clear: vec!"))
    });
    let mut paths: Vec<_> = sayers.map(|(path, ..)| path).collect();
    paths.sort();
    assert_eq!(paths, ["present/coverage.rs", "present/gate.rs"]);
}

#[test]
fn analyzers_write_no_report_and_few_know_of_files() {
    let about_files = [
        "analyze/integrity/",
        "analyze/replicas/",
        "analyze/files.rs",
    ];
    for (path, module, code) in sources() {
        if module != "analyze" {
            continue;
        }
        for name in names_after(&code, "crate::report::") {
            assert!(
                ["EXAMPLES", "Redaction", "words"].contains(&name),
                "{path} imports {name}"
            );
        }
        let is_about_files = about_files.iter().any(|place| path.starts_with(place));
        assert!(
            is_about_files || !code.contains("replica.files"),
            "{path} looks at files"
        );
    }
}
