//! Says what was read and what was not, and is the only way to say "ok" about a log.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, bail};

use crate::format::is_internal;
use crate::log::{Catalog, Coverage, Partition, ReplicaRef, Unread, UnreadReason};
use crate::report::{EXAMPLES, NotCovered, Report, Severity, words};
use crate::source::{Scope, Witness};

/// Prints `claim` as ok if eos read all of the partitions that it `is_about`. Otherwise the report
/// says that eos could not tell.
///
/// `claim` is a sentence without a capital or a full stop. The filters are named after it.
pub fn vouch(
    report: &mut Report,
    coverage: &Coverage<'_>,
    is_about: impl Fn(&Partition) -> bool,
    claim: &str,
) {
    let filters = filters(&coverage.catalog.scope).map(|filters| format!(" ({filters})"));
    let claim = format!("{claim}{}", filters.unwrap_or_default());
    let incomplete = coverage.incomplete(is_about);
    if incomplete.is_empty() {
        report.all_clear.push(format!("{claim}."));
    } else {
        let partitions = words::list(incomplete.iter().map(|it| it.partition), EXAMPLES);
        report.summary.push(format!(
            "In what was read, {claim}. eos cannot confirm that for the unread records of {partitions}."
        ));
    }
}

/// The filters on partitions and times, such as `partition 0, since 2027-01-02T00:00:00.000Z`.
fn filters(scope: &Scope) -> Option<String> {
    let mut filters = Vec::new();
    if !scope.partitions.is_empty() {
        let noun = words::verb(scope.partitions.len() as u64, "partition", "partitions");
        filters.push(format!("{noun} {}", words::list(&scope.partitions, 8)));
    }
    filters.extend(
        scope
            .since
            .map(|time| format!("since {}", words::time(time))),
    );
    filters.extend(
        scope
            .until
            .map(|time| format!("until {}", words::time(time))),
    );
    (!filters.is_empty()).then(|| filters.join(", "))
}

/// A filter that selects no record is a mistake, and no clean bill of health.
pub(super) fn ensure_selection(coverage: &Coverage<'_>, report: &Report) -> Result<()> {
    let scope = &coverage.catalog.scope;
    let is_filtered = !scope.topics.is_empty() || !scope.has_whole_topics();
    let selected = || {
        coverage
            .histories
            .selected(coverage.catalog)
            .map(|(_, history)| history)
    };
    if !is_filtered
        || selected().any(|history| history.records_in_range > 0 || !history.open.is_empty())
        || report.worst() > Some(Severity::Note)
    {
        return Ok(());
    }
    let filters = filters(scope)
        .map(|filters| format!(" ({filters})"))
        .unwrap_or_default();
    match selected()
        .filter_map(|history| history.last_timestamp)
        .max()
    {
        Some(time) if selected().any(|history| history.records > 0) => bail!(
            "the filters select no record{filters}; the last write is from {}",
            words::time(time)
        ),
        _ => bail!("the filters select no record{filters}: eos found none in these partitions"),
    }
}

/// What was read, and a line under "Not covered" for all that was not.
pub fn report(coverage: &Coverage<'_>) -> Report {
    let Coverage {
        catalog, histories, ..
    } = *coverage;
    let mut report = Report {
        not_covered: absent_partitions(catalog),
        ..Report::default()
    };
    report
        .not_covered
        .extend(coverage.shortfalls.iter().map(|shortfall| NotCovered {
            topic: shortfall.topic.clone(),
            partition: shortfall.partition,
            message: shortfall.message.clone(),
        }));
    for (replica, history) in histories.all(catalog) {
        let unread = Unread::all(catalog, replica, history);
        report.not_covered.extend(not_covered(replica, &unread));
    }
    report.summary.push(what_was_read(coverage));
    report
}

/// The lines for one replica.
pub fn not_covered(replica: ReplicaRef<'_>, unread: &[Unread]) -> Vec<NotCovered> {
    let partition = replica.partition;
    // Other copies, and the topics that only explain those in question, matter where they are hurt.
    let is_in_question = replica.is_chosen() && partition.is_selected && !partition.is_metadata();
    let name = if is_in_question {
        partition.to_string()
    } else {
        replica.name()
    };
    let mut lines = Vec::new();
    let mut lost = Vec::new();
    for Unread { offsets, reason } in unread {
        let Range { start, end } = offsets;
        let line = match reason {
            UnreadReason::Lost => {
                lost.push(words::offsets(offsets));
                continue;
            }
            UnreadReason::Later(witness) if replica.is_chosen() => format!(
                "{name}: {}, which eos did not get; {} shows that the log had reached offset {end}",
                words::offsets(offsets),
                witness_name(*witness)
            ),
            UnreadReason::NotCopied if replica.is_chosen() && !partition.is_metadata() => {
                format!("{name} below offset {end} (not copied)")
            }
            _ if !is_in_question => continue,
            UnreadReason::Deleted => {
                format!("{name} below offset {end} (deleted by retention or on request)")
            }
            UnreadReason::Compacted if !partition.is_internal() => {
                format!("what compaction removed from {name} below offset {end}")
            }
            UnreadReason::Skipped => format!(
                "{name} below offset {end}, which is older than --since; the first copy of a \
                 duplicate may lie there"
            ),
            UnreadReason::NotNamed => {
                format!("{name} outside the segments named, and its snapshots")
            }
            UnreadReason::Tiered => {
                format!(
                    "{name} from offset {start} to {} (in tiered storage)",
                    end - 1
                )
            }
            _ => continue,
        };
        lines.push(line);
    }
    if !lost.is_empty() {
        let ranges = words::list(lost, EXAMPLES);
        lines.push(format!(
            "{}: {ranges} (absent or unreadable)",
            replica.name()
        ));
    }
    let at_partition = |line| NotCovered::new(line).at(&partition.topic, partition.index);
    lines.into_iter().map(at_partition).collect()
}

pub fn witness_name(witness: Witness) -> &'static str {
    match witness {
        Witness::Index => "an index",
        Witness::LeaderEpochs => "leader-epoch-checkpoint",
        Witness::Snapshot => "a producer snapshot",
        Witness::RecoveryPoint => "the recovery point",
        Witness::HighWatermark => "the high watermark",
    }
}

fn what_was_read(coverage: &Coverage<'_>) -> String {
    let Coverage {
        catalog, histories, ..
    } = *coverage;
    let mut partitions = 0;
    let mut records = 0;
    let mut further_copies = 0;
    for (replica, history) in histories.selected(catalog) {
        partitions += 1;
        records += history.records;
        let copies_read = catalog
            .copies(replica.idx())
            .filter(|it| histories.get(*it).is_some());
        further_copies += copies_read.skip(1).count() as u64;
    }
    let mut sentence = format!(
        "Read {}, {}",
        words::count(partitions, "partition"),
        words::count(records, "record")
    );
    if further_copies > 0 {
        sentence += &format!(", and {}", words::count(further_copies, "further replica"));
    }
    sentence + "."
}

fn absent_partitions(catalog: &Catalog) -> Vec<NotCovered> {
    let present = catalog.partitions.iter().map(|partition| &partition.topic);
    let topics: BTreeSet<_> = present.chain(catalog.metadata.topics.keys()).collect();
    let mut lines = Vec::new();
    for topic in topics {
        if !catalog.scope.has_topic(topic) || is_internal(topic) {
            continue;
        }
        let absent = catalog.absent_partitions(topic);
        let only = match absent[..] {
            [] => continue,
            [only] => Some(only),
            _ => None,
        };
        let names = words::list(absent.iter().map(|number| format!("{topic}-{number}")), 6);
        let line = format!("{names} (on other brokers, or not copied)");
        lines.push(NotCovered::new(line).at(topic, only));
    }
    lines
}
