//! Spring's `spring.config.import`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Reading;
use super::application::names;
use crate::lint::document::{Document, Syntax};
use crate::lint::relaxed::after;

/// Makes each imported file a layer of the application that imports it, above the file that names it.
///
/// Returns the homes of the applications that import something which is not among the input.
pub fn follow(reading: &mut Reading<'_>) -> BTreeSet<PathBuf> {
    let mut incomplete = BTreeSet::new();
    let mut imported = BTreeSet::new();
    let mut layers = Vec::new();
    for importer in &reading.documents {
        let imports = importer
            .entries
            .iter()
            .filter(|entry| after(entry, "spring.config.import").is_some());
        for import in imports {
            for location in names(&import.value) {
                let files: Vec<_> = reading
                    .documents
                    .iter()
                    .filter(|document| is_at(document, &location, importer))
                    .collect();
                imported.extend(files.iter().map(|file| file.file.clone()));
                layers.extend(files.iter().map(|file| layer(file, importer)));
                // A local file that may be missing is usually a developer's own.
                let may_be_missing = ["optional:file:", "optional:classpath:"]
                    .iter()
                    .any(|kind| location.starts_with(kind));
                if files.is_empty() && !may_be_missing {
                    incomplete.insert(importer.home.clone());
                    let place = format!("{}:{}", import.file.display(), import.line);
                    reading.gaps.push(format!(
                        "{place}: the settings that spring.config.import brings in"
                    ));
                }
            }
        }
    }
    reading
        .documents
        .retain(|document| !imported.contains(&document.file));
    reading.documents.extend(layers);
    incomplete
}

fn is_at(document: &Document, location: &str, importer: &Document) -> bool {
    let path = location.rsplit(':').next().unwrap_or(location);
    let path = path
        .split('[')
        .next()
        .unwrap_or(path)
        .trim_start_matches("./")
        .trim_start_matches('/');
    let is_visible = match (&importer.project, &document.project) {
        (Some(own), Some(other)) => own.includes(other),
        _ => importer.home == document.home,
    };
    !path.is_empty()
        && document.file.ends_with(path)
        && document.file != importer.file
        && is_visible
}

/// The file under the importer's name, so that it has the importer's profile and rank.
fn layer(file: &Document, importer: &Document) -> Document {
    let mut layer = Document {
        name: importer.name.clone(),
        home: importer.home.clone(),
        project: importer.project.clone(),
        ..file.clone()
    };
    if file.syntax != Syntax::Variables {
        layer.syntax = importer.syntax;
    }
    layer
}
