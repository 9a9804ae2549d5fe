//! The options that point a command at a running cluster.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};

use crate::client::{Address, Client, Config, Registry};
use crate::source::cluster::Cluster;

const HEADING: &str = "A running cluster";
/// Below this, one batch would take minutes.
const LEAST_RATE: u64 = 1000;

#[derive(Clone, Default, clap::Args)]
pub struct ClusterArgs {
    /// Read from these brokers, in place of PATH; commas join several
    #[arg(short, long, value_name = "HOST:PORT", value_delimiter = ',', help_heading = HEADING)]
    pub bootstrap_server: Vec<Address>,
    /// The client.properties with TLS and SASL settings, in Java's keys or librdkafka's
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub command_config: Option<PathBuf>,
    /// Take schemas from this registry; its credentials go in --command-config as
    /// basic.auth.user.info
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    pub schema_registry: Option<String>,
    /// Fetch at most this much each second, such as 50MB
    #[arg(long, value_name = "BYTES", value_parser = rate, requires = "bootstrap_server", help_heading = HEADING)]
    pub max_rate: Option<NonZeroU64>,
    #[arg(skip)]
    config: OnceLock<Config>,
}

impl ClusterArgs {
    /// For a second cluster, which has options of its own.
    pub fn with_servers(
        &self,
        bootstrap_server: Vec<Address>,
        command_config: Option<PathBuf>,
    ) -> Self {
        Self {
            bootstrap_server,
            command_config,
            max_rate: self.max_rate,
            ..Self::default()
        }
    }

    pub fn is_given(&self) -> bool {
        !self.bootstrap_server.is_empty()
    }

    /// Checks the config. The first survey makes the connections.
    pub fn connect(&self) -> Result<Cluster> {
        let client = Client::new(self.bootstrap_server.clone(), self.config()?);
        Ok(Cluster::new(
            client.with_context(|| self.bad_config())?,
            &self.servers(),
            self.max_rate,
        ))
    }

    /// What `--schema-registry` holds, each schema as JSON.
    pub fn schemas(&self) -> Result<Vec<String>> {
        let Some(registry) = self.registry()? else {
            return Ok(Vec::new());
        };
        Ok(registry
            .schemas()?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    /// What a suggested command must repeat. A URL loses its credentials.
    pub fn options(&self) -> Result<Vec<(&'static str, String)>> {
        let mut options = Vec::new();
        if self.is_given() {
            options.push(("-b", self.servers()));
        }
        options.extend(
            self.command_config
                .iter()
                .map(|file| ("--command-config", file.display().to_string())),
        );
        options.extend(
            self.registry()?
                .map(|registry| ("--schema-registry", registry.url())),
        );
        Ok(options)
    }

    fn servers(&self) -> String {
        self.bootstrap_server
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(",")
    }

    fn registry(&self) -> Result<Option<Registry>> {
        let open = |url: &String| {
            Registry::new(url, self.config()?).context("cannot use --schema-registry")
        };
        self.schema_registry.as_ref().map(open).transpose()
    }

    /// The file is read once, since it may be a pipe.
    fn config(&self) -> Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let loaded = self.command_config.as_deref().map(Config::load).transpose();
        let config = loaded
            .with_context(|| self.bad_config())?
            .unwrap_or_default();
        Ok(self.config.get_or_init(|| config))
    }

    fn bad_config(&self) -> String {
        format!(
            "cannot use --command-config {}",
            self.command_config.clone().unwrap_or_default().display()
        )
    }
}

/// Hides these options from a command that is about files, and makes `-b` say what to do instead.
pub fn only_files(argument: clap::Arg) -> clap::Arg {
    let refuse =
        |_: &str| Err::<Address, _>("this command is about a broker's files; name them as PATH");
    match argument.get_id().as_str() {
        "bootstrap_server" => argument.hide(true).value_parser(refuse),
        _ if argument.get_help_heading() == Some(HEADING) => argument.hide(true),
        _ => argument,
    }
}

fn rate(typed: &str) -> Result<NonZeroU64, &'static str> {
    const ADVICE: &str = "write bytes a second, at least 1kB, such as 500kB, 50MB or 1GiB";
    let text = typed.trim().trim_end_matches("/s");
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    // `Mb` means bits to some people and bytes to others.
    if unit.ends_with('b') && unit.starts_with(['M', 'G']) {
        return Err(ADVICE);
    }
    let factor: u64 = match unit.to_lowercase().trim_end_matches('b') {
        "" => 1,
        "k" => 1000,
        "m" => 1_000_000,
        "g" => 1_000_000_000,
        "ki" => 1 << 10,
        "mi" => 1 << 20,
        "gi" => 1 << 30,
        _ => return Err(ADVICE),
    };
    let bytes = (number.trim().parse::<f64>().map_err(|_| ADVICE)? * factor as f64) as u64;
    NonZeroU64::new(bytes)
        .filter(|bytes| bytes.get() >= LEAST_RATE)
        .ok_or(ADVICE)
}
