//! Data flows one way, and each library and stream has one place.

use std::path::Path;

/// Everything that a module may import from the crate. None names a module above it.
const ARROWS: &[(&str, &str)] = &[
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
        "export format log parallel payload report scan source spill state",
    ),
    ("export", "format parallel payload report spill"),
    ("scan", "format log parallel source spill"),
    ("log", "format parallel report source state"),
    ("source", "client format parallel report"),
    ("client", "format properties report"),
    ("payload", "format"),
    ("state", "format"),
    ("format", ""),
    ("report", ""),
    ("spill", ""),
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
        .map(source)
        .collect()
}

/// The first name after each `crate::`, and of each item in `crate::{..}`.
fn imports(code: &str) -> impl Iterator<Item = &str> {
    let items = code
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').collect(),
            None => vec![rest],
        });
    let names = items.map(|item| {
        item.trim()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap()
    });
    names
        .map(|name| if name == "row" { "report" } else { name })
        .filter(|name| !name.is_empty())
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
                    || path == "analyze/audit/sides.rs"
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
