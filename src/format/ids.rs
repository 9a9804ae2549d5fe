//! Kafka's numeric ids. Each has its own type, so that none is taken for an offset, a time or a partition.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use kafka_protocol::messages as wire;
use serde::{Deserialize, Serialize};

/// What a broker gives to an idempotent or transactional producer.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ProducerId(pub i64);

impl ProducerId {
    /// What a producer without idempotence writes.
    pub const NONE: Self = Self(-1);

    /// Nothing for [`Self::NONE`], or any other negative id.
    #[inline]
    pub fn assigned(self) -> Option<Self> {
        (self.0 >= 0).then_some(self)
    }
}

impl fmt::Display for ProducerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ProducerId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

impl From<wire::ProducerId> for ProducerId {
    fn from(id: wire::ProducerId) -> Self {
        Self(id.0)
    }
}

impl From<ProducerId> for wire::ProducerId {
    fn from(id: ProducerId) -> Self {
        Self(id.0)
    }
}

/// A broker's `node.id`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct NodeId(pub i32);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for NodeId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}

impl From<wire::BrokerId> for NodeId {
    fn from(id: wire::BrokerId) -> Self {
        Self(id.0)
    }
}

impl From<NodeId> for wire::BrokerId {
    fn from(id: NodeId) -> Self {
        Self(id.0)
    }
}
