//! A picture as SVG. Positions are percentages, so it fits any width without stretching its text or its patterns.

use std::collections::BTreeSet;
use std::ops::Range;

use askama::Template;

use super::clipped;
use crate::report::Finding;
use crate::report::picture::{Fill, Lane, Link, Mark, MarkKind, Picture, Span, View, bounds};

/// In percent: about two pixels, so that one record among millions shows.
const LEAST_WIDTH: f64 = 0.25;
/// With more runs of duplicates than this, their shadows would hide the lanes.
const MAX_SHADOWS: usize = 8;
const MAX_LABEL_CHARS: usize = 80;

#[derive(Template)]
#[template(path = "figure.html")]
pub struct Figure<'a> {
    /// From 1.
    number: usize,
    picture: &'a Picture,
    findings: &'a [&'a Finding],
}

pub fn all<'a>(
    pictures: &'a [Picture],
    findings: &'a [&'a Finding],
) -> impl Iterator<Item = Figure<'a>> {
    (1..).zip(pictures).map(move |(number, picture)| Figure {
        number,
        picture,
        findings,
    })
}

impl Figure<'_> {
    /// The findings that the page has, each with its number and its mark.
    fn pins<'v>(&self, view: &'v View) -> Vec<(usize, &Finding, &'v Mark)> {
        let pins = (1..)
            .zip(self.findings)
            .filter_map(|(number, &finding)| Some((number, finding, pin(view, finding)?)));
        pins.filter(|(.., mark)| self.shows(view, mark)).collect()
    }

    fn marks<'v>(&self, view: &'v View) -> Vec<&'v Mark> {
        view.marks
            .iter()
            .filter(|mark| mark.kind != MarkKind::Finding && self.shows(view, mark))
            .collect()
    }

    /// The whole log shows a mark that lies outside it, at its edge: that is a fault. A close-up does not.
    fn shows(&self, view: &View, mark: &Mark) -> bool {
        view.offsets == self.picture.views[0].offsets || is_inside(view, mark)
    }

    fn legend(&self) -> BTreeSet<Fill> {
        let lanes = self.picture.views.iter().flat_map(|view| {
            view.lanes
                .iter()
                .chain([&view.log, &view.repeats, &view.lost])
        });
        lanes
            .flat_map(|lane| &lane.spans)
            .map(|span| span.fill)
            .collect()
    }
}

/// Its class in the style sheet, and what it means.
fn look(fill: &Fill) -> (&'static str, &'static str) {
    match fill {
        Fill::Readable => ("readable", "readable"),
        Fill::Held => ("held", "held back"),
        Fill::Marker => ("marker", "commit or abort marker"),
        Fill::Plain => ("plain", "no transaction"),
        Fill::Committed => ("committed", "committed"),
        Fill::Aborted => ("aborted", "aborted"),
        Fill::Mixed => ("mixed", "partly aborted"),
        Fill::Open => ("open", "open transaction"),
        Fill::Original => ("original", "original"),
        Fill::Repeat => ("repeat", "written again"),
        Fill::Agreed => ("agreed", "in another copy"),
        Fill::Diverged => ("diverged", "differs from the chosen copy"),
        Fill::Lost => ("lost", "not in the sink"),
        Fill::Missing => ("missing", "missing"),
        Fill::Damaged => ("damaged", "damaged"),
    }
}

fn class(mark: &Mark) -> &'static str {
    match mark.kind {
        MarkKind::Finding => "pin",
        MarkKind::LastStableOffset => "lso",
        MarkKind::HighWatermark => "watermark",
        MarkKind::LeaderEpoch => "epoch",
        MarkKind::Group => "group",
        MarkKind::GroupElsewhere => "elsewhere",
    }
}

pub fn pin<'v>(view: &'v View, finding: &Finding) -> Option<&'v Mark> {
    view.marks
        .iter()
        .find(|mark| mark.kind == MarkKind::Finding && mark.label == finding.identity())
}

pub fn label(text: &str) -> String {
    clipped(text, MAX_LABEL_CHARS)
}

fn is_inside(view: &View, mark: &Mark) -> bool {
    (view.offsets.start..=view.offsets.end).contains(&mark.offset)
}

fn percent(view: &View, offset: &i64) -> f64 {
    (view.fraction(*offset) * 1e4).round() / 100.0
}

/// The left edge and the width.
fn extent(view: &View, offsets: &Range<i64>) -> (f64, String) {
    let left = percent(view, &offsets.start).min(100.0 - LEAST_WIDTH);
    (
        left,
        format!(
            "{:.2}",
            (percent(view, &offsets.end) - left).max(LEAST_WIDTH)
        ),
    )
}

/// The lane's spans, drawn so that a thin one is not covered by its neighbour.
fn spans(lane: &Lane) -> Vec<&Span> {
    let mut spans: Vec<_> = lane.spans.iter().collect();
    spans.sort_by_key(|span| span.fill);
    spans
}

fn shadows(view: &View) -> &[Span] {
    if view.repeats.spans.len() <= MAX_SHADOWS {
        &view.repeats.spans
    } else {
        &[]
    }
}

/// An arc in a box of 100 by 10. Where an end lies outside the view, it leaves by the side.
fn arc(view: &View, link: &Link) -> String {
    let [(from, from_y), (to, to_y)] = [&link.originals, &link.repeats].map(|end| {
        let is_visible = end.end > view.offsets.start && end.start < view.offsets.end;
        (
            (percent(view, &end.start) + percent(view, &end.end)) / 2.0,
            if is_visible { 10 } else { 2 },
        )
    });
    let top = 4.0 - ((to - from).abs() / 4.0).min(6.0);
    format!("M{from:.2} {from_y}C{from:.2} {top:.1} {to:.2} {top:.1} {to:.2} {to_y}")
}

/// A few round offsets, clear of the view's bounds, which the axis also names.
fn ticks(view: &View) -> Vec<i64> {
    let least = view.offsets.end.saturating_sub(view.offsets.start) / 6 + 1;
    let magnitude = 10i64.pow(least.ilog10());
    let step = [1, 2, 5]
        .map(|factor| factor * magnitude)
        .into_iter()
        .find(|step| *step >= least);
    let step = step.unwrap_or(magnitude.saturating_mul(10));
    let round = (view.offsets.start / step..=view.offsets.end / step).map(|index| index * step);
    round
        .filter(|offset| (0.12..0.88).contains(&view.fraction(*offset)))
        .collect()
}
