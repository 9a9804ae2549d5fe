//! Files that get their names only once all are complete, and go if the export fails.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use tempfile::TempPath;

pub struct Drafts {
    pub(super) out: PathBuf,
    /// Hidden files in `out`, each with the path that it is to get.
    files: Mutex<Vec<(TempPath, PathBuf)>>,
}

impl Drafts {
    pub fn new(out: PathBuf) -> Self {
        Self {
            out,
            files: Mutex::default(),
        }
    }

    fn files(&self) -> MutexGuard<'_, Vec<(TempPath, PathBuf)>> {
        self.files.lock().expect("a panic has ended the export")
    }

    pub(super) fn create(&self, path: PathBuf) -> Result<File> {
        let mut files = self.files();
        // Unlike a temporary file, the dataset is for other users too, as far as the umask allows.
        let make = |()| tempfile::Builder::new().make_in(&self.out, |path| File::create_new(path));
        let draft = fs::create_dir_all(&self.out).and_then(make);
        let (file, draft) = draft
            .with_context(|| format!("cannot write to {}", self.out.display()))?
            .into_parts();
        files.push((draft, path));
        Ok(file)
    }

    /// In the order in which they were created.
    pub(super) fn publish(&self) -> Result<()> {
        self.files().drain(..).try_for_each(|(draft, path)| {
            let directory = fs::create_dir_all(path.parent().expect("it lies under --out"));
            let moved = directory.and_then(|()| Ok(draft.persist_noclobber(&path)?));
            moved.with_context(|| format!("cannot write {}", path.display()))
        })
    }

    /// For a signal handler. While the result lives, the export can create nothing more.
    pub fn discard(&self) -> impl Sized + '_ {
        let mut files = self.files();
        files.clear();
        files
    }
}
