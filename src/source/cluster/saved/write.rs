//! Saves a survey and its batches, or adds them to what an earlier run saved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::manifest::{self, Manifest};
use super::segments::{self, Segments};
use crate::client::TopicPartition;
use crate::format::TRANSACTION_STATE;
use crate::source::cluster::losses::Losses;
use crate::source::cluster::survey::is_topic_name;
use crate::source::cluster::{Cluster, Loss, OffsetRange, PartitionSurvey, Reach, Survey};
use crate::source::{Shortfall, TopicMetadata};

const LOCK: &str = "eos-fetch.lock";
const DRAFT: &str = "eos-fetch.json.tmp";
const BEGINS_LATER: &str = "those older than the first run's --since need a new directory";
const REQUEST_BYTES: u64 = 2 << 20;

/// A directory that is new, empty or from `eos fetch`, and that no other run is using.
pub struct Destination {
    directory: PathBuf,
    earlier: Option<Survey>,
    _lock: File,
}

pub struct Saved {
    pub partitions: usize,
    /// Of this run.
    pub bytes: u64,
    pub shortfalls: Vec<Shortfall>,
    /// Whether another run could get more.
    pub has_failures: bool,
}

/// One partition's part of a run.
struct Job {
    segments: Segments,
    /// Nothing below this is on the broker, or was asked for.
    start: i64,
    has_failed: bool,
}

impl Destination {
    pub fn open(directory: &Path) -> Result<Self> {
        fs::create_dir_all(directory)?;
        let path = directory.join(manifest::NAME);
        if !path.exists() {
            for entry in directory.read_dir()? {
                let name = entry?.file_name();
                ensure!(
                    [LOCK, DRAFT, "lost+found"].iter().any(|own| name == *own),
                    "it is not empty, and eos fetch did not make it; name a new directory"
                );
            }
        }
        let lock = File::options()
            .create(true)
            .append(true)
            .open(directory.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another eos fetch is writing to it"),
            other => other?,
        }
        let mut earlier = None;
        if path.exists() {
            let parsed = Manifest::parse(&fs::read(&path)?)
                .with_context(|| format!("cannot read {}", manifest::NAME));
            earlier = Some(parsed?.into_survey());
        }
        Ok(Self {
            directory: directory.into(),
            earlier,
            _lock: lock,
        })
    }

    /// `progress` gets the offsets that are done, and their total.
    pub fn save(
        mut self,
        cluster: &Cluster,
        mut survey: Survey,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Saved> {
        let mut earlier = self.earlier.take().unwrap_or_else(|| Survey {
            cluster_id: survey.cluster_id.clone(),
            ..Survey::default()
        });
        ensure_same_logs(&earlier, &survey)?;
        // The plan removes the admin API's earlier answers, so no reader may trust them from here
        // on.
        self.write_manifest(&earlier, false)?;
        let fresh = survey.partitions.len();
        let mut jobs = self.plan(&mut earlier, &mut survey)?;
        self.write_manifest(&survey, false)?;

        let mut saved = Saved {
            partitions: survey.partitions.len(),
            bytes: 0,
            shortfalls: Vec::new(),
            has_failures: false,
        };
        let mut ranges = Vec::new();
        for (surveyed, job) in survey.partitions[..fresh].iter().zip(&mut jobs) {
            let mut offsets = job.start.max(job.segments.end.unwrap_or(0))..surveyed.end;
            if let Some(batches) = &surveyed.stand_in {
                job.segments.append(0, batches)?;
                offsets.start = offsets.end;
            }
            ranges.push(OffsetRange {
                partition: surveyed.partition.clone(),
                offsets,
                is_tail: true,
                leader_epoch: surveyed.leader_epoch,
            });
        }
        let total = ranges
            .iter()
            .map(|range| (range.offsets.end - range.offsets.start).max(0) as u64)
            .sum();
        let mut done = 0;
        let mut losses = Losses::default();
        for piece in cluster
            .download(ranges, REQUEST_BYTES, Reach::End)
            .flatten()
        {
            let job = &mut jobs[piece.range];
            let surveyed = &survey.partitions[piece.range];
            match piece.batches {
                // What follows a failure is left to the next run, which could not fill a hole.
                _ if job.has_failed => {}
                Ok(batches) => {
                    job.segments.append(job.start, &batches)?;
                    saved.bytes += batches.len() as u64;
                }
                Err(loss) => {
                    match loss {
                        Loss::Deleted => job.start = piece.offsets.end,
                        Loss::Failed(_) => job.has_failed = true,
                    }
                    losses.add(&surveyed.partition, loss);
                }
            }
            if piece.offsets.end == surveyed.end {
                job.segments.finish(job.start)?;
            }
            done += piece.offsets.end.abs_diff(piece.offsets.start);
            progress(done, total);
        }
        for job in &mut jobs {
            job.segments.finish(job.start)?;
            saved.has_failures |= job.has_failed;
        }
        saved.has_failures |= survey.has_failures;
        survey.shortfalls.extend(losses.shortfalls());
        // What the leaders said holds only against the coordinators' state of this run.
        let is_stale = |(number, surveyed): (usize, &PartitionSurvey)| {
            &*surveyed.partition.topic == TRANSACTION_STATE
                && jobs.get(number).is_none_or(|job| job.has_failed)
        };
        if survey.partitions.iter().enumerate().any(is_stale) {
            survey.forget_open_transactions();
        }
        self.write_manifest(&survey, true)?;
        saved.shortfalls = survey.shortfalls;
        Ok(saved)
    }

    /// Returns a job for each partition of the survey, and then adds to it those that only earlier
    /// runs saved.
    fn plan(&self, earlier: &mut Survey, survey: &mut Survey) -> Result<Vec<Job>> {
        let mut kept = BTreeMap::new();
        for surveyed in earlier.partitions.drain(..) {
            if surveyed.stand_in.is_some() {
                segments::remove(&self.directory_of(&surveyed.partition)?)?;
            } else {
                kept.insert(surveyed.partition.clone(), surveyed);
            }
        }
        let mut jobs = Vec::new();
        let mut losses = Losses::default();
        for surveyed in &mut survey.partitions {
            let segments = Segments::recover(self.directory_of(&surveyed.partition)?)?;
            let mut start = surveyed.start;
            if let (Some(old), Some(end)) = (kept.remove(&surveyed.partition), segments.end) {
                if end < surveyed.log_start {
                    losses.add(&surveyed.partition, Loss::Deleted);
                }
                if surveyed.start < old.start {
                    losses.add(&surveyed.partition, Loss::Failed(BEGINS_LATER.into()));
                }
                start = surveyed.log_start;
                let topic = survey.metadata.topics.get(&*surveyed.partition.topic);
                let is_stale = end < old.end
                    || surveyed.live.time.saturating_sub(old.live.time)
                        >= marker_lifetime_ms(topic);
                surveyed.live.seams = old.live.seams;
                if is_stale && surveyed.live.seams.last() < Some(&end) {
                    surveyed.live.seams.push(end);
                }
                // What retention has taken since is still here.
                surveyed.log_start = old.log_start;
                surveyed.start = old.start;
            }
            jobs.push(Job {
                segments,
                start,
                has_failed: false,
            });
        }
        survey.shortfalls.extend(losses.shortfalls());
        for mut old in kept.into_values() {
            old.live.open = None;
            let topic = old.partition.topic.to_string();
            if let Some(described) = earlier.metadata.topics.remove(&topic) {
                survey.metadata.topics.insert(topic, described);
            }
            survey.partitions.push(old);
        }
        let saved: BTreeSet<_> = survey
            .partitions
            .iter()
            .map(|it| &*it.partition.topic)
            .collect();
        survey
            .metadata
            .topics
            .retain(|topic, _| saved.contains(topic.as_str()));
        if survey.metadata.schemas.is_empty() {
            survey.metadata.schemas = std::mem::take(&mut earlier.metadata.schemas);
        }
        Ok(jobs)
    }

    fn directory_of(&self, partition: &TopicPartition) -> Result<PathBuf> {
        ensure!(
            is_topic_name(&partition.topic),
            "{:?} is not a legal topic name",
            partition.topic
        );
        Ok(self.directory.join(partition.to_string()))
    }

    fn write_manifest(&self, survey: &Survey, is_finished: bool) -> Result<()> {
        let draft = self.directory.join(DRAFT);
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(&Manifest::of(
            survey,
            is_finished,
        ))?)?;
        file.sync_data()?;
        Ok(fs::rename(draft, self.directory.join(manifest::NAME))?)
    }
}

/// Compaction keeps a marker for at least this long after the data of its transaction is gone.
fn marker_lifetime_ms(topic: Option<&TopicMetadata>) -> i64 {
    const KAFKA_DEFAULT: i64 = 24 * 3_600_000;
    let setting = topic.and_then(|topic| topic.configs.get("delete.retention.ms"));
    setting
        .and_then(|ms| ms.parse().ok())
        .unwrap_or(KAFKA_DEFAULT)
}

/// Offsets mean something only within one topic of one cluster.
fn ensure_same_logs(earlier: &Survey, survey: &Survey) -> Result<()> {
    ensure!(
        earlier.cluster_id == survey.cluster_id,
        "it holds another cluster ({}); name a new directory",
        earlier.cluster_id
    );
    let is_stand_in = |it: &&PartitionSurvey| it.stand_in.is_some();
    let stand_ins: Vec<_> = survey
        .partitions
        .iter()
        .filter(is_stand_in)
        .map(|it| &it.partition.topic)
        .collect();
    let ends: BTreeMap<_, _> = survey
        .partitions
        .iter()
        .map(|it| (&it.partition, it.end))
        .collect();
    for saved in earlier.partitions.iter().filter(|it| !is_stand_in(it)) {
        let topic = &saved.partition.topic;
        ensure!(
            !stand_ins.contains(&topic),
            "it holds {topic}, which cannot be read now; use the same credentials, or name a new \
             directory"
        );
        let id = |survey: &Survey| {
            survey
                .metadata
                .topics
                .get(&**topic)
                .map(|topic| topic.id.clone())
        };
        ensure!(
            id(survey).is_none() || id(survey) == id(earlier),
            "it holds an earlier topic named {topic}, which was deleted since; name a new directory"
        );
        ensure!(
            ends.get(&saved.partition)
                .is_none_or(|end| *end >= saved.end),
            "it holds {} up to offset {}, and the cluster has lost some of that since; keep it, \
             and name a new directory",
            saved.partition,
            saved.end
        );
    }
    Ok(())
}
