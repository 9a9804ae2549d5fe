//! Says where a producer may be that eos did not see.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::client::{Client, Role};
use super::code::{Program, SourceFile};
use super::input::Manifest;
use super::project::{Ecosystem, Project, Standing};
use super::rules::producer_not_seen;
use crate::report::{EXAMPLES, Evidence, Finding, Severity, words};

/// A finding for each project that names a client and shows none, one for all that only consume, and one for each
/// language that is not read.
pub fn findings(
    manifests: &[Manifest],
    unread: &BTreeMap<&'static str, Vec<Arc<Path>>>,
    program: &Program,
    clients: &[&Client],
) -> Vec<Finding> {
    let has_any_producer = clients.iter().any(|client| client.role == Role::Producer);
    let severity = if has_any_producer {
        Severity::Note
    } else {
        Severity::Warning
    };
    let mut findings = Vec::new();
    let mut consuming = Vec::new();
    for Manifest { folder, project } in manifests {
        let has = |role| {
            clients.iter().any(|client| {
                client.role == role
                    && client
                        .project
                        .as_ref()
                        .is_some_and(|owner| are_related(project, owner))
            })
        };
        let Some(dependency) = project
            .clients()
            .find(|dependency| dependency.standing == Standing::Own)
        else {
            continue;
        };
        if has(Role::Producer) || (project.ecosystem == Ecosystem::Other && !unread.is_empty()) {
            continue;
        }
        let is_own = |file: &SourceFile| {
            file.location.starts_with(&project.folder) && file.ecosystem() == project.ecosystem
        };
        let consumes = has(Role::Consumer)
            || program
                .files()
                .any(|(_, file)| file.consumes && is_own(file));
        let file = folder.join(&dependency.file);
        let place = Evidence::new(format!("it names {}", dependency.name))
            .file(&file)
            .line(dependency.line);
        if consumes {
            consuming.push(place);
            continue;
        }
        let message = format!(
            "{} names {}, but eos found no producer in that project",
            file.display(),
            dependency.name
        );
        findings.push(producer_not_seen::finding(message, [place]).severity(severity));
    }
    if !consuming.is_empty() {
        let manifests = words::list(
            consuming.iter().filter_map(|place| place.file.as_ref()),
            EXAMPLES,
        );
        let message = format!("eos found consumers but no producer for {manifests}");
        consuming.truncate(EXAMPLES);
        findings.push(producer_not_seen::finding(message, consuming).severity(Severity::Note));
    }
    for (language, files) in unread {
        let names = words::list(files.iter().map(|file| file.display()), EXAMPLES);
        let message =
            format!("eos does not read {language}, so it did not judge the producers in {names}");
        let place = Evidence::new("it mentions a producer").file(&files[0]);
        findings.push(producer_not_seen::finding(message, [place]).severity(severity));
    }
    findings
}

/// Whether a client of `owner` accounts for a dependency of `project`: as its user, its library, or a module inside it.
fn are_related(project: &Project, owner: &Project) -> bool {
    project.includes(owner)
        || owner.includes(project)
        || (owner.ecosystem == project.ecosystem && owner.folder.starts_with(&project.folder))
}

/// The source files in which a producer may hide from eos.
pub fn gaps(program: &Program) -> impl Iterator<Item = String> {
    program.files().filter_map(|(_, file)| {
        let path = file.path.display();
        if let Some(line) = file.unread_api_line {
            return Some(format!(
                "{path}:{line}: eos has no rules for a producer of this kind"
            ));
        }
        match file.may_build.then(|| file.module())? {
            None => Some(format!("{path} was not read: it does not parse")),
            Some(module) => Some(format!(
                "{path}:{}: eos cannot parse this line",
                module.damaged_line?
            )),
        }
    })
}
