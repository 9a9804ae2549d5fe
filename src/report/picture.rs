//! A partition along its offsets. Whatever is too small to see is merged, so its size does not depend on the log's.

use std::ops::Range;

/// Into how many steps a view divides its offsets. A lane has about that many spans at most.
const STEPS: i64 = 160;

pub struct Picture {
    pub topic: String,
    pub partition: i32,
    /// The directory or the broker that it was read from.
    pub copy: String,
    /// The whole log, then perhaps a close-up.
    pub views: Vec<View>,
}

impl Picture {
    pub fn name(&self) -> String {
        format!("{}-{}", self.topic, self.partition)
    }
}

pub struct View {
    pub offsets: Range<i64>,
    /// As a read_committed consumer meets it.
    pub log: Lane,
    pub repeats: Lane,
    /// The events that an audit did not find in the sink.
    pub lost: Lane,
    pub links: Vec<Link>,
    /// Producer sessions, then other copies.
    pub lanes: Vec<Lane>,
    pub marks: Vec<Mark>,
    /// What was merged or left out.
    pub notes: Vec<String>,
}

impl View {
    pub fn new(offsets: Range<i64>) -> Self {
        let [log, repeats, lost] = ["read_committed", "duplicates", "not in the sink"]
            .map(|label| Lane::new(label, &offsets));
        Self {
            offsets,
            log,
            lanes: Vec::new(),
            repeats,
            lost,
            links: Vec::new(),
            marks: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// How far along an offset lies, from 0 to 1.
    pub fn fraction(&self, offset: i64) -> f64 {
        let Range { start, end } = self.offsets;
        (offset.saturating_sub(start) as f64 / end.saturating_sub(start).max(1) as f64)
            .clamp(0.0, 1.0)
    }
}

/// `7`, or `7–9`.
pub fn bounds(offsets: &Range<i64>) -> String {
    let (first, last) = (offsets.start, offsets.end.saturating_sub(1));
    if first >= last {
        first.to_string()
    } else {
        format!("{first}–{last}")
    }
}

/// Where two lie within one step, the later in this list is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fill {
    Readable,
    Held,
    Marker,
    Plain,
    Committed,
    Aborted,
    /// Aborted records, and others.
    Mixed,
    Open,
    Original,
    Repeat,
    Agreed,
    Diverged,
    Lost,
    Missing,
    Damaged,
}

impl Fill {
    fn blend(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Plain | Self::Committed, Self::Aborted) => Self::Mixed,
            (_, stronger) => stronger,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub offsets: Range<i64>,
    pub fill: Fill,
}

pub struct Lane {
    pub label: String,
    pub detail: String,
    /// A later one is drawn over an earlier one.
    pub spans: Vec<Span>,
    window: Range<i64>,
    /// The least that can be told apart.
    pub step: i64,
}

impl Lane {
    pub fn new(label: impl Into<String>, window: &Range<i64>) -> Self {
        let step = (window.end.saturating_sub(window.start) / STEPS).max(1);
        Self {
            label: label.into(),
            detail: String::new(),
            spans: Vec::new(),
            window: window.clone(),
            step,
        }
    }

    /// Takes ranges in the order of their starts, and keeps what lies in the window.
    pub fn add(&mut self, offsets: Range<i64>, fill: Fill) {
        let offsets = offsets.start.max(self.window.start)..offsets.end.min(self.window.end);
        if offsets.is_empty() {
            return;
        }
        let (step, mut span) = (self.step, Span { offsets, fill });
        let is_near = |offset: i64, span: &Span| span.offsets.start.saturating_sub(offset) < step;
        while let Some(last) = self.spans.pop_if(|last| {
            is_near(last.offsets.start, &span)
                || last.fill == span.fill && is_near(last.offsets.end, &span)
        }) {
            let offsets = last.offsets.start..last.offsets.end.max(span.offsets.end);
            span = Span {
                offsets,
                fill: last.fill.blend(span.fill),
            };
        }
        self.spans.push(span);
    }
}

/// Joins repeats to their originals. Either end may lie outside the view.
#[derive(Clone)]
pub struct Link {
    pub originals: Range<i64>,
    pub repeats: Range<i64>,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkKind {
    /// Its label is the finding's identity.
    Finding,
    LastStableOffset,
    HighWatermark,
    LeaderEpoch,
    Group,
    /// Where a group was before it went back, or will be if a transaction commits.
    GroupElsewhere,
}

#[derive(Clone)]
pub struct Mark {
    pub kind: MarkKind,
    pub label: String,
    pub offset: i64,
}

/// One line of an incident's timeline.
#[derive(PartialEq, Eq)]
pub struct Moment {
    pub time: i64,
    pub text: String,
    /// Whether this is what went wrong, and not only what led up to it or followed.
    pub is_fault: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_stays_small_and_loses_no_offset() {
        let mut random = fastrand::Rng::with_seed(9);
        for end in [50, 1_000, 300_000] {
            let (mut lane, mut added, mut offset) = (Lane::new("", &(0..end)), Vec::new(), 0);
            while offset < end {
                let offsets = offset..(offset + random.i64(1..4)).min(end);
                let fill = [Fill::Committed, Fill::Aborted, Fill::Marker][random.usize(..3)];
                offset = offsets.end + random.i64(0..3);
                lane.add(offsets.clone(), fill);
                added.push(Span { offsets, fill });
            }
            assert!(lane.spans.len() as i64 <= 2 * STEPS);
            for Span { offsets, fill } in added {
                let shown = &lane.spans[lane
                    .spans
                    .partition_point(|span| span.offsets.end < offsets.end)];
                assert!(shown.offsets.start <= offsets.start && shown.offsets.end >= offsets.end);
                assert!(
                    shown.fill == fill
                        || end > STEPS && (shown.fill == Fill::Mixed || fill == Fill::Marker)
                );
            }
        }
    }
}
