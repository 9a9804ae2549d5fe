//! Fields that hold a time, and how that time relates to the record's own.

use hashbrown::HashSet;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::sample::{Cell, Cells, Sample, count_distinct, mix, share};

/// A sender reads its clock at most this long before the client stamps the record. It covers a queue and a slow clock.
const NEAR_MS: i64 = 60_000;
/// An older time belongs to the thing that the event is about, such as the day on which an account was opened.
const MAX_EVENT_LAG_MS: i64 = 3_600_000;
/// An event's time trails its record's by about the same amount each time.
const STEADY_LAG_MS: i64 = 2000;
/// The records that one request causes share its time, and are all sent within this.
const ONE_REQUEST_MS: i64 = 1000;
/// Every time zone is a whole number of these from UTC.
const QUARTER_HOUR_MS: i64 = 15 * 60_000;
const WIDEST_ZONE_MS: i64 = 14 * 3_600_000;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// Whether it may be the time of the send.
    pub is_near: bool,
    /// Whether it may be the time of the event.
    pub dates_events: bool,
    /// The median of the record's time less this one.
    pub lag_ms: i64,
    /// Different events with the same value here have record times within this of each other.
    pub slack_ms: i64,
}

#[derive(Clone, Copy)]
struct Instant {
    ms: i64,
    has_zone: bool,
}

impl Instant {
    /// Reads a Unix time in any unit from seconds to nanoseconds, ISO 8601 and RFC 2822.
    fn parse(text: &[u8]) -> Option<Self> {
        const SHORTEST_DATE_AND_TIME: usize = "2027-01-01T00:00".len();
        let text = str::from_utf8(text).ok()?;
        let zoned = |ms| Self { ms, has_zone: true };
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(|n| n as f64),
            None => text.parse::<f64>().ok(),
        };
        if let Some(number) = number {
            let in_ms = [1e3, 1.0, 1e-3, 1e-6].map(|unit| number * unit);
            let ms = in_ms.into_iter().find(|ms| (1e12..4e12).contains(ms))?;
            return Some(zoned(ms as i64));
        }
        if text.len() < SHORTEST_DATE_AND_TIME || !text.contains(':') {
            return None;
        }
        let rfc_2822 = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text);
        if let Ok(time) = text.parse::<Timestamp>().or_else(|_| rfc_2822()) {
            return Some(zoned(time.as_millisecond()));
        }
        let local = Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?);
        Some(Self {
            ms: local.ok()?.as_millisecond(),
            has_zone: false,
        })
    }

    fn lag_behind(self, timestamp: i64) -> i64 {
        let lag = timestamp.saturating_sub(self.ms);
        if self.has_zone || lag.unsigned_abs() > (WIDEST_ZONE_MS + NEAR_MS) as u64 {
            return lag;
        }
        (lag + QUARTER_HOUR_MS / 2).rem_euclid(QUARTER_HOUR_MS) - QUARTER_HOUR_MS / 2
    }
}

/// Whether a text names a month or a day, such as `2027-02`.
pub fn is_date(text: &[u8]) -> bool {
    let Some((year, rest)) = text.split_first_chunk::<4>() else {
        return false;
    };
    let is_year = year.starts_with(b"20") && year.iter().all(u8::is_ascii_digit);
    is_year && text.len() <= "2027-02-01".len() && !rest.is_empty()
}

impl Clock {
    /// None unless the field holds times from around those of its records.
    pub fn of(field: &Cells, sample: &Sample<'_>) -> Option<Self> {
        // A copy that keeps its time lags ever more, so only the first record with each time counts.
        let firsts = field.first_occurrences();
        if !firsts
            .iter()
            .take(3)
            .any(|cell| Instant::parse(&cell.text).is_some())
        {
            return None;
        }
        let mut lags = sorted_lags(&firsts, sample);
        if lags.len() * 2 <= firsts.len() {
            return None;
        }
        let lag_ms = lags[lags.len() / 2];
        lags.retain(|lag| lag.unsigned_abs() <= NEAR_MS as u64);
        Some(Self {
            is_near: lags.len() * 2 > firsts.len(),
            dates_events: false,
            lag_ms,
            slack_ms: resolution_ms(&firsts) + ONE_REQUEST_MS,
        })
    }

    /// Decides whether each event has a time of its own here. The start of a session, which its events share, does not.
    ///
    /// `contents` has a hash of each row without its times and fresh ids.
    pub fn check_events(&mut self, field: &Cells, sample: &Sample<'_>, contents: &[u64]) {
        let mut seen = HashSet::new();
        let cells = field.cells.iter();
        let events: Vec<_> = cells
            .filter(|cell| seen.insert(mix(contents[cell.row], cell.hash)))
            .collect();
        let lags = sorted_lags(&events, sample);
        let tenth = lags.len() / 10;
        let spread = lags[lags.len() - 1 - tenth].saturating_sub(lags[tenth]);
        let times = count_distinct(events.iter().map(|cell| cell.hash));
        self.dates_events = self.lag_ms.unsigned_abs() <= MAX_EVENT_LAG_MS as u64
            && (spread <= STEADY_LAG_MS || share(times, events.len()) >= 0.9);
    }
}

fn sorted_lags(cells: &[&Cell], sample: &Sample<'_>) -> Vec<i64> {
    let lag = |cell: &&Cell| {
        let timestamp = sample.records[cell.row].timestamp;
        Some(Instant::parse(&cell.text)?.lag_behind(timestamp))
    };
    let mut lags: Vec<_> = cells.iter().filter_map(lag).collect();
    lags.sort_unstable();
    lags
}

/// The largest of an hour, a minute and a second that divides every time.
fn resolution_ms(cells: &[&Cell]) -> i64 {
    let divides_all = |unit: &i64| {
        let mut instants = cells.iter().filter_map(|cell| Instant::parse(&cell.text));
        instants.all(|instant| instant.ms % unit == 0)
    };
    let units = [3_600_000, 60_000, 1000];
    units.into_iter().find(divides_all).unwrap_or(0)
}
