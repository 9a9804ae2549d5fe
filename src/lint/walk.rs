//! Lists the files of a folder that can be part of a running application, and reads them in parallel.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::allowances::Settings;

/// What tools download or generate.
const GENERATED_FOLDERS: &[&str] = &[
    "target",
    "build",
    "out",
    "obj",
    "dist",
    "node_modules",
    "vendor",
    "venv",
    "site-packages",
    "__pycache__",
];
const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "__mocks__",
    "testdata",
    "testutil",
    "testutils",
    "mocks",
    "e2e",
    "fixtures",
];
const TRANSLATION_FOLDERS: &[&str] = &["i18n", "l10n", "locale", "locales", "translations"];
const TEST_FILE_PARTS: &[&str] = &["_test.go", "_test.py", ".test.", ".spec.", "-spec."];

/// What `read` makes of each file, in the order of the paths, and the errors of the walk itself.
pub fn walk<T: Send>(
    folder: &Path,
    settings: Option<&Settings>,
    read: impl Fn(&Path) -> Option<T> + Sync,
) -> (Vec<T>, Vec<String>) {
    let found = Mutex::new(Vec::<(PathBuf, T)>::new());
    let errors = Mutex::new(Vec::new());
    let visit = |entry: DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let is_excluded =
            || settings.is_some_and(|settings| settings.excludes(entry.path(), is_folder));
        if entry.depth() > 0 && (is_skipped(relative, is_folder) || is_excluded()) {
            return WalkState::Skip;
        }
        let path = entry.path().strip_prefix("./").unwrap_or(entry.path());
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file())
            || (entry.path_is_symlink() && path.is_file());
        if is_file && let Some(result) = read(path) {
            found
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((path.into(), result));
        }
        WalkState::Continue
    };
    // Only the repository's own ignore files count, so that every machine gives the same result.
    let mut walker = WalkBuilder::new(folder);
    walker
        .hidden(false)
        .ignore(false)
        .git_global(false)
        .git_exclude(false);
    walker.require_git(
        super::text::upward(&super::text::absolute(folder)).any(super::text::is_repository),
    );
    walker.build_parallel().run(|| {
        Box::new(|entry| match entry {
            Ok(entry) => visit(entry),
            Err(error) => {
                errors
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(error.to_string());
                WalkState::Continue
            }
        })
    });
    let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    let results = found.into_iter().map(|(_, result)| result).collect();
    (
        results,
        errors.into_inner().unwrap_or_else(PoisonError::into_inner),
    )
}

fn is_skipped(relative: &Path, is_folder: bool) -> bool {
    let name = relative
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if !is_folder {
        let is_python_test =
            name.ends_with(".py") && (name.starts_with("test_") || name == "conftest.py");
        return is_python_test
            || name.contains("-lock.")
            || name.ends_with(".d.ts")
            || TEST_FILE_PARTS.iter().any(|part| name.contains(part));
    }
    let parent = relative.parent().unwrap_or(relative);
    // Below a source root of the JVM, a folder is a package, and may have any name.
    if parent
        .ancestors()
        .any(|folder| folder.ends_with("main/java") || folder.ends_with("main/kotlin"))
    {
        return false;
    }
    let is_test_source_set = parent.ends_with("src")
        && (name == "it" || name.starts_with("test") || name.ends_with("test"));
    // Hexagonal layouts keep their producers in `adapter/out`.
    let is_adapter = name == "out" && parent.to_string_lossy().contains("adapter");
    let is_listed = [GENERATED_FOLDERS, TEST_FOLDERS, TRANSLATION_FOLDERS]
        .iter()
        .any(|names| names.contains(&name.as_str()));
    name.starts_with('.') || is_test_source_set || (is_listed && !is_adapter)
}
