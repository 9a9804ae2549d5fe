//! What can be wrong with the bytes of a segment.

use std::fmt;
use std::io::{self, ErrorKind};
use std::ops::Range;

use crate::format::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Crc {
        stored: u32,
        computed: u32,
    },
    Length(i32),
    Magic(i8),
    /// The CRC holds, yet the records do not decode.
    Records(Malformed),
    /// The batch is readable, but out of order. With `is_repeat` the log goes on from it; without, only it is misplaced.
    Offset {
        stated: i64,
        expected: i64,
        is_repeat: bool,
    },
    /// The batch is readable, but its leader epoch does not fit its neighbours'.
    LeaderEpoch {
        stated: i32,
        expected: i32,
    },
    /// Zeros where batches should be.
    Zeros,
    /// The file ends inside a batch.
    Torn,
    /// Zeros up to the end of the file, as preallocation leaves them.
    Padding,
    /// The file shrank, vanished or was replaced after it was listed: a broker is running on it.
    Changed,
    Unreadable(ErrorKind),
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A CRC would let a reader test guesses at a payload that --redact hides.
            Self::Crc { .. } => f.write_str("it fails its CRC"),
            Self::Length(length) => write!(f, "its length field of {length} is wrong"),
            Self::Magic(magic) => write!(f, "its magic byte of {magic} is unknown"),
            Self::Records(reason) => reason.fmt(f),
            Self::Torn => f.write_str("the file ends inside it"),
            Self::Offset {
                stated, expected, ..
            } => write!(f, "its base offset is {stated} where {expected} is due"),
            Self::LeaderEpoch { stated, expected } => {
                write!(f, "its leader epoch is {stated} where {expected} is due")
            }
            Self::Zeros | Self::Padding => f.write_str("it is all zeros"),
            Self::Changed => {
                f.write_str("the file shrank, vanished or was replaced during the scan")
            }
            Self::Unreadable(kind) => write!(f, "the file cannot be read ({kind})"),
        }
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => Self::Changed,
            kind => Self::Unreadable(kind),
        }
    }
}

/// Bytes of a segment that hold no sound batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub bytes: Range<u64>,
    pub flaw: Flaw,
}
