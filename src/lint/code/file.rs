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

/// A generated file says that it is within this many lines.
const HEADER_LINES: usize = 20;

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
    "= KafkaBroker(",
    "faust.App",
    "option(\"topic\"",
    "kafka.NewPublisher",
    "conn.WriteMessages",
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
    /// The first line that produces in a way that eos has no rules for.
    pub unread_api_line: Option<usize>,
    words: Words,
    text: OnceLock<String>,
    module: OnceLock<Option<Module>>,
}

/// One bit for each hash of a file's words, so that a search for a name reads few files. A long file has about a
/// thousand different words.
struct Words([u64; 128]);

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
        if !may_build
            && text
                .lines()
                .take(HEADER_LINES)
                .any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"))
        {
            return Ok(None);
        }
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
        let package = if is_jvm {
            text.lines().find_map(|line| line.strip_prefix("package "))
        } else {
            None
        };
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
            unread_api_line: if names_client {
                first_code_line(&text, UNREAD_APIS)
            } else {
                None
            },
            words: Words::of(&text),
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

    /// Whether the file has this identifier, perhaps in a comment.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.may_have(word) && self.text().contains(word)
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

impl Words {
    fn of(text: &str) -> Self {
        let mut words = Self([0; _]);
        let is_separator =
            |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte);
        for word in text
            .as_bytes()
            .split(is_separator)
            .filter(|word| !word.is_empty())
        {
            let bit = words.bit(word);
            words.0[bit / 64] |= 1 << (bit % 64);
        }
        words
    }

    fn bit(&self, word: &[u8]) -> usize {
        xxhash_rust::xxh3::xxh3_64(word) as usize % (self.0.len() * 64)
    }

    fn may_have(&self, word: &str) -> bool {
        let bit = self.bit(word.as_bytes());
        self.0[bit / 64] & (1 << (bit % 64)) != 0
    }
}

fn is_minified(text: &str) -> bool {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
    // A short file is quick to parse, whatever its shape.
    text.len() > LONGEST_MEAN_LINE * (lines + 10)
}

/// Imports and comments do not count.
fn first_code_line(text: &str, signs: &[&str]) -> Option<usize> {
    if !signs.iter().any(|sign| text.contains(sign)) {
        return None;
    }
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
    if !matches!(ecosystem, Ecosystem::Jvm | Ecosystem::Go) {
        return outline;
    }
    for line in text.lines() {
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
