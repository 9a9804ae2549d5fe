//! The part that each field plays in a topic's records.

use hashbrown::HashMap;

use super::anchor::content_hash;
use super::clock::{Clock, is_date};
use super::hints::{self, Hint};
use super::sample::{Cell, Cells, MAX_TEXT_BYTES, Sample, count_distinct, share};

/// With fewer bits, values that are drawn at random would meet by chance in a topic of ordinary size.
const ID_BITS: f64 = 30.0;
/// Generators of message ids take at least this many random bits.
const MESSAGE_ID_BITS: f64 = 60.0;
/// Of an id's values, this share at least comes with one content only. The rest leaves room for a loop's rows.
const ID_NAMES_ONE_EVENT: f64 = 0.7;
/// A field that a sender renews is all but never seen twice.
const ALWAYS_NEW: f64 = 0.98;
/// "Nearly all", where a few records may be copies, or of another kind.
pub const NEARLY_ALL: f64 = 0.9;
/// A field with at most this many values names a kind or a state, and is no measurement.
pub const FEW_VALUES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Part of the event, unless copies show otherwise.
    Content,
    /// Part of the event, as the sender is known to write it.
    Fixed,
    /// Names one event or one message.
    Id,
    /// A time close to the record's own.
    Clock,
    /// Never part of the event.
    Stamp,
}

#[derive(Clone, Debug)]
pub struct Column {
    /// Its selector, with `[*]` for the items of a list.
    pub shape: String,
    pub role: Role,
    pub hint: Option<Hint>,
    pub clock: Option<Clock>,
    pub distinct: usize,
    /// How much its values vary, by the characters seen at each position.
    pub bits: f64,
    pub median_length: usize,
    pub is_number: bool,
    /// Whether a tenth of the records have it.
    pub is_usual: bool,
    /// Whether it counts up from one record to the next, at least until its sender restarts.
    pub is_counter: bool,
    /// Whether it counts up through the whole topic.
    pub ascends: bool,
    /// Whether each sampled record has another value, so that the sender may make it anew for each send.
    pub is_always_new: bool,
    /// Whether its values begin with a word and are too short to be drawn at random, as `ORD-7F3K2` is.
    pub is_business_id: bool,
    /// Whether it keeps its value for as long as one process writes, and is named like a host or a run.
    pub names_process: bool,
    /// Whether nearly all records have the same value.
    pub has_default: bool,
}

impl Column {
    pub fn is_header(&self) -> bool {
        self.shape.starts_with("header:")
    }

    pub fn is_in_key(&self) -> bool {
        self.shape.starts_with("@key")
    }

    pub fn is_in_value(&self) -> bool {
        !self.is_header() && !self.is_in_key()
    }

    pub fn is_wide(&self) -> bool {
        self.bits >= ID_BITS
    }

    pub fn may_be_fresh(&self) -> bool {
        self.role == Role::Id && self.is_always_new
    }

    fn measure(field: &Cells, sample: &Sample<'_>, distinct_records: &[u64]) -> Self {
        let firsts = field.first_occurrences();
        let mut lengths: Vec<_> = firsts.iter().map(|cell| cell.text.len()).collect();
        lengths.sort_unstable();
        let records = count_distinct(field.cells.iter().map(|cell| distinct_records[cell.row]));
        let bits = bits(&firsts);
        let is_fraction = |cell: &&Cell| cell.is_number && cell.text.contains(&b'.');
        let is_counter = !firsts.iter().any(is_fraction) && rises(&firsts, 1);
        let clock = Clock::of(field, sample);
        Self {
            shape: field.shape.clone(),
            role: match clock {
                Some(clock) if clock.is_near => Role::Clock,
                _ => Role::Content,
            },
            hint: hints::of(&field.shape),
            clock,
            distinct: firsts.len(),
            bits,
            median_length: lengths[lengths.len() / 2],
            is_number: firsts.iter().all(|cell| cell.is_number),
            is_usual: field.cells.len() * 10 >= sample.records.len(),
            is_counter,
            ascends: is_counter && ascends(firsts.clone(), sample),
            is_always_new: share(firsts.len(), records) >= ALWAYS_NEW,
            is_business_id: bits < MESSAGE_ID_BITS && has_own_prefix(&firsts),
            names_process: firsts.iter().all(|cell| may_name_process(cell))
                && is_steady(field, sample),
            has_default: share(most_occurrences(field), field.cells.len()) >= NEARLY_ALL,
        }
    }

    /// Whether its values are single words that are unlikely to meet by chance.
    fn is_shaped_like_id(&self, field: &Cells) -> bool {
        let is_word = |cell: &Cell| {
            let is_fraction = cell.is_number && cell.text.contains(&b'.');
            !is_fraction && cell.text.len() < MAX_TEXT_BYTES && !cell.text.contains(&b' ')
        };
        let is_recent_time = |clock: Clock| clock.lag_ms.unsigned_abs() < 86_400_000;
        let is_time = self
            .clock
            .is_some_and(|clock| !self.is_number || is_recent_time(clock));
        (self.is_wide() || self.ascends)
            && self.is_usual
            && !is_time
            && self.shape != "@value"
            && field.cells.iter().all(is_word)
    }
}

/// They are in the order of the sample's fields.
#[derive(Default)]
pub struct Columns {
    columns: Vec<Column>,
    by_shape: HashMap<String, usize>,
    event_time: Option<usize>,
}

impl Columns {
    pub fn profile(sample: &Sample<'_>) -> Self {
        let records = sample.records.iter();
        let distinct_records: Vec<_> = records
            .map(|record| content_hash(&record.record()) as u64)
            .collect();
        let fields = sample.fields.iter();
        let mut profile = Self {
            columns: fields
                .clone()
                .map(|field| Column::measure(field, sample, &distinct_records))
                .collect(),
            by_shape: fields.map(|field| field.shape.clone()).zip(0..).collect(),
            event_time: None,
        };
        profile.find_stamps(sample);
        let contents = profile.find_ids(sample);
        profile.find_event_time(sample, &contents);
        profile
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Column> {
        self.columns.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Column> {
        self.columns.iter_mut()
    }

    pub fn get(&self, shape: &str) -> Option<&Column> {
        Some(&self.columns[*self.by_shape.get(shape)?])
    }

    pub fn set_role(&mut self, shape: &str, role: Role) {
        if let Some(&index) = self.by_shape.get(shape) {
            self.columns[index].role = role;
        }
    }

    /// The earliest time in a record that may be its event's.
    pub fn event_time(&self) -> Option<&Column> {
        Some(&self.columns[self.event_time?])
    }

    /// Finds tracing headers, and the fractions of a second that Protobuf's `Timestamp` keeps in a field of their own.
    fn find_stamps(&mut self, sample: &Sample<'_>) {
        for (index, field) in sample.fields.iter().enumerate() {
            let seconds = field
                .shape
                .strip_suffix("nanos")
                .map(|parent| format!("{parent}seconds"));
            let seconds = seconds.and_then(|shape| self.get(&shape));
            let is_part_of_clock = seconds.is_some_and(|column| column.role == Role::Clock);
            let column = &mut self.columns[index];
            if is_part_of_clock {
                column.role = Role::Clock;
            } else if is_traceparent(&field.cells[0].text) || is_tracing_header(&column.shape) {
                column.role = Role::Stamp;
            }
        }
    }

    /// Returns a hash of each row without what a sender may renew.
    fn find_ids(&mut self, sample: &Sample<'_>) -> Vec<u64> {
        let all = 0..self.columns.len();
        let is_content = |index: &usize| self.columns[*index].role == Role::Content;
        let shaped: Vec<_> = (all.clone().filter(is_content))
            .filter(|&index| self.columns[index].is_shaped_like_id(&sample.fields[index]))
            .collect();
        let may_be_fresh =
            |index: &usize| shaped.contains(index) && self.columns[*index].is_always_new;
        let contents = sample.rows(all.filter(is_content).filter(|index| !may_be_fresh(index)));
        for index in shaped {
            if names_events(&sample.fields[index], &contents) {
                self.columns[index].role = Role::Id;
            }
        }
        let is_trace = |column: &Column| column.hint == Some(Hint::Trace);
        if self
            .iter()
            .any(|column| column.role == Role::Id && !is_trace(column))
        {
            for column in self.iter_mut() {
                if column.role == Role::Id && is_trace(column) {
                    column.role = Role::Stamp;
                }
            }
        }
        contents
    }

    fn find_event_time(&mut self, sample: &Sample<'_>, contents: &[u64]) {
        let mut earliest = None;
        for (index, column) in self.columns.iter_mut().enumerate() {
            let field = &sample.fields[index];
            if let Some(clock) = &mut column.clock
                && column.role != Role::Id
                && sample.is_mostly(&field.shape)
                && !field.shape.contains("[*]")
            {
                clock.check_events(field, sample, contents);
                if clock.dates_events {
                    earliest = earliest.max(Some((clock.lag_ms, index)));
                }
            }
        }
        self.event_time = earliest.map(|(_, index)| index);
    }
}

pub fn is_tracing_header(shape: &str) -> bool {
    shape.starts_with("header:") && hints::of(shape) == Some(Hint::Trace)
}

/// W3C's trace context: a version, a trace, a span and flags.
fn is_traceparent(text: &[u8]) -> bool {
    let parts = text.split(|byte| *byte == b'-');
    parts.map(<[u8]>::len).eq([2, 32, 16, 2])
}

/// Whether most values come once or twice, and always with the same content.
fn names_events(field: &Cells, contents: &[u64]) -> bool {
    struct Uses {
        count: usize,
        content: Option<u64>,
    }
    let mut values = HashMap::new();
    for cell in &field.cells {
        let content = Some(contents[cell.row]);
        let uses = values
            .entry(cell.hash)
            .or_insert(Uses { count: 0, content });
        uses.count += 1;
        if uses.content != content {
            uses.content = None;
        }
    }
    let rare = values.values().filter(|uses| uses.count <= 2).count();
    let single = values
        .values()
        .filter(|uses| uses.content.is_some())
        .count();
    rare * 2 > values.len() && share(single, values.len()) >= ID_NAMES_ONE_EVENT
}

fn bits(cells: &[&Cell]) -> f64 {
    let mut seen = [0u128; MAX_TEXT_BYTES];
    for cell in cells {
        // Numbers of different lengths agree in what their last digits mean.
        for (characters, byte) in seen.iter_mut().zip(cell.text.iter().rev()) {
            *characters |= 1 << (byte % 128);
        }
    }
    let shortest = cells.iter().map(|cell| cell.text.len()).min().unwrap_or(0);
    let longest = cells.iter().map(|cell| cell.text.len()).max().unwrap_or(0);
    let constant = common_prefix(cells).len().min(shortest);
    let varying = &seen[..longest - constant];
    let each = varying
        .iter()
        .map(|characters| f64::from(characters.count_ones()).log2());
    each.sum()
}

fn common_prefix<'a>(cells: &[&'a Cell]) -> &'a [u8] {
    let first = &cells[0].text;
    let shared = |cell: &&Cell| {
        cell.text
            .iter()
            .zip(first)
            .take_while(|(a, b)| a == b)
            .count()
    };
    &first[..cells.iter().map(shared).min().unwrap_or(0)]
}

fn has_own_prefix(cells: &[&Cell]) -> bool {
    let prefix = String::from_utf8_lossy(common_prefix(cells));
    prefix.starts_with(char::is_alphabetic) && hints::of(&prefix).is_none()
}

/// The digits that a text ends in: 17 in `17` and in `ORD-17`.
pub fn serial_number(text: &[u8]) -> Option<u128> {
    let start = text
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |last| last + 1);
    str::from_utf8(&text[start..]).ok()?.parse().ok()
}

/// Whether nearly every value is above the one `stride` places before it.
fn rises(cells: &[&Cell], stride: usize) -> bool {
    const FEWEST_STEPS: usize = 2;
    let numbers: Vec<_> = cells.iter().map(|cell| serial_number(&cell.text)).collect();
    let steps = numbers.iter().zip(numbers.iter().skip(stride));
    let count = steps.len();
    // The sample moves on to another partition a few times, however short it is.
    let allowed = (count / 10 + 2).min(count / 4);
    let rising = steps.filter(|(before, after)| before.is_some() && before < after);
    count >= FEWEST_STEPS && count - rising.count() <= allowed
}

/// Whether a counter never starts again, as far as the sample shows.
fn ascends(mut cells: Vec<&Cell>, sample: &Sample<'_>) -> bool {
    const FEWEST_FOR_STRIDES: usize = 16;
    cells.sort_by_key(|cell| sample.records[cell.row].timestamp);
    let mut strides = [8, 4, 2].into_iter().map(|parts| cells.len() / parts);
    cells.len() < FEWEST_FOR_STRIDES || strides.all(|stride| rises(&cells, stride))
}

/// Hosts and runs have digits in their names, where states have none, and a billing period is a date.
fn may_name_process(cell: &Cell) -> bool {
    !cell.is_number && cell.text.iter().any(u8::is_ascii_digit) && !is_date(&cell.text)
}

fn is_steady(field: &Cells, sample: &Sample<'_>) -> bool {
    let producer = |cell: &Cell| sample.records[cell.row].producer_id;
    if field.cells.iter().any(|cell| producer(cell).is_none()) {
        let changes = field
            .cells
            .windows(2)
            .filter(|pair| pair[0].hash != pair[1].hash);
        return share(changes.count(), field.cells.len()) <= 1.0 - NEARLY_ALL;
    }
    let mut values = HashMap::new();
    let mut cells = field.cells.iter();
    // Where each record has a producer of its own, every field would pass.
    cells.all(|cell| *values.entry(producer(cell)).or_insert(cell.hash) == cell.hash)
        && values.len() * 2 <= field.cells.len()
}

fn most_occurrences(field: &Cells) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    for cell in &field.cells {
        *counts.entry(cell.hash).or_default() += 1;
    }
    counts.into_values().max().unwrap_or(0)
}
