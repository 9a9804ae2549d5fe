//! Finds and reads the files to lint.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use walkdir::{DirEntry, WalkDir};

use super::client::Client;
use super::document::Document;
use super::rules::{no_kafka_client, unreadable_config};
use super::version::Release;
use super::{Options, log, project, syntax};
use crate::report::{Finding, NotCovered, Severity, words};

/// Anything larger is read as a log.
const LARGEST_CONFIG: usize = 4 << 20;
const EXTENSIONS: &[&str] = &[
    "properties",
    "yml",
    "yaml",
    "json",
    "conf",
    "config",
    "cfg",
    "env",
    "sql",
];
const SKIPPED_FOLDERS: &[&str] = &[
    "target",
    "build",
    "out",
    "obj",
    "dist",
    "node_modules",
    "vendor",
    "venv",
];
/// In a folder, only files with one of these words are parsed.
const SIGNS: &[&str] = &[
    "kafka",
    "bootstrap",
    "acks",
    "idempot",
    "connector",
    "messaging",
    "spring",
    "replica",
    "guarantee",
    "converter",
    "serializer",
    "in.flight",
    "transactional.id",
    "isolation.level",
    "group.id",
    "unclean",
];

#[derive(Default)]
pub struct Input {
    pub documents: Vec<Document>,
    pub logged: Vec<Client>,
    /// Files that were asked for by name and parsed, in each of which a dialect must find something.
    pub named: Vec<Arc<Path>>,
    pub problems: Vec<Finding>,
    pub not_covered: Vec<NotCovered>,
    releases: HashMap<PathBuf, Option<Release>>,
}

impl Input {
    /// `-` stands for `stdin`.
    pub fn read(paths: &[PathBuf], mut stdin: impl Read, options: &Options) -> Result<Self> {
        let mut input = Self::default();
        let mut names = HashMap::<_, usize>::new();
        paths
            .iter()
            .for_each(|path| *names.entry(path.file_name()).or_default() += 1);
        // Files that are named together layer, unless one name turns up in several folders.
        let is_one_application = names.values().all(|count| *count == 1);
        for path in paths {
            let result = match path {
                _ if path.as_os_str() == "-" => {
                    input.add(Path::new("stdin"), &mut stdin, true, options)
                }
                _ if path.is_dir() => input.folder(path, options),
                _ => input.file(path, true, is_one_application, options),
            };
            result.with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(input)
    }

    fn folder(&mut self, folder: &Path, options: &Options) -> io::Result<()> {
        for entry in WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || is_wanted(entry))
        {
            let result = entry.map_err(io::Error::from).and_then(|entry| {
                let path = entry.path().strip_prefix("./").unwrap_or(entry.path());
                if path.is_file() {
                    self.file(path, false, false, options)
                } else {
                    Ok(())
                }
            });
            self.not_covered.extend(result.err().map(|error| {
                NotCovered::new(format!("A file under {}: {error}", folder.display()))
            }));
        }
        Ok(())
    }

    fn file(
        &mut self,
        path: &Path,
        is_named: bool,
        is_one_application: bool,
        options: &Options,
    ) -> io::Result<()> {
        let first = self.documents.len();
        self.add(path, File::open(path)?, is_named, options)?;
        if self.documents.len() == first {
            return Ok(());
        }
        let absolute = std::path::absolute(path)?;
        let folder = absolute.parent().unwrap_or(&absolute);
        let module = project::module(folder);
        let release = module.as_ref().and_then(|module| {
            self.releases
                .entry_ref(module)
                .or_insert_with(|| project::release(module))
                .clone()
        });
        let beside = folder
            .parent()
            .filter(|_| folder.ends_with("config"))
            .unwrap_or(folder);
        let home = module.unwrap_or_else(|| {
            if is_one_application {
                PathBuf::new()
            } else {
                beside.into()
            }
        });
        for document in &mut self.documents[first..] {
            // A ConfigMap is a home of its own.
            document.home = home.join(&document.home);
            document.release.clone_from(&release);
        }
        Ok(())
    }

    pub fn add(
        &mut self,
        path: &Path,
        mut reader: impl Read,
        is_named: bool,
        options: &Options,
    ) -> io::Result<()> {
        let (file, mut head) = (Arc::from(path), Vec::new());
        reader
            .by_ref()
            .take(LARGEST_CONFIG as u64 + 1)
            .read_to_end(&mut head)?;
        let is_large = head.len() > LARGEST_CONFIG;
        if is_named && (is_large || log::is_log(&String::from_utf8_lossy(&head))) {
            return self.log(&file, head.chain(reader), is_large, options);
        }
        let text = String::from_utf8_lossy(&head);
        let lower = text.to_ascii_lowercase().replace('\0', "");
        if !is_named && !SIGNS.iter().any(|sign| lower.contains(sign)) {
            return Ok(());
        }
        let parsed = match text.contains('\0') {
            _ if is_large => Err((1, format!("it is larger than {} MiB", LARGEST_CONFIG >> 20))),
            true => Err((1, "it is UTF-16 or binary, and eos reads UTF-8".into())),
            false => syntax::parse(&file, &text).map_err(|error| (error.line, error.message)),
        };
        match parsed {
            Ok(documents) => {
                self.documents.extend(documents);
                self.named.extend(is_named.then_some(file));
            }
            Err((line, why)) if is_named => self
                .problems
                .push(unreadable_config::finding(path, line, &why)),
            Err((line, why)) if is_large || text.contains("{{") || !lower.contains("kafka") => {
                let why = if is_large || !text.contains("{{") {
                    &why
                } else {
                    "it is a template; lint what it renders to"
                };
                self.not_covered
                    .push(NotCovered::new(format!("{}:{line}: {why}", path.display())));
            }
            Err((line, why)) => self
                .problems
                .push(unreadable_config::finding(path, line, &why).severity(Severity::Warning)),
        }
        Ok(())
    }

    fn log(
        &mut self,
        file: &Arc<Path>,
        reader: impl Read,
        is_large: bool,
        options: &Options,
    ) -> io::Result<()> {
        let (clients, has_dropped) = log::read(file, reader, options)?;
        if clients.is_empty() {
            let reason = if is_large {
                format!(
                    "it is over {} MiB, so it was read as a log, and ",
                    LARGEST_CONFIG >> 20
                )
            } else {
                String::new()
            };
            self.problems.push(no_kafka_client::finding(
                file,
                &format!("{reason}no client starts in it"),
            ));
        }
        if has_dropped {
            let most = words::count(log::MOST_CLIENTS as u64, "client");
            self.not_covered.push(NotCovered::new(format!(
                "{}: past {most}, only new verdicts and causes are listed",
                file.display()
            )));
        }
        self.logged.extend(clients);
        Ok(())
    }
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    if entry.file_type().is_dir() {
        return !name.starts_with('.')
            && !SKIPPED_FOLDERS.contains(&name.as_str())
            && !entry.path().ends_with("src/test");
    }
    !name.contains("-lock.")
        && name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}
