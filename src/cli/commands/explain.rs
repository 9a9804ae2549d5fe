use std::io::Write;

use anyhow::{Result, bail};

use crate::cli::{Exit, output};
use crate::present::kafka_errors::KafkaError;
use crate::render::manual;
use crate::report::{Kind, Report, Table, words};
use crate::{lint, present, row};

/// What does this finding or exception mean, and what do I do?
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos explain hanging-transaction
  eos explain OutOfOrderSequenceException
  eos explain")]
pub struct Args {
    /// A finding as a report gives it in brackets, or a Kafka client's exception or log line; without it, all findings are listed
    #[arg(value_name = "ID")]
    words: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = output::Plain::Table, ignore_case = true)]
    format: output::Plain,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let typed = self.words.join(" ");
        let kinds = if typed.is_empty() {
            all_kinds()
        } else {
            match (find_kind(&typed), KafkaError::named_in(&typed)) {
                (Err(_), Some(error)) => return self.explain_error(error),
                (kind, _) => vec![kind?],
            }
        };
        match self.format {
            output::Plain::Json => output::print(output::Format::Json, &report(kinds)),
            output::Plain::Table if !typed.is_empty() => {
                output::styled(|out| manual::page(kinds[0], output::width(), out))
            }
            output::Plain::Table => {
                output::styled(|out| manual::index(&kinds, output::width(), out))
            }
        }?;
        Ok(Exit::Clean)
    }

    fn explain_error(&self, error: &'static KafkaError) -> Result<Exit> {
        let kinds = error
            .findings
            .iter()
            .map(|id| find_kind(id))
            .collect::<Result<Vec<_>>>()?;
        match self.format {
            output::Plain::Json => {
                let mut report = report(kinds);
                report.summary = vec![
                    format!("{}: {}", error.exception, error.meaning),
                    format!("What to do: {}", error.remedy),
                ];
                output::print(output::Format::Json, &report)
            }
            output::Plain::Table => output::styled(|out| {
                manual::article(
                    error.exception,
                    error.meaning,
                    error.remedy,
                    output::width(),
                    out,
                )?;
                if !kinds.is_empty() {
                    writeln!(out, "\nFindings that may lie behind it:")?;
                    manual::index(&kinds, output::width(), out)?;
                }
                Ok(())
            }),
        }?;
        Ok(Exit::Clean)
    }
}

fn all_kinds() -> Vec<&'static Kind> {
    let mut kinds = [present::kinds(), lint::kinds()].concat();
    kinds.sort_by_key(|kind| kind.id);
    kinds
}

/// Also takes `error[duplicate-records]:` as it is pasted, and `DUPLICATE_RECORDS`.
pub fn find_kind(typed: &str) -> Result<&'static Kind> {
    let kinds = all_kinds();
    let id = typed
        .split(['[', ']'])
        .nth(1)
        .unwrap_or(typed)
        .trim()
        .to_lowercase()
        .replace(['_', ' '], "-");
    if let Some(kind) = kinds.iter().find(|kind| kind.id == id) {
        return Ok(kind);
    }
    match &words::near_misses(&id, kinds.iter().map(|kind| kind.id))[..] {
        [] => bail!("no finding is called {typed}; `eos explain` lists them all"),
        near => bail!(
            "no finding is called {typed}; did you mean {}?",
            near.join(" or ")
        ),
    }
}

fn report(kinds: Vec<&'static Kind>) -> Report {
    let table = Table::of(
        "kinds",
        &["id", "severity", "title", "explanation", "remedy"],
        kinds,
        |kind| {
            row![
                kind.id,
                kind.severity.name(),
                kind.title,
                kind.explanation,
                kind.remedy
            ]
        },
    );
    Report {
        tables: vec![table],
        ..Report::default()
    }
}
