//! The arguments that every reader of logs shares: where, what, and with how much of the machine.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use globset::{Glob, GlobMatcher};
use indicatif::{ProgressBar, ProgressStyle};

use super::cluster::ClusterArgs;
use super::time::{self, Moment};
use crate::analyze::Inspection;
use crate::log::Catalog;
use crate::report::Redaction;
use crate::scan::Settings;
use crate::source::directory::{self, Mounter, Tree};
use crate::source::{Listing, Scope, text};

/// A copy of this size is read in a moment, so `--since` leaves nothing out of it.
const ALWAYS_READ_BYTES: u64 = 64 << 20;
/// How long before `--since` the reading starts at most. Most re-sends follow within minutes.
const LONGEST_MARGIN_MS: i64 = 3_600_000;

#[derive(Default, clap::Args)]
pub struct Selection {
    /// Segment files, partition directories, log directories, folders that hold several brokers' copies, or archives of them (tar, tar.gz, tar.zst, zip); - is a tar on stdin. Or saved output of kafka-dump-log.sh, kcat -J or the console consumer
    #[arg(
        value_name = "PATH",
        default_value = ".",
        conflicts_with = "bootstrap_server"
    )]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    /// Only this topic: a name or a glob; repeatable
    #[arg(long = "topic", value_name = "TOPIC", value_parser = topic, help_heading = "Scope")]
    pub topics: Vec<GlobMatcher>,
    /// Only this partition; repeatable
    #[arg(
        long = "partition",
        value_name = "N",
        value_delimiter = ',',
        help_heading = "Scope"
    )]
    pub partitions: Vec<i32>,
    /// Only from this time on: 2027-01-02, "2027-01-02 04:05", 2027-01-02T13:05+09:00 or Unix time, in UTC unless it says otherwise; or 15m, 2h, 7d back
    #[arg(long, value_name = "TIME", value_parser = time::start, help_heading = "Scope")]
    pub since: Option<Moment>,
    /// Only up to this time; a date alone includes its whole day
    #[arg(long, value_name = "TIME", value_parser = time::end, help_heading = "Scope")]
    pub until: Option<Moment>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Resources")]
    pub threads: Option<u16>,
    /// Where to unpack archives, and to spill what does not fit in memory [default: the system's temporary directory]
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub temp_dir: Option<PathBuf>,
    /// Whether the command may leave out what is older than `--since`.
    #[arg(skip)]
    pub skips_older: bool,
    /// A pipe can be read only once.
    #[arg(skip)]
    pub tree: OnceLock<Arc<Tree>>,
}

/// A consumer's `isolation.level`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Isolation {
    #[value(alias = "read-committed")]
    ReadCommitted,
    #[value(alias = "read-uncommitted")]
    ReadUncommitted,
}

pub fn topic(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(pattern.trim())?.compile_matcher())
}

impl Selection {
    pub fn open(&self) -> Result<(Catalog, Settings)> {
        let threads = self.settings()?.threads;
        self.open_with(|listing, scope| {
            let bytes: u64 = listing
                .replicas
                .iter()
                .map(|replica| replica.files.size())
                .sum();
            if let Some(since) = scope.since
                && self.skips_older
                && bytes > ALWAYS_READ_BYTES
            {
                // The first copy of a duplicate is older than the second.
                let margin =
                    (listing.newest_time().saturating_sub(since) / 2).clamp(0, LONGEST_MARGIN_MS);
                directory::skip_older(&mut listing.replicas, since - margin, true, threads);
            }
        })
    }

    /// `narrow` may leave out what the command does not need.
    pub fn open_with(
        &self,
        narrow: impl FnOnce(&mut Listing, &Scope),
    ) -> Result<(Catalog, Settings)> {
        let settings = self.settings()?;
        let scope;
        let mut listing;
        if self.cluster.is_given() {
            scope = self.scope_from_now()?;
            let cluster = self.cluster.connect()?;
            listing = cluster.listing(cluster.survey(&scope)?);
        } else {
            listing = self.list(settings.threads)?;
            scope = self.scope(|| listing.newest_time())?;
        }
        listing.metadata.schemas.extend(self.cluster.schemas()?);
        narrow(&mut listing, &scope);
        Ok((Catalog::new(listing, scope, settings.threads)?, settings))
    }

    fn list(&self, threads: usize) -> Result<Listing> {
        let scope = self.timeless_scope();
        let (texts, others): (Vec<_>, Vec<_>) =
            self.paths.iter().partition(|path| text::is_text(path));
        match (texts.first(), others.first()) {
            (Some(_), None) => text::open(&self.paths, &scope),
            (Some(text), Some(other)) => bail!(
                "{} is text and {} is not; give each a run of its own",
                text.display(),
                other.display()
            ),
            (None, _) => directory::open(self.tree()?, &self.paths, &scope, threads),
        }
    }

    pub fn has_time_range(&self) -> bool {
        self.since.or(self.until).is_some()
    }

    /// `now` is asked only if a time counts back.
    pub fn scope(&self, now: impl Fn() -> i64) -> Result<Scope> {
        let since = self.since.map(|moment| moment.resolve(&now));
        let until = self.until.map(|moment| moment.resolve(&now));
        ensure!(
            since.zip(until).is_none_or(|(since, until)| since <= until),
            "--since is later than --until"
        );
        Ok(Scope {
            since,
            until,
            ..self.timeless_scope()
        })
    }

    pub fn scope_from_now(&self) -> Result<Scope> {
        let now = jiff::Timestamp::now().as_millisecond();
        self.scope(|| now)
    }

    fn timeless_scope(&self) -> Scope {
        Scope {
            topics: self.topics.clone(),
            partitions: self.partitions.clone(),
            ..Scope::default()
        }
    }

    /// The file system, in which the archives among the paths can be read as directories.
    pub fn tree(&self) -> Result<&Arc<Tree>> {
        if let Some(tree) = self.tree.get() {
            return Ok(tree);
        }
        let settings = self.settings()?;
        let scope = self.timeless_scope();
        let mut tree = Tree::default();
        let wants = &|topic: &str| scope.needs(topic);
        let mounter = Mounter {
            wants,
            temp_dir: &settings.spill.directory,
            progress: &settings.progress,
        };
        for path in &self.paths {
            if !path.starts_with("-") {
                mounter.mount(&mut tree, path)?;
            } else if !tree.is_in_archive(path) {
                ensure!(
                    !io::stdin().is_terminal(),
                    "- stands for a tar on stdin, but nothing is piped in"
                );
                mounter
                    .stream(&mut tree, Path::new("-"), io::stdin().lock())
                    .context("cannot read stdin")?;
            }
        }
        Ok(self.tree.get_or_init(|| tree.into()))
    }

    /// Refuses a place to write to, which need not exist yet, if it lies in what is inspected.
    pub fn ensure_outside(&self, flag: &str, directory: &Path) -> Result<()> {
        let absolute = std::path::absolute(directory)?;
        let existing = absolute
            .ancestors()
            .find(|ancestor| ancestor.exists())
            .unwrap_or(&absolute);
        let (real, rest) = (existing.canonicalize()?, absolute.strip_prefix(existing)?);
        ensure!(
            !rest.iter().any(|part| part == ".."),
            "{flag} {} goes through a directory that does not exist",
            directory.display()
        );
        let inspected = self
            .inspected_paths()
            .iter()
            .filter_map(|path| path.canonicalize().ok());
        // A broker takes any directory beside its partitions for another, and refuses to start.
        let is_in_log_dir = real
            .ancestors()
            .any(|ancestor| ancestor.join("meta.properties").exists());
        ensure!(
            !is_in_log_dir && !inspected.into_iter().any(|path| real.starts_with(path)),
            "{flag} {} is inside PATH or a log directory, where eos never writes",
            directory.display()
        );
        Ok(())
    }

    /// On a cluster, PATH has only its default.
    fn inspected_paths(&self) -> &[PathBuf] {
        if self.cluster.is_given() {
            &[]
        } else {
            &self.paths
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.threads = self.threads.map_or(settings.threads, Into::into);
        super::resources::fit(&mut settings);
        if let Some(directory) = &self.temp_dir {
            ensure!(
                directory.is_dir(),
                "cannot use --temp-dir {}: there is no such directory",
                directory.display()
            );
            self.ensure_outside("--temp-dir", directory)?;
            settings.spill.directory = directory.clone();
        }
        if io::stderr().is_terminal() {
            settings.progress = Box::new(progress_bar(self.cluster.is_given())?);
        }
        Ok(settings)
    }

    pub fn inspection(&self, redaction: Redaction) -> Result<Inspection> {
        let (catalog, settings) = self.open()?;
        Ok(Inspection {
            catalog,
            settings,
            redaction,
            paths: self.inspected_paths().to_vec(),
            options: self.cluster.options()?,
            is_illustrated: false,
        })
    }
}

/// Draws nothing on a short run. A cluster does not tell its sizes beforehand.
fn progress_bar(counts_offsets: bool) -> Result<impl Fn(u64, u64)> {
    let style = ProgressStyle::with_template(if counts_offsets {
        "fetching {wide_bar} {human_pos} of {human_len} offsets, {eta} left"
    } else {
        "reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"
    })?;
    let bar = ProgressBar::no_length().with_style(style);
    Ok(move |done, total| {
        if bar.elapsed() > Duration::from_millis(700) && done < total {
            bar.set_length(total);
            bar.set_position(done);
        } else if bar.position() > 0 {
            bar.finish_and_clear();
            bar.reset();
        }
    })
}
