//! What can be drawn of a partition without reading it again.

use std::ops::Range;

use super::subjects::Subject;
use super::{Scene, not_shown};
use crate::analyze::audit::LostRange;
use crate::log::{Coverage, History, ReplicaRef};
use crate::report::picture::{Fill, Lane, Mark, MarkKind, Picture, Span, View};
use crate::report::words;

const MAX_PINS: usize = 6;
const MAX_COPIES: usize = 4;
const MAX_LEADER_EPOCHS: usize = 3;
/// A close-up spans this many batches of average size, and no fewer offsets than that.
const CLOSE_UP: (u64, u64) = (40, 80);

pub fn draw(subject: &Subject<'_>, coverage: &Coverage<'_>, scene: &Scene<'_>) -> Picture {
    let Subject {
        replica, history, ..
    } = *subject;
    let copies = troubled_copies(subject, coverage, scene);
    let lost = scene.audit.iter().flat_map(|audit| &audit.lost_ranges);
    let lost: Vec<_> = lost
        .filter(|range| range.partition == replica.idx())
        .collect();
    let ends = copies
        .iter()
        .map(|copy| copy.history)
        .chain([history])
        .map(end);
    let whole = history.log_start..ends.fold(history.log_start.saturating_add(1), i64::max);
    let view = |offsets: Range<i64>| {
        let mut view = View::new(offsets);
        let stable = history.last_stable_offset;
        let parts = [
            (history.log_start..stable, Fill::Readable),
            (stable..history.log_end, Fill::Held),
        ];
        view.log.spans = layered(&view.offsets, parts, history);
        view.lanes
            .extend(copies.iter().map(|copy| copy.lane(&view.offsets)));
        draw_lost(&mut view, &lost);
        view.marks = marks(subject);
        view
    };
    let mut views = Vec::from_iter(
        [Some(whole.clone()), close_up(subject, &whole)]
            .into_iter()
            .flatten()
            .map(view),
    );
    views[0].notes.extend(not_shown(
        subject.pins.len().saturating_sub(MAX_PINS),
        "more finding",
    ));
    Picture {
        topic: replica.partition.topic.clone(),
        partition: replica.partition.index,
        copy: match replica.has_files() {
            true => replica.files.directory.display().to_string(),
            false => replica.label.clone(),
        },
        views,
    }
}

fn draw_lost(view: &mut View, ranges: &[&LostRange]) {
    for range in ranges {
        let offsets = *range.offsets.start()..range.offsets.end().saturating_add(1);
        view.lost.add(offsets, Fill::Lost);
    }
    let events = ranges.iter().map(|range| range.events).sum();
    view.lost.detail = format!("{} in all", words::count(events, "event"));
}

/// Damage at the end of a log has no known length, and is drawn as one offset.
fn end(history: &History) -> i64 {
    history
        .losses()
        .last()
        .map_or(0, |gap| gap.offsets.start.saturating_add(1))
        .max(history.log_end)
}

/// Around the gravest finding, where the whole log is too long to show it.
fn close_up(subject: &Subject<'_>, whole: &Range<i64>) -> Option<Range<i64>> {
    let (history, centre) = (
        subject.history,
        subject.pins.first()?.offset.clamp(whole.start, whole.end),
    );
    let width = (history.records / history.batches.max(1))
        .saturating_mul(CLOSE_UP.0)
        .max(CLOSE_UP.1);
    let width = Some(width).filter(|width| *width < whole.end.abs_diff(whole.start) / 3)? as i64;
    let start = centre
        .saturating_sub(width / 2)
        .clamp(whole.start, whole.end - width);
    Some(start..start + width)
}

/// Each part keeps its exact bounds, however short it is, and the damage lies over them.
fn layered(window: &Range<i64>, parts: [(Range<i64>, Fill); 2], history: &History) -> Vec<Span> {
    let mut layers = [(); 3].map(|()| Lane::new("", window));
    layers
        .iter_mut()
        .zip(parts)
        .for_each(|(layer, (offsets, fill))| layer.add(offsets, fill));
    for gap in history.losses() {
        let fill = if gap.flaw.is_none() {
            Fill::Missing
        } else {
            Fill::Damaged
        };
        layers[2].add(gap.least_offsets(), fill);
    }
    layers.into_iter().flat_map(|layer| layer.spans).collect()
}

/// Another copy, which a finding points at.
struct OtherCopy<'a> {
    replica: ReplicaRef<'a>,
    history: &'a History,
    diverges_at: Option<i64>,
}

fn troubled_copies<'a>(
    subject: &Subject<'a>,
    coverage: &Coverage<'a>,
    scene: &Scene<'_>,
) -> Vec<OtherCopy<'a>> {
    let idx = subject.replica.idx();
    let is_pinned =
        |copy: &ReplicaRef<'_>| subject.pins.iter().any(|pin| pin.copy.rank == copy.rank);
    let others = coverage
        .catalog
        .copies(idx)
        .filter(|copy| !copy.is_chosen());
    let troubled = others.filter(is_pinned).filter_map(|replica| {
        let mut divergences = scene.divergences.iter();
        let divergence =
            divergences.find(|it| it.loser.idx() == idx && it.loser.rank == replica.rank);
        Some(OtherCopy {
            replica,
            history: coverage.histories.get(replica)?,
            diverges_at: divergence.map(|divergence| divergence.offset),
        })
    });
    troubled.take(MAX_COPIES).collect()
}

impl OtherCopy<'_> {
    fn lane(&self, window: &Range<i64>) -> Lane {
        let Range { start, end } = self.history.log_start..self.history.log_end;
        let parting = self.diverges_at.unwrap_or(end);
        let parts = [
            (start..parting, Fill::Agreed),
            (parting..end, Fill::Diverged),
        ];
        let mut lane = Lane::new("other copy", window);
        lane.spans = layered(window, parts, self.history);
        lane.detail = self.replica.label.clone();
        lane
    }
}

fn marks(subject: &Subject<'_>) -> Vec<Mark> {
    let history = subject.history;
    let pins = subject.pins.iter().take(MAX_PINS);
    let pins = pins.map(|pin| (MarkKind::Finding, pin.finding.clone(), pin.offset));
    let stable = (
        MarkKind::LastStableOffset,
        "last stable offset".into(),
        history.last_stable_offset,
    );
    let watermark = history
        .high_watermark
        .map(|offset| (MarkKind::HighWatermark, "high watermark".into(), offset));
    let changes = &history.leader_epochs[history.leader_epochs.len().min(1)..];
    let epochs = changes[changes.len().saturating_sub(MAX_LEADER_EPOCHS)..]
        .iter()
        .map(|start| {
            (
                MarkKind::LeaderEpoch,
                format!("leader epoch {}", start.leader_epoch),
                start.start_offset,
            )
        });
    let all = pins.chain([stable]).chain(watermark).chain(epochs);
    all.map(|(kind, label, offset)| Mark {
        kind,
        label,
        offset,
    })
    .collect()
}
