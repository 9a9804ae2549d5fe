//! Findings and the table for damage in segments.

use super::kinds::{
    CHANGED_FILE, CORRUPT_BATCH, MISSING_OFFSETS, OFFSET_REGRESSION, TORN_TAIL, UNREADABLE_FILE,
};
use super::remedy;
use crate::analyze::integrity::{
    Confidence, DamageGroup, DamageKind, Doubt, Owner, Remedy, Restart, intact_copies,
    is_between_segments,
};
use crate::log::{Catalog, Coverage, Gap};
use crate::present::coverage::witness_name;
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Severity, Table, Value, words};
use crate::row;
use crate::source::{BatchAddress, Flaw};

const COLUMNS: [&str; 10] = [
    "topic",
    "partition",
    "finding",
    "file",
    "position",
    "bytes",
    "first_offset",
    "next_good_offset",
    "reason",
    "intact_in",
];

fn kind(group: &DamageGroup<'_>) -> &'static Kind {
    match group.kind {
        DamageKind::CorruptBatch => &CORRUPT_BATCH,
        DamageKind::OffsetRegression => &OFFSET_REGRESSION,
        DamageKind::MissingOffsets | DamageKind::LostEnd => &MISSING_OFFSETS,
        DamageKind::TornTail | DamageKind::TornAfterCleanStop => &TORN_TAIL,
        DamageKind::ChangedFile => &CHANGED_FILE,
        DamageKind::UnreadableFile => &UNREADABLE_FILE,
    }
}

pub(super) fn severity(group: &DamageGroup<'_>) -> Severity {
    match group.confidence {
        Confidence::Proven if group.kind == DamageKind::TornAfterCleanStop => Severity::Error,
        Confidence::Proven => kind(group).severity,
        Confidence::Suspected(_) => Severity::Warning,
        Confidence::Unlikely(_) => Severity::Note,
    }
}

pub(super) fn finding(catalog: &Catalog, group: &DamageGroup<'_>) -> Finding {
    let replica = group.replica;
    let doubt = match group.confidence {
        Confidence::Proven => None,
        Confidence::Suspected(doubt) | Confidence::Unlikely(doubt) => Some(doubt),
    };
    let subject = [
        replica.label.as_str(),
        group.kind.into(),
        doubt.map_or("", Into::into),
    ];
    let mut finding = kind(group)
        .finding(format!("{}: {}", replica.name(), headline(group)))
        .at(&replica.topic, replica.partition_number)
        .about(subject.join(":"))
        .severity(severity(group))
        .suspected_if(doubt.is_some())
        .count(group.gaps.len() as u64)
        .evidence(
            group
                .gaps
                .iter()
                .take(EXAMPLES)
                .map(|gap| evidence(group, gap)),
        );
    if replica.has_files() {
        let directory = replica.files.directory.to_string_lossy();
        finding = finding.rest(&format!(
            "eos verify --format json {}",
            words::quoted(&directory)
        ));
    }
    finding.cause = doubt.map(|doubt| harmless_cause(doubt).into());
    finding = remedy::apply(finding, Owner::Replica(replica), &group.remedy);
    if finding.severity == Severity::Note
        || matches!(group.remedy, Remedy::Nothing | Remedy::VerifyLeader)
    {
        return finding;
    }
    let may_have_replica =
        replica.partition.copy_count() == 1 && !catalog.metadata.has_one_broker();
    if may_have_replica && matches!(group.remedy, Remedy::Rewrite { .. } | Remedy::SendAgain) {
        let better = "if there is another replica, name its copy too: it may have these offsets.";
        finding.next_step = format!("{better} Otherwise {}", finding.next_step);
    }
    let restart = group.restart.map(|restart| without_repair(group, restart));
    for sentence in other_copies(group).into_iter().chain(restart) {
        finding.next_step += &format!(" {sentence}");
    }
    finding
}

fn harmless_cause(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::CopiedBeforeRoll => {
            "the segment may have been copied just before it rolled; the broker then has the rest."
        }
        Doubt::CopiedBeforeStop => {
            "the end of the log is lost, unless the segments were copied before the broker stopped."
        }
        Doubt::NotCopied => "the copy may have left the segment file out.",
        Doubt::DeletedDuringCopy => {
            "retention may have deleted these segments while the directory was being copied."
        }
        Doubt::LooksCompacted => "the segments look compacted, and the cleaner leaves such traces.",
        Doubt::PolicyUnknown => {
            "compaction would explain it, and the copy has neither __cluster_metadata nor \
             cleaner-offset-checkpoint to tell whether the topic is compacted."
        }
        Doubt::CleanerAhead => {
            "the topic is compacted, but nothing shows that the cleaner had come this far."
        }
    }
}

fn other_copies(group: &DamageGroup<'_>) -> Option<String> {
    if !group.intact_in.is_empty() {
        let directories = group
            .intact_in
            .iter()
            .map(|copy| copy.files.directory.display());
        return Some(format!(
            "These offsets are intact in {}.",
            words::list(directories, EXAMPLES)
        ));
    }
    let has_read_others =
        group.replica.partition.copy_count() > 1 && !matches!(group.remedy, Remedy::RunVerify);
    has_read_others.then(|| "No other given replica has all of these offsets.".into())
}

fn without_repair(group: &DamageGroup<'_>, restart: Restart) -> String {
    match restart {
        Restart::TruncatesMetadata { offset } => format!(
            "Every start, even after a clean stop, truncates this log at offset {offset}. A sole \
             controller then forgets the later topics and settings, and drops their partitions."
        ),
        Restart::WritesBehindTornBatch => "Unrepaired, the broker sees .kafka_cleanshutdown, \
             skips recovery, and acknowledges writes that nobody can read."
            .into(),
        Restart::TruncatesAfterCrash {
            offset,
            discarded_offsets,
        } => {
            let when = if group.replica.is_shut_down {
                "The broker stopped cleanly, but a later start after a crash"
            } else {
                "Unrepaired, a start after a crash or kill"
            };
            let discarded = match discarded_offsets {
                0 => String::new(),
                count => {
                    format!(
                        ", and discards the {} after the damage",
                        words::count(count, "offset")
                    )
                }
            };
            format!("{when} truncates the log at offset {offset}{discarded}.")
        }
        Restart::LeavesInPlace {
            offset,
            recovery_point,
        } => format!(
            "A restart leaves it in place, below the recovery point {recovery_point}; but without \
             its index, the broker cuts the segment at offset {offset}."
        ),
    }
}

fn headline(group: &DamageGroup<'_>) -> String {
    let first = &group.gaps[0];
    let start = first.offsets.start;
    let bytes = words::bytes(
        group
            .gaps
            .iter()
            .map(|gap| gap.bytes.end - gap.bytes.start)
            .sum(),
    );
    let losses = || group.gaps.iter().filter(|gap| gap.loses_records());
    let lost = words::list(losses().map(offsets), EXAMPLES);
    match (group.kind, first.flaw) {
        (
            _,
            Some(Flaw::Offset {
                stated,
                expected,
                is_repeat: true,
            }),
        ) => {
            format!(
                "offsets go back from {} to {stated}, and are used twice",
                expected - 1
            )
        }
        (
            _,
            Some(Flaw::Offset {
                stated, expected, ..
            }),
        ) => format!(
            "the batch at offset {expected} says that it is at {stated}, so offsets go backwards"
        ),
        (DamageKind::TornTail, _) if group.confidence == Confidence::Proven => {
            format!("the active segment ends {bytes} into the batch at offset {start}")
        }
        (DamageKind::TornAfterCleanStop, _) => format!(
            "the broker stopped cleanly, yet the active segment ends inside a batch and lacks \
             {lost}"
        ),
        (DamageKind::ChangedFile, _) => {
            format!("a segment changed during the scan, which missed {lost}")
        }
        (DamageKind::UnreadableFile, _) => {
            format!("a segment cannot be read, so the scan missed {lost}")
        }
        (DamageKind::LostEnd, _) if group.replica.files.segments.is_empty() => {
            format!("there is no segment file, so the log lacks {lost}")
        }
        (DamageKind::LostEnd, _) => format!("the log ends early, and lacks {lost}"),
        (DamageKind::MissingOffsets, None) => format!("the log lacks {lost}"),
        (_, None | Some(Flaw::Torn)) if group.gaps.len() == 1 => {
            format!("a segment is cut short, and lacks {lost}")
        }
        _ if losses().next().is_some() => format!("{bytes} of damage, with the loss of {lost}"),
        _ => format!("{bytes} of damage at offset {start}; no record is lost"),
    }
}

fn offsets(gap: &Gap) -> String {
    if gap.offsets.is_empty() {
        format!("what it held from offset {}", gap.offsets.start)
    } else {
        words::offsets(&gap.offsets)
    }
}

fn reason(gap: &Gap) -> String {
    match gap.flaw {
        Some(flaw) => flaw.to_string(),
        None => "no batch holds these offsets".into(),
    }
}

fn evidence(group: &DamageGroup<'_>, gap: &Gap) -> Evidence {
    let replica = group.replica;
    let start = gap.offsets.start;
    let mut address = gap.address();
    let text = match (group.kind, group.history.known_end) {
        (DamageKind::LostEnd, Some(end)) => {
            format!(
                "{} shows that the log had reached offset {}",
                witness_name(end.witness),
                end.offset
            )
        }
        _ if is_between_segments(replica, gap) && group.kind != DamageKind::MissingOffsets => {
            let segment = gap.segment - 1;
            address = BatchAddress {
                segment,
                position: replica.files.segments[segment].size,
            };
            format!("the file ends before {}", offsets(gap))
        }
        _ if gap.flaw.is_none() => format!("offset {} comes where {start} is due", gap.offsets.end),
        _ if !replica.has_files() => format!("the batch at offset {start}: {}", reason(gap)),
        _ => format!(
            "bytes {}-{}, the batch at offset {start}: {}",
            gap.bytes.start,
            gap.bytes.end.saturating_sub(1),
            reason(gap)
        ),
    };
    replica.evidence(address, start, text)
}

/// Every gap, of which the findings show only a few.
pub fn table<'a>(coverage: &Coverage<'a>, groups: &[DamageGroup<'a>]) -> Table {
    let mut gaps: Vec<_> = groups
        .iter()
        .flat_map(|group| group.gaps.iter().map(move |gap| (group, gap)))
        .collect();
    gaps.sort_by_key(|(group, gap)| (group.replica.idx(), group.replica.rank, gap.address()));
    let mut rows = Vec::new();
    for (group, gap) in gaps {
        let Evidence { file, position, .. } = evidence(group, gap);
        let intact = intact_copies(coverage, group.replica, std::slice::from_ref(gap));
        let intact = intact
            .iter()
            .map(|copy| copy.files.directory.display().to_string());
        rows.push(row![
            group.replica.topic.clone(),
            group.replica.partition_number,
            kind(group).id,
            file,
            position.unwrap_or(0),
            gap.bytes.end - gap.bytes.start,
            gap.offsets.start,
            (gap.offsets.end < group.history.log_end).then_some(gap.offsets.end),
            reason(gap),
            intact.collect::<Value<'_>>(),
        ]);
    }
    Table::of("damage", &COLUMNS, rows, |row| row.clone())
}
