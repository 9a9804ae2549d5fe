//! What a project's manifest says: which Kafka client it uses, in which version, and which other modules.

mod gradle;
mod jvm;
mod maven;
mod others;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;

use super::code::nearness;
use super::libraries::Library;
use super::text;
use super::version::{Release, Version};
use crate::lint::key;

/// Lock files of large projects reach a few MiB.
const LARGEST_MANIFEST: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ecosystem {
    Jvm,
    Node,
    Go,
    Python,
    /// One whose language eos does not read.
    Other,
}

/// A folder with a manifest.
#[derive(Debug)]
pub struct Project {
    /// Absolute.
    pub folder: PathBuf,
    pub ecosystem: Ecosystem,
    /// What other modules import it by.
    pub name: String,
    /// Whether its manifest does not parse, so that nothing is known of it.
    pub is_unreadable: bool,
    /// The project's own come before those that it inherits.
    dependencies: Vec<Dependency>,
    /// The folders of the modules that it depends on, however indirectly.
    modules: OnceLock<Vec<PathBuf>>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: String,
    pub version: Option<Version>,
    /// The name of the file that declares it.
    pub file: String,
    pub line: usize,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Own,
    /// A parent build gives it to all its modules.
    Inherited,
    /// Only a version is stated, by a BOM, a plugin, a property or a lock file.
    Managed,
}

/// What one of the readers makes of a folder.
#[derive(Default)]
struct Manifest {
    name: String,
    dependencies: Vec<Dependency>,
}

type NearestByFolder = HashMap<(PathBuf, Ecosystem), Option<Arc<Project>>>;

/// The projects seen so far, so that each manifest is read once.
#[derive(Default)]
pub struct Projects {
    nearest: Mutex<NearestByFolder>,
}

impl Ecosystem {
    const ALL: [Self; 5] = [Self::Jvm, Self::Node, Self::Go, Self::Python, Self::Other];

    pub fn of_manifest(file_name: &str) -> Option<Self> {
        let is_listed = |ecosystem: &Self| ecosystem.manifests().contains(&file_name);
        Self::ALL
            .into_iter()
            .find(is_listed)
            .or(file_name.ends_with(".csproj").then_some(Self::Other))
    }

    fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Jvm => &["pom.xml", "build.gradle", "build.gradle.kts"],
            Self::Node => &["package.json"],
            Self::Go => &["go.mod"],
            Self::Python => &["requirements.txt", "pyproject.toml", "Pipfile", "setup.py"],
            Self::Other => &[
                "Cargo.toml",
                "Gemfile",
                "composer.json",
                "build.sbt",
                "mix.exs",
            ],
        }
    }
}

impl Projects {
    /// The project of this ecosystem that an absolute folder lies in.
    pub fn nearest(&self, folder: &Path, ecosystem: Ecosystem) -> Option<Arc<Project>> {
        let cache = || self.nearest.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (folder.to_path_buf(), ecosystem);
        if let Some(known) = cache().get(&key) {
            return known.clone();
        }
        let found = if ecosystem
            .manifests()
            .iter()
            .any(|name| folder.join(name).is_file())
        {
            Some(Project::read(folder, ecosystem, ecosystem.manifests()).into())
        } else if text::is_repository(folder) {
            None
        } else {
            self.nearest(folder.parent()?, ecosystem)
        };
        cache().entry(key).or_insert(found).clone()
    }

    /// The project whose manifest this is.
    pub fn of_manifest(&self, location: &Path, ecosystem: Ecosystem) -> Option<Arc<Project>> {
        let name = location.file_name()?.to_str()?;
        if ecosystem.manifests().contains(&name) {
            self.nearest(location.parent()?, ecosystem)
        } else {
            Some(Project::read(location.parent()?, ecosystem, &[name]).into())
        }
    }

    /// The project that reads the config files of a folder: the innermost that has a Kafka client or a JVM build.
    pub fn around(&self, folder: &Path) -> Option<Arc<Project>> {
        let projects = Ecosystem::ALL
            .into_iter()
            .filter_map(|ecosystem| self.nearest(folder, ecosystem));
        let readers = projects.filter(|project| {
            project.ecosystem == Ecosystem::Jvm || project.clients().next().is_some()
        });
        readers.min_by_key(|project| {
            (
                Reverse(project.folder.as_os_str().len()),
                project.clients().next().is_none(),
            )
        })
    }

    /// Tells each JVM module which of the others it depends on. Call it once all are read.
    pub fn link(self) {
        let cache = self
            .nearest
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let is_own =
            |((folder, ecosystem), project): (&(PathBuf, Ecosystem), &Option<Arc<Project>>)| {
                project
                    .clone()
                    .filter(|project| *ecosystem == Ecosystem::Jvm && project.folder == *folder)
            };
        let projects: Vec<_> = cache.iter().filter_map(is_own).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for project in &projects {
            by_name
                .entry(key::fold(&project.name))
                .or_default()
                .push(project);
        }
        for project in &projects {
            let mut reached = vec![project];
            let mut next = 0;
            while let Some(user) = reached.get(next).copied() {
                next += 1;
                for dependency in user.used() {
                    let namesakes = by_name
                        .get(&key::fold(&dependency.name))
                        .into_iter()
                        .flatten();
                    let module = namesakes.max_by_key(|module| {
                        (nearness(&user.folder, &module.folder), &module.folder)
                    });
                    reached.extend(module.filter(|module| {
                        reached.iter().all(|known| known.folder != module.folder)
                    }));
                }
            }
            project.modules.get_or_init(|| {
                reached[1..]
                    .iter()
                    .map(|module| module.folder.clone())
                    .collect()
            });
        }
    }
}

impl Project {
    fn read(folder: &Path, ecosystem: Ecosystem, file_names: &[&str]) -> Self {
        let manifest = match ecosystem {
            Ecosystem::Jvm if folder.join(maven::POM).is_file() => maven::read(folder),
            Ecosystem::Jvm => Some(gradle::read(folder)),
            Ecosystem::Node => others::node(folder),
            Ecosystem::Go => others::go(folder),
            Ecosystem::Python => Some(others::python(folder, file_names)),
            Ecosystem::Other => Some(others::unread_language(folder, file_names)),
        };
        let is_unreadable = manifest.is_none();
        let manifest = manifest.unwrap_or_default();
        Self {
            folder: folder.into(),
            ecosystem,
            name: manifest.name,
            is_unreadable,
            dependencies: manifest.dependencies,
            modules: OnceLock::new(),
        }
    }

    /// Whether the code of `other` is part of this application.
    pub fn includes(&self, other: &Self) -> bool {
        let is_it = |folder: &PathBuf| folder.as_os_str() == other.folder.as_os_str();
        self.ecosystem == other.ecosystem
            && (is_it(&self.folder)
                || self
                    .modules
                    .get()
                    .is_some_and(|modules| modules.iter().any(is_it)))
    }

    fn used(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies
            .iter()
            .filter(|dependency| dependency.standing != Standing::Managed)
    }

    /// Whether the name of a dependency passes `is_it`.
    pub fn uses(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.used().any(|dependency| is_it(&dependency.name))
    }

    pub fn is_spring(&self) -> bool {
        let is_springs = |dependency: &Dependency| {
            dependency.name.starts_with("spring-") || dependency.name == "org.springframework.boot"
        };
        self.dependencies.iter().any(is_springs)
            && !self.uses(|name| name.starts_with("quarkus-") || name.starts_with("micronaut-"))
    }

    /// The Kafka clients that it depends on.
    pub fn clients(&self) -> impl Iterator<Item = &Dependency> {
        self.used().filter(|dependency| match self.ecosystem {
            Ecosystem::Jvm => jvm::is_client(&dependency.name),
            _ => others::client(&dependency.name).is_some(),
        })
    }

    /// The library that its config files are for, if it has just one.
    pub fn library(&self) -> Option<&'static Library> {
        let mut libraries = self
            .clients()
            .filter_map(|dependency| others::client(&dependency.name)?.library);
        let first = libraries.next()?;
        libraries
            .all(|other| other.name == first.name)
            .then_some(first)
    }

    /// The version of `library` that it is built with.
    pub fn release(&self, library: &Library) -> Option<Release> {
        if library.is_java() {
            return jvm::client_release(self);
        }
        // A wrapper's version is not that of the librdkafka inside it.
        let is_it = |name: &str| {
            others::client(name).is_some_and(|client| {
                client.gives_version && client.library.is_some_and(|own| own.name == library.name)
            })
        };
        let stated = self
            .dependencies
            .iter()
            .filter(|dependency| is_it(&dependency.name));
        stated
            .into_iter()
            .find_map(|dependency| Some(Release::stated(dependency.version?, &dependency.file)))
    }

    /// Whether Spring Cloud Stream's binder passes `acks=all`, if the build tells.
    pub fn has_safe_binder(&self) -> Option<bool> {
        jvm::has_safe_binder(self)
    }

    /// The first of `names` whose version is stated.
    fn versioned(&self, names: &[&str]) -> Option<(Version, &Dependency)> {
        let named = |name| {
            self.dependencies
                .iter()
                .filter(move |dependency| dependency.name == name)
        };
        names
            .iter()
            .copied()
            .flat_map(named)
            .find_map(|dependency| Some((dependency.version?, dependency)))
    }
}

fn read_manifest(path: &Path) -> Option<String> {
    text::read(path, LARGEST_MANIFEST).ok()
}
