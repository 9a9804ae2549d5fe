use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cli::Exit;
use crate::cli::output::{self, Threshold};
use crate::lint::{self, LIBRARIES, Library, Options, Version};
use crate::render;
use crate::report::words;

/// Is idempotence really on? Checks client configs, project folders and application logs
///
/// Gives a verdict for each producer, with the lines that cause it and the fix. Reads plain properties, librdkafka,
/// .NET, Spring Boot, Spring Cloud Stream, Quarkus, Micronaut, Kafka Streams, Connect, MirrorMaker 2, Flink, Strimzi,
/// Compose and Kubernetes files, broker and topic configs, and logs with a "ProducerConfig values:" block. Several files
/// are layered as their framework layers them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos lint producer.properties --client-version 3.9
  eos lint application.yml application-prod.yml .env --profile prod
  eos lint connect-distributed.properties orders-source.json
  eos lint . --format github
  kubectl logs deploy/payments | eos lint -")]
pub struct Args {
    /// Config files, project folders or application logs; - reads standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    client: ClientArgs,
    /// Leave out the findings of this rule (repeatable)
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    allow: Vec<String>,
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
    Json,
    Html,
    Sarif,
    Github,
}

// What config files do not say about themselves.
#[derive(clap::Args)]
pub struct ClientArgs {
    /// The library that reads a plain config: java, librdkafka, kafka-python, aiokafka, kafkajs, sarama or franz-go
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
            allowed: self.allow,
            ..self.client.options()
        };
        let mut report = lint::lint(&self.paths, io::stdin().lock(), &options)?;
        let (exit, failure) = (
            self.threshold.exit(&report),
            lint::failure(&report).map(|failure| failure.message.clone()),
        );
        match self.format {
            Format::Table => {
                output::styled(|out| render::diagnostic::write(&mut report, output::width(), out))
            }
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

fn rule(id: &str) -> Result<String, String> {
    let ids = lint::kinds().into_iter().map(|kind| kind.id);
    match words::near_misses(id, ids).first() {
        Some(known) if known.eq_ignore_ascii_case(id) => Ok((*known).into()),
        Some(near) => Err(format!("no such rule; did you mean {near}?")),
        None => Err("no such rule; eos explain lists them".into()),
    }
}
