//! The states of a transactional id at its coordinator.

/// In Kafka's order and spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Empty,
    Ongoing,
    PrepareCommit,
    PrepareAbort,
    CompleteCommit,
    CompleteAbort,
    /// The id has expired. The log holds a tombstone for it.
    Dead,
}

impl Status {
    /// By the number that the log stores.
    pub const LOGGED: [Self; 6] = [
        Self::Empty,
        Self::Ongoing,
        Self::PrepareCommit,
        Self::PrepareAbort,
        Self::CompleteCommit,
        Self::CompleteAbort,
    ];

    /// Whether the coordinator owes a marker to the partitions that it lists.
    pub fn owes_markers(self) -> bool {
        matches!(
            self,
            Self::Ongoing | Self::PrepareCommit | Self::PrepareAbort
        )
    }
}
