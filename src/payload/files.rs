//! Schemas that the user supplies.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::schemas::{Given, Registration};
use super::{Schemas, avro, protobuf};

impl Schemas {
    /// Reads with this Avro schema what no registered schema explains.
    pub fn give_avro(&mut self, source: &str) -> Result<()> {
        self.given
            .push(Given::Avro(avro::Schema::parse(&[source])?));
        Ok(())
    }

    /// The same for a `.proto` file. A payload without framing needs `message`, unless the file has only one.
    ///
    /// `import` gives the text of an imported file. One that it lacks matters only if the key lies in its types.
    pub fn give_proto(
        &mut self,
        source: &str,
        message: Option<&str>,
        import: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let mut files = vec![protobuf::parse("", source)?];
        let mut seen = HashSet::new();
        let mut pending = files[0].dependency.clone();
        while let Some(name) = pending.pop() {
            if seen.insert(name.clone())
                && let Some(source) = import(&name)
            {
                let file = protobuf::parse(&name, &source)
                    .with_context(|| format!("in the import {name}"))?;
                pending.extend(file.dependency.iter().cloned());
                files.push(file);
            }
        }
        let schema = protobuf::Schema::link(files);
        let message = message
            .map(|name| schema.named(name))
            .transpose()?
            .or(schema.only_message());
        self.given.push(Given::Protobuf(schema, message));
        Ok(())
    }

    pub fn load_avro(&mut self, file: &Path) -> Result<()> {
        self.give_avro(&read_schema(file)?)
    }

    /// Imports are sought from the file's folder upwards.
    pub fn load_proto(&mut self, file: &Path, message: Option<&str>) -> Result<()> {
        let absolute = std::path::absolute(file)?;
        let import = |name: &str| {
            let mut candidates = absolute.ancestors().skip(1).map(|folder| folder.join(name));
            read(&candidates.find(|candidate| candidate.is_file())?).ok()
        };
        self.give_proto(&read_schema(file)?, message, import)
    }

    /// Loads a file, or a folder of files, that hold a registry's answers or are named by schema id.
    pub fn load_export(&mut self, path: &Path) -> Result<()> {
        let mut count = 0;
        for entry in walkdir::WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
        {
            let file = entry?.into_path();
            let is_candidate = file
                .extension()
                .and_then(|extension| extension.to_str())
                .is_none_or(|extension| {
                    ["json", "jsonl", "ndjson", "avsc", "proto", "txt"]
                        .contains(&&*extension.to_lowercase())
                });
            if file.is_file() && is_candidate {
                for registration in registrations(&file, read(&file)?) {
                    self.register(registration, true);
                    count += 1;
                }
            }
        }
        ensure!(
            count > 0,
            "it holds no schema with an id. Save the registry's answer to GET /schemas there, \
             or name each schema by its id, such as 17.avsc or 18.proto"
        );
        Ok(())
    }
}

fn registrations(file: &Path, text: String) -> Vec<Registration> {
    let documents = serde_json::Deserializer::from_str(&text)
        .into_iter()
        .map_while(Result::ok);
    let answers = documents.flat_map(|document| {
        if let Value::Array(list) = document {
            list
        } else {
            vec![document]
        }
    });
    let mut found: Vec<Registration> = answers
        .filter_map(|answer| serde_json::from_value(answer).ok())
        .collect();
    if found.is_empty() {
        let schema_type = if file
            .extension()
            .is_some_and(|extension| extension == "proto")
        {
            "PROTOBUF"
        } else if text.contains("\"properties\"") && !text.contains("\"fields\"") {
            "JSON"
        } else {
            "AVRO"
        };
        found.push(Registration {
            schema_type: Some(schema_type.into()),
            schema: text,
            ..Default::default()
        });
    }
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let named = stem
        .trim_start_matches("schema")
        .trim_start_matches(['-', '_', 'i', 'd'])
        .parse()
        .ok();
    found
        .into_iter()
        .filter_map(|one| {
            Some(Registration {
                id: Some(one.id.or(named)?),
                ..one
            })
        })
        .collect()
}

/// The schema in a file, which may be a registry's answer as it was saved.
fn read_schema(file: &Path) -> Result<String> {
    let text = read(file)?;
    Ok(serde_json::from_str::<Registration>(&text).map_or(text, |answer| answer.schema))
}

fn read(file: &Path) -> Result<String> {
    let mut text = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(File::open(file)?);
    io::copy(&mut decoder, &mut text)?;
    Ok(String::from_utf8_lossy(&text).into())
}
