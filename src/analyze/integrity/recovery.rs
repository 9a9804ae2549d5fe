//! What is at stake after damage: what a restart would cut off, and where else the offsets are.

use crate::log::{Catalog, Gap, Histories, History, ReplicaRef};
use crate::report::{EXAMPLES, words};
use crate::source::{Flaw, Replica};

/// Recovery checks framing and CRCs from the segment that holds the recovery point on, and only after a crash.
pub fn restart(replica: &Replica, history: &History, gaps: &[&Gap]) -> Option<String> {
    let is_noticed = |flaw| {
        matches!(
            flaw,
            Flaw::Crc { .. } | Flaw::Length(_) | Flaw::Magic(_) | Flaw::Torn | Flaw::Zeros
        )
    };
    let mut noticed = gaps
        .iter()
        .filter(|gap| gap.flaw.is_some_and(is_noticed))
        .peekable();
    let first = noticed.peek()?.offsets.start;
    let flushed = replica.checkpointed.recovery_point.unwrap_or(0);
    let is_recovered = |segment: usize| {
        replica
            .files
            .segments
            .get(segment + 1)
            .is_none_or(|next| next.base_offset > flushed)
    };
    let Some(gap) = noticed.find(|gap| is_recovered(gap.segment)) else {
        return Some(format!(
            "A restart leaves it in place, since it lies below the recovery point {flushed}; but if the segment's \
             index is deleted, the broker cuts that segment at offset {first}."
        ));
    };
    let discarded = match history.log_end.saturating_sub(gap.offsets.end) {
        ..=0 => String::new(),
        sound => format!(
            ", and discards the {} after the damage",
            words::count(sound as u64, "offset")
        ),
    };
    let when = if replica.is_shut_down {
        "The broker stopped cleanly, so its next start leaves it in place; a start after a crash"
    } else {
        "A start after a crash or kill"
    };
    Some(format!(
        "{when} truncates the log at offset {}{discarded}.",
        gap.offsets.start
    ))
}

pub fn other_replicas(
    catalog: &Catalog,
    histories: &Histories,
    source: ReplicaRef<'_>,
    history: &History,
    gaps: &[&Gap],
) -> String {
    let others = || {
        catalog
            .copies(source.id)
            .filter(|other| other.rank != source.rank)
    };
    let whole = others().filter(|other| {
        gaps.iter()
            .all(|gap| holds(histories, *other, history, gap))
    });
    match whole
        .map(|other| other.replica.files.directory.display())
        .collect::<Vec<_>>()
    {
        whole if !whole.is_empty() => format!(
            "These offsets are intact in {}.",
            words::list(whole, EXAMPLES)
        ),
        _ if others().any(|other| histories.get(other).is_none()) => {
            "`eos verify` checks the other replicas.".into()
        }
        _ if others().next().is_some() => "No other given replica has all of these offsets.".into(),
        _ => "No other replica was given.".into(),
    }
}

/// Whether `other` has what the gap in `damaged` took, and from the same leader.
pub fn holds(histories: &Histories, other: ReplicaRef<'_>, damaged: &History, gap: &Gap) -> bool {
    let wanted = gap.least_offsets();
    let epoch_at = |history: &History, offset| {
        history
            .leader_epochs
            .iter()
            .rfind(|epoch| epoch.start_offset <= offset)
            .map(|epoch| epoch.leader_epoch)
    };
    // The damaged copy knows its leader epochs only outside the gap.
    let witness = if gap.offsets.end < damaged.log_end {
        gap.offsets.end
    } else {
        wanted.start.saturating_sub(1)
    };
    histories.get(other).is_some_and(|history| {
        let first_later = history
            .gaps
            .partition_point(|lost| lost.least_offsets().end <= wanted.start);
        other.replica.first_offset <= wanted.start
            && wanted.end <= history.log_end
            && history
                .gaps
                .get(first_later)
                .is_none_or(|lost| lost.offsets.start >= wanted.end)
            && (witness >= history.log_end
                || epoch_at(history, witness) == epoch_at(damaged, witness))
    })
}
