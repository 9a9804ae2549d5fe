//! A release of a client library.

use std::fmt;
use std::str::FromStr;

/// A part that was left out, as in `3.x`. It stands for the newest.
pub const ANY: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u16, pub u16, pub u16);

impl Version {
    /// Confluent Platform numbers the same Java client from 5 to 8.
    pub(super) fn apache(self) -> Self {
        match self {
            Self(5, minor, patch) => Self(2, minor.min(5), patch),
            Self(6, minor, patch) => Self(2, minor.min(2) + 6, patch),
            Self(major @ (7 | 8), minor, patch) => Self(major - 4, minor, patch),
            _ => self,
        }
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text
            .trim()
            .trim_start_matches(['v', 'V'])
            .split(['.', '-'])
            .map_while(|part| part.parse().ok());
        let major = parts
            .next()
            .ok_or("expected a version such as 3.9.1 or 3.x")?;
        Ok(Self(
            major,
            parts.next().unwrap_or(ANY),
            parts.next().unwrap_or(ANY),
        ))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(major, ANY, _) => write!(out, "{major}.x"),
            Self(major, minor, ANY) => write!(out, "{major}.{minor}"),
            Self(major, minor, patch) => write!(out, "{major}.{minor}.{patch}"),
        }
    }
}

/// A version, and how eos came by it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: Version,
    /// `None` if it is only assumed.
    pub source: Option<String>,
}

impl Release {
    pub fn stated(version: Version, source: impl Into<String>) -> Self {
        Self {
            version,
            source: Some(source.into()),
        }
    }
}
