//! Why a record gives no key.

use std::fmt;

use crate::format::Malformed;

const FLAGS: &str = "--schemas, --avro-schema or --proto";
const MALFORMED: &str = "not well-formed JSON, XML, MessagePack, Avro or Protobuf \
    (without a schema id, the last two need --avro-schema or --proto, with --message if that file has several; \
    other text needs --key re:PATTERN)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unreadable {
    Tombstone,
    Missing,
    Null,
    NoMatch,
    Malformed,
    TooLarge,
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
        match self {
            Self::Tombstone => f.write_str("a tombstone has no value"),
            Self::Missing => f.write_str("the field is absent"),
            Self::Null => f.write_str("the field is null"),
            Self::NoMatch => f.write_str("the pattern does not match"),
            Self::Malformed => f.write_str(MALFORMED),
            Self::TooLarge => f.write_str("past a limit of size or nesting"),
            Self::MissingSchema(id) => {
                write!(f, "schema id {id} is unknown ")?;
                write!(f, "(copy _schemas-0 too, or give {FLAGS})")
            }
            Self::InvalidSchema(id) => {
                write!(f, "schema id {id} is invalid or refers to an unknown one ")?;
                write!(f, "(give {FLAGS})")
            }
        }
    }
}
