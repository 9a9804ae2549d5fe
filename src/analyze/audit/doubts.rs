//! What keeps an audit from being complete or sure.

use std::collections::HashMap;

use super::kinds::{MANGLED_IDS, UNAUDITED};
use super::ledger::{Ledger, Verdict};
use super::sides::{SINK, SOURCE, Sides};
use crate::export::{Export, Lines};
use crate::payload::Unreadable;
use crate::report::{Evidence, NotCovered, Report, words};

/// The records and rows that gave no key.
pub fn unread(sides: &Sides<'_>, ledger: &Ledger) -> Report {
    let mut report = Report::default();
    for side in [SOURCE, SINK] {
        let name = sides.name(side);
        for (reason, count) in sides.seen.reasons[side]
            .iter()
            .filter(|(reason, _)| **reason != Unreadable::Tombstone)
        {
            let message = format!(
                "{} of {name} without the key: {reason}",
                words::count(*count, "record")
            );
            report
                .not_covered
                .push(NotCovered::new(&message).at(&name, None));
            if matches!(
                reason,
                Unreadable::MissingSchema(_) | Unreadable::InvalidSchema(_)
            ) {
                report
                    .findings
                    .push(UNAUDITED.finding(message).count(*count).at(&name, None));
            }
        }
        if let Some(export) = &sides.exports[side] {
            unread_rows(
                export,
                &name,
                ledger.keys(|verdict| verdict == Verdict::Mangled),
                &mut report,
            );
        }
    }
    report
}

fn unread_rows(export: &Export, name: &str, unjudged: u64, report: &mut Report) {
    let rows = |lines: &Lines| format!("{} of {name}", words::count(lines.count, "row"));
    let first = |lines: &Lines| {
        [
            Evidence::new(format!("the first is on line {}", lines.first))
                .file(&export.path)
                .line(lines.first as usize),
        ]
    };
    let Export {
        keyless,
        malformed,
        mangled,
        ..
    } = export;
    if keyless.count > 0 {
        report.not_covered.push(NotCovered::new(format!(
            "{} without a key, the first on line {}",
            rows(keyless),
            keyless.first
        )));
    }
    if malformed.count > 0 {
        let message = format!(
            "{} could not be read, or not with the header's columns",
            rows(malformed)
        );
        report.findings.push(
            UNAUDITED
                .finding(message)
                .count(malformed.count)
                .evidence(first(malformed)),
        );
    }
    if mangled.count > 0 {
        let message = format!(
            "a spreadsheet has turned the id in {} into scientific notation, such as 1.23E+17, so {} could not be judged",
            rows(mangled),
            words::count(unjudged, "key")
        );
        report.findings.push(
            MANGLED_IDS
                .finding(message)
                .count(mangled.count)
                .evidence(first(mangled)),
        );
    }
}

/// Whether some of a side's records or rows may hold a key that could not be read.
pub fn has_unread(sides: &Sides<'_>, side: usize) -> bool {
    sides.seen.reasons[side].keys().any(|reason| {
        !matches!(
            reason,
            Unreadable::Tombstone | Unreadable::Missing | Unreadable::Null
        )
    }) || sides.exports[side]
        .as_ref()
        .is_some_and(|export| export.malformed.count > 0)
}

/// Why a side may hold more keys than eos saw there.
pub fn blind_spots(sides: &Sides<'_>, side: usize) -> Option<String> {
    let mut gaps = sides.gaps(side);
    if has_unread(sides, side) {
        gaps.push(format!("the unreadable part of {}", sides.name(side)));
    }
    (!gaps.is_empty()).then(|| words::list(gaps, 2))
}

/// A sign that the two sides spell their keys differently, or that the wrong fields are compared.
pub fn mismatch(sides: &Sides<'_>, ledger: &Ledger, has_matches: bool) -> Option<String> {
    let [in_source, in_sink] = &ledger.unmatched;
    let spellings: HashMap<_, _> = in_source
        .iter()
        .rev()
        .map(|key| (essence(key), key))
        .collect();
    let respelled = in_sink
        .iter()
        .find_map(|key| Some((*spellings.get(&essence(key))?, key)));
    let (problem, (ours, theirs)) = match respelled
        .or_else(|| rounded(in_source, in_sink))
        .or_else(|| rounded(in_sink, in_source).map(|(a, b)| (b, a)))
    {
        Some(pair) => ("the two sides seem to spell keys differently", pair),
        None if has_matches => return None,
        None => (
            "no key matches at all, so check --key and --sink-key",
            in_source.first().zip(in_sink.first())?,
        ),
    };
    let [ours, theirs] = [ours, theirs].map(|key| sides.inspection.redaction.text(key));
    Some(format!(
        "{problem}: {} has {ours:?}, and {} has {theirs:?}.",
        sides.name(SOURCE),
        sides.name(SINK)
    ))
}

/// What survives a change of letter case, punctuation or number format.
fn essence(key: &str) -> String {
    let bare = key
        .trim_start_matches("0x")
        .trim_end_matches(".00")
        .trim_end_matches(".0")
        .chars();
    bare.filter(char::is_ascii_alphanumeric)
        .skip_while(|digit| *digit == '0')
        .flat_map(char::to_lowercase)
        .collect()
}

/// A long number, and the same as a spreadsheet keeps it: with zeros after its first 15 digits.
fn rounded<'a>(exact: &'a [String], others: &'a [String]) -> Option<(&'a String, &'a String)> {
    let is_long = |key: &&String| key.len() > 15 && key.bytes().all(|byte| byte.is_ascii_digit());
    let mut rounded = others
        .iter()
        .filter(is_long)
        .filter(|key| key.bytes().skip(15).all(|digit| digit == b'0'));
    rounded.find_map(|other| {
        Some((
            exact
                .iter()
                .filter(is_long)
                .find(|key| key.len() == other.len() && key[..14] == other[..14])?,
            other,
        ))
    })
}
