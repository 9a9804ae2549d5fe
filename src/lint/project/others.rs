//! The manifests of Node, Go and Python, and those of languages that eos does not read.

use std::path::Path;

use super::{Dependency, Manifest, Standing, read_manifest};
use crate::lint::libraries::*;
use crate::lint::version::{ANY, Version};
use crate::lint::{key, text};

/// A package that talks to Kafka.
pub struct Client {
    name: &'static str,
    /// `None` if eos has no rules for it.
    pub library: Option<&'static Library>,
    /// Whether the package's version is that of the library.
    pub gives_version: bool,
}

const fn library(name: &'static str, library: &'static Library) -> Client {
    Client {
        name,
        library: Some(library),
        gives_version: true,
    }
}

const fn wrapper(name: &'static str, library: &'static Library) -> Client {
    Client {
        name,
        library: Some(library),
        gives_version: false,
    }
}

const fn without_rules(name: &'static str) -> Client {
    Client {
        name,
        library: None,
        gives_version: false,
    }
}

static CLIENTS: &[Client] = &[
    library("kafkajs", &KAFKAJS),
    library("kafka-node", &KAFKA_NODE),
    wrapper("node-rdkafka", &LIBRDKAFKA),
    wrapper("@confluentinc/kafka-javascript", &LIBRDKAFKA),
    without_rules("@platformatic/kafka"),
    library("github.com/IBM/sarama", &SARAMA),
    library("github.com/Shopify/sarama", &SARAMA),
    library("github.com/twmb/franz-go", &FRANZ_GO),
    library("github.com/segmentio/kafka-go", &KAFKA_GO),
    wrapper("github.com/confluentinc/confluent-kafka-go", &LIBRDKAFKA),
    without_rules("github.com/ThreeDotsLabs/watermill-kafka"),
    without_rules("github.com/lovoo/goka"),
    library("kafka-python", &KAFKA_PYTHON),
    library("kafka-python-ng", &KAFKA_PYTHON),
    library("aiokafka", &AIOKAFKA),
    wrapper("confluent-kafka", &LIBRDKAFKA),
    without_rules("pykafka"),
    without_rules("faust"),
    without_rules("faust-streaming"),
    without_rules("quixstreams"),
    wrapper("rdkafka", &LIBRDKAFKA),
    wrapper("Confluent.Kafka", &LIBRDKAFKA),
    wrapper("karafka", &LIBRDKAFKA),
    wrapper("waterdrop", &LIBRDKAFKA),
    wrapper("ext-rdkafka", &LIBRDKAFKA),
    without_rules("ruby-kafka"),
    without_rules("kafka-clients"),
    without_rules("akka-stream-kafka"),
    without_rules("fs2-kafka"),
    without_rules("zio-kafka"),
    without_rules("brod"),
    without_rules("kafka_ex"),
];

/// Python takes an underscore for a dash, and Go puts the major version after the name.
pub fn client(name: &str) -> Option<&'static Client> {
    let name = name.split_once("/v").map_or(name, |(bare, _)| bare);
    CLIENTS
        .iter()
        .find(|client| client.name.len() == name.len() && key::fold(client.name) == key::fold(name))
}

fn own(name: &str, version: Option<Version>, file: &str, line: usize) -> Dependency {
    Dependency {
        name: name.into(),
        version,
        file: file.into(),
        line,
        standing: Standing::Own,
    }
}

pub fn node(folder: &Path) -> Option<Manifest> {
    const FILE: &str = "package.json";
    let source = read_manifest(&folder.join(FILE))?;
    let json: serde_json::Value = serde_json::from_str(&source).ok()?;
    let dependency = |(name, range): (&String, &serde_json::Value)| {
        client(name)?;
        let line = text::line_at(&source, source.rfind(&format!("\"{name}\""))?);
        Some(own(name, newest_in(range.as_str()?), FILE, line))
    };
    Some(Manifest {
        name: json["name"].as_str().unwrap_or_default().into(),
        dependencies: json["dependencies"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(dependency)
            .collect(),
    })
}

pub fn go(folder: &Path) -> Option<Manifest> {
    const FILE: &str = "go.mod";
    let mut manifest = Manifest::default();
    for (number, line) in (1..).zip(read_manifest(&folder.join(FILE))?.lines()) {
        match Vec::from_iter(
            line.split_whitespace()
                .skip_while(|word| *word == "require"),
        )[..]
        {
            ["module", name, ..] => manifest.name = name.into(),
            [name, version, ref rest @ ..] if client(name).is_some() => {
                let standing = if rest.contains(&"indirect") {
                    Standing::Managed
                } else {
                    Standing::Own
                };
                manifest.dependencies.push(Dependency {
                    standing,
                    ..own(name, version.parse().ok(), FILE, number)
                });
            }
            _ => {}
        }
    }
    Some(manifest)
}

pub fn python(folder: &Path, file_names: &[&str]) -> Manifest {
    let mut dependencies = Vec::new();
    for file in ["uv.lock", "poetry.lock"] {
        let source = read_manifest(&folder.join(file)).unwrap_or_default();
        for (name, version) in source.lines().zip(source.lines().skip(1)) {
            if let (Some(name), Some(version)) = (
                name.strip_prefix("name = "),
                version.strip_prefix("version = "),
            ) && client(name.trim_matches('"')).is_some()
            {
                let locked = own(
                    name.trim_matches('"'),
                    version.trim_matches('"').parse().ok(),
                    file,
                    1,
                );
                dependencies.push(Dependency {
                    standing: Standing::Managed,
                    ..locked
                });
            }
        }
    }
    dependencies.extend(mentions(folder, file_names));
    // This fork stopped before kafka-python had idempotence, and numbered its releases past that.
    for fork in dependencies
        .iter_mut()
        .filter(|dependency| dependency.name.ends_with("-ng"))
    {
        fork.version = Some(Version(2, 0, ANY));
    }
    Manifest {
        name: String::new(),
        dependencies,
    }
}

pub fn unread_language(folder: &Path, file_names: &[&str]) -> Manifest {
    Manifest {
        name: String::new(),
        dependencies: mentions(folder, file_names),
    }
}

/// The clients that these files name outside comments, each with the range that follows it.
fn mentions(folder: &Path, file_names: &[&str]) -> Vec<Dependency> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let mut dependencies = Vec::new();
    for file in file_names {
        let source = read_manifest(&folder.join(file)).unwrap_or_default();
        for (number, line) in (1..).zip(source.lines()) {
            let line = line.split('#').next().unwrap_or(line);
            let is_prose = ["name", "description", "keywords"]
                .iter()
                .any(|field| line.trim_start().starts_with(field));
            if is_prose {
                continue;
            }
            for name in line
                .split(|c| !is_in_name(c))
                .filter(|word| client(word).is_some())
            {
                let rest = line.split_once(name).map_or("", |(_, rest)| rest);
                let range = rest
                    .split([';', '@'])
                    .next()
                    .unwrap_or(rest)
                    .split("\",")
                    .next()
                    .unwrap_or(rest);
                dependencies.push(own(name, newest_in(range), file, number));
            }
        }
    }
    dependencies
}

/// The newest version that a range of pip, Poetry or npm allows, unless it has no upper end.
fn newest_in(range: &str) -> Option<Version> {
    let version_in = |text: &str| -> Option<Version> {
        let start = text.find(|c: char| c.is_ascii_digit())?;
        text[start..]
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .next()?
            .parse()
            .ok()
    };
    if let Some((_, bound)) = range.split_once('<') {
        return match version_in(bound)? {
            version if bound.starts_with('=') => Some(version),
            Version(major, 0 | ANY, 0 | ANY) => Some(Version(major.checked_sub(1)?, ANY, ANY)),
            Version(major, minor, 0 | ANY) => Some(Version(major, minor - 1, ANY)),
            version => Some(version),
        };
    }
    match version_in(range)? {
        _ if range.contains(['>', '!']) => None,
        Version(major @ 1.., ..) if range.contains('^') => Some(Version(major, ANY, ANY)),
        Version(major, _, ANY) if range.contains("~=") => Some(Version(major, ANY, ANY)),
        Version(major, minor, _) if range.contains(['~', '^']) => Some(Version(major, minor, ANY)),
        exact => Some(exact),
    }
}
