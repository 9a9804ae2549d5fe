//! Some records of a topic, as a table with a column for each field.

use hashbrown::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::format::{ProducerId, Record, RecordHeaders};
use crate::payload::{FieldKind, FieldReader, Schemas};

/// Maps that are keyed by data would add fields without end.
const MAX_FIELDS: usize = 400;
/// No id or time is longer, so only this much of a text is kept.
pub const MAX_TEXT_BYTES: usize = 128;

/// A record that outlives its batch.
#[derive(Clone, Debug)]
pub struct OwnedRecord {
    pub offset: i64,
    pub timestamp: i64,
    /// None without idempotence.
    pub producer_id: Option<ProducerId>,
    key: Option<Box<[u8]>>,
    value: Option<Box<[u8]>>,
    headers: Box<[u8]>,
}

impl OwnedRecord {
    pub fn new(record: &Record<'_>, producer_id: ProducerId) -> Self {
        Self {
            offset: record.offset,
            timestamp: record.timestamp,
            producer_id: producer_id.assigned(),
            key: record.key.map(Into::into),
            value: record.value.map(Into::into),
            headers: record.headers.0.into(),
        }
    }

    pub fn record(&self) -> Record<'_> {
        Record {
            offset: self.offset,
            timestamp: self.timestamp,
            sequence: -1,
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            headers: RecordHeaders(&self.headers),
        }
    }

    pub fn size(&self) -> usize {
        let record = self.record();
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        length(record.key) + length(record.value) + self.headers.len()
    }
}

/// One field of one record.
pub struct Cell {
    /// An index into the sample's records.
    pub row: usize,
    pub hash: u64,
    pub text: Box<[u8]>,
    pub is_number: bool,
}

/// One field in the records that have it. Of a list, it holds the first item.
pub struct Cells {
    pub shape: String,
    pub cells: Vec<Cell>,
}

impl Cells {
    /// The cells whose value has not come before.
    pub fn first_occurrences(&self) -> Vec<&Cell> {
        let mut seen = HashSet::with_capacity(self.cells.len());
        let cells = self.cells.iter();
        cells.filter(|cell| seen.insert(cell.hash)).collect()
    }

    /// Mixes this field into a hash for each row.
    pub fn mix_into(&self, rows: &mut [u64]) {
        for cell in &self.cells {
            rows[cell.row] = mix(rows[cell.row], cell.hash);
        }
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        let value = |cell: &Cell| (cell.row, cell.hash);
        let values = self.cells.iter().map(value);
        values.eq(other.cells.iter().map(value))
    }
}

pub struct Sample<'a> {
    pub schemas: &'a Schemas,
    /// Without the tombstones.
    pub records: Vec<&'a OwnedRecord>,
    pub fields: Vec<Cells>,
}

impl<'a> Sample<'a> {
    pub fn new(records: &'a [OwnedRecord], schemas: &'a Schemas) -> Self {
        let records = records.iter().filter(|record| record.value.is_some());
        let records: Vec<_> = records.collect();
        let mut fields = Vec::<Cells>::new();
        let mut indexes = HashMap::<String, usize>::new();
        let mut reader = FieldReader::new(schemas);
        for (row, record) in records.iter().enumerate() {
            for field in reader.read(&record.record()) {
                if field.kind == FieldKind::Null {
                    continue;
                }
                let index = match indexes.get(field.shape) {
                    Some(&index) => index,
                    None if fields.len() == MAX_FIELDS => continue,
                    None => {
                        indexes.insert(field.shape.into(), fields.len());
                        fields.push(Cells {
                            shape: field.shape.into(),
                            cells: Vec::new(),
                        });
                        fields.len() - 1
                    }
                };
                let cells = &mut fields[index].cells;
                if cells.last().is_none_or(|last| last.row != row) {
                    cells.push(Cell {
                        row,
                        hash: xxh3_64(field.text),
                        text: field.text[..field.text.len().min(MAX_TEXT_BYTES)].into(),
                        is_number: field.kind == FieldKind::Number,
                    });
                }
            }
        }
        Self {
            records,
            fields,
            schemas,
        }
    }

    pub fn field(&self, shape: &str) -> Option<&Cells> {
        self.fields.iter().find(|field| field.shape == shape)
    }

    /// Whether more than half of the records have the field.
    pub fn is_mostly(&self, shape: &str) -> bool {
        self.field(shape)
            .is_some_and(|field| field.cells.len() * 2 > self.records.len())
    }

    /// A hash for each row, of the fields at these indexes.
    pub fn rows(&self, fields: impl IntoIterator<Item = usize>) -> Vec<u64> {
        let mut rows = vec![0; self.records.len()];
        for field in fields {
            self.fields[field].mix_into(&mut rows);
        }
        rows
    }
}

/// Combines two hashes, in a way that depends on their order.
#[inline]
pub fn mix(first: u64, second: u64) -> u64 {
    let product = u128::from(first.rotate_left(23) ^ second) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

pub fn count_distinct(hashes: impl IntoIterator<Item = u64>) -> usize {
    hashes.into_iter().collect::<HashSet<_>>().len()
}

pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
