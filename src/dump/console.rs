//! Where a dump goes, and what went wrong on the way.

use std::io::Write;

use crate::log::{Catalog, ReplicaRef, Unread};
use crate::present::coverage;
use crate::source::{Damage, Flaw, Segment};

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

    /// Tells of the records that exist, and that the dump lacks.
    pub(super) fn not_covered(&mut self, replica: ReplicaRef<'_>, blind_spots: &[Unread]) {
        for line in coverage::not_covered(replica, blind_spots) {
            (self.tell)(Trouble::Note, &format!("not covered: {}", line.message));
        }
    }

    pub(super) fn shortfalls(&mut self, catalog: &Catalog) {
        for shortfall in catalog
            .shortfalls
            .iter()
            .chain(&catalog.source.shortfalls())
        {
            if shortfall.hides_records {
                (self.tell)(
                    Trouble::Note,
                    &format!("not covered: {}", shortfall.message),
                );
            }
        }
    }

    pub(super) fn damage(&mut self, segment: &Segment, Damage { bytes, flaw }: &Damage) {
        let (trouble, label) = match flaw {
            Flaw::Offset { .. } => (Trouble::Damage, "error[offset-regression]"),
            Flaw::Padding if segment.next_base_offset() <= Some(end_offset(segment)) => return,
            Flaw::Torn if segment.next_base_offset().is_none() => {
                (Trouble::Note, "note[torn-tail]")
            }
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

fn end_offset(segment: &Segment) -> i64 {
    segment
        .last_header()
        .map_or(segment.base_offset, |last| last.next_offset())
}
