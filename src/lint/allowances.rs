//! What a team has chosen not to hear of: `eos.toml`, comments that say `eos: allow RULE`, and `--allow`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::text;
use crate::report::{Evidence, Finding, words};

pub const SETTINGS_FILE: &str = "eos.toml";
const MARKER: &str = "eos: allow ";
/// A list of paths and rules stays far below this.
const LARGEST_SETTINGS: usize = 1 << 20;

/// `eos.toml`, as it is written.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    exclude: Vec<String>,
    /// The rules for each pattern.
    #[serde(default)]
    allow: BTreeMap<String, Vec<String>>,
}

/// An `eos.toml`. Its patterns are those of `.gitignore`, and start at its folder.
pub struct Settings {
    excluded: Patterns,
    allowed: Vec<(Patterns, Vec<&'static str>)>,
}

struct Patterns(Gitignore);

/// A comment that allows a rule.
pub struct Comment {
    pub file: String,
    /// The line that it speaks for: its own if it follows code, or else the next that is no comment.
    pub line: usize,
    /// As written, so perhaps no rule at all.
    pub rule: String,
}

#[derive(Default)]
pub struct Allowances {
    pub everywhere: Vec<String>,
    pub settings: Vec<Settings>,
    pub comments: Vec<Comment>,
}

/// The rule with this id, or a message that names the nearest.
pub fn rule(id: &str) -> Result<&'static str, String> {
    let ids = super::kinds().into_iter().map(|kind| kind.id);
    match words::near_misses(id, ids).first() {
        Some(known) if known.eq_ignore_ascii_case(id) => Ok(known),
        Some(near) => Err(format!("there is no rule {id}; did you mean {near}?")),
        None => Err(format!("there is no rule {id}; eos explain lists them")),
    }
}

impl Settings {
    /// The nearest `eos.toml` at or above `path`, within its repository.
    pub fn find(path: &Path) -> Option<PathBuf> {
        let location = text::absolute(path);
        text::upward(&location)
            .map(|folder| folder.join(SETTINGS_FILE))
            .find(|file| file.is_file())
    }

    pub fn read(file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(file);
        let parse = || {
            let written: Written = toml::from_str(&text::read(file, LARGEST_SETTINGS)?)?;
            let mut allowed = Vec::new();
            for (pattern, ids) in written.allow {
                let rules = ids
                    .iter()
                    .map(|id| rule(id).map_err(|message| anyhow!(message)));
                allowed.push((
                    Patterns::new(folder, &[pattern])?,
                    rules.collect::<Result<_>>()?,
                ));
            }
            anyhow::Ok(Self {
                excluded: Patterns::new(folder, &written.exclude)?,
                allowed,
            })
        };
        parse().with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn excludes(&self, path: &Path, is_folder: bool) -> bool {
        self.excluded.matches(path, is_folder)
    }
}

impl Patterns {
    fn new(folder: &Path, patterns: &[String]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in patterns {
            builder.add_line(
                None,
                pattern
                    .strip_prefix('.')
                    .filter(|rest| rest.starts_with('/'))
                    .unwrap_or(pattern),
            )?;
        }
        Ok(Self(builder.build()?))
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let location = text::absolute(path);
        location.starts_with(self.0.path())
            && self
                .0
                .matched_path_or_any_parents(location, is_folder)
                .is_ignore()
    }
}

/// The allowances in a file's text, whatever its comments look like.
pub fn comments(file: &Path, text: &str) -> Vec<Comment> {
    let mut comments = Vec::new();
    if !text.contains(MARKER) {
        return comments;
    }
    let is_comment = |line: &str| {
        ["#", "//", "/*", "*", "--", "!", ";"]
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let mut waiting = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if let Some((_, rest)) = line.split_once(MARKER) {
            // Whatever follows the list of rules is the writer's reason.
            let ids = rest
                .split(',')
                .map(|part| part.split_whitespace().collect::<Vec<_>>());
            for words in ids {
                waiting.extend(
                    words
                        .first()
                        .map(|id| id.trim_end_matches([':', '*', '/']).to_owned()),
                );
                if words.len() != 1 {
                    break;
                }
            }
        }
        if !is_comment(line) {
            comments.extend(waiting.drain(..).map(|rule| Comment {
                file: file.display().to_string(),
                line: number,
                rule,
            }));
        }
    }
    comments
}

impl Allowances {
    /// A finding is allowed if any of its places is.
    pub fn allow(&self, finding: &Finding) -> bool {
        self.everywhere.iter().any(|id| id == finding.id)
            || finding
                .evidence
                .iter()
                .any(|evidence| self.allow_at(finding.id, evidence))
    }

    fn allow_at(&self, id: &str, evidence: &Evidence) -> bool {
        let Some(file) = &evidence.file else {
            return false;
        };
        let is_here = |comment: &Comment| {
            Some(comment.line) == evidence.line && comment.rule == id && comment.file == *file
        };
        let mut by_path = self.settings.iter().flat_map(|settings| &settings.allowed);
        self.comments.iter().any(is_here)
            || by_path.any(|(patterns, rules)| {
                rules.contains(&id) && patterns.matches(Path::new(file), false)
            })
    }

    /// What is wrong with the comments that name no rule.
    pub fn mistakes(&self) -> impl Iterator<Item = String> {
        self.comments.iter().filter_map(|comment| {
            let message = rule(&comment.rule).err()?;
            Some(format!(
                "{}:{}: this allowance does nothing, since {message}",
                comment.file, comment.line
            ))
        })
    }
}
