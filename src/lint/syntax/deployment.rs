//! Finds the environments and files inside Compose files, Kubernetes manifests and Helm values.

use super::{SyntaxError, documents, variables};
use crate::lint::document::{Document, Entry, Syntax, last, sections, under};
use crate::lint::version::{ANY, Release, Version};

const ENVIRONMENTS: [&str; 5] = [
    ".environment.",
    ".env.",
    ".extraEnv.",
    ".extraEnvVars.",
    ".environmentVariables.",
];

const HELM_OVERRIDES: &str = "configurationOverrides.";

/// The documents that `document` holds, or else itself.
pub fn unpack(document: Document) -> Result<Vec<Document>, SyntaxError> {
    if document.syntax != Syntax::Yaml || document.has_prefix("spring.") {
        return Ok(vec![document]);
    }
    match document.get("kind").map(|kind| kind.value.as_str()) {
        Some("ConfigMap") => config_map(&document, "data."),
        Some("Secret") => config_map(&document, "stringData."),
        Some("List") => {
            let items = sections(&document.entries, |path| {
                path.strip_prefix("items.")?.split_once('.')
            });
            let items = items
                .into_values()
                .filter_map(|entries| document.part(&document.name, entries));
            let items =
                items.filter(|item| item.get("kind").is_none_or(|kind| kind.value != "List"));
            Ok(items.map(unpack).collect::<Result<Vec<_>, _>>()?.concat())
        }
        // The charts of Confluent's images keep a worker's or a broker's file under this key.
        _ if document.has_prefix(HELM_OVERRIDES) => {
            let release = document
                .get("image")
                .zip(document.get("imageTag"))
                .and_then(|(image, tag)| release(&format!("{}:{}", image.value, tag.value)));
            let file = document.part(&document.name, under(&document.entries, HELM_OVERRIDES));
            Ok(Vec::from_iter(
                file.map(|file| Document { release, ..file }),
            ))
        }
        _ => {
            let mut found = environments(&document);
            found.extend(
                (!document.has_prefix("services.") || found.is_empty()).then_some(document),
            );
            Ok(found)
        }
    }
}

fn config_map(map: &Document, prefix: &str) -> Result<Vec<Document>, SyntaxError> {
    let name = map
        .get("metadata.name")
        .map_or(&map.name, |name| &name.value);
    let (files, variables): (Vec<_>, Vec<_>) = under(&map.entries, prefix)
        .into_iter()
        .partition(|entry| entry.value.contains('\n'));
    let mut found = Vec::from_iter(environment(
        map,
        name,
        variables.iter().map(|entry| variable(entry, &entry.path)),
    ));
    for file in files {
        let inner = match documents(&map.file, &file.path, &file.value) {
            Ok(inner) => inner,
            Err(error) if file.value.contains("kafka") => {
                return Err(SyntaxError {
                    line: error.line + file.line,
                    ..error
                });
            }
            Err(_) => continue,
        };
        for mut document in inner {
            document
                .entries
                .iter_mut()
                .for_each(|entry| entry.line += file.line);
            found.push(Document {
                home: name.into(),
                ..document
            });
        }
    }
    Ok(found)
}

fn environments(document: &Document) -> Vec<Document> {
    let owners = sections(&document.entries, |path| {
        // What `x-` extensions of Compose hold counts where a service merges it.
        if path.starts_with("x-") {
            return None;
        }
        let at_top = |word: &&str| Some(("", path.strip_prefix(&word[1..])?));
        ENVIRONMENTS
            .iter()
            .find_map(|word| path.split_once(word).or_else(|| at_top(word)))
    });
    let resource = document
        .get("metadata.name")
        .map_or(document.stem(), |name| &name.value);
    let container = |(owner, entries): (&String, &Vec<Entry>)| {
        let name = owner.strip_prefix("services.").unwrap_or(resource);
        let image = document.get(&format!("{owner}.image"));
        Some(Document {
            release: image.and_then(|image| release(&image.value)),
            ..environment(document, name, assignments(entries))?
        })
    };
    owners.iter().filter_map(container).collect()
}

/// The Java client inside an image of Kafka or Kafka Connect.
fn release(image: &str) -> Option<Release> {
    let (name, tag) = image.rsplit_once(':')?;
    let tag: Version = tag.rsplit("kafka-").next()?.parse().ok()?;
    let version = match tag {
        // Debezium 1.8 and 1.9 are left out, since they came with clients from both sides of a change.
        Version(0, ..) | Version(1, ..=7, _) if name.contains("debezium/") => Version(2, ANY, ANY),
        Version(2, ..) | Version(3, ..=1, _) if name.contains("debezium/") => Version(3, ANY, ANY),
        Version(3, ..) if name.contains("debezium/") => Version(4, ANY, ANY),
        _ if name.contains("confluentinc/cp-")
            || name.ends_with("/kafka") && !name.contains("debezium/") =>
        {
            tag
        }
        _ => return None,
    };
    Some(Release::stated(version, format!("the image {image}")))
}

/// Reads `NAME: value`, `- NAME=value`, and `- name: NAME` with `value` or `valueFrom`.
fn assignments(entries: &[Entry]) -> impl Iterator<Item = Entry> {
    let item = |entry: &Entry| {
        entry
            .path
            .split('.')
            .next()
            .and_then(|index| index.parse::<usize>().ok())
    };
    entries
        .chunk_by(move |a, b| item(a).is_some() && item(a) == item(b))
        .map(move |fields| {
            let first = &fields[0];
            let Some(index) = item(first) else {
                return variable(first, &first.path);
            };
            if let Some(name) = last(fields, &format!("{index}.name")) {
                let value = last(fields, &format!("{index}.value")).cloned();
                return variable(
                    &value.unwrap_or_else(|| name.with_value("${valueFrom}")),
                    &name.value,
                );
            }
            let (name, value) = first
                .value
                .split_once('=')
                .unwrap_or((&first.value, "${inherited}"));
            variable(
                &Entry::new(name, value, &format!("- {name}="), &first.file, first.line),
                name,
            )
        })
}

/// Names with dots reach Spring as they are.
fn variable(entry: &Entry, name: &str) -> Entry {
    let variable = variables::variable(entry, name);
    if name.contains('.') {
        Entry {
            path: name.into(),
            is_variable: false,
            ..variable
        }
    } else {
        variable
    }
}

fn environment(
    document: &Document,
    name: &str,
    variables: impl Iterator<Item = Entry>,
) -> Option<Document> {
    Some(Document {
        syntax: Syntax::Variables,
        ..document.part(name, variables.collect())?
    })
}
