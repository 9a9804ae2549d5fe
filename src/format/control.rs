//! Control records: transaction markers, and KRaft's own kinds.

use super::{Cursor, Record};

/// 0 is ABORT and 1 is COMMIT; KRaft uses the rest.
pub fn control_type(record: &Record<'_>) -> Option<i16> {
    let mut key = Cursor(record.key?);
    key.i16().and_then(|_version| key.i16()).ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub committed: bool,
    pub coordinator_epoch: i32,
}

impl Marker {
    /// Reads the record of a control batch, unless it is of another kind.
    #[inline]
    pub fn parse(record: &Record<'_>) -> Option<Self> {
        let kind = control_type(record).filter(|kind| matches!(kind, 0 | 1))?;
        let mut value = Cursor(record.value?);
        Some(Self {
            committed: kind == 1,
            coordinator_epoch: value.i16().and_then(|_version| value.i32()).ok()?,
        })
    }

    pub fn name(self) -> &'static str {
        if self.committed { "COMMIT" } else { "ABORT" }
    }
}
