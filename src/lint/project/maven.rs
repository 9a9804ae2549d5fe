//! `pom.xml`, with its properties, its default profiles, and the parents and BOMs that lie in the repository.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use roxmltree::Node;

use super::jvm::VERSION_VARIABLES;
use super::{Dependency, Manifest, Standing, read_manifest};
use crate::lint::text;
use crate::lint::version::Version;

pub const POM: &str = "pom.xml";
/// Parents of parents, and properties that name properties. Either can form a cycle.
const MOST_LINKS: usize = 16;

#[derive(Default)]
struct Pom {
    folder: PathBuf,
    artifact: String,
    parent: Option<Parent>,
    properties: HashMap<String, String>,
    declared: Vec<Declared>,
    modules: Vec<String>,
}

struct Parent {
    artifact: String,
    relative_path: String,
}

/// A dependency whose version may still be a property.
struct Declared {
    artifact: String,
    version: String,
    line: usize,
    is_used: bool,
    is_bom: bool,
}

pub fn read(folder: &Path) -> Option<Manifest> {
    let mut poms: Vec<_> = std::iter::successors(Pom::read(folder), Pom::local_parent)
        .take(MOST_LINKS)
        .collect();
    let name = poms.first()?.artifact.clone();
    let lineage = poms.len();
    poms.extend(local_boms(&poms));
    let property = |name: &str| poms.iter().find_map(|pom| pom.properties.get(name));
    let version = |text: &str| -> Option<Version> {
        let steps = std::iter::successors(Some(text), |text| {
            Some(property(text.strip_prefix("${")?.strip_suffix('}')?)?)
        });
        steps
            .take(MOST_LINKS)
            .last()?
            .trim_start_matches('[')
            .trim_end_matches(']')
            .parse()
            .ok()
    };
    let mut dependencies = Vec::new();
    for (index, pom) in poms.iter().enumerate() {
        dependencies.extend(pom.declared.iter().map(|declared| Dependency {
            name: declared.artifact.clone(),
            version: version(&declared.version),
            file: POM.into(),
            line: declared.line,
            standing: match index {
                _ if !declared.is_used || index >= lineage => Standing::Managed,
                0 => Standing::Own,
                _ => Standing::Inherited,
            },
        }));
    }
    dependencies.extend(VERSION_VARIABLES.iter().filter_map(|name| {
        Some(Dependency {
            name: (*name).into(),
            version: version(property(name)?),
            file: POM.into(),
            line: 1,
            standing: Standing::Managed,
        })
    }));
    Some(Manifest { name, dependencies })
}

/// The imported BOMs that are modules of the same build.
fn local_boms(lineage: &[Pom]) -> Vec<Pom> {
    let imported: Vec<_> = lineage
        .iter()
        .flat_map(|pom| &pom.declared)
        .filter(|declared| declared.is_bom)
        .collect();
    let is_imported = |name: &str| imported.iter().any(|bom| bom.artifact.ends_with(name));
    let folders = lineage.iter().flat_map(|pom| {
        pom.modules
            .iter()
            .filter(|module| is_imported(module))
            .map(|module| pom.folder.join(module))
    });
    folders.filter_map(|folder| Pom::read(&folder)).collect()
}

fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.has_tag_name(name))
}

/// The elements inside the one that `path` leads to.
fn items<'a, 'input>(node: Node<'a, 'input>, path: &[&str]) -> Vec<Node<'a, 'input>> {
    let list = path.iter().try_fold(node, |node, name| child(node, name));
    list.into_iter()
        .flat_map(|list| list.children())
        .filter(Node::is_element)
        .collect()
}

fn own_text(node: Node<'_, '_>) -> String {
    node.text().unwrap_or_default().trim().into()
}

fn text_of(node: Node<'_, '_>, name: &str) -> String {
    child(node, name).map(own_text).unwrap_or_default()
}

impl Pom {
    fn read(folder: &Path) -> Option<Self> {
        let source = read_manifest(&folder.join(POM))?;
        let document = roxmltree::Document::parse(source.trim_start()).ok()?;
        let skipped_lines = text::line_at(&source, source.len() - source.trim_start().len()) - 1;
        let project = document.root_element();
        let mut pom = Self {
            folder: folder.into(),
            artifact: text_of(project, "artifactId"),
            ..Self::default()
        };
        let declared = |node: Node<'_, '_>, is_used: bool| Declared {
            artifact: text_of(node, "artifactId"),
            version: text_of(node, "version"),
            // Counting lines for the hundreds of managed versions would take longer than the parse.
            line: if is_used {
                skipped_lines + text::line_at(source.trim_start(), node.range().start)
            } else {
                1
            },
            is_used,
            is_bom: text_of(node, "scope") == "import",
        };
        let is_default = |profile: &Node<'_, '_>| {
            child(*profile, "activation")
                .is_some_and(|activation| text_of(activation, "activeByDefault") == "true")
        };
        // A profile wins over the rest of its file.
        for part in items(project, &["profiles"])
            .into_iter()
            .filter(is_default)
            .chain([project])
        {
            for property in items(part, &["properties"]) {
                pom.properties
                    .entry(property.tag_name().name().into())
                    .or_insert_with(|| own_text(property));
            }
            let used = items(part, &["dependencies"])
                .into_iter()
                .filter(|node| text_of(*node, "scope") != "test");
            pom.declared.extend(used.map(|node| declared(node, true)));
            let managed = [
                items(part, &["dependencyManagement", "dependencies"]),
                items(part, &["build", "plugins"]),
            ];
            pom.declared.extend(
                managed
                    .into_iter()
                    .flatten()
                    .map(|node| declared(node, false)),
            );
            pom.modules
                .extend(items(part, &["modules"]).into_iter().map(own_text));
        }
        if let Some(parent) = child(project, "parent") {
            pom.declared.push(declared(parent, false));
            pom.parent = Some(Parent {
                artifact: text_of(parent, "artifactId"),
                relative_path: text_of(parent, "relativePath"),
            });
        }
        Some(pom)
    }

    /// The parent, where its path says or else in a folder above.
    fn local_parent(&self) -> Option<Self> {
        let parent = self.parent.as_ref()?;
        let stated = text::absolute(&self.folder.join(parent.relative_path.trim_end_matches(POM)));
        let folders = [stated.as_path()]
            .into_iter()
            .chain(text::upward(&self.folder));
        folders
            .filter(|folder| *folder != self.folder)
            .filter_map(Self::read)
            .find(|pom| pom.artifact == parent.artifact)
    }
}
