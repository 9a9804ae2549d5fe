//! The options of `sasl.jaas.config`: `LoginModule required name="value" ...;`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::client::Config;

#[derive(Default)]
pub struct Jaas {
    options: BTreeMap<String, String>,
}

impl Jaas {
    pub fn of(config: &Config) -> Result<Self> {
        let Some(setting) = config.get(&["sasl.jaas.config"]) else {
            return Ok(Self::default());
        };
        let option = Regex::new(
            r#"([A-Za-z0-9_.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#,
        )?;
        let escape = Regex::new(r"\\(.)")?;
        ensure!(
            !option
                .replace_all(&setting.value, "")
                .contains(['"', '\'', '=']),
            "{setting} has a quote that is not closed, or an option without a value"
        );
        let options = option.captures_iter(&setting.value).map(|found| {
            let (_, [name, value]) = found.extract();
            (
                name.to_owned(),
                escape.replace_all(value, "$1").into_owned(),
            )
        });
        Ok(Self {
            options: options.collect(),
        })
    }

    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.options.get(*name))
            .map(String::as_str)
    }

    /// The options whose names begin with `prefix`, as `rest=value`.
    pub fn under(&self, prefix: &str) -> impl Iterator<Item = String> {
        let options = self.options.iter();
        options.filter_map(move |(name, value)| {
            Some(format!("{}={value}", name.strip_prefix(prefix)?))
        })
    }
}
