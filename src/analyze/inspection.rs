//! What every check of a log starts from, and ends with.

use std::path::PathBuf;

use anyhow::Result;

use crate::log::{Catalog, Histories};
use crate::report::{Redaction, words};
use crate::scan::Settings;

#[derive(Default)]
pub struct Inspection {
    pub catalog: Catalog,
    pub settings: Settings,
    pub redaction: Redaction,
    /// As the user named them.
    pub paths: Vec<PathBuf>,
    /// What every suggested command repeats, such as `-b HOST:PORT` or `--avro-schema FILE`.
    pub options: Vec<(&'static str, String)>,
    /// Whether the report is to have pictures, which cost a second pass over the affected partitions.
    pub is_illustrated: bool,
}

impl Inspection {
    /// Runs a pass, and again if other copies can fill the gaps that it has met.
    pub fn survey<T>(
        &mut self,
        pass: impl Fn(&Catalog, &Settings) -> Result<(T, Histories)>,
    ) -> Result<(T, Histories)> {
        loop {
            let (states, histories) = pass(&self.catalog, &self.settings)?;
            if !self.catalog.complete(&histories) {
                return Ok((states, histories));
            }
        }
    }

    /// An eos command over the same paths, to suggest.
    pub fn command(&self, name: &str, arguments: &[&str]) -> String {
        let paths = self
            .paths
            .iter()
            .map(|path| path.to_string_lossy())
            .filter(|path| self.paths.len() > 1 || path != ".");
        let takes_schemas = ["triage", "dupes", "audit", "dump"].contains(&name);
        let is_about_source = |flag: &str| ["-b", "--command-config"].contains(&flag);
        let options = self
            .options
            .iter()
            .filter(|(flag, _)| takes_schemas || is_about_source(flag));
        let options = options.flat_map(|(flag, value)| [(*flag).into(), value.into()]);
        let all = paths
            .chain(arguments.iter().map(|&argument| argument.into()))
            .chain(options);
        all.fold(format!("eos {name}"), |command, word| {
            command + " " + &words::quoted(&word)
        })
    }
}
