//! Gradle builds, with their variables and version catalogs. A build is a program, so only its usual lines are read.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::jvm::VERSION_VARIABLES;
use super::{Dependency, Manifest, Standing, read_manifest};
use crate::lint::version::Version;
use crate::lint::{key, text};

const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const CATALOG: &str = "gradle/libs.versions.toml";
/// Variables that name variables can form a cycle.
const MOST_LINKS: usize = 8;

/// The ways to declare a dependency or a plugin. Each gives `name`, and perhaps `version`.
static DECLARATIONS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r#"["'][\w.-]+:(?<name>[\w.-]+)(?::(?<version>[!-~]+))?["']"#,
        r#"name\s*[:=]\s*["'](?<name>[\w.-]+)["'](?:\s*,\s*version\s*[:=]\s*(?<version>[!-~--[,)]]+))?"#,
        r#"\bid\s*\(?["'](?<name>[\w.-]+)["']\)?\s*version\s*\(?(?<version>[!-~--[)]]+)"#,
        r#"(?:project\((?:path\s*[:=]\s*)?["'][\w:-]*:|projects\.(?:\w+\.)*)(?<name>[\w-]+)"#,
    ]
    .map(pattern)
});
static CATALOG_ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\blibs\.([\w.]+)"));
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:(?:va[lr]|def|const val)\s+|(?:project\.)?ext\.|ext(?:ra)?\[|set\(|ext\s*\{\s*)?["']?([\w.-]+)["']?\]?\s*[=,:]\s*([!-~--[,)]]+)"#,
    )
});

fn pattern(source: &str) -> Regex {
    // Unicode's classes take ten times as long to compile.
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

struct File {
    name: &'static str,
    text: String,
    is_own: bool,
}

struct Build {
    /// The module's own files come first.
    files: Vec<File>,
    catalog: toml::Table,
}

pub fn read(folder: &Path) -> Manifest {
    let mut build = Build {
        files: Vec::new(),
        catalog: toml::Table::new(),
    };
    let root = root(folder);
    for above in text::upward(folder) {
        for name in BUILDS
            .into_iter()
            .chain(SETTINGS)
            .chain(["gradle.properties"])
        {
            build
                .files
                .extend(read_manifest(&above.join(name)).map(|text| File {
                    name,
                    text,
                    is_own: above == folder,
                }));
        }
        if build.catalog.is_empty() {
            build.catalog = read_manifest(&above.join(CATALOG))
                .and_then(|text| text.parse().ok())
                .unwrap_or_default();
        }
        if Some(above) == root {
            break;
        }
    }
    Manifest {
        name: folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        dependencies: build.dependencies(),
    }
}

/// The folder of the build that a module is part of. Modules often keep a settings file that the outer build ignores.
fn root(module: &Path) -> Option<&Path> {
    let name = module.file_name()?.to_str()?;
    let settings = |folder: &Path| {
        SETTINGS
            .iter()
            .find_map(|file| read_manifest(&folder.join(file)))
    };
    let includes_it = |folder: &&Path| settings(folder).is_some_and(|text| text.contains(name));
    let outer = text::upward(module).skip(1).find(includes_it);
    outer.or_else(|| text::upward(module).find(|folder| settings(folder).is_some()))
}

impl File {
    /// The lines that are neither comments nor about tests, with their numbers.
    fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let is_skipped = |line: &str| {
            line.starts_with(['/', '*', '#'])
                || line.starts_with("test")
                || line.starts_with("exclude")
        };
        (1..)
            .zip(self.text.lines().map(str::trim))
            .filter(move |(_, line)| !is_skipped(line))
    }
}

impl Build {
    fn dependencies(&self) -> Vec<Dependency> {
        let mut dependencies = Vec::new();
        for file in &self.files {
            let is_for_all = file.text.contains("subprojects") || file.text.contains("allprojects");
            for (line, text) in file.lines() {
                let only_manages = [
                    "mavenBom",
                    "classpath",
                    "dependency ",
                    "dependency(",
                    "force",
                ]
                .iter()
                .any(|word| text.starts_with(word));
                let standing = if file.is_own && !only_manages {
                    Standing::Own
                } else if is_for_all && !only_manages && !text.contains("project") {
                    Standing::Inherited
                } else {
                    Standing::Managed
                };
                let dependency = |(name, version): (&str, Option<Version>)| Dependency {
                    name: name.into(),
                    version,
                    file: file.name.into(),
                    line,
                    standing,
                };
                let declared = DECLARATIONS
                    .iter()
                    .flat_map(|pattern| pattern.captures_iter(text))
                    .filter_map(|found| {
                        Some((
                            found.name("name")?.as_str(),
                            found
                                .name("version")
                                .and_then(|version| self.version(version.as_str())),
                        ))
                    });
                dependencies.extend(declared.map(dependency));
                for found in CATALOG_ENTRY.captures_iter(text) {
                    dependencies.extend(self.in_catalog(&found[1]).into_iter().map(dependency));
                }
            }
        }
        dependencies.extend(VERSION_VARIABLES.iter().filter_map(|name| {
            let (file, value) = self.variable(name)?;
            Some(Dependency {
                name: (*name).into(),
                version: self.version(value),
                file: file.name.into(),
                line: 1,
                standing: Standing::Managed,
            })
        }));
        dependencies
    }

    fn variable(&self, name: &str) -> Option<(&File, &str)> {
        self.files.iter().find_map(|file| {
            let mut assignments = file
                .lines()
                .filter(|(_, line)| line.contains(name))
                .filter_map(|(_, line)| ASSIGNMENT.captures(line));
            Some((
                file,
                assignments
                    .find(|found| &found[1] == name)?
                    .get(2)?
                    .as_str(),
            ))
        })
    }

    /// A version, or an expression that names a variable which holds one.
    fn version(&self, expression: &str) -> Option<Version> {
        let mut text = expression;
        for _ in 0..MOST_LINKS {
            let is_word = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let name = text.split(|c| !is_word(c)).rfind(|word| !word.is_empty())?;
            if name.starts_with(|c: char| c.is_ascii_digit()) {
                return name.parse().ok();
            }
            if let Some(alias) = name.strip_prefix("libs.versions.") {
                return self
                    .entry("versions", alias.trim_end_matches(".get"))?
                    .as_str()?
                    .parse()
                    .ok();
            }
            text = self
                .variable(name)
                .or_else(|| self.variable(name.rsplit('.').next()?))?
                .1;
        }
        None
    }

    fn entry(&self, table: &str, alias: &str) -> Option<&toml::Value> {
        let mut entries = self.catalog.get(table)?.as_table()?.iter();
        entries
            .find(|(name, _)| key::fold(name) == key::fold(alias))
            .map(|(_, entry)| entry)
    }

    /// The names and versions that `libs.ALIAS` stands for.
    fn in_catalog(&self, alias: &str) -> Vec<(&str, Option<Version>)> {
        let entries = match alias.split_once('.') {
            Some(("plugins", alias)) => Vec::from_iter(self.entry("plugins", alias)),
            Some(("bundles", alias)) => {
                let members = self
                    .entry("bundles", alias)
                    .and_then(toml::Value::as_array)
                    .into_iter()
                    .flatten();
                members
                    .filter_map(|member| self.entry("libraries", member.as_str()?))
                    .collect()
            }
            _ => Vec::from_iter(self.entry("libraries", alias)),
        };
        entries
            .into_iter()
            .filter_map(|entry| self.coordinates(entry))
            .collect()
    }

    fn coordinates<'a>(&self, entry: &'a toml::Value) -> Option<(&'a str, Option<Version>)> {
        if let Some(text) = entry.as_str() {
            let mut parts = text.rsplit(':').peekable();
            let version = parts.next_if(|part| part.starts_with(|c: char| c.is_ascii_digit()));
            return Some((
                parts.next()?,
                version.and_then(|version| version.parse().ok()),
            ));
        }
        let name = ["module", "name", "id"]
            .iter()
            .find_map(|field| entry.get(field)?.as_str())?;
        let version = entry
            .get("version")
            .and_then(|version| match version.get("ref") {
                Some(alias) => self.entry("versions", alias.as_str()?),
                None => Some(version),
            });
        Some((
            name.rsplit(':').next()?,
            version.and_then(|version| version.as_str()?.parse().ok()),
        ))
    }
}
