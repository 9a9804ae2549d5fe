//! The value of one key, and where it came from.

use super::document::{Entry, is_placeholder};
use super::{key, secret};
use crate::report::Evidence;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Written(Entry),
    /// A framework passes it, so the client takes it as explicit.
    Framework(&'static str),
    Default,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub key: &'static str,
    pub value: String,
    pub origin: Origin,
}

impl Setting {
    pub fn written(key: &'static str, entry: &Entry) -> Self {
        Self {
            key,
            value: entry.value.trim().into(),
            origin: Origin::Written(entry.clone()),
        }
    }

    pub fn preset(key: &'static str, value: &str, framework: &'static str) -> Self {
        Self {
            key,
            value: value.into(),
            origin: Origin::Framework(framework),
        }
    }

    pub fn default(key: &'static str, value: &str) -> Self {
        Self {
            key,
            value: value.into(),
            origin: Origin::Default,
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
        if let Origin::Written(entry) = &self.origin {
            Some(entry)
        } else {
            None
        }
    }

    pub fn is(&self, value: &str) -> bool {
        key::fold(&self.value) == key::fold(value)
    }

    pub fn is_unresolved(&self) -> bool {
        is_placeholder(&self.value)
    }

    pub fn flag(&self) -> Option<bool> {
        match self.value.to_lowercase().as_str() {
            "true" | "t" | "1" => Some(true),
            "false" | "f" | "0" => Some(false),
            _ => None,
        }
    }

    /// Takes the clients' names for `acks` too. Whether a client accepts the spelling is for its library to say.
    pub fn number(&self) -> Option<i64> {
        let is_acks =
            |names: &[&str]| self.key == key::ACKS && names.iter().any(|name| self.is(name));
        let names: [(&[_], _); 3] = [
            (&["all", "WaitForAll", "AllISRAcks"], -1),
            (&["None", "NoResponse", "NoAck"], 0),
            (&["Leader", "WaitForLocal", "LeaderAck"], 1),
        ];
        leading_number(&self.value).parse().ok().or_else(|| {
            names
                .into_iter()
                .find(|(names, _)| is_acks(names))
                .map(|(_, acks)| acks)
        })
    }

    /// Points at the line, or says who supplies the value.
    pub fn evidence(&self, label: &str) -> Evidence {
        match &self.origin {
            Origin::Written(entry) => entry.evidence(label),
            Origin::Framework(name) => Evidence::new(format!("{self}, set by {name}: {label}")),
            Origin::Default => Evidence::new(format!("{self} by default: {label}")),
        }
    }
}

pub fn leading_number(value: &str) -> &str {
    &value[..value
        .find(|c: char| !c.is_ascii_digit() && c != '-' && c != '+')
        .unwrap_or(value.len())]
}

impl std::fmt::Display for Setting {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", self.key, secret::first_word(&self.value))
    }
}
