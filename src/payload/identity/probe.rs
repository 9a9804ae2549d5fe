//! Reads one field of each record, as cheaply as the topic allows.

use xxhash_rust::xxh3::xxh3_64;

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

/// Finds a JSON field by the first occurrence of its name, without parsing. For the items of a list it takes each occurrence.
///
/// Where that is not the field, it is still the same bytes in each copy of an event. So it can only add candidates,
/// and those are compared in full.
#[derive(Clone)]
struct Shortcut {
    name: json::WrittenName,
    is_in_key: bool,
    is_list: bool,
}

impl Shortcut {
    /// Returns whether it has found anything.
    #[inline]
    fn read(&self, record: &Record<'_>, buffer: &mut Vec<u8>, visit: impl FnMut(&[u8])) -> bool {
        let document = match self.is_in_key {
            true => record.key,
            false => record.value,
        };
        match document {
            Some(json) if self.is_list => self.name.each_scalar_in(json, buffer, visit),
            Some(json) => self.name.scalar_in(json, buffer).map(visit).is_some(),
            None => false,
        }
    }
}

impl Probe {
    pub fn new(shape: &str, sample: &Sample<'_>) -> Option<Self> {
        let selector: Selector = shape.parse().ok()?;
        let name = shape.rsplit('.').next().unwrap_or(shape);
        let shortcut = Shortcut {
            name: json::WrittenName::new(name),
            is_in_key: shape.starts_with("@key"),
            is_list: selector.has_list(),
        };
        let mut probe = Self {
            shape: shape.into(),
            selector,
            shortcut: None,
        };
        if probe.agrees_with(&shortcut, sample) {
            probe.shortcut = Some(shortcut);
        }
        Some(probe)
    }

    fn agrees_with(&self, shortcut: &Shortcut, sample: &Sample<'_>) -> bool {
        let mut parser = self.reader(sample.schemas);
        let (mut buffer, mut parsed, mut found) = (Vec::new(), Vec::new(), Vec::new());
        sample.records.iter().all(|record| {
            parsed.clear();
            found.clear();
            let record = record.record();
            parser.read(&record, |text| parsed.push(xxh3_64(text)));
            shortcut.read(&record, &mut buffer, |text| found.push(xxh3_64(text)));
            parsed == found
        })
    }

    /// For a field whose every item counts by itself, so that a namesake outside the list must not pass for one.
    pub fn forgo_shortcut(&mut self) {
        self.shortcut = None;
    }

    /// The name by which the field is found in a value, if it can be.
    pub fn name_in_value(&self) -> Option<&json::WrittenName> {
        let shortcut = self.shortcut.as_ref()?;
        (!shortcut.is_in_key && !shortcut.is_list).then_some(&shortcut.name)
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
            && shortcut.read(record, &mut self.buffer, &mut visit)
        {
            return;
        }
        let new_parser = || KeyReader::new(&self.probe.selector, self.schemas);
        let parser = self.parser.get_or_insert_with(new_parser);
        parser.keys(0, record).flatten().for_each(visit);
    }
}
