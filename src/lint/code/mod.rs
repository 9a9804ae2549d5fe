//! Finds the producers that source code builds, and the settings that reach them.
//!
//! [`languages`] turn a file into one small [`tree`], whatever its language. The [`machine`] runs that tree on what is
//! known of each [`value`], with [`idioms`] for the standard libraries and [`injection`] for frameworks. A call in
//! [`constructors`] records a producer, and [`search`] chooses where to start. What the machine cannot follow becomes an
//! unknown value that remembers its line. The result is plain config entries, so the rules never see code.

mod calls;
mod channels;
mod constructors;
mod file;
mod idioms;
mod injection;
mod languages;
mod machine;
mod maps;
mod names;
mod program;
mod search;
mod tree;
mod value;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub use self::channels::{Channel, Usage, channels};
pub use self::file::{LARGEST_SOURCE, SourceFile, mentions_client};
pub use self::languages::Language;
pub use self::program::{FileIdx, Program, nearness};
pub use self::search::producers;
pub use self::value::Place;
use super::document::Entry;
use super::libraries::Library;
use super::project::Project;

/// What kind of thing the code builds, which decides how its config is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Producer,
    /// Spring's `DefaultKafkaProducerFactory`, which replaces the one that Boot would make.
    SpringFactory,
    /// Changes to the factory that Boot makes.
    FactoryCustomizer,
    Streams,
    FlinkSink,
}

/// A producer that code builds.
pub struct Built {
    pub api: Api,
    pub library: &'static Library,
    pub name: String,
    pub file: Arc<Path>,
    pub line: usize,
    pub project: Option<Arc<Project>>,
    /// The delivery settings that it is given, the strongest last. An unknown value is a placeholder.
    pub entries: Vec<Entry>,
    /// Where code that eos could not follow may have set any key. `entries` were set after that.
    pub lost_at: Option<Place>,
}

/// What the code would find around it as it runs, and what it turned out to use.
pub struct Surroundings<'a> {
    /// The application's properties under one profile.
    properties: &'a [Entry],
    variables: Vec<&'a Entry>,
    reach: &'a RefCell<Reach>,
}

/// How far the runs got outside the code.
#[derive(Default)]
pub struct Reach {
    /// The config files that code loads.
    pub loaded: BTreeSet<Arc<Path>>,
    /// Where a producer may be that no run saw, and why.
    pub gaps: BTreeSet<String>,
}

impl<'a> Surroundings<'a> {
    pub fn new(
        properties: &'a [Entry],
        variables: Vec<&'a Entry>,
        reach: &'a RefCell<Reach>,
    ) -> Self {
        Self {
            properties,
            variables,
            reach,
        }
    }

    fn properties(&self) -> &'a [Entry] {
        self.properties
    }

    fn definitions_of(&self, variable: &str) -> Vec<&'a Entry> {
        self.variables
            .iter()
            .copied()
            .filter(|entry| &*entry.key == variable)
            .collect()
    }

    /// The variable that gives a setting whose class may put a prefix before its name.
    fn variable_ending_in(&self, name: &str) -> String {
        let suffix = format!("_{name}");
        let prefixed = self
            .variables
            .iter()
            .find(|entry| entry.key.ends_with(&suffix) && entry.key.contains("KAFKA"));
        match prefixed {
            Some(entry) if self.definitions_of(name).is_empty() => entry.key.to_string(),
            _ => name.into(),
        }
    }

    fn note_loaded(&self, file: &Arc<Path>) {
        self.reach.borrow_mut().loaded.insert(file.clone());
    }

    fn note_gap(&self, place: &Place, why: &str) {
        self.reach.borrow_mut().gaps.insert(format!(
            "{}:{}: {why}",
            place.file.display(),
            place.line
        ));
    }
}
