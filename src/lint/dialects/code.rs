//! Producers that source code builds.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use super::application::is_application_file;
use super::{Reading, flink, spring, streams};
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::code::{
    self, Api, Built, FileIdx, Place, Program, Reach, SourceFile, Surroundings,
};
use crate::lint::document::{Document, Entry, Syntax, is_placeholder};
use crate::lint::key::{self, ACKS, GUARANTEE, IDEMPOTENCE, TRANSACTIONAL_ID};
use crate::lint::libraries::{JAVA, KAFKA_PYTHON, LIBRDKAFKA};
use crate::lint::project::Project;
use crate::lint::relaxed::resolved;
use crate::lint::verdict::{self, Judgement, Verdict};
use crate::report::Evidence;

pub const DIALECT: &str = "code";

/// The source code of the input, as the dialects see it.
pub struct Code<'a> {
    pub program: &'a Program,
    /// Every document, taken by a dialect or not.
    documents: &'a [Document],
    pub reach: RefCell<Reach>,
    /// The files whose producers a framework's dialect has judged, with that framework's properties.
    pub judged: RefCell<hashbrown::HashSet<FileIdx>>,
}

impl<'a> Code<'a> {
    pub fn new(program: &'a Program, documents: &'a [Document]) -> Self {
        Self {
            program,
            documents,
            reach: RefCell::default(),
            judged: RefCell::default(),
        }
    }

    /// The source files of a project, and of the modules that it depends on.
    pub fn files_of(&self, project: Option<&Project>) -> Vec<(FileIdx, &'a SourceFile)> {
        let belongs = |file: &SourceFile| match (project, &file.project) {
            (Some(project), Some(owner)) => project.includes(owner),
            (None, None) => true,
            _ => false,
        };
        self.program
            .files()
            .filter(|(_, file)| belongs(file))
            .collect()
    }

    /// The producers in `files`, for an application with these properties.
    pub fn built(&self, files: &[(FileIdx, &SourceFile)], properties: &[Entry]) -> Vec<Built> {
        let mut built = Vec::new();
        for (index, file) in files.iter().filter(|(_, file)| file.may_build) {
            let surroundings = Surroundings::new(properties, self.variables_for(file), &self.reach);
            built.extend(code::producers(self.program, &surroundings, *index));
            self.judged.borrow_mut().insert(*index);
        }
        built
    }

    pub fn channels(&self, files: &[(FileIdx, &SourceFile)]) -> Vec<code::Channel> {
        let surroundings = Surroundings::new(&[], Vec::new(), &self.reach);
        let annotated = files.iter().filter(|(_, file)| file.may_build);
        annotated
            .flat_map(|(index, _)| code::channels(self.program, &surroundings, *index))
            .collect()
    }

    /// The variables that a file runs with: those of a container named after one of its folders, or else those of the
    /// nearest folder above it that has any.
    fn variables_for(&self, file: &SourceFile) -> Vec<&'a Entry> {
        let environments = || {
            self.documents
                .iter()
                .filter(|document| document.syntax == Syntax::Variables)
        };
        let is_named_after_it = |document: &&Document| {
            file.path
                .iter()
                .any(|folder| folder == document.name.as_str())
                || file
                    .project
                    .as_ref()
                    .is_some_and(|project| project.folder.ends_with(&document.name))
        };
        let is_above = |document: &&Document| file.location.starts_with(&document.home);
        let mut own: Vec<_> = environments().filter(is_named_after_it).collect();
        let has_container = !own.is_empty();
        // A container that is named after another folder runs other code.
        let may_run_it = |document: &&Document| {
            document.is_env_file()
                || !(has_container || document.home.join(&document.name).is_dir())
        };
        let above: Vec<_> = environments().filter(is_above).filter(may_run_it).collect();
        let nearest = above
            .iter()
            .map(|document| document.home.as_os_str().len())
            .max();
        own.extend(
            above
                .iter()
                .filter(|document| Some(document.home.as_os_str().len()) == nearest),
        );
        own.into_iter()
            .flat_map(|document| &document.entries)
            .collect()
    }

    /// The properties of an application whose framework has no dialect that runs its code.
    fn properties_for(&self, file: &SourceFile) -> Vec<Entry> {
        let is_base = |document: &&Document| {
            is_application_file(document)
                && !document.stem().contains('-')
                && file
                    .project
                    .as_ref()
                    .is_some_and(|project| project.folder == document.home)
        };
        let entries: Vec<_> = self
            .documents
            .iter()
            .filter(is_base)
            .flat_map(|document| document.entries.clone())
            .collect();
        resolved(&entries)
    }
}

/// Judges the code that no framework has claimed.
pub fn read(reading: &mut Reading<'_>) {
    let code = &reading.code;
    for (index, file) in code.program.files() {
        if file.may_build && !code.judged.borrow().contains(&index) {
            let built = code.built(&[(index, file)], &code.properties_for(file));
            let producers = built
                .iter()
                .filter(|built| built.api != Api::FactoryCustomizer);
            reading
                .clients
                .extend(producers.map(|built| client(built, reading.options)));
        }
    }
    // A file that code loads is judged there, with whatever the code adds.
    let loaded = code.reach.borrow().loaded.clone();
    reading
        .documents
        .retain(|document| !loaded.contains(&document.file));
    reading.understood.extend(loaded);
}

/// A line of source code, as a document that shows a client to exist.
pub fn document(
    name: &str,
    file: &Arc<Path>,
    line: usize,
    project: Option<&Arc<Project>>,
) -> Document {
    Document {
        home: project
            .map(|project| project.folder.clone())
            .unwrap_or_default(),
        project: project.cloned(),
        ..Document::new(
            file,
            name,
            Syntax::Yaml,
            vec![Entry::new(name, "", "", file, line)],
        )
    }
}

pub fn client(built: &Built, options: &Options) -> Client {
    let mut document = document(&built.name, &built.file, built.line, built.project.as_ref());
    let mut client = match built.api {
        Api::Streams => streams::clients(&document, &built.entries, "", options).swap_remove(0),
        Api::FlinkSink => {
            document
                .entries
                .extend(built.entries.iter().map(flink::as_table_option));
            flink::client(&document, options)
        }
        Api::Producer | Api::SpringFactory | Api::FactoryCustomizer => {
            let mut client = Client::new(
                Role::Producer,
                DIALECT,
                &built.name,
                &document.entries[0],
                built.library,
            )
            .released(&document, options);
            apply(&mut client, built);
            client
        }
    };
    client.name.clone_from(&built.name);
    client.is_in_code = true;
    client.prefix.clear();
    client.doubt = None;
    if client.library.name == KAFKA_PYTHON.name
        && client.release.source.is_none()
        && !client.settings.contains_key(IDEMPOTENCE)
    {
        client.doubt = Some("nothing pins kafka-python, whose default was off before 3.0");
    }
    if let Some(place) = &built.lost_at {
        lose(&mut client, built, place);
    }
    client
}

/// Hands the code's settings to a client.
pub fn apply(client: &mut Client, built: &Built) {
    let library = client.library;
    // Confluent's JavaScript client takes the options of KafkaJS and of librdkafka alike.
    let takes_any_spelling = built
        .project
        .as_ref()
        .is_some_and(|project| project.uses(|name| name.starts_with("@confluentinc/")));
    for entry in &built.entries {
        if library.is_java() || library.name == LIBRDKAFKA.name {
            client.apply(&[entry.at(entry.path.trim_start_matches("default.topic.config."))]);
        } else if library.option_in_code(&entry.path).is_some()
            || library.opts_out(&entry.path)
            || takes_any_spelling
        {
            client.apply(std::slice::from_ref(entry));
        } else if is_placeholder(&entry.value) && library.is_group_of_options(&entry.path) {
            for key in library.keys_in_group(&entry.path) {
                client.set(key, entry);
            }
        } else if key::meant(&entry.path, &[IDEMPOTENCE, ACKS, TRANSACTIONAL_ID]).is_some() {
            client.stray(entry, "the library has no such option here");
        }
    }
    if matches!(built.api, Api::SpringFactory | Api::FactoryCustomizer) {
        spring::make_transactional(client);
    }
}

/// Code that eos could not follow may have set any key. Only what was set after it can still decide.
pub fn lose(client: &mut Client, built: &Built, place: &Place) {
    let judgement = verdict::judge(client);
    let has = |key| {
        built
            .entries
            .iter()
            .any(|entry| entry.path == key && !is_placeholder(&entry.value))
    };
    let is_decided = match built.api {
        Api::Streams => has(GUARANTEE),
        _ => !judgement.cause.is_empty() || client.settings.contains_key(IDEMPOTENCE),
    };
    if client.library.lacks_idempotence(client.version()).is_some() {
        if !client.settings.contains_key(ACKS) {
            client.set(
                ACKS,
                &Entry::new(ACKS, "${unknown}", "", &place.file, place.line),
            );
        }
    } else if is_decided && judgement.verdict.starts() {
        client.doubt = Some("part of its config comes from code that eos could not follow");
    } else {
        let why = format!(
            "eos lost the trail of its config at {}:{}",
            place.file.display(),
            place.line
        );
        let mut unknown = Judgement::new(Verdict::Unknown, why).fix(format!(
            "Set {} after that line, where the producer is built.",
            if built.api == Api::Streams {
                GUARANTEE
            } else {
                client.library.spell(IDEMPOTENCE)
            }
        ));
        if client.library.name == JAVA.name {
            unknown
                .fix
                .get_or_insert_default()
                .push_str(" Or lint the application's start-up log.");
        }
        unknown.evidence.push(
            Evidence::new("any key may be set here")
                .file(&place.file)
                .line(place.line),
        );
        client.ruling = Some(unknown);
    }
}
