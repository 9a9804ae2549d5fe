//! `eos lint`: is idempotence really on?
//!
//! [`input`] reads the files. Configs become flat documents ([`syntax`]), and [`code`] finds what source code builds.
//! [`dialects`] layer both into clients as their frameworks do, with the library and version that the [`project`] names;
//! [`log`] finds clients in application logs. [`libraries`] give each client a verdict, and [`rules`] make findings.

mod allowances;
mod client;
mod code;
mod dialects;
mod document;
mod input;
mod key;
mod libraries;
mod log;
mod observed;
mod project;
mod relaxed;
mod rules;
mod secret;
mod server;
mod setting;
mod setup;
mod summary;
mod syntax;
mod text;
mod unseen;
mod verdict;
mod version;
mod walk;

use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Result, bail};

pub use self::allowances::rule;
use self::input::Input;
pub use self::libraries::{LIBRARIES, Library};
pub use self::observed::{Observed, Seen};
use self::setup::Setup;
pub use self::version::Version;
use crate::report::{Finding, Kind, Report, Severity};

#[derive(Clone, Default)]
pub struct Options {
    /// For files that do not show theirs.
    pub library: Option<&'static Library>,
    pub version: Option<Version>,
    /// The active profiles, the strongest last. With none, each is judged.
    pub profiles: Vec<String>,
    /// Also run the quiet rules.
    pub is_pedantic: bool,
    /// The ids of findings to leave out.
    pub allowed: Vec<String>,
}

pub fn kinds() -> Vec<&'static Kind> {
    rules::RULES
        .iter()
        .map(|rule| rule.kind)
        .chain(observed::KINDS.iter().copied())
        .collect()
}

/// Lints files and folders; `-` reads `stdin`. See [`failure`] for input that could not be judged.
pub fn lint(paths: &[PathBuf], stdin: impl Read, options: &Options) -> Result<Report> {
    let setup = Setup::new(Input::read(paths, stdin, options)?, paths, options);
    Ok(summary::report(
        &setup,
        rules::check(&setup, options),
        options,
    ))
}

/// Lints the bytes of one file, whose name may hint at its syntax. It touches no file.
#[cfg(feature = "internals")]
pub fn lint_bytes(name: &std::path::Path, bytes: &[u8], options: &Options) -> Report {
    let mut input = Input::default();
    match code::Language::of(name) {
        Some(language) => input.add_source(
            name,
            String::from_utf8_lossy(bytes).into(),
            language,
            || None,
        ),
        None => input
            .add_named(name, bytes, options)
            .expect("a slice can always be read"),
    }
    let setup = Setup::new(input, &[name.into()], options);
    summary::report(&setup, rules::check(&setup, options), options)
}

/// Lints configs, and holds them against what a log directory showed. Input that cannot be judged is an error.
pub fn against_log(paths: &[PathBuf], options: &Options, observed: &Observed) -> Result<Report> {
    let setup = Setup::new(Input::read(paths, io::empty(), options)?, paths, options);
    let findings = [
        rules::check(&setup, options),
        observed::links(&setup, observed),
    ]
    .concat();
    let mut report = summary::report(&setup, findings, options);
    if let Some(failure) = failure(&report) {
        bail!("{}", failure.message);
    }
    report.tables.iter_mut().for_each(|table| table.shown = &[]);
    Ok(report)
}

/// The finding, if any, which says that eos could not do what was asked.
pub fn failure(report: &Report) -> Option<&Finding> {
    let ids = [
        rules::unreadable_config::RULE.kind.id,
        rules::no_kafka_client::RULE.kind.id,
    ];
    report
        .findings
        .iter()
        .find(|finding| ids.contains(&finding.id) && finding.severity == Severity::Error)
}
