//! Reads the files to lint, and sorts them into configs, logs, source code and manifests.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result};
use hashbrown::HashSet;

use super::allowances::{self, Allowances, Comment, Settings};
use super::client::Client;
use super::code::{self, LARGEST_SOURCE, Language, SourceFile};
use super::document::{Document, Syntax};
use super::project::{Ecosystem, Project, Projects};
use super::rules::{no_kafka_client, unreadable_config};
use super::syntax::{LARGEST_CONFIG, SyntaxError};
use super::{Options, log, syntax, text, walk};
use crate::report::{Finding, Severity, words};

const CONFIG_EXTENSIONS: &[&str] = &[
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
/// Read only if code loads them.
const RESOURCE_EXTENSIONS: &[&str] = &["ini", "toml"];
/// Languages that have Kafka clients, and that eos does not read.
const UNREAD_LANGUAGES: &[(&str, &str)] = &[
    ("scala", "Scala"),
    ("groovy", "Groovy"),
    ("clj", "Clojure"),
    ("cs", "C#"),
    ("rs", "Rust"),
    ("rb", "Ruby"),
    ("php", "PHP"),
    ("ex", "Elixir"),
    ("c", "C"),
    ("cc", "C++"),
    ("cpp", "C++"),
    ("ipynb", "Jupyter"),
];

/// In a folder, only configs with one of these words are kept.
static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let signs = [
        "kafka",
        "bootstrap",
        "acks",
        "idempot",
        "retries",
        "connector",
        "messaging",
        "spring",
        "replication",
        "insync",
        "replica.lag",
        "guarantee",
        "converter",
        "serializer",
        "in.flight",
        "transactional.id",
        "isolation.level",
        "group.id",
        "unclean",
    ];
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(signs)
        .expect("the signs are few and short")
});

#[derive(Default)]
pub struct Input {
    pub documents: Vec<Document>,
    pub logged: Vec<Client>,
    pub sources: Vec<SourceFile>,
    /// The config files that source code could load.
    pub resources: Vec<PathBuf>,
    /// The projects whose manifests lie in a folder that was searched.
    pub manifests: Vec<Manifest>,
    /// The files with a producer in a language that eos does not read, by language.
    pub unread: BTreeMap<&'static str, Vec<Arc<Path>>>,
    /// Configs that were asked for by name, in each of which a dialect must find something.
    pub named: Vec<Arc<Path>>,
    pub allowances: Allowances,
    pub problems: Vec<Finding>,
    pub gaps: Vec<String>,
}

pub struct Manifest {
    /// The project's folder, as reports show it.
    pub folder: PathBuf,
    pub project: Arc<Project>,
}

/// What one file in a folder holds.
struct Found {
    path: Arc<Path>,
    content: Content,
    comments: Vec<Comment>,
}

enum Content {
    Config(Vec<Document>),
    Source(Box<SourceFile>),
    Manifest(Arc<Project>),
    UnreadLanguage(&'static str),
    Problem(Box<Finding>),
    /// Why the file is not covered.
    Gap(String),
}

impl Input {
    /// `-` stands for `stdin`.
    pub fn read(paths: &[PathBuf], mut stdin: impl Read, options: &Options) -> Result<Self> {
        let mut input = Self::default();
        let projects = Projects::default();
        // Files that are named together layer, unless one name turns up in several folders.
        let is_one_application =
            HashSet::<_>::from_iter(paths.iter().map(|path| path.file_name())).len() == paths.len();
        let mut settings_files = Vec::new();
        for path in paths {
            let settings_file = Settings::find(path);
            let settings = settings_file.as_deref().map(Settings::read).transpose()?;
            let result = if path.as_os_str() == "-" {
                input.add_named(Path::new("stdin"), &mut stdin, options)
            } else if path.is_dir() {
                input.add_folder(path, settings.as_ref(), &projects);
                Ok(())
            } else {
                input.add_file(path, is_one_application, &projects, options)
            };
            result.with_context(|| format!("cannot read {}", path.display()))?;
            if !settings_files.contains(&settings_file) {
                settings_files.push(settings_file);
                input.allowances.settings.extend(settings);
            }
        }
        projects.link();
        Ok(input)
    }

    fn add_folder(&mut self, folder: &Path, settings: Option<&Settings>, projects: &Projects) {
        let read = |path: &Path| {
            let path = Arc::from(path);
            let mut comments = Vec::new();
            let content = classify(&path, projects, &mut comments)
                .unwrap_or_else(|error| Some(Content::Gap(format!("{}: {error}", path.display()))));
            Some(Found {
                content: content?,
                path,
                comments,
            })
        };
        let (found, errors) = walk::walk(folder, settings, read);
        self.gaps.extend(errors);
        for Found {
            path,
            content,
            comments,
        } in found
        {
            self.allowances.comments.extend(comments);
            self.keep(path, content);
        }
    }

    fn keep(&mut self, path: Arc<Path>, content: Content) {
        match content {
            Content::Config(documents) => {
                self.resources.push(path.to_path_buf());
                self.documents.extend(documents);
            }
            Content::Source(file) => self.sources.push(*file),
            Content::Manifest(project)
                if self
                    .manifests
                    .iter()
                    .any(|known| Arc::ptr_eq(&known.project, &project)) => {}
            Content::Manifest(project) => self.manifests.push(Manifest {
                folder: path.parent().unwrap_or(&path).into(),
                project,
            }),
            Content::UnreadLanguage(language) => {
                self.unread.entry(language).or_default().push(path)
            }
            Content::Problem(finding) => self.problems.push(*finding),
            Content::Gap(message) => self.gaps.push(message),
        }
    }

    fn add_file(
        &mut self,
        path: &Path,
        is_one_application: bool,
        projects: &Projects,
        options: &Options,
    ) -> io::Result<()> {
        if let Some(language) = Language::of(path) {
            let source = text::read(path, LARGEST_SOURCE)?;
            self.add_source(path, source, language, || {
                projects.nearest(&folder_of(path), language.ecosystem)
            });
            return Ok(());
        }
        let first = self.documents.len();
        self.add_named(path, File::open(path)?, options)?;
        self.resources.push(path.into());
        settle(
            &mut self.documents[first..],
            path,
            projects,
            is_one_application,
        );
        Ok(())
    }

    pub fn add_source(
        &mut self,
        path: &Path,
        source: String,
        language: &'static Language,
        project: impl FnOnce() -> Option<Arc<Project>>,
    ) {
        let path = Arc::from(path);
        self.allowances
            .comments
            .extend(allowances::comments(&path, &source));
        if let Some(content) = source_content(&path, source, language, project) {
            self.keep(path, content);
        }
    }

    /// Reads a config or a log that the user has named.
    pub fn add_named(
        &mut self,
        path: &Path,
        mut reader: impl Read,
        options: &Options,
    ) -> io::Result<()> {
        let file = Arc::from(path);
        let head = read_head(&mut reader)?;
        let text = String::from_utf8_lossy(&head);
        let is_large = head.len() > LARGEST_CONFIG;
        if is_large || log::is_log(&text) {
            return self.add_log(&file, head.as_slice().chain(reader), is_large, options);
        }
        self.allowances
            .comments
            .extend(allowances::comments(path, &text));
        match syntax::parse(&file, &text) {
            Ok(documents) => {
                self.documents
                    .extend(documents.into_iter().map(|document| Document {
                        is_named: true,
                        ..document
                    }));
                self.named.push(file);
            }
            Err(error) => {
                self.problems
                    .push(unreadable_config::finding(path, error.line, &error.message))
            }
        }
        Ok(())
    }

    fn add_log(
        &mut self,
        file: &Arc<Path>,
        reader: impl Read,
        is_large: bool,
        options: &Options,
    ) -> io::Result<()> {
        let started = log::read(file, reader, options)?;
        if started.clients.is_empty() {
            let why = if is_large {
                format!(
                    "it is over {} MiB, so it was read as a log, and no client starts in it",
                    LARGEST_CONFIG >> 20
                )
            } else {
                "no client starts in it".into()
            };
            self.problems.push(no_kafka_client::finding(file, &why));
        }
        if started.has_dropped {
            let most = words::count(log::MOST_CLIENTS as u64, "client");
            self.gaps.push(format!(
                "{}: past {most}, only new verdicts and causes are listed",
                file.display()
            ));
        }
        self.logged.extend(started.clients);
        Ok(())
    }
}

fn read_head(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader
        .take(LARGEST_CONFIG as u64 + 1)
        .read_to_end(&mut head)?;
    Ok(head)
}

fn folder_of(file: &Path) -> PathBuf {
    let mut folder = text::absolute(file);
    folder.pop();
    folder
}

/// Reads a file that was found in a folder, if its name says that it can matter.
fn classify(
    path: &Arc<Path>,
    projects: &Projects,
    comments: &mut Vec<Comment>,
) -> io::Result<Option<Content>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase())
        .unwrap_or_default();
    if let Some(ecosystem) = Ecosystem::of_manifest(&name) {
        let Some(project) = projects.of_manifest(&text::absolute(path), ecosystem) else {
            return Ok(None);
        };
        if !project.is_unreadable && project.clients().next().is_none() {
            return Ok(None);
        }
        let manifest = text::read(path, LARGEST_SOURCE)?;
        comments.extend(allowances::comments(path, &manifest));
        if project.is_unreadable {
            let gap = format!(
                "{} does not parse, so its Kafka client is unknown",
                path.display()
            );
            return Ok(code::mentions_client(&manifest).then_some(Content::Gap(gap)));
        }
        return Ok(Some(Content::Manifest(project)));
    }
    if let Some(language) = Language::of(path) {
        let source = text::read(path, LARGEST_SOURCE)?;
        comments.extend(allowances::comments(path, &source));
        return Ok(source_content(path, source, language, || {
            projects.nearest(&folder_of(path), language.ecosystem)
        }));
    }
    if let Some((_, language)) = UNREAD_LANGUAGES
        .iter()
        .find(|(known, _)| *known == extension)
    {
        let source = text::read(path, LARGEST_SOURCE)?;
        let has_producer = code::mentions_client(&source) && source.contains("roducer");
        return Ok(has_producer.then_some(Content::UnreadLanguage(language)));
    }
    if !CONFIG_EXTENSIONS.contains(&extension.as_str()) {
        return Ok(RESOURCE_EXTENSIONS
            .contains(&extension.as_str())
            .then(|| Content::Config(Vec::new())));
    }
    let head = read_head(&mut File::open(path)?)?;
    let text = String::from_utf8_lossy(&head);
    comments.extend(allowances::comments(path, &text));
    Ok(Some(config_content(path, &text, projects)))
}

fn source_content(
    path: &Arc<Path>,
    source: String,
    language: &'static Language,
    project: impl FnOnce() -> Option<Arc<Project>>,
) -> Option<Content> {
    match SourceFile::new(path, source, language, project) {
        Ok(file) => Some(Content::Source(file?.into())),
        Err(skip) => Some(Content::Gap(format!(
            "{} was not read: {skip}",
            path.display()
        ))),
    }
}

fn config_content(path: &Arc<Path>, text: &str, projects: &Projects) -> Content {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_application = ["application", "bootstrap", "appsettings"]
        .iter()
        .any(|stem| name.starts_with(stem));
    // UTF-16 has a zero byte after each letter.
    let has_sign =
        SIGNS.is_match(text) || (text.contains('\0') && SIGNS.is_match(&text.replace('\0', "")));
    if !is_application && (!has_sign || is_api_description(text)) {
        return Content::Config(Vec::new());
    }
    match syntax::parse(path, text) {
        Ok(mut documents) => {
            let is_telling = |document: &Document| {
                document.entries.iter().any(|entry| {
                    SIGNS.is_match(&entry.path) || entry.value.starts_with("kafka.strimzi.io/")
                })
            };
            // Large YAML and JSON files often have one of the words in their prose.
            documents.retain(|document| {
                is_application || document.syntax != Syntax::Yaml || is_telling(document)
            });
            settle(&mut documents, path, projects, false);
            Content::Config(documents)
        }
        Err(_) if !has_sign => Content::Config(Vec::new()),
        Err(SyntaxError { line, .. }) if text.contains("{{") => Content::Gap(format!(
            "{}:{line}: this is a template; lint what it renders to",
            path.display()
        )),
        Err(SyntaxError { line, message }) if is_application && code::mentions_client(text) => {
            Content::Problem(
                unreadable_config::finding(path, line, &message)
                    .severity(Severity::Warning)
                    .into(),
            )
        }
        Err(SyntaxError { line, message }) => {
            Content::Gap(format!("{}:{line}: {message}", path.display()))
        }
    }
}

/// OpenAPI files and Kubernetes's resource definitions are large, and describe keys without setting any.
fn is_api_description(text: &str) -> bool {
    let has_top_level_key = |key: &str| {
        text.starts_with(&format!("{key}:"))
            || text.contains(&format!("\n{key}:"))
            || text.contains(&format!("\"{key}\":"))
    };
    let only_defines = text.contains("kind: CustomResourceDefinition") && !text.contains("\n---");
    only_defines
        || ["openapi", "swagger"].into_iter().any(has_top_level_key)
            && text.contains("paths")
            && !text.contains("bootstrap.servers")
}

/// Tells the documents of a file which project and which application they belong to.
fn settle(documents: &mut [Document], path: &Path, projects: &Projects, is_one_application: bool) {
    if documents.is_empty() {
        return;
    }
    let folder = folder_of(path);
    let project = projects.around(&folder);
    let home = match (&project, folder.parent()) {
        (Some(project), _) if project.ecosystem == Ecosystem::Jvm => project.folder.clone(),
        _ if is_one_application => PathBuf::new(),
        (_, Some(parent)) if folder.ends_with("config") => parent.into(),
        _ => folder,
    };
    for document in documents {
        // A ConfigMap is a home of its own.
        document.home = if document.home.as_os_str().is_empty() {
            home.clone()
        } else {
            home.join(&document.home)
        };
        document.project.clone_from(&project);
    }
}
