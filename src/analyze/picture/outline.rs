//! What can be drawn of a partition without reading it again.

use std::ops::Range;

use super::not_shown;
use super::subjects::Subject;
use crate::log::{Histories, History, ReplicaRef};
use crate::report::Report;
use crate::report::picture::{Fill, Lane, Mark, MarkKind, Picture, Span, View};

const MAX_PINS: usize = 6;
const MAX_COPIES: usize = 4;
const MAX_LEADER_EPOCHS: usize = 3;
/// A close-up spans this many batches of average size, and no fewer offsets than that.
const CLOSE_UP: (u64, u64) = (40, 80);

pub fn draw(subject: &Subject<'_>, histories: &Histories, report: &Report) -> Picture {
    let Subject {
        source, history, ..
    } = *subject;
    let copies = troubled_copies(subject, histories, report);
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
        view.marks = marks(subject, report);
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
    let directory = source.replica.files.directory.display().to_string();
    Picture {
        topic: source.partition.topic.clone(),
        partition: source.partition.index,
        directory,
        views,
    }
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

/// Another replica, which a finding points at.
struct Replica<'a> {
    source: ReplicaRef<'a>,
    history: &'a History,
    diverges_at: Option<i64>,
}

fn troubled_copies<'a>(
    subject: &Subject<'a>,
    histories: &'a Histories,
    report: &Report,
) -> Vec<Replica<'a>> {
    let others = subject
        .source
        .partition
        .replicas
        .iter()
        .enumerate()
        .skip(1)
        .filter_map(|(copy, _)| {
            let source = subject.source.sibling(copy);
            let mut pins = subject
                .pins
                .iter()
                .filter(|pin| pin.copy == copy)
                .peekable();
            pins.peek()?;
            let divergence =
                pins.find(|pin| report.findings[pin.finding].id == "replica-divergence");
            Some(Replica {
                source,
                history: histories.get(source)?,
                diverges_at: divergence.map(|pin| pin.offset),
            })
        });
    others.take(MAX_COPIES).collect()
}

impl Replica<'_> {
    fn lane(&self, window: &Range<i64>) -> Lane {
        let Range { start, end } = self.history.log_start..self.history.log_end;
        let parting = self.diverges_at.unwrap_or(end);
        let parts = [
            (start..parting, Fill::Agreed),
            (parting..end, Fill::Diverged),
        ];
        let mut lane = Lane::new("other copy", window);
        lane.spans = layered(window, parts, self.history);
        lane.detail = self.source.replica.label.clone();
        lane
    }
}

fn marks(subject: &Subject<'_>, report: &Report) -> Vec<Mark> {
    let history = subject.history;
    let pins = subject.pins.iter().take(MAX_PINS);
    let pins = pins.map(|pin| {
        (
            MarkKind::Finding,
            report.findings[pin.finding].message.clone(),
            pin.offset,
        )
    });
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
