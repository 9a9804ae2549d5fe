use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::value_parser;

use crate::cli::Exit;
use crate::cli::output::{self, Format, Plain};
use crate::render::{self, escape};
use crate::report::{Report, Table, Value, words};
use crate::row;
use crate::scenario::{Plan, SCENARIOS, Scenario, Step, Story, Suggestion, Timeouts, Tuning};

/// Reproduce a failure, and prove the fix
///
/// Plays a failure on the mini broker with a built-in client and a simulated clock. It tells the
/// story step by step, writes Kafka's files and the right answers, and names the eos command that
/// shows what happened.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos scenario list
  eos scenario run retry-duplicates --out retry --retries 5
  eos scenario run crash-matrix --out matrix")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = Plain::Table, ignore_case = true)]
    format: Plain,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Name every scenario
    List,
    /// Play one scenario, and write DIR/data and DIR/truth.json
    Run(Run),
}

const TIMEOUTS: &str = "Timeouts (retry-duplicates, retry-idempotent, epoch-bump)";

#[derive(clap::Args)]
struct Run {
    /// As `eos scenario list` names it
    name: String,
    /// A new or empty directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The same seed gives the same bytes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// 1 for the older transaction protocol, 2 for KIP-890's [default: 2, and 1 for
    /// hanging-transaction]
    #[arg(long, value_name = "N", value_parser = value_parser!(i16).range(1..=2))]
    transaction_version: Option<i16>,
    /// How long the broker takes to respond [default: 600]
    #[arg(long, value_name = "MS", help_heading = TIMEOUTS)]
    delay_ms: Option<u32>,
    /// The producer's request.timeout.ms [default: 300]
    #[arg(long, value_name = "MS", help_heading = TIMEOUTS)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    request_timeout_ms: Option<u32>,
    /// The producer's delivery.timeout.ms [default: 120000]
    #[arg(long, value_name = "MS", help_heading = TIMEOUTS)]
    #[arg(value_parser = value_parser!(u32).range(1..=600_000))]
    delivery_timeout_ms: Option<u32>,
    /// The producer's retries [default: 2]
    #[arg(long, value_name = "N", help_heading = TIMEOUTS)]
    retries: Option<u32>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        match (self.action, self.format) {
            (Action::List, Plain::Table) => {
                output::plain(|out| render::table::write(&list(), output::width(), out))?
            }
            (Action::List, Plain::Json) => output::print(
                Format::Json,
                &Report {
                    tables: vec![list()],
                    ..Report::default()
                },
            )?,
            (Action::Run(run), layout) => {
                let scenario = Scenario::find(&run.name)?;
                let plan = run.plan(scenario)?;
                let story = scenario.run(&plan)?;
                match layout {
                    Plain::Table => output::plain(|out| tell(scenario, &story, &plan.out, out))?,
                    Plain::Json => output::print(Format::Json, &report(story))?,
                }
            }
        }
        Ok(Exit::Clean)
    }
}

impl Run {
    fn plan(self, scenario: &Scenario) -> Result<Plan> {
        let has_timeouts = self
            .delay_ms
            .or(self.request_timeout_ms)
            .or(self.delivery_timeout_ms)
            .or(self.retries)
            .is_some();
        for (is_given, tuning, flags) in [
            (
                has_timeouts,
                Tuning::Timeouts,
                "the delay, the timeouts and the retries",
            ),
            (
                self.transaction_version.is_some(),
                Tuning::TransactionVersion,
                "the transaction version",
            ),
        ] {
            let takers = SCENARIOS
                .iter()
                .filter(|other| other.tuning == tuning)
                .map(|other| other.name);
            ensure!(
                !is_given || scenario.tuning == tuning,
                "{flags} can be set only for {}",
                words::list(takers, SCENARIOS.len())
            );
        }
        let timeouts = Timeouts {
            request_ms: self.request_timeout_ms.unwrap_or(300),
            delivery_ms: self
                .delivery_timeout_ms
                .unwrap_or(Timeouts::default().delivery_ms),
            retries: self.retries.unwrap_or(2),
        };
        ensure!(
            timeouts.request_ms <= timeouts.delivery_ms,
            "as in Kafka, --delivery-timeout-ms must be at least --request-timeout-ms"
        );
        ensure!(
            timeouts.retries > 0 || scenario.name == "retry-duplicates",
            "as in Kafka, an idempotent producer needs --retries of 1 or more"
        );
        // In a suggested command, a path that begins with a dash would read as a flag.
        let out = if self.out.to_string_lossy().starts_with('-') {
            Path::new(".").join(self.out)
        } else {
            self.out
        };

        Ok(Plan {
            out,
            seed: self.seed,
            delay_ms: self.delay_ms.unwrap_or(600),
            timeouts,
            transaction_version: self.transaction_version,
        })
    }
}

fn list() -> Table {
    const COLUMNS: &[&str; 2] = &["name", "summary"];
    Table::listed(
        "scenarios",
        COLUMNS,
        SCENARIOS
            .iter()
            .map(|scenario| row![scenario.name, scenario.summary]),
    )
    .showing(COLUMNS)
}

fn command(suggestion: &Suggestion) -> String {
    suggestion
        .arguments
        .iter()
        .fold("eos".into(), |command, word| {
            command + " " + &words::quoted(word)
        })
}

fn report(story: Story) -> Report {
    let Story {
        steps,
        mut tables,
        result,
        cause,
        fix,
        suggestions,
    } = story;
    tables.push(Table::of(
        "steps",
        &["elapsed_ms", "actor", "action"],
        steps,
        |step| row![step.elapsed_ms, &step.actor, &step.action],
    ));
    tables.push(Table::of(
        "commands",
        &["purpose", "command", "arguments"],
        suggestions,
        |suggestion| {
            row![
                suggestion.purpose,
                command(suggestion),
                Value::from_iter(&suggestion.arguments)
            ]
        },
    ));
    Report {
        summary: vec![result, cause, fix],
        tables,
        ..Report::default()
    }
}

fn tell(
    scenario: &Scenario,
    story: &Story,
    directory: &Path,
    out: &mut impl Write,
) -> io::Result<()> {
    let width = output::width();
    let paragraph =
        |label: &str, text: &str| render::terminal::fill(label, label.len(), text, width);
    writeln!(
        out,
        "{}\n",
        paragraph("", &format!("{}.", scenario.summary))
    )?;
    let actors = story
        .steps
        .iter()
        .map(|step| step.actor.len())
        .max()
        .unwrap_or(0);
    for Step {
        elapsed_ms,
        actor,
        action,
    } in &story.steps
    {
        writeln!(
            out,
            "{}",
            paragraph(
                &format!("{:>8.3} s  {actor:actors$}  ", *elapsed_ms as f64 / 1e3),
                action
            )
        )?;
    }
    writeln!(out)?;
    for table in &story.tables {
        render::table::write(table, width, out)?;
        writeln!(out)?;
    }
    for (label, text) in [
        ("result: ", &story.result),
        ("cause:  ", &story.cause),
        ("fix:    ", &story.fix),
    ] {
        writeln!(out, "{}", paragraph(label, text))?;
    }
    let [data, truth] = ["data", "truth.json"].map(|name| directory.join(name));
    writeln!(
        out,
        "\n{}",
        paragraph(
            "",
            &format!(
                "Wrote {} and {}. To see it there:",
                data.display(),
                truth.display()
            )
        )
    )?;
    story.suggestions.iter().try_for_each(|suggestion| {
        writeln!(
            out,
            "  # {}\n  {}",
            suggestion.purpose,
            escape::terminal(&command(suggestion))
        )
    })
}
