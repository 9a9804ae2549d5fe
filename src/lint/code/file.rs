//! A source file, and what a quick look at its text tells without parsing it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::constructors;
use super::languages::Language;
use super::tree::Module;
use crate::lint::project::{Ecosystem, Project};
use crate::lint::text;

/// Code that people write stays far below this, and parsing takes about a second for each 3 MiB.
pub const LARGEST_SOURCE: usize = 1 << 20;
/// The mean length of a line above which a file counts as minified.
const LONGEST_MEAN_LINE: usize = 400;

static CLIENT_WORDS: LazyLock<AhoCorasick> =
    LazyLock::new(|| words(&["kafka", "sarama", "franz-go", "SenderOptions"]));
/// A file without any of these, and without a telling name, is never parsed: what it gives is unknown.
static SETTING_WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    words(&[
        "acks",
        "idempot",
        "retries",
        "producer",
        "publisher",
        "getenv",
        "lookupenv",
    ])
});
const TELLING_NAMES: &[&str] = &[
    "conf", "const", "setting", "propert", "default", "env", "option", "kafka", "__init__",
    "index.",
];

const SPRING_SENDERS: &[&str] = &[
    "KafkaTemplate",
    "KafkaOperations",
    "@SendTo",
    "@RetryableTopic",
];
const CONSUMERS: &[&str] = &[
    "Consumer",
    ".consumer(",
    "KafkaListener",
    "NewReader",
    "ConsumeTopics",
    "@Incoming",
    "createMicroservice",
    "connectMicroservice",
];

/// Ways to produce that eos has no rules for. They are listed as not covered.
const UNREAD_APIS: &[&str] = &[
    "FlinkKafkaProducer",
    "ProducerSettings.create",
    "KafkaIO.<",
    "KafkaIO.write",
    "get_sync_producer",
    "KafkaBroker(",
    "faust.App",
    "writeStream",
    "kafka.NewPublisher",
    "kafka.DialLeader",
];

pub struct SourceFile {
    /// As reports show it.
    pub path: Arc<Path>,
    /// Absolute, and without `..`.
    pub location: PathBuf,
    pub language: &'static Language,
    pub project: Option<Arc<Project>>,
    /// The package that a Java or Kotlin file declares.
    pub package: String,
    /// The lines that can define a name for other files.
    pub outline: String,
    /// Whether it names something that builds a producer.
    pub may_build: bool,
    /// The first line that sends through Spring's template.
    pub template_line: Option<usize>,
    pub is_boot_application: bool,
    pub consumes: bool,
    /// The line and name of a way to produce that eos does not follow.
    pub unread_api: Option<(usize, &'static str)>,
    text: OnceLock<String>,
    module: OnceLock<Option<Module>>,
}

/// Why a file that may build a producer is not read.
#[derive(Debug, strum::Display)]
pub enum Skip {
    #[strum(to_string = "it is larger than 1 MiB")]
    Huge,
    #[strum(to_string = "it is minified")]
    Minified,
}

fn words(words: &[&str]) -> AhoCorasick {
    // Only a search that minds the letter case uses vector instructions, so the usual spellings are listed.
    let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
    let spellings = words
        .iter()
        .flat_map(|&word| [word.to_owned(), word.to_uppercase(), capitalized(word)]);
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(MatchKind::LeftmostFirst)
        .build(spellings)
        .expect("the words are few and short")
}

pub fn mentions_client(text: &str) -> bool {
    CLIENT_WORDS.is_match(text)
}

impl SourceFile {
    /// Gives `None` for a file that has nothing to do with a producer. One that may build a producer is parsed at once.
    pub fn new(
        path: &Arc<Path>,
        text: String,
        language: &'static Language,
        project: impl FnOnce() -> Option<Arc<Project>>,
    ) -> Result<Option<Self>, Skip> {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let names_client = mentions_client(&text);
        let has_any = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let is_jvm = language.ecosystem == Ecosystem::Jvm;
        let has_channel = is_jvm && has_any(&["@Outgoing", "@Incoming", "@Channel"]);
        let is_boot_application = is_jvm && text.contains("@SpringBootApplication");
        let may_build =
            has_channel || (names_client && has_any(constructors::names(language.ecosystem)));
        let is_telling = TELLING_NAMES.iter().any(|word| name.contains(word));
        if text.len() > LARGEST_SOURCE {
            return Err(Skip::Huge);
        }
        if !(may_build
            || names_client
            || is_boot_application
            || is_telling
            || SETTING_WORDS.is_match(&text))
        {
            return Ok(None);
        }
        if is_minified(&text) {
            return if names_client {
                Err(Skip::Minified)
            } else {
                Ok(None)
            };
        }
        let package = text
            .lines()
            .take_while(|_| is_jvm)
            .find_map(|line| line.strip_prefix("package "));
        let file = Self {
            path: path.clone(),
            location: text::absolute(path),
            language,
            project: project(),
            package: package
                .unwrap_or_default()
                .trim()
                .trim_end_matches(';')
                .into(),
            outline: outline(&text, language.ecosystem),
            may_build,
            template_line: if is_jvm && names_client {
                first_code_line(&text, SPRING_SENDERS)
            } else {
                None
            },
            is_boot_application,
            consumes: (names_client || has_channel) && has_any(CONSUMERS),
            unread_api: UNREAD_APIS
                .iter()
                .take_while(|_| names_client)
                .find_map(|api| Some((first_code_line(&text, &[api])?, *api))),
            text: OnceLock::new(),
            module: OnceLock::new(),
        };
        if may_build {
            file.module.get_or_init(|| language.parse(&text));
            file.text.get_or_init(|| text);
        }
        Ok(Some(file))
    }

    pub fn ecosystem(&self) -> Ecosystem {
        self.language.ecosystem
    }

    pub fn folder(&self) -> &Path {
        self.location.parent().unwrap_or(&self.location)
    }

    pub fn text(&self) -> &str {
        self.text
            .get_or_init(|| text::read(&self.location, LARGEST_SOURCE).unwrap_or_default())
    }

    pub fn module(&self) -> Option<&Module> {
        self.module
            .get_or_init(|| self.language.parse(self.text()))
            .as_ref()
    }

    /// Whether code in this file can use what `other` defines.
    pub fn sees(&self, other: &Self) -> bool {
        if self.ecosystem() != other.ecosystem() {
            return false;
        }
        match (&self.project, &other.project) {
            (Some(own), Some(theirs)) if self.ecosystem() == Ecosystem::Jvm => own.includes(theirs),
            _ => true,
        }
    }
}

fn is_minified(text: &str) -> bool {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    // A short file is quick to parse, whatever its shape.
    text.len() > LONGEST_MEAN_LINE * (lines + 10)
}

/// Imports and comments do not count.
fn first_code_line(text: &str, signs: &[&str]) -> Option<usize> {
    let is_code = |line: &str| {
        !["import ", "from ", "//", "/*", "*", "#"]
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let index = text
        .lines()
        .position(|line| signs.iter().any(|sign| line.contains(sign)) && is_code(line))?;
    Some(index + 1)
}

/// Only Java, Kotlin and Go share names between the files of a package without naming the file.
fn outline(text: &str, ecosystem: Ecosystem) -> String {
    let mut outline = String::new();
    let mut is_in_group = false;
    for line in text
        .lines()
        .take_while(|_| matches!(ecosystem, Ecosystem::Jvm | Ecosystem::Go))
    {
        if !line.starts_with([' ', '\t']) && !line.is_empty() {
            is_in_group = ["var (", "const (", "type ("].contains(&line.trim_end());
        } else if !is_in_group {
            continue;
        }
        if !line.starts_with("import ") && !line.starts_with(['/', '}']) {
            outline.push_str(line);
            outline.push('\n');
        }
    }
    outline
}
