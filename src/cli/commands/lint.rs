use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::Exit;
use crate::cli::output::{self, Threshold};
use crate::lint::{self, LIBRARIES, Library, Options, Version};
use crate::render;
use crate::report::words;

/// Is idempotence really on? Checks source code, configs and application logs
///
/// Gives a verdict for each producer, with the lines that cause it and the fix. Reads Java, Kotlin, Python, Go,
/// JavaScript and TypeScript; the configs of clients, frameworks, brokers and topics; and logs with a "ProducerConfig
/// values:" block. In a folder it honours .gitignore and eos.toml. A comment "eos: allow RULE" silences a finding at
/// its line.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos lint
  eos lint producer.properties --client-version 3.9
  eos lint application.yml application-prod.yml .env --profile prod
  eos lint connect-distributed.properties orders-source.json
  eos lint --format github
  kubectl logs deploy/payments | eos lint -")]
pub struct Args {
    /// Project folders, source or config files, or application logs; - reads standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    client: ClientArgs,
    /// Leave out the findings of this rule (repeatable)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = lint::rule)]
    allow: Vec<&'static str>,
    /// Also note defaults and habits that are often harmless
    #[arg(long)]
    pedantic: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true, help_heading = "Output")]
    format: Format,
    #[command(flatten, next_help_heading = "Output")]
    threshold: Threshold,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Concise,
    Json,
    Html,
    Sarif,
    Github,
}

// What config files do not say about themselves.
#[derive(clap::Args)]
pub struct ClientArgs {
    /// The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, kafka-node, sarama,
    /// franz-go or kafka-go
    #[arg(long, value_name = "NAME", value_parser = library)]
    client: Option<&'static Library>,
    /// The library's version, such as 3.9.1 or 3.x [default: from the build files or the log, or else current]
    #[arg(long, value_name = "VERSION")]
    client_version: Option<Version>,
    /// The active profiles, the strongest last [default: each in turn]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    profile: Vec<String>,
}

impl ClientArgs {
    pub fn options(&self) -> Options {
        Options {
            library: self.client,
            version: self.client_version,
            profiles: self.profile.clone(),
            ..Options::default()
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let options = Options {
            is_pedantic: self.pedantic,
            allowed: self.allow.into_iter().map(String::from).collect(),
            ..self.client.options()
        };
        let mut report = lint::lint(&self.paths, io::stdin().lock(), &options)?;
        let exit = self.threshold.exit(&report);
        let failure = lint::failure(&report).map(|failure| failure.message.clone());
        match self.format {
            Format::Table => {
                output::styled(|out| render::diagnostic::write(&mut report, output::width(), out))
            }
            Format::Concise => output::plain(|out| render::concise::write(&report, out)),
            Format::Json => output::print(output::Format::Json, &report),
            Format::Html => output::print(output::Format::Html, &report),
            Format::Sarif => {
                output::plain(|out| render::sarif::write(&report, &lint::kinds(), out))
            }
            Format::Github => output::plain(|out| render::github::write(&report, out)),
        }?;
        failure.map_or(Ok(exit), |message| bail!(message))
    }
}

fn library(name: &str) -> Result<&'static Library, String> {
    let names = LIBRARIES.iter().map(|library| library.name);
    Library::named(name).ok_or_else(|| format!("eos knows {}", words::list(names, LIBRARIES.len())))
}
