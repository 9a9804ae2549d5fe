//! Runs the binary, and finds the test data.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// Runs eos with these arguments, each a string or a path.
#[macro_export]
macro_rules! eos {
    ($($argument:expr),* $(,)?) => { $crate::support::run(&[$(std::ffi::OsStr::new(&$argument)),*]) };
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eos"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub fn run(arguments: &[&OsStr]) -> Run {
    command().args(arguments).output().unwrap().into()
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self {
            code: output.status.code().expect("no signal ends eos"),
            stdout,
            stderr,
        }
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }

    pub fn table(&self, name: &str) -> Vec<Value> {
        self.json()[name]
            .as_array()
            .unwrap_or_else(|| panic!("no table {name}"))
            .clone()
    }

    pub fn findings(&self, id: &str) -> Vec<Value> {
        self.table("findings")
            .into_iter()
            .filter(|finding| finding["id"] == id)
            .collect()
    }

    /// The ids of the findings at warning or above, sorted, each once.
    pub fn alarms(&self) -> Vec<String> {
        let alarms = self
            .table("findings")
            .into_iter()
            .filter(|finding| finding["severity"] != "note");
        let ids: std::collections::BTreeSet<_> = alarms
            .map(|finding| finding["id"].as_str().unwrap().to_owned())
            .collect();
        ids.into_iter().collect()
    }
}

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("testdata")
        .join(path)
}

/// The log directory of a case that Kafka 4.3.1 wrote.
pub fn data(case: &str) -> PathBuf {
    testdata("kafka/4.3.1").join(case).join("data")
}

/// The right answers that lie beside a case's log directory.
pub fn truth(data: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(data.with_file_name("truth.json")).unwrap()).unwrap()
}

/// The log directory of every case, of every Kafka release.
pub fn all_cases() -> Vec<PathBuf> {
    let cases = walkdir::WalkDir::new(testdata("kafka"))
        .min_depth(3)
        .max_depth(3)
        .sort_by_file_name();
    cases
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.ends_with("data"))
        .collect()
}

/// A copy that a test may damage.
pub fn scratch_copy(directory: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    copy_tree(directory, copy.path());
    copy
}

/// Of a directory or a file. The copy is writable.
pub fn copy_tree(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir_all(to).unwrap();
        from.read_dir()
            .unwrap()
            .map(Result::unwrap)
            .for_each(|entry| copy_tree(&entry.path(), &to.join(entry.file_name())));
    } else {
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::write(to, std::fs::read(from).unwrap()).unwrap();
    }
}
