//! Times as people type or paste them.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

const DAY_MS: i64 = 86_400_000;

/// A time in `--since` or `--until`, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Since 1970.
    At(i64),
    /// Before now on a cluster, and before the newest broker timestamp in a copy.
    Ago(i64),
}

impl Moment {
    pub fn resolve(self, now: impl FnOnce() -> i64) -> i64 {
        match self {
            Self::At(time) => time,
            Self::Ago(duration) => now().saturating_sub(duration),
        }
    }
}

pub fn start(typed: &str) -> Result<Moment, String> {
    match duration(typed) {
        Ok(ago) => Ok(Moment::Ago(ago)),
        Err(_) => parse(typed).map(|(time, _)| Moment::At(time)),
    }
}

/// A date alone means the end of that day.
pub fn end(typed: &str) -> Result<Moment, String> {
    match parse(typed) {
        Ok((midnight, true)) => Ok(Moment::At(midnight + DAY_MS - 1)),
        _ => start(typed),
    }
}

/// `15m`, `2h`, `7d` or `1 hour ago`, in milliseconds.
pub fn duration(typed: &str) -> Result<i64, String> {
    let as_duration =
        |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
    let duration = typed.trim().to_lowercase().parse().and_then(as_duration);
    let duration = duration.map_err(|_| "write a length of time as in 30s, 15m, 2h or 7d")?;
    Ok(duration.abs().as_millis() as i64)
}

fn parse(typed: &str) -> Result<(i64, bool), String> {
    // Brokers log `[2027-01-02 04:05:06,789]`.
    let text = typed.trim().trim_start_matches('[');
    let text = if text.contains('[') {
        text
    } else {
        text.trim_end_matches(']')
    };
    match (text.parse::<i64>(), text.len()) {
        (Ok(seconds), 9..=10) => return Ok((seconds * 1000, false)),
        (Ok(ms), 12..=13) => return Ok((ms, false)),
        _ => {}
    }
    let zoned = text
        .parse::<ZonedDateTime>()
        .or_else(|_| jiff::fmt::rfc2822::parse(text))
        .map(|zoned| zoned.timestamp());
    let iso = as_iso(text);
    let exact = zoned.or_else(|_| iso.parse::<Timestamp>());
    let time = exact.or_else(|_| TimeZone::UTC.to_timestamp(iso.parse::<DateTime>()?)).map_err(|_| {
        "write the year first, as in 2027-01-02 or \"2027-01-02 04:05\", and a zone as an offset such as +09:00; \
         01/02/2027 is ambiguous. A length of time such as 15m, 2h or 7d counts back"
    })?;
    Ok((time.as_millisecond(), iso.len() <= 10))
}

/// Rewrites the spellings of a date that leave no doubt, and joins a zone that stands apart to its time.
fn as_iso(text: &str) -> String {
    const DATES: [&str; 8] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y. %m. %d.",
        "%d %b %Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%B %d, %Y",
    ];
    let ends = text
        .match_indices([' ', 'T', 't', '_'])
        .map(|(end, _)| end)
        .chain([text.len()]);
    let mut dates = ends.flat_map(|end| {
        DATES
            .iter()
            .filter_map(move |format| Some((Date::strptime(format, &text[..end]).ok()?, end)))
    });
    let Some((date, end)) = dates.find(|(date, _)| date.year() >= 1970) else {
        return text.into();
    };
    let clock = text[end..]
        .trim_start_matches([' ', 'T', 't', '_'])
        .to_uppercase()
        .replace(' ', "");
    let clock = ["UTC", "GMT"]
        .iter()
        .fold(clock, |clock, zone| clock.replace(zone, ""));
    match clock.find(':') {
        Some(1) => format!("{date}T0{clock}"),
        _ if clock.is_empty() => date.to_string(),
        _ => format!("{date}T{clock}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `date -u -d '2027-01-02 04:05' +%s`
    const MOMENT: i64 = 1_798_862_700_000;

    #[test]
    fn spellings_of_one_moment_agree() {
        let spellings = "2027-01-02T04:05:00Z|2027-01-02 04:05|2027/1/2 4:05|2027.01.02 04:05:00 utc|[2027-01-02 04:05:00,000]|\
            2027-01-02 13:05 +09:00|2027-01-02T13:05+0900|1798862700|1798862700000|2 Jan 2027 04:05|January 2, 2027 04:05|\
            Sat, 02 Jan 2027 04:05:00 GMT| 2027-01-02t04:05z ";
        spellings
            .split('|')
            .for_each(|typed| assert_eq!(start(typed), Ok(Moment::At(MOMENT)), "{typed}"));
    }

    #[test]
    fn a_date_spans_its_day_and_doubtful_ones_are_refused() {
        let midnight = MOMENT - 245 * 60_000;
        assert_eq!(
            (start("2027-01-02"), end("2027-01-02")),
            (
                Ok(Moment::At(midnight)),
                Ok(Moment::At(midnight + DAY_MS - 1))
            )
        );
        for typed in [
            "01/02/2027",
            "01.02.27",
            "yesterday",
            "2027-01-02 04:05 KST",
            "42",
            "",
        ] {
            assert!(start(typed).is_err(), "{typed}");
        }
    }
}
