//! Buffers that tasks hand on. Fresh memory costs page faults, and memory in another core's cache is slow to write.

use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

/// A thread takes another's only when so many lie idle.
const PLENTY: usize = 4;

/// Each with the thread that used it last.
pub struct Spares<T>(Mutex<Vec<(ThreadId, T)>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Spares<T> {
    pub fn take(&self) -> Option<T> {
        let me = thread::current().id();
        let mut spares = self.lock();
        let own = spares.iter().rposition(|(user, _)| *user == me);
        let index = own.or((spares.len() >= PLENTY).then_some(0))?;
        Some(spares.remove(index).1)
    }

    pub fn put(&self, spare: T) {
        self.lock().push((thread::current().id(), spare));
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(ThreadId, T)>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}
