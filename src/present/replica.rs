//! How a report names a replica, and points into it.

use crate::log::ReplicaRef;
use crate::report::{Anchor, Evidence};
use crate::source::BatchAddress;

impl ReplicaRef<'_> {
    /// Evidence at a batch. It names a file and a position where the source has them.
    pub fn evidence(self, address: BatchAddress, offset: i64, text: impl Into<String>) -> Evidence {
        let evidence = self.evidence_at_offset(offset, text);
        match self.files.segments.get(address.segment) {
            Some(segment) => evidence.file(&segment.path).position(address.position),
            None => evidence,
        }
    }

    /// Evidence at an offset whose batch is not at hand.
    pub fn evidence_at_offset(self, offset: i64, text: impl Into<String>) -> Evidence {
        let mut evidence = Evidence::new(text).offset(offset);
        evidence.anchor = Some(Box::new(Anchor {
            topic: self.partition.topic.clone(),
            partition: self.partition.index,
            copy: self.label.clone(),
        }));
        if self.has_files() {
            evidence.file(&self.files.directory)
        } else {
            evidence
        }
    }

    /// The partition, and the copy too if there are several.
    pub fn name(self) -> String {
        if self.partition.copy_count() == 1 || self.is_composite {
            self.partition.to_string()
        } else {
            format!("{} on {}", self.partition, self.label)
        }
    }
}
