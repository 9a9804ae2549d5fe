//! The keys in what a database client, a spreadsheet or an object-store sink wrote.
//!
//! An export is a file, a pipe or a folder of files ([`folder`]). Each file may be compressed, and
//! is [`parquet`] or [`text`]: a [`table`] or [`json_lines`]. It is read once, and its [`keys`] are
//! kept.

mod cells;
mod columns;
mod folder;
mod json_lines;
mod keys;
mod parquet;
mod table;
mod text;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use self::keys::{Block, Keys};
use crate::report::{Redaction, words};
use crate::spill::Budget;

/// How to read an export.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Names columns, or fields in JSON Lines.
    pub key: &'a str,
    pub budget: &'a Budget,
    pub redaction: &'a Redaction,
    /// Whether a file with nothing in it stands for no rows. Otherwise it is a failed export.
    pub may_be_empty: bool,
}

impl Options<'_> {
    /// For a message. What seems to be a header may be a row of data, so `--redact` hides it.
    fn list_names<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> String {
        if self.redaction.is_on() {
            "hidden by --redact".into()
        } else {
            words::list(names, 30)
        }
    }
}

pub struct Export {
    /// Whether it was a pipe or a device, whose path says nothing to a reader.
    pub is_pipe: bool,
    /// Where in a row the key was taken from. An empty export has no such place.
    pub origin: Option<Origin>,
    pub keys: Keys,
    /// Rows whose key is empty or null.
    pub keyless: Rows,
    /// Rows that do not parse or do not fit the header, and so may hide a key.
    pub malformed: Rows,
    /// Ids that a spreadsheet has turned into floating-point numbers.
    pub mangled: Rows,
    mangled_exponents: BTreeSet<usize>,
    /// The numbers of keys that may be a header or a title: they may match, and need not.
    pub possible_titles: BTreeSet<u64>,
    pub files: Files,
}

#[derive(Clone)]
pub enum Origin {
    Columns(Vec<String>),
    Field(String),
}

/// Some rows of one sort.
#[derive(Clone, Copy, Default)]
pub struct Rows {
    pub count: u64,
    pub first: u64,
}

impl Rows {
    fn add(&mut self, row: u64) {
        if self.count == 0 {
            self.first = row;
        }
        self.count += 1;
    }
}

/// The files of an export. Their rows are numbered on from one file to the next.
#[derive(Clone, Default)]
pub struct Files {
    /// Each file with the number of rows before it.
    starts: Vec<(u64, PathBuf)>,
    /// The highest row so far.
    end: u64,
}

impl Files {
    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The file that holds a row, and its line there. In Parquet that is the row's number, from 1.
    pub fn locate(&self, row: u64) -> (&Path, u64) {
        let after = self.starts.partition_point(|(before, _)| *before < row);
        let (before, path) = &self.starts[after - 1];
        (path, row - before)
    }

    /// The row for a line of the file that is being read.
    #[inline]
    fn row(&mut self, line: u64) -> u64 {
        self.end = self.starts.last().map_or(0, |(before, _)| *before) + line;
        self.end
    }
}

impl Export {
    /// Reads each file once, so that it may be a pipe.
    pub fn read(path: &Path, options: Options<'_>) -> Result<Self> {
        let mut export = Self::new(options);
        if path.is_dir() {
            // A job writes an empty part for each of its tasks that had no rows.
            let options = Options {
                may_be_empty: true,
                ..options
            };
            for file in folder::data_files(path)? {
                export.add_file(&file, options)?;
            }
        } else {
            export.is_pipe = !path.is_file() || path.starts_with("/dev");
            export.add_file(path, options)?;
        }
        ensure!(
            export.keys.count() + export.mangled.count > 0 || export.keyless.count == 0,
            "cannot use {}: {} is empty or null in every row",
            path.display(),
            options.key
        );
        Ok(export)
    }

    /// Reads the bytes of one file.
    #[cfg(feature = "internals")]
    pub fn parse(bytes: &[u8], options: Options<'_>) -> Result<Self> {
        let mut export = Self::new(options);
        export.files.starts.push((0, PathBuf::new()));
        export.add_stream(Box::new(bytes), None, options)?;
        Ok(export)
    }

    fn new(options: Options<'_>) -> Self {
        Self {
            is_pipe: false,
            origin: None,
            keys: Keys::new(options.budget),
            keyless: Rows::default(),
            malformed: Rows::default(),
            mangled: Rows::default(),
            mangled_exponents: BTreeSet::new(),
            possible_titles: BTreeSet::new(),
            files: Files::default(),
        }
    }

    fn add_file(&mut self, path: &Path, options: Options<'_>) -> Result<()> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        self.files.starts.push((self.files.end, path.into()));
        let seekable = path.is_file().then_some(&file);
        self.add_stream(Box::new(&file), seekable, options)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    /// `seekable` is the file behind `stream`, if it can be read again from any position.
    fn add_stream(
        &mut self,
        mut stream: Box<dyn Read + '_>,
        mut seekable: Option<&File>,
        options: Options<'_>,
    ) -> Result<()> {
        /// An HTTP client may compress a file that already is.
        const MAX_LAYERS: usize = 2;
        for _ in 0..=MAX_LAYERS {
            let mut magic = Vec::new();
            stream.by_ref().take(4).read_to_end(&mut magic)?;
            let mut whole = io::Cursor::new(magic.clone()).chain(stream);
            stream = match &magic[..] {
                [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(whole)),
                [0x28, 0xb5, 0x2f, 0xfd] => Box::new(zstd::Decoder::new(whole)?),
                b"Obj\x01" => bail!("it is an Avro container. Convert it to JSON Lines or Parquet"),
                b"PAR1" => {
                    let file = match seekable {
                        Some(file) => file.try_clone()?,
                        None => {
                            let mut copy = tempfile::tempfile_in(&options.budget.directory)?;
                            io::copy(&mut whole, &mut copy)?;
                            copy
                        }
                    };
                    return parquet::read(file, options, self);
                }
                _ => return text::read(whole, options, self),
            };
            seekable = None;
        }
        bail!("it is compressed more than {MAX_LAYERS} times")
    }

    #[inline]
    fn add_key(&mut self, line: u64, key: &[u8]) -> io::Result<()> {
        self.keys.add(self.files.row(line), key)
    }

    fn add_keyless(&mut self, line: u64) {
        self.keyless.add(self.files.row(line));
    }

    fn add_malformed(&mut self, line: u64) {
        self.malformed.add(self.files.row(line));
    }

    fn add_mangled(&mut self, line: u64, exponent: usize) {
        self.mangled.add(self.files.row(line));
        self.mangled_exponents.insert(exponent);
    }

    /// Whether a mangled row may have held this key.
    pub fn may_have_mangled(&self, key: &[u8]) -> bool {
        let exponent = |part: &[u8]| {
            let number: f64 = str::from_utf8(part).ok()?.parse().ok()?;
            number.is_finite().then(|| number.abs().log10() as usize)
        };
        // Rounding may carry into the next power of ten.
        let is_mangled = |exponent| {
            let mut near = self.mangled_exponents.range(exponent..=exponent + 1);
            near.next().is_some()
        };
        let parts = key.split(|byte| *byte == b',');
        self.mangled.count > 0 && parts.filter_map(exponent).any(is_mangled)
    }
}
