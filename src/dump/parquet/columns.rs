//! The records of one chunk, column by column.

use crate::dump::{Page, Picked, Row, Sink};
use crate::format::Record;
use crate::log::Outcome;
use crate::report::Redaction;

pub struct Columnar<'a> {
    pub redaction: &'a Redaction,
    pub has_payloads: bool,
    /// The one by which `eos dupes` tells whether copies are identical.
    pub content_hash: fn(&Record<'_>) -> u128,
}

/// The values that are not null, and for each slot how far it is defined.
#[derive(Default)]
pub struct Optional<T> {
    pub values: Vec<T>,
    pub levels: Vec<i16>,
}

impl<T> Optional<T> {
    #[inline]
    fn push(&mut self, value: Option<T>) {
        self.levels.push(value.is_some().into());
        self.values.extend(value);
    }
}

/// Values are where each ends in `bytes`.
#[derive(Default)]
pub struct Binary {
    pub ends: Optional<usize>,
    pub bytes: Vec<u8>,
}

impl Binary {
    #[inline]
    fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.ends.push(value.map(|_| self.bytes.len()));
    }

    #[inline]
    fn push_redacted(&mut self, value: Option<&[u8]>, redaction: &Redaction) {
        self.push(value.map(|value| redaction.bytes(value)).as_deref());
    }
}

#[derive(Default)]
pub struct Columns {
    pub offset: Vec<i64>,
    pub position: Vec<i64>,
    pub leader_epoch: Optional<i32>,
    pub timestamp: Optional<i64>,
    pub producer_id: Optional<i64>,
    pub producer_epoch: Optional<i32>,
    pub sequence: Optional<i32>,
    pub outcome: Vec<Outcome>,
    pub business_key: Binary,
    pub content_hash: Vec<i64>,
    pub key: Binary,
    pub value: Binary,
    pub header_keys: Binary,
    pub header_values: Binary,
    /// 0 where a record's headers begin, and 1 for each further one.
    pub header_repeats: Vec<i16>,
}

impl Columns {
    pub fn len(&self) -> usize {
        self.offset.len()
    }

    /// Roughly, in memory.
    pub fn bytes(&self) -> usize {
        let binaries = [
            &self.business_key,
            &self.key,
            &self.value,
            &self.header_keys,
            &self.header_values,
        ];
        80 * self.len()
            + binaries
                .iter()
                .map(|binary| binary.bytes.len() + 10 * binary.ends.levels.len())
                .sum::<usize>()
    }

    fn push_headers(&mut self, record: &Record<'_>, redaction: &Redaction) {
        let start = self.header_repeats.len();
        for (name, value) in record.headers.iter() {
            self.header_keys
                .push(Some(String::from_utf8_lossy(name).as_bytes()));
            self.header_values.push_redacted(value, redaction);
            *self
                .header_values
                .ends
                .levels
                .last_mut()
                .expect("it was just pushed") += 1;
            self.header_repeats
                .push((self.header_repeats.len() > start).into());
        }
        if self.header_repeats.len() == start {
            self.header_keys.push(None);
            self.header_values.push(None);
            self.header_repeats.push(0);
        }
    }
}

impl Page for Columns {
    fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Sink for Columnar<'_> {
    type Page = Columns;

    #[inline]
    fn record(
        &self,
        page: &mut Columns,
        picked: &Picked<'_>,
        &Row {
            record,
            business_key,
            ..
        }: &Row<'_>,
    ) {
        let header = &picked.batch.header;
        let if_idempotent =
            |value: i32| Some(value).filter(|value| *value >= 0 && header.has_producer_id());
        page.offset.push(record.offset);
        page.position.push(picked.file_position());
        page.leader_epoch
            .push(Some(header.leader_epoch).filter(|epoch| *epoch >= 0));
        page.timestamp
            .push(Some(record.timestamp).filter(|timestamp| *timestamp != -1));
        page.producer_id
            .push(header.has_producer_id().then_some(header.producer_id.0));
        page.producer_epoch
            .push(if_idempotent(header.producer_epoch.into()));
        page.sequence.push(if_idempotent(record.sequence));
        page.outcome.push(picked.outcome);
        page.business_key
            .push_redacted(business_key, self.redaction);
        page.content_hash
            .push(self.redaction.number((self.content_hash)(record) as u64) as i64);
        if self.has_payloads {
            page.key.push_redacted(record.key, self.redaction);
            page.value.push_redacted(record.value, self.redaction);
            page.push_headers(record, self.redaction);
        }
    }
}
