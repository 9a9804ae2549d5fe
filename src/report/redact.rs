//! Hides business keys and payloads behind salted hashes.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};

/// Every business key and payload passes through this on its way into a report or a dump.
///
/// The salt is a random SipHash key that is never shown: equal values stay equal within one run, and nobody can test a guess.
#[derive(Clone, Debug, Default)]
pub struct Redaction(Option<RandomState>);

impl Redaction {
    pub fn new(is_on: bool) -> Self {
        Self(is_on.then(RandomState::new))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.hash(bytes)
            .map_or(bytes.into(), |hash| hash.into_bytes().into())
    }

    pub fn text<'a>(&self, text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        let text = text.into();
        self.hash(text.as_bytes()).map_or(text, Cow::Owned)
    }

    /// For a hash of a payload, against which anybody could test a guess.
    pub fn number(&self, number: u64) -> u64 {
        self.0.as_ref().map_or(number, |salt| salt.hash_one(number))
    }

    /// For a checksum of payloads, for the same reason.
    pub fn crc(&self, crc: u32) -> u32 {
        self.number(crc.into()) as u32
    }

    fn hash(&self, bytes: &[u8]) -> Option<String> {
        self.0
            .as_ref()
            .map(|salt| format!("redacted-{:016x}", salt.hash_one(bytes)))
    }
}
