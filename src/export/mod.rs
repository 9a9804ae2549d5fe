//! The keys in a file that a database client or a spreadsheet wrote.

mod cells;
mod columns;
mod json_lines;
mod keys;
mod table;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::keys::Keys;
use crate::spill::Budget;

/// The header must end within this many bytes.
const HEAD_BYTES: u64 = 256 << 10;
const MAX_ROW_BYTES: u64 = 16 << 20;

pub struct Export {
    pub path: PathBuf,
    /// Where in a row the key was taken from, such as `column "Order ID"`.
    pub origin: String,
    pub keys: Keys,
    /// Rows whose key is empty or null.
    pub keyless: Lines,
    /// Rows that do not parse or do not fit the header, and so may hide a key.
    pub malformed: Lines,
    /// Ids that a spreadsheet has turned into floating-point numbers, and their exponents.
    pub mangled: Lines,
    pub mangled_exponents: BTreeSet<usize>,
    /// The lines of a plain list up to this one look like titles: they may match, and are no fault if they do not.
    pub last_title: u64,
}

#[derive(Default)]
pub struct Lines {
    pub count: u64,
    pub first: u64,
}

impl Lines {
    fn add(&mut self, line: u64) {
        self.first = if self.count == 0 { line } else { self.first };
        self.count += 1;
    }
}

impl Export {
    /// Reads the file once, so that it may be a pipe. `key` names columns, or fields in JSON Lines.
    pub fn read(path: &Path, key: &str, budget: &Budget) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Self::parse(path, file, key, budget)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn parse(path: &Path, bytes: impl Read, key: &str, budget: &Budget) -> Result<Self> {
        let (origin, keyless, malformed, mangled, mangled_exponents) = Default::default();
        let (path, keys) = (path.into(), Keys::new(budget));
        let mut export = Self {
            path,
            origin,
            keyless,
            malformed,
            mangled,
            mangled_exponents,
            last_title: 0,
            keys,
        };
        let mut text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        ensure!(
            !head.iter().take(32).any(|byte| *byte == 0),
            "it is not text. Unpack an archive, and save a workbook as CSV"
        );
        ensure!(
            !head.trim_ascii().is_empty(),
            "it is empty. A table with no rows still needs its header"
        );
        let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') {
            b'\r'
        } else {
            b'\n'
        };
        match json_lines::titles(&head, line_end)? {
            Some(titles) => json_lines::read(head.chain(text), line_end, titles, key, &mut export)?,
            None => {
                table::Layout::detect(&head, line_end, key)?.read(head.chain(text), &mut export)?
            }
        }
        Ok(export)
    }

    /// Whether a mangled row may have held this key.
    pub fn may_have_mangled(&self, key: &[u8]) -> bool {
        let exponent = |part: &[u8]| {
            let number = str::from_utf8(part)
                .ok()?
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())?;
            Some(number.abs().log10() as usize)
        };
        // Rounding may carry into the next power of ten.
        let is_mangled = |exponent| {
            self.mangled_exponents
                .range(exponent..=exponent + 1)
                .next()
                .is_some()
        };
        self.mangled.count > 0
            && key
                .split(|byte| *byte == b',')
                .filter_map(exponent)
                .any(is_mangled)
    }
}
