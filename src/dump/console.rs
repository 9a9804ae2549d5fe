//! Where a dump goes, and what went wrong on the way.

use std::io::Write;

use crate::logdir::{Damage, Flaw, Segment};
use crate::scan::Catalog;

/// In the order of the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Note,
    Damage,
    Failure,
}

pub struct Console<'a> {
    pub out: &'a mut (dyn Write + Send),
    /// Takes one line that is not part of the result.
    pub tell: &'a mut (dyn FnMut(Trouble, &str) + Send),
}

impl Console<'_> {
    pub fn unreadable(&mut self, catalog: &Catalog) {
        for (path, error) in &catalog.unreadable {
            (self.tell)(Trouble::Failure, &format!("error: cannot read {}: {error}", path.display()));
        }
    }

    pub(super) fn damage(&mut self, segment: &Segment, Damage { bytes, flaw }: &Damage) {
        let (trouble, label) = match flaw {
            Flaw::Padding => return,
            Flaw::Torn if is_active(segment) => (Trouble::Note, "note[torn-tail]"),
            Flaw::Changed | Flaw::Unreadable(_) => (Trouble::Failure, "error"),
            _ => (Trouble::Damage, "error[corrupt-batch]"),
        };
        let (file, size) = (segment.path.display(), bytes.end - bytes.start);
        (self.tell)(trouble, &format!("{label}: {file}, position {}, {size} bytes: {flaw}", bytes.start));
    }
}

/// Whether no later segment lies beside it.
fn is_active(segment: &Segment) -> bool {
    let siblings = segment.path.with_file_name(".").read_dir().into_iter().flatten().flatten();
    let mut offsets = siblings.filter_map(|file| file.file_name().to_str()?.strip_suffix(".log")?.parse::<i64>().ok());
    offsets.all(|offset| offset <= segment.base_offset)
}
