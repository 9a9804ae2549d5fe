//! Where a dump goes, and what went wrong on the way.

use std::io::Write;

use crate::logdir::{Damage, Flaw, Segment, tree};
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
            (self.tell)(
                Trouble::Failure,
                &format!("error: cannot read {}: {error}", path.display()),
            );
        }
    }

    pub(super) fn damage(&mut self, segment: &Segment, Damage { bytes, flaw }: &Damage) {
        let (trouble, label) = match flaw {
            Flaw::Offset { .. } => (Trouble::Damage, "error[offset-regression]"),
            Flaw::Padding if next_base_offset(segment) <= Some(end_offset(segment)) => return,
            Flaw::Torn if next_base_offset(segment).is_none() => (Trouble::Note, "note[torn-tail]"),
            Flaw::Changed | Flaw::Unreadable(_) => (Trouble::Failure, "error"),
            _ => (Trouble::Damage, "error[corrupt-batch]"),
        };
        let (file, size) = (segment.path.display(), bytes.end - bytes.start);
        (self.tell)(
            trouble,
            &format!(
                "{label}: {file}, position {}, {size} bytes: {flaw}",
                bytes.start
            ),
        );
    }
}

/// Of the next segment beside it. The active one has none.
fn next_base_offset(segment: &Segment) -> Option<i64> {
    let siblings = tree::names(&segment.path.with_file_name(".")).unwrap_or_default();
    let offsets = siblings
        .iter()
        .filter_map(|name| name.strip_suffix(".log")?.parse().ok());
    offsets.filter(|&offset| offset > segment.base_offset).min()
}

fn end_offset(segment: &Segment) -> i64 {
    segment
        .last_header()
        .map_or(segment.base_offset, |last| last.next_offset())
}
