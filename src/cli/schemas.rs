//! The options that supply schemas.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::payload::Schemas;

#[derive(clap::Args)]
#[command(next_help_heading = "Schemas (not needed if the copy has the _schemas topic)")]
pub struct SchemaArgs {
    /// The Avro schema that the values were written with, framed or bare; repeat it for several versions
    #[arg(long, value_name = "FILE")]
    avro_schema: Vec<PathBuf>,

    /// The .proto file that the values were written with, framed or bare
    #[arg(long, value_name = "FILE")]
    proto: Option<PathBuf>,

    /// The message in --proto, such as shop.Payment
    #[arg(long, value_name = "NAME", requires = "proto")]
    message: Option<String>,

    /// A schema registry's export: its answer to GET /schemas, or files named by id, such as 17.avsc
    #[arg(long, value_name = "DIR")]
    schemas: Option<PathBuf>,
}

impl SchemaArgs {
    /// The flags that a suggested command must repeat to read the same keys.
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let text = |path: &PathBuf| path.display().to_string();
        let avro = self.avro_schema.iter();
        avro.map(|file| ("--avro-schema", text(file)))
            .chain(self.proto.iter().map(|file| ("--proto", text(file))))
            .chain(self.message.iter().map(|name| ("--message", name.clone())))
            .chain(self.schemas.iter().map(|path| ("--schemas", text(path))))
            .collect()
    }

    pub fn load(&self) -> Result<Schemas> {
        let cannot_use =
            |flag: &str, path: &PathBuf| format!("cannot use {flag} {}", path.display());
        let mut schemas = Schemas::default();
        for file in &self.avro_schema {
            schemas
                .load_avro(file)
                .with_context(|| cannot_use("--avro-schema", file))?;
        }
        if let Some(file) = &self.proto {
            schemas
                .load_proto(file, self.message.as_deref())
                .with_context(|| cannot_use("--proto", file))?;
        }
        if let Some(folder) = &self.schemas {
            schemas
                .load_export(folder)
                .with_context(|| cannot_use("--schemas", folder))?;
        }
        Ok(schemas)
    }
}
