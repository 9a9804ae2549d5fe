//! Times eos beside the fastest peer and kafka-dump-log.sh, on logs that it writes. See `docs/performance.md`.

mod generate;
mod measure;
mod orders;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use measure::Cost;
use orders::Payload;
use shapes::{Content, Shape};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const DUPES: &str = "dupes . --key order_id";

/// Each of eos's commands with what it is measured against.
const RACES: [(&str, &str); 9] = [
    (DUPES, "tuned"),
    ("triage .", "tuned"),
    (DUPES, "peer dupes"),
    ("triage . --key order_id", "peer dupes"),
    ("verify .", "peer walk"),
    ("triage .", "dump-log --deep-iteration"),
    ("dump --files", "dump-log"),
    ("dump --deep-iteration --files", "dump-log --deep-iteration"),
    ("dump --print-data-log --files", "dump-log --print-data-log"),
];

#[derive(Parser)]
struct Options {
    /// Shapes, or the sets `main`, `other` and `stress`
    #[arg(default_values = ["main", "other"])]
    shapes: Vec<String>,
    /// Multiply the records by this
    #[arg(long, default_value_t = 1)]
    scale: u64,
    /// Time every command in every format, against `peer walk`
    #[arg(long)]
    everything: bool,
    /// Time eos against itself: two threads against one, and the last 1% of a log against all of it
    #[arg(long)]
    scaling: bool,
    /// Only the commands that contain this text
    #[arg(long, default_value = "")]
    only: String,
    /// Leave out kafka-dump-log.sh, which needs Java and Maven
    #[arg(long)]
    no_jvm: bool,
    /// Drop the log from the page cache before each run
    #[arg(long)]
    cold: bool,
    /// Of eos and the peer; the JVM gets one
    #[arg(long, default_value_t = 5)]
    runs: u32,
    /// Keep the logs in this directory, and use those that are there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The binary to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_eos"))]
    eos: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let sets = [
        ("main", shapes::MAIN),
        ("other", shapes::OTHER),
        ("stress", shapes::STRESS),
    ];
    let is_asked = |name: &str| options.shapes.iter().any(|asked| asked == name);
    let shapes: Vec<_> = sets
        .iter()
        .flat_map(|(set, shapes)| {
            shapes
                .iter()
                .filter(|shape| is_asked(set) || is_asked(shape.name))
        })
        .collect();
    ensure!(
        !shapes.is_empty(),
        "no such shape; see benches/compare/shapes.rs"
    );
    let peer = build_peer()?;
    println!("| Shape | Command | ms | MB | Against | ms | Ratio |\n|---|---|--:|--:|---|--:|--:|");
    for shape in shapes {
        let shape = Shape {
            records: shape.records * options.scale,
            ..*shape
        };
        let scratch = tempfile::tempdir()?;
        let log = options
            .keep
            .as_deref()
            .unwrap_or(scratch.path())
            .join(format!("{}-x{}", shape.name, options.scale));
        let bench = Bench {
            options: &options,
            shape,
            log,
            peer: &peer,
        };
        if !bench.log.exists() {
            bench.check(generate::generate(&shape, &bench.log)?)?;
        }
        bench.run()?;
    }
    Ok(())
}

fn build_peer() -> Result<PathBuf> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peer");
    let mut build = Command::new(env!("CARGO"));
    build
        .args([
            "build",
            "--quiet",
            "--release",
            "--ignore-rust-version",
            "--target-dir",
        ])
        .arg(&target)
        // The JSON library of `tuned` picks its vector instructions when it is compiled.
        .env("RUSTFLAGS", "-C target-cpu=native");
    ensure!(
        build
            .current_dir(Path::new(ROOT).join("benches/peer"))
            .status()?
            .success(),
        "the peer does not build"
    );
    Ok(target.join("release/peer"))
}

/// The part of eos's JSON that is checked.
#[derive(serde::Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

#[derive(serde::Deserialize)]
struct Finding {
    id: String,
    count: u64,
}

struct Bench<'a> {
    options: &'a Options,
    shape: Shape,
    log: PathBuf,
    peer: &'a Path,
}

impl Bench<'_> {
    fn has_orders(&self) -> bool {
        !matches!(self.shape.content, Content::Commits | Content::Transitions)
    }

    /// A fast wrong answer is worth nothing.
    fn check(&self, repeated: u64) -> Result<()> {
        let mut commands = Vec::new();
        if self.has_orders() {
            commands.push("triage . --key order_id --format json");
        }
        // Where most records repeat, eos leaves it open without a key whether they should.
        if self.shape.content == Content::Orders {
            commands.push("triage . --format json");
        }
        for command in commands {
            let report: Report = serde_json::from_slice(&self.command(command).output()?.stdout)?;
            let findings = report.findings.iter();
            let duplicates = findings.filter(|finding| finding.id == "duplicate-records");
            let found: u64 = duplicates.map(|finding| finding.count).sum();
            ensure!(
                found == repeated,
                "{}: `{command}` found {found} repeated orders of {repeated}",
                self.shape.name
            );
        }
        Ok(())
    }

    fn races(&self) -> Vec<(String, String)> {
        let races = match self.shape.content {
            Content::Commits => ["groups .", "triage ."]
                .map(|command| (command, "dump-log --offsets-decoder"))
                .into(),
            Content::Transitions => ["txns .", "triage ."]
                .map(|command| (command, "dump-log --transaction-log-decoder"))
                .into(),
            _ if self.options.scaling => return self.against_itself(),
            _ if self.options.everything => {
                return self
                    .everything()
                    .into_iter()
                    .map(|command| (command, "peer walk".into()))
                    .collect();
            }
            _ if self.shape.name == "tiny" => ["triage .", DUPES, "txns .", "verify .", "dump ."]
                .map(|command| (command, "dump-log"))
                .into(),
            _ if matches!(self.shape.payload, Payload::Avro | Payload::Protobuf) => {
                vec![(DUPES, "peer walk")]
            }
            // `tuned` looks only one folder deep, and would find no log.
            _ if self.shape.replicas > 1 => RACES
                .into_iter()
                .filter(|(_, rival)| *rival != "tuned")
                .collect(),
            _ => RACES.into(),
        };
        races
            .into_iter()
            .map(|(command, rival)| (command.into(), rival.into()))
            .collect()
    }

    fn against_itself(&self) -> Vec<(String, String)> {
        let on_threads = |command| {
            (
                format!("{command} --threads 2"),
                format!("{command} --threads 1"),
            )
        };
        let since = generate::time_of(self.shape.records / 100 * 99);
        vec![
            on_threads(DUPES),
            on_threads("triage ."),
            (format!("triage . --since {since}"), "triage .".into()),
        ]
    }

    fn everything(&self) -> Vec<String> {
        let reports = ["triage .", DUPES, "txns .", "producers .", "verify ."]
            .into_iter()
            .chain((self.shape.replicas > 1).then_some("diff ."));
        let reports = reports.flat_map(|command| {
            ["table", "json", "html"].map(|format| format!("{command} --format {format}"))
        });
        reports
            .chain(
                ["table", "jsonl", "kafka"]
                    .map(|format| format!("dump . --records --format {format}")),
            )
            .collect()
    }

    fn command(&self, line: &str) -> Command {
        let words: Vec<_> = line.split(' ').collect();
        let (program, arguments) = match words[..] {
            ["peer", mode] => (self.peer.into(), vec![mode, "."]),
            ["tuned"] => (self.peer.with_file_name("tuned"), vec!["."]),
            ["dump-log", ..] => (
                Path::new(ROOT).join("interop/kafka/kafka"),
                [&words[..], &["--files"]].concat(),
            ),
            _ => (self.options.eos.clone(), words),
        };
        let mut command = Command::new(program);
        command.args(&arguments).current_dir(&self.log);
        if arguments.ends_with(&["--files"]) {
            command.arg(
                measure::segments(&self.log)
                    .iter()
                    .map(|path| path.to_string_lossy())
                    .collect::<Vec<_>>()
                    .join(","),
            );
        }
        command
    }

    fn run(&self) -> Result<()> {
        let time = |line: &str| {
            let runs = if line.starts_with("dump-log") && self.shape.name != "tiny" {
                1
            } else {
                self.options.runs
            };
            measure::measure(&self.command(line), runs, || {
                if self.options.cold {
                    measure::evict(&self.log)
                } else {
                    Ok(())
                }
            })
        };
        let mut rivals = std::collections::BTreeMap::new();
        for (command, rival) in self.races() {
            if !command.contains(&self.options.only)
                || self.options.no_jvm && rival.starts_with("dump-log")
            {
                continue;
            }
            let Cost { ms, megabytes } = time(&command)?;
            if !rivals.contains_key(&rival) {
                rivals.insert(rival.clone(), time(&rival)?.ms);
            }
            let (name, command, theirs) =
                (self.shape.name, command.replace(" .", ""), rivals[&rival]);
            println!(
                "| {name} | `{command}` | {ms:.0} | {megabytes} | `{rival}` | {theirs:.0} | {:.2} |",
                theirs / ms
            );
        }
        Ok(())
    }
}
