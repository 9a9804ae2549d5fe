//! Numbers, times and names as a person reads them.

use std::borrow::Cow;

/// `1234567` as `1,234,567`.
pub fn number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// `1 record`, `2 records`, `2 batches`, `2 copies`.
pub fn count(count: u64, noun: &str) -> String {
    let plural = match noun.strip_suffix('y') {
        _ if count == 1 => noun.into(),
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{stem}ies"),
        _ if noun.ends_with("ch") || noun.ends_with(['s', 'x']) => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {plural}", number(count))
}

/// The form of a verb that agrees with `count`.
pub fn verb(count: u64, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}

pub fn bytes(bytes: u64) -> String {
    let unit = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")]
        .into_iter()
        .find(|unit| bytes as f64 >= unit.0);
    unit.map_or(format!("{bytes} B"), |(size, name)| {
        format!("{:.1} {name}", bytes as f64 / size)
    })
}

pub fn duration(ms: i64) -> String {
    match ms.unsigned_abs() {
        ..100 => format!("{ms} ms"),
        100..10_000 => format!("{:.1} s", ms as f64 / 1e3),
        10_000..120_000 => format!("{} s", ms / 1000),
        120_000..7_200_000 => format!("{} min", ms / 60_000),
        7_200_000..172_800_000 => format!("{:.1} h", ms as f64 / 3.6e6),
        _ => format!("{} days", ms / 86_400_000),
    }
}

/// In UTC, so that output does not depend on the machine.
pub fn time(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms)
        .map_or_else(|_| format!("{ms} ms"), |time| format!("{time:.3}"))
}

/// `09:30:00 UTC on 1 March 2026`.
pub fn date(ms: i64) -> String {
    match jiff::Timestamp::from_millisecond(ms) {
        Ok(time) => time.strftime("%H:%M:%S UTC on %-d %B %Y").to_string(),
        Err(_) => time(ms),
    }
}

/// `offset 7`, or `offsets 7-9`.
pub fn offsets(offsets: &std::ops::Range<i64>) -> String {
    match offsets.end.saturating_sub(1) {
        last if last > offsets.start => format!("offsets {}-{last}", offsets.start),
        _ => format!("offset {}", offsets.start),
    }
}

/// `a, b, c and 4 more`.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items
        .by_ref()
        .take(most)
        .map(|item| item.to_string())
        .collect();
    shown.extend(
        Some(items.count())
            .filter(|rest| *rest > 0)
            .map(|rest| format!("{} more", number(rest as u64))),
    );
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// One word of a suggested command, safe to paste into a POSIX shell.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.,:/@=+".contains(&byte));
    if is_plain {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// The few `candidates` that `wanted` may be a misspelling of, likeliest first.
pub fn near_misses<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let wanted = wanted.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::jaro_winkler(&wanted, &candidate).max(if candidate.contains(&wanted) {
            0.9
        } else {
            0.0
        })
    };
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(|name| (score(name), name))
        .filter(|(score, _)| *score > 0.75)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(5).map(|(_, name)| name).collect()
}
