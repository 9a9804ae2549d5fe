//! Reads one field of each record, as cheaply as the topic allows.

use super::sample::Sample;
use crate::format::Record;
use crate::payload::{KeyReader, Schemas, Selector, json};

/// A field, and the quick way to it if there is one.
#[derive(Clone)]
pub struct Probe {
    pub shape: String,
    selector: Selector,
    shortcut: Option<Shortcut>,
}

/// Finds a JSON field by the first occurrence of its name, without parsing.
///
/// Where that is not the field, it is still the same bytes in each copy of an event. So it can only add candidates,
/// and those are compared in full.
#[derive(Clone)]
struct Shortcut {
    name: json::WrittenName,
    is_in_key: bool,
}

impl Shortcut {
    #[inline]
    fn read<'r>(&self, record: &Record<'r>, buffer: &'r mut Vec<u8>) -> Option<&'r [u8]> {
        let document = if self.is_in_key {
            record.key?
        } else {
            record.value?
        };
        self.name.scalar_in(document, buffer)
    }
}

impl Probe {
    pub fn new(shape: &str, sample: &Sample<'_>) -> Option<Self> {
        let mut probe = Self {
            shape: shape.into(),
            selector: shape.parse().ok()?,
            shortcut: None,
        };
        let name = shape.rsplit('.').next().unwrap_or(shape);
        let shortcut = Shortcut {
            name: json::WrittenName::new(name),
            is_in_key: shape.starts_with("@key"),
        };
        let mut cells = sample
            .field(shape)
            .map_or(&[][..], |field| &field.cells)
            .iter()
            .peekable();
        let mut buffer = Vec::new();
        let agrees = sample.records.iter().enumerate().all(|(row, record)| {
            let expected = cells
                .next_if(|cell| cell.row == row)
                .map(|cell| &*cell.text);
            shortcut.read(&record.record(), &mut buffer) == expected
        });
        if agrees && !probe.is_list() {
            probe.shortcut = Some(shortcut);
        }
        Some(probe)
    }

    /// The name by which the field is found in a value, if it can be.
    pub fn name_in_value(&self) -> Option<&json::WrittenName> {
        let shortcut = self.shortcut.as_ref()?;
        (!shortcut.is_in_key).then_some(&shortcut.name)
    }

    pub fn is_list(&self) -> bool {
        self.selector.has_list()
    }

    pub fn reader<'a>(&'a self, schemas: &'a Schemas) -> ProbeReader<'a> {
        ProbeReader {
            probe: self,
            schemas,
            parser: None,
            buffer: Vec::new(),
        }
    }
}

pub struct ProbeReader<'a> {
    probe: &'a Probe,
    schemas: &'a Schemas,
    /// Made on first use, since most topics never need it.
    parser: Option<KeyReader<'a>>,
    buffer: Vec<u8>,
}

impl ProbeReader<'_> {
    /// Visits the field's canonical text, or that of each item where it lies in a list.
    #[inline]
    pub fn read(&mut self, record: &Record<'_>, mut visit: impl FnMut(&[u8])) {
        if let Some(shortcut) = &self.probe.shortcut
            && let Some(text) = shortcut.read(record, &mut self.buffer)
        {
            return visit(text);
        }
        let new_parser = || KeyReader::new(&self.probe.selector, self.schemas);
        let parser = self.parser.get_or_insert_with(new_parser);
        parser.keys(0, record).flatten().for_each(visit);
    }
}
