//! A `client.properties`, in Java's keys or librdkafka's.
//!
//! A message names a key and its line, and not its value: a stray backslash can join a password to
//! any value.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::properties;

/// Of a config, a certificate bundle or a key store. The system's whole bundle is under 1 MB.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// librdkafka's own keys whose values may hold a backslash, which to it is no escape.
const LITERAL_KEYS: [&str; 6] = [
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.client.secret",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
];

#[derive(Clone, Default)]
pub struct Config {
    settings: HashMap<String, Setting>,
}

#[derive(Clone)]
pub(super) struct Setting {
    key: String,
    line: usize,
    /// Where a relative path is sought if it is not under the working directory.
    folder: PathBuf,
    pub value: String,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(&read_bounded(file)?[..])
            .read_to_end(&mut bytes)?;
        let folder = file.parent().unwrap_or(file);
        Self::parse(&String::from_utf8_lossy(&bytes), folder)
    }

    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut settings = HashMap::new();
        for line in properties::logical_lines(text).filter(|line| line.is_property()) {
            let (key, escaped) = properties::split(&line.text);
            let value = if LITERAL_KEYS.contains(&key) {
                escaped.to_owned()
            } else {
                properties::unescape(escaped)
                    .with_context(|| format!(r"line {} has a malformed \u escape", line.number))?
            };
            let setting = Setting {
                key: key.to_lowercase(),
                line: line.number,
                folder: folder.to_owned(),
                value: value.trim().to_owned(),
            };
            settings.insert(setting.key.clone(), setting);
        }
        let config = Self { settings };
        config.refuse_placeholders()?;
        Ok(config)
    }

    fn refuse_placeholders(&self) -> Result<()> {
        if self.get(&["config.providers"]).is_some() {
            let is_security = |key: &str| key.contains("sasl.") || key.contains("ssl.");
            let unresolved = self
                .settings
                .values()
                .filter(|setting| is_security(&setting.key) && setting.value.contains("${"));
            if let Some(setting) = unresolved.min_by_key(|setting| setting.line) {
                bail!(
                    "{setting} refers to a config provider, which eos does not run; write the \
                     value itself"
                );
            }
        }
        Ok(())
    }

    /// The first of these keys that has a value.
    pub(super) fn get(&self, keys: &[&str]) -> Option<&Setting> {
        keys.iter()
            .filter_map(|key| self.settings.get(*key))
            .find(|setting| !setting.value.is_empty())
    }

    pub(super) fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys).map(|setting| setting.value.as_str())
    }

    /// Whether the key is there with one of these values, which may be the empty one.
    pub(super) fn is_any(&self, key: &str, values: &[&str]) -> bool {
        self.settings
            .get(key)
            .is_some_and(|setting| values.contains(&setting.value.to_lowercase().as_str()))
    }

    pub(super) fn duration(&self, keys: &[&str], default: Duration) -> Result<Duration> {
        let Some(setting) = self.get(keys) else {
            return Ok(default);
        };
        match setting.value.parse::<u32>() {
            Ok(ms @ 1..) => Ok(Duration::from_millis(ms.into())),
            _ => bail!("{setting} is not a positive number of milliseconds"),
        }
    }

    /// The keys that begin with `prefix`, without it.
    pub(super) fn under(&self, prefix: &str) -> Self {
        let inner = self.settings.iter().filter_map(|(key, setting)| {
            Some((key.strip_prefix(prefix)?.to_owned(), setting.clone()))
        });
        Self {
            settings: inner.collect(),
        }
    }
}

impl Setting {
    pub fn path(&self) -> PathBuf {
        let path = Path::new(&self.value);
        let beside_config = self.folder.join(path);
        if !path.exists() && beside_config.exists() {
            beside_config
        } else {
            path.to_owned()
        }
    }

    /// The file that the value names.
    pub fn read_file(&self) -> Result<Vec<u8>> {
        read_bounded(&self.path()).with_context(|| {
            if self.value.contains(['=', '\n']) || self.value.contains("-----") {
                format!("cannot read the file of {self}")
            } else {
                format!("cannot read {}, the file of {self}", self.value)
            }
        })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (line {})", self.key, self.line)
    }
}

pub(super) fn read_bounded(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "it is larger than {} MB",
        MAX_FILE_BYTES >> 20
    );
    Ok(bytes)
}
