//! Findings for the gaps that any pass runs into.

use crate::logdir::Flaw;
use crate::report::{EXAMPLES, Evidence, Finding, Kind, Severity};
use crate::scan::{Catalog, Gap, Histories, Source};

pub static CORRUPT_BATCH: Kind = Kind {
    id: "corrupt-batch",
    severity: Severity::Error,
    title: "Bytes in a segment hold no sound batch",
    explanation: "A batch fails its CRC, has a wrong length or does not decode, or a closed segment ends inside a batch.",
    remedy: "copy the file again to rule out the copy. If it is the same, restore the partition from another replica.",
};

pub static TORN_TAIL: Kind = Kind {
    id: "torn-tail",
    severity: Severity::Note,
    title: "The active segment ends inside a batch",
    explanation: "A copy of a running broker, or a crash, leaves the last write unfinished.",
    remedy: "nothing. A broker trims this when it starts.",
};

pub static MISSING_OFFSETS: Kind = Kind {
    id: "missing-offsets",
    severity: Severity::Error,
    title: "Offsets are missing from a topic that is not compacted",
    explanation: "Offsets have no holes unless compaction makes them, so a segment is gone.",
    remedy: "check that the copy has every segment. If the broker lacks it too, restore it from another replica.",
};

pub static UNREADABLE_FILE: Kind = Kind {
    id: "unreadable-file",
    severity: Severity::Warning,
    title: "A file or directory could not be read",
    explanation: "Its permissions or its disk refused, or a running broker deleted or replaced it during the scan.",
    remedy: "run eos as a user who may read it, on a copy that holds still.",
};

pub fn findings(catalog: &Catalog, histories: &Histories) -> Vec<Finding> {
    let unlisted =
        catalog.unreadable.iter().map(|(path, error)| UNREADABLE_FILE.finding(format!("{}: {error}", path.display())));
    let mut findings: Vec<_> = unlisted.collect();
    for (source, history) in histories.all(catalog) {
        for kind in [&CORRUPT_BATCH, &MISSING_OFFSETS, &UNREADABLE_FILE, &TORN_TAIL] {
            let gaps: Vec<_> = history.gaps.iter().filter(|gap| kind_of(source, gap) == kind).collect();
            if !gaps.is_empty() {
                let finding = kind.finding(format!("{}: {}", source.name(), kind.title)).count(gaps.len() as u64);
                let evidence = gaps.iter().take(EXAMPLES).map(|gap| evidence(source, gap));
                findings.push(finding.at(&source.partition.topic, source.partition.index).evidence(evidence));
            }
        }
    }
    findings
}

fn kind_of(source: Source<'_>, gap: &Gap) -> &'static Kind {
    match gap.flaw {
        None => &MISSING_OFFSETS,
        Some(Flaw::Changed | Flaw::Unreadable(_)) => &UNREADABLE_FILE,
        Some(Flaw::Torn) if gap.segment + 1 == source.replica.segments.len() => &TORN_TAIL,
        Some(_) => &CORRUPT_BATCH,
    }
}

fn evidence(source: Source<'_>, gap: &Gap) -> Evidence {
    let why = gap.flaw.map_or("nothing is there".into(), |flaw| flaw.to_string());
    source.evidence(
        (gap.segment, gap.bytes.start),
        gap.offsets.start,
        format!("from offset {}: {why}", gap.offsets.start),
    )
}
