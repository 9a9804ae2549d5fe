//! The source files of the input, and which of them an import leads to.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::file::SourceFile;
use super::tree::{Class, Function, Module};
use super::value::{ClassRef, FunctionRef};
use crate::lint::project::Ecosystem;
use crate::lint::text;

/// A place in [`Program::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileIdx(usize);

#[derive(Default)]
pub struct Program {
    files: Vec<SourceFile>,
    /// By the last word of what an import calls them.
    by_last_word: HashMap<String, Vec<FileIdx>>,
    /// The config files that code could load, by their names.
    resources: HashMap<String, Vec<PathBuf>>,
}

impl Program {
    pub fn new(files: Vec<SourceFile>, resources: Vec<PathBuf>) -> Self {
        let mut program = Self::default();
        for (index, file) in files.iter().enumerate() {
            let word = match file.ecosystem() {
                Ecosystem::Jvm => file.package.clone(),
                Ecosystem::Go => go_package(file),
                _ => file_name(&module_path(file)),
            };
            program
                .by_last_word
                .entry(word)
                .or_default()
                .push(FileIdx(index));
        }
        for path in resources {
            program
                .resources
                .entry(file_name(&path))
                .or_default()
                .push(path);
        }
        Self { files, ..program }
    }

    pub fn files(&self) -> impl Iterator<Item = (FileIdx, &SourceFile)> {
        self.files
            .iter()
            .enumerate()
            .map(|(index, file)| (FileIdx(index), file))
    }

    pub fn file(&self, file: FileIdx) -> &SourceFile {
        &self.files[file.0]
    }

    pub fn module(&self, file: FileIdx) -> &Module {
        self.file(file)
            .module()
            .expect("only a file that was parsed gives references")
    }

    pub fn function(&self, function: FunctionRef) -> &Function {
        &self.module(function.file).functions[function.index.0]
    }

    pub fn class(&self, class: ClassRef) -> &Class {
        &self.module(class.file).classes[class.index.0]
    }

    /// The package whose names a file can use without an import.
    pub fn own_package(&self, file: FileIdx) -> Option<String> {
        let file = self.file(file);
        match file.ecosystem() {
            Ecosystem::Jvm => Some(file.package.clone()),
            Ecosystem::Go => Some(go_package(file)),
            _ => None,
        }
    }

    /// The files of `module` that may define `name`, as seen from the file `from`. The nearest comes first.
    pub fn definers(&self, from: FileIdx, module: &str, name: &str) -> Vec<FileIdx> {
        let importer = self.file(from);
        let mut found = match importer.ecosystem() {
            Ecosystem::Jvm | Ecosystem::Go => {
                let word = name.rsplit('.').next().unwrap_or(name);
                self.named(importer, module, |file| file.outline.contains(word))
            }
            _ => self.script(importer, module),
        };
        found.sort_by_key(|file| Reverse(nearness(&importer.location, &self.file(*file).location)));
        if !matches!(importer.ecosystem(), Ecosystem::Jvm | Ecosystem::Go) {
            found.truncate(1);
        }
        found
    }

    fn named(
        &self,
        importer: &SourceFile,
        word: &str,
        is_it: impl Fn(&SourceFile) -> bool,
    ) -> Vec<FileIdx> {
        let files = self.by_last_word.get(word).into_iter().flatten().copied();
        files
            .filter(|file| importer.sees(self.file(*file)) && is_it(self.file(*file)))
            .collect()
    }

    /// The files that a Python or JavaScript import can mean.
    fn script(&self, importer: &SourceFile, module: &str) -> Vec<FileIdx> {
        let is_python = importer.ecosystem() == Ecosystem::Python;
        let path = if is_python {
            python_path(module)
        } else {
            node_path(module)
        };
        if path.starts_with('.') {
            let target = text::absolute(&importer.folder().join(path));
            return self.named(importer, &file_name(&target), |file| {
                module_path(file) == target
            });
        }
        // A bare word is an installed package to Node.
        if !is_python && !module.contains('/') {
            return Vec::new();
        }
        let path = Path::new(&path);
        self.named(importer, &file_name(path), |file| {
            let own = module_path(file);
            let root = own.ancestors().nth(path.components().count());
            // A module deep in a package is not what a single word such as `kafka` imports.
            let is_at_root = root
                .is_some_and(|root| importer.location.starts_with(root) || root.ends_with("src"));
            own.ends_with(path) && (is_at_root || path.components().count() > 1)
        })
    }

    /// The config file that code in `from` means by `name`, unless several are equally near.
    pub fn resource(&self, from: FileIdx, name: &str) -> Option<&Path> {
        let reader = self.file(from);
        let name = name
            .rsplit(':')
            .next()
            .unwrap_or(name)
            .trim_start_matches(['.', '/']);
        let name = if name == "env" { ".env" } else { name };
        let is_candidate = |path: &&PathBuf| {
            let location = text::absolute(path);
            location.ends_with(name)
                && reader
                    .project
                    .as_ref()
                    .is_none_or(|project| location.starts_with(&project.folder))
        };
        let candidates = self
            .resources
            .get(&file_name(Path::new(name)))?
            .iter()
            .filter(is_candidate);
        let mut ranked: Vec<_> = candidates
            .map(|path| {
                (
                    Reverse(nearness(&reader.location, &text::absolute(path))),
                    path,
                )
            })
            .collect();
        ranked.sort();
        match ranked[..] {
            [(first, _), (second, _), ..] if first == second => None,
            _ => ranked.first().map(|(_, path)| path.as_path()),
        }
    }
}

/// How many folders two paths share.
pub fn nearness(a: &Path, b: &Path) -> usize {
    a.components()
        .zip(b.components())
        .take_while(|(a, b)| a == b)
        .count()
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The path by which Python and Node import a file.
fn module_path(file: &SourceFile) -> PathBuf {
    let path = file.location.with_extension("");
    if path.ends_with("__init__")
        || (path.ends_with("index") && file.ecosystem() == Ecosystem::Node)
    {
        file.folder().into()
    } else {
        path
    }
}

fn go_package(file: &SourceFile) -> String {
    let in_module = file.project.as_ref().and_then(|project| {
        Some(Path::new(&project.name).join(file.folder().strip_prefix(&project.folder).ok()?))
    });
    let path = in_module.unwrap_or_else(|| file.folder().into());
    path.to_string_lossy().trim_end_matches('/').into()
}

/// `./../a/b` for `..a.b`.
fn python_path(module: &str) -> String {
    let name = module.trim_start_matches('.');
    let path = name.replace('.', "/");
    match module.len() - name.len() {
        0 => path,
        dots => format!("./{}{path}", "../".repeat(dots - 1)),
    }
}

/// Drops the extension, and the sign that starts a bundler's alias.
fn node_path(module: &str) -> String {
    let bare = [".js", ".mjs", ".cjs", ".ts"]
        .iter()
        .find_map(|extension| module.strip_suffix(extension))
        .unwrap_or(module);
    bare.trim_end_matches("/index")
        .trim_start_matches(['@', '~', '#', '/'])
        .into()
}
