//! `eos verify`, on logs that real Kafka wrote and on generated ones, sound and damaged.

mod copies;
mod damage;
mod limits;
mod live;
mod log;
mod properties;
mod remedies;
mod retention;
mod side_files;
mod startup;

use std::fs;
use std::path::{Path, PathBuf};

use eos::internals::analyze::Inspection;
use eos::internals::checks;
use eos::internals::log::Catalog;
use eos::internals::report::{Finding, Report, Severity};
use eos::internals::scan::Settings;
use eos::internals::source::Scope;

use crate::eos;
use crate::support::all_cases;

fn inspection(path: &Path, settings: Settings) -> Inspection {
    let paths = vec![path.to_owned()];
    let catalog = Catalog::open(&paths, Scope::default(), settings.threads).unwrap();
    Inspection {
        catalog,
        settings,
        redaction: Default::default(),
        paths,
        is_illustrated: false,
        options: Vec::new(),
    }
}

fn verify(path: &Path) -> Report {
    checks::verify::check(&mut inspection(path, Settings::default())).unwrap()
}

/// Each finding as `severity[id]`, with a `?` if it is only suspected.
fn verdicts(report: &Report) -> Vec<String> {
    let verdict = |finding: &Finding| {
        let doubt = if finding.certainty == eos::internals::report::Certainty::Suspected {
            "?"
        } else {
            ""
        };
        format!("{}[{}]{doubt}", finding.severity.name(), finding.id)
    };
    report.findings.iter().map(verdict).collect()
}

#[track_caller]
fn assert_clean(path: &Path) {
    assert_eq!(verdicts(&verify(path)), [""; 0]);
}

#[track_caller]
fn assert_no_alarm(path: &Path) {
    let report = verify(path);
    assert!(
        report.worst() <= Some(Severity::Note),
        "{:#?}",
        report.findings
    );
}

/// The one finding there is.
#[track_caller]
fn only(path: &Path, verdict: &str) -> Finding {
    let report = verify(path);
    assert_eq!(verdicts(&report), [verdict], "{:#?}", report.findings);
    report.findings[0].clone()
}

fn numbered(directory: &Path, offset: i64, extension: &str) -> PathBuf {
    directory.join(format!("{offset:020}.{extension}"))
}

/// Puts the file back as it was when dropped.
struct Edit(PathBuf, Vec<u8>);

impl Edit {
    fn new(path: &Path, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        let original = fs::read(path).unwrap();
        let mut bytes = original.clone();
        change(&mut bytes);
        fs::write(path, bytes).unwrap();
        Self(path.into(), original)
    }

    fn replace(path: &Path, text: &str) -> Self {
        Self::new(path, |bytes| *bytes = text.into())
    }

    fn remove(path: &Path) -> Self {
        let edit = Self::new(path, |_| ());
        fs::remove_file(path).unwrap();
        edit
    }
}

impl Drop for Edit {
    fn drop(&mut self) {
        fs::write(&self.0, &self.1).unwrap();
    }
}

#[test]
fn what_real_kafka_wrote_is_sound() {
    for case in all_cases() {
        let run = eos!("verify", case, "--format", "json", "--fail-on", "note");
        assert_eq!(
            (run.code, run.table("findings"), run.table("damage")),
            (0, vec![], vec![]),
            "{}",
            case.display()
        );
    }
}

#[test]
fn each_partition_directory_is_sound_without_its_log_directory() {
    for case in all_cases() {
        let entries = walkdir::WalkDir::new(case)
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        for metadata in entries.filter(|path| path.ends_with("partition.metadata")) {
            let directory = metadata.parent().unwrap();
            let has_segments = |directory: &Path| fs::read_dir(directory).unwrap().count() > 12;
            if has_segments(directory) {
                assert_no_alarm(crate::support::scratch_copy(directory).path());
            }
        }
    }
}
