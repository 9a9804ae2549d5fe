//! Where is each group, what is really left to read, and did it go back?

mod backlog;
mod coordinator;
mod findings;
mod kinds;
mod records;
mod tables;

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use backlog::Backlogs;
pub use coordinator::{Commit, Coordinator, Event, Happening, Position};
pub use findings::findings;
pub use kinds::KINDS;
use records::Digest;
pub use tables::table;

use super::Inspection;
use crate::format::CONSUMER_OFFSETS;
use crate::log::{Catalog, Chunk, DecodedBatch, History, ReplicaRef};
use crate::report::{NotCovered, Report, words};
use crate::scan::{Analyzer, Running, pass};

/// Replays `__consumer_offsets`, and then counts what each commit has left to read.
pub struct Tracker {
    /// The ids of the partitions of `__consumer_offsets`.
    homes: Range<usize>,
    counts_backlogs: bool,
}

pub struct Groups {
    pub coordinator: Coordinator,
    pub backlogs: Backlogs,
}

impl Tracker {
    /// Keeps the history of the `watched` group, and leaves the others out.
    pub fn start(catalog: &Catalog, watched: Option<&str>) -> Running<Self> {
        Self::new(catalog, watched, true)
    }

    /// Reads `__consumer_offsets` alone.
    pub fn without_backlogs(catalog: &Catalog, watched: Option<&str>) -> Running<Self> {
        Self::new(catalog, watched, false)
    }

    fn new(catalog: &Catalog, watched: Option<&str>, counts_backlogs: bool) -> Running<Self> {
        let groups = Groups {
            coordinator: Coordinator::new(&catalog.scope, watched),
            backlogs: Backlogs::default(),
        };
        Running::new(
            Self {
                homes: catalog.topic(CONSUMER_OFFSETS),
                counts_backlogs,
            },
            groups,
        )
    }
}

impl Analyzer for Tracker {
    type Digest<'a> = Digest;
    type State = Groups;

    fn wants(&self, source: ReplicaRef<'_>) -> bool {
        let has_backlog =
            self.counts_backlogs && source.partition.is_selected && !source.partition.is_internal();
        source.is_chosen() && (source.is(CONSUMER_OFFSETS) || has_backlog)
    }

    fn digest(&self, source: ReplicaRef<'_>) -> Option<Digest> {
        source.is(CONSUMER_OFFSETS).then(Digest::default)
    }

    fn extract(&self, digest: &mut Digest, batch: &DecodedBatch<'_>) {
        digest.add(batch);
    }

    fn fold(
        &self,
        groups: &mut Groups,
        source: ReplicaRef<'_>,
        chunk: &Chunk,
        digest: Option<Digest>,
    ) -> Result<()> {
        match digest {
            Some(digest) => groups.coordinator.replay(source.id, digest),
            None => groups.backlogs.fold(&groups.coordinator, source, chunk),
        }
        Ok(())
    }

    fn close(&self, groups: &mut Groups, source: ReplicaRef<'_>, history: &History) {
        if source.is(CONSUMER_OFFSETS) {
            groups.coordinator.close(source.id, history);
            if source.id + 1 == self.homes.end {
                groups.coordinator.sort();
            }
        } else {
            groups.backlogs.close(source.id);
        }
    }
}

impl Groups {
    /// The groups that have read all that lies before an open transaction, and can go no further.
    pub fn blocked_at(
        &self,
        source: ReplicaRef<'_>,
        history: &History,
        first_offset: i64,
    ) -> Vec<String> {
        let is_blocked = |position: &&Position| {
            position.committed.is_some_and(|commit| {
                let next = self.backlogs.after(source.id, commit.offset).first_offset;
                commit.offset <= first_offset.max(history.log_start)
                    && next.is_none_or(|next| next >= first_offset)
            })
        };
        self.coordinator
            .on(&source.partition.topic, source.partition.index)
            .filter(is_blocked)
            .map(|position| position.group.to_string())
            .collect()
    }

    /// The partitions of `__consumer_offsets` that the copy lacks, and the records that were skipped.
    pub fn not_covered(&self, catalog: &Catalog) -> Vec<NotCovered> {
        let absent = catalog.absent_partitions(CONSUMER_OFFSETS).len() as u64;
        let message = format!(
            "the groups in {} of {CONSUMER_OFFSETS} (on other brokers, or not copied)",
            words::count(absent, "partition")
        );
        let absent = (absent > 0).then(|| NotCovered::new(message).at(CONSUMER_OFFSETS, None));
        absent
            .into_iter()
            .chain(self.coordinator.undecoded.not_covered(catalog))
            .collect()
    }

    /// Fails unless the copy knows the watched group.
    pub fn ensure_found(&self, catalog: &Catalog, group: &str) -> Result<()> {
        if self.coordinator.events.is_empty() && self.coordinator.positions.is_empty() {
            let home = catalog.coordinator_partition(CONSUMER_OFFSETS, group);
            let is_here = catalog.find(CONSUMER_OFFSETS, home).is_some();
            let hint = if is_here {
                String::new()
            } else {
                format!(" It would be in {CONSUMER_OFFSETS}-{home}, which the copy lacks.")
            };
            let others = || self.coordinator.other_groups.iter().map(String::as_str);
            match &words::near_misses(group, others())[..] {
                [] if others().len() == 0 => bail!("no group {group} in this copy.{hint}"),
                [] => bail!(
                    "no group {group} in this copy, which has {}.{hint}",
                    words::list(others(), 10)
                ),
                near => bail!(
                    "no group {group} in this copy; did you mean {}?{hint}",
                    near.join(" or ")
                ),
            }
        }
        Ok(())
    }
}

/// `eos groups`.
pub fn check(inspection: &mut Inspection, watched: Option<&str>) -> Result<Report> {
    ensure!(
        !inspection.catalog.topic(CONSUMER_OFFSETS).is_empty(),
        "groups live in {CONSUMER_OFFSETS}, and this copy has none of its directories"
    );
    let (groups, histories) = inspection.survey(|catalog, settings| {
        let tracker = Tracker::start(catalog, watched);
        let histories = pass(catalog, settings, &[&tracker], |_| false)?;
        Ok((tracker.finish(), histories))
    })?;
    let catalog = &inspection.catalog;
    watched
        .map(|group| groups.ensure_found(catalog, group))
        .transpose()?;
    let positions = table(catalog, &histories, &groups).showing(tables::SHOWN);
    let mut report = Report {
        findings: findings(inspection, &histories, &groups),
        not_covered: groups.not_covered(catalog),
        ..Report::default()
    };
    match positions.len {
        0 => report
            .summary
            .push("No group has committed an offset here.".into()),
        _ if report.worst().is_some() => {}
        _ => report
            .all_clear
            .push("no group went back, and every commit lies within its log.".into()),
    }
    report.summary.push(
        "LAG is Kafka's figure, which counts markers and aborted records; BEHIND counts what a read_committed consumer has yet to \
         get. Lag 0 does not prove that the work was done: only that it was committed. `eos audit` compares with the consumer's results."
            .into(),
    );
    report.tables = vec![positions, tables::members(&groups.coordinator)];
    if watched.is_some() {
        report
            .not_covered
            .extend(groups.coordinator.has_dropped_events.then(|| {
                NotCovered::new("the group's oldest history, since eos keeps a million events")
            }));
        report
            .tables
            .push(tables::history(groups.coordinator.events));
    }
    Ok(inspection.conclude(&histories, report))
}
