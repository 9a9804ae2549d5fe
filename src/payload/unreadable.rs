//! Why a record gives no key.

use std::fmt;

use crate::format::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unreadable {
    Tombstone,
    Missing,
    Null,
    Malformed,
    MissingSchema(u32),
    InvalidSchema(u32),
}

impl From<Malformed> for Unreadable {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// Completes "3 records: ...".
impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FLAGS: &str = "--schemas, --avro-schema or --proto";
        match self {
            Self::Tombstone => f.write_str("a tombstone has no value"),
            Self::Missing => f.write_str("the field is absent"),
            Self::Null => f.write_str("the field is null"),
            Self::Malformed => f.write_str(
                "not well-formed JSON, Avro or Protobuf (without a schema id, those need --avro-schema or --proto)",
            ),
            Self::MissingSchema(id) => write!(f, "schema id {id} is unknown (copy _schemas-0 too, or give {FLAGS})"),
            Self::InvalidSchema(id) => {
                write!(f, "schema id {id} is invalid or refers to an unknown one (give {FLAGS})")
            }
        }
    }
}
