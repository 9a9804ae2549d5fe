//! What only a running leader can say about a partition.

use serde::{Deserialize, Serialize};

use crate::format::ProducerId;
use crate::format::snapshot::ProducerEntry;

/// `eos fetch` stores this, so a change to it is a change to that format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Live {
    /// When the leader was asked, by the clock of the machine that asked.
    pub time: i64,
    pub last_stable_offset: i64,
    /// The transactions that the leader held open both before and after the coordinators' state was
    /// taken. If no coordinator holds one of these, it hangs, whatever the clocks say. Any other
    /// that is open in the batches began or ended in the meantime. `None` if the leader did not say.
    pub open: Option<Vec<HeldOpen>>,
    /// Whether the topic's `cleanup.policy` is unknown, so that compaction may explain a hole.
    pub may_be_compacted: bool,
    /// The offsets at which `eos fetch` went on so much later that compaction may have removed the
    /// marker of a transaction whose data it had saved. They ascend.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seams: Vec<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldOpen {
    pub producer_id: ProducerId,
    pub producer_epoch: i16,
    pub first_offset: i64,
    /// Whether a coordinator may hold it under a transactional id that the user may not describe.
    pub may_be_hidden: bool,
}

impl Live {
    /// Stands in for a producer snapshot at the last stable offset, below which every transaction
    /// is decided but those whose beginning is not at hand. Returns that offset.
    pub(super) fn producer_snapshot(
        &self,
        first_offset: i64,
        log_end: i64,
        visit: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64> {
        let offset = self
            .snapshot_offset(first_offset)
            .filter(|offset| *offset <= log_end)?;
        for open in self
            .open
            .iter()
            .flatten()
            .filter(|open| open.first_offset < offset)
        {
            visit(ProducerEntry {
                producer_epoch: open.producer_epoch,
                current_txn_first_offset: open.first_offset,
                ..ProducerEntry::new(open.producer_id)
            });
        }
        Some(offset)
    }

    pub(super) fn snapshot_offset(&self, first_offset: i64) -> Option<i64> {
        self.open
            .is_some()
            .then_some(self.last_stable_offset.max(first_offset))
    }
}
