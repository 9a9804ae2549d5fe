//! Where a broker listens.

use std::fmt;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 9092;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

/// Takes `host:port`, `[::1]:port`, a bare host, and a listener such as `SASL_SSL://host:port`.
impl FromStr for Address {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let text = typed.trim().trim_end_matches('/');
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()),
            _ => (text, Some(DEFAULT_PORT)),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:%".contains(c);
        match port {
            Some(port) if !host.is_empty() && host.chars().all(is_plain) => Ok(Self {
                host: host.to_owned(),
                port,
            }),
            _ => Err("write it as HOST:PORT, such as kafka-1:9092"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(out, "[{}]:{}", self.host, self.port)
        } else {
            write!(out, "{}:{}", self.host, self.port)
        }
    }
}
