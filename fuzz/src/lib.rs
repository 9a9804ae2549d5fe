//! What the fuzz targets share. An input is a few parts with a separator between them, and seeds come from `testdata`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use eos::internals::format::{Batch, Decompressor};

const SEPARATOR: &[u8] = b"\n<=>\n";
const LONGEST_SEED: usize = 8192;

/// Goes on with empty parts for ever.
pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    ends.map(move |end| &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end])
        .chain(std::iter::repeat(&[][..]))
}

pub fn split<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = parts(input);
    std::array::from_fn(|_| parts.next().unwrap())
}

pub fn join(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    parts
        .iter()
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(SEPARATOR)
}

/// Writes the seeds before libFuzzer reads the target's corpus.
pub fn seed(target: &str, seeds: impl IntoIterator<Item = Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds
        .into_iter()
        .filter(|seed| seed.len() <= LONGEST_SEED)
        .enumerate()
    {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// The files under a folder of `testdata` whose names end in `suffix`.
pub fn files(folder: &str, suffix: &str) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../testdata")
        .join(folder);
    let paths = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths
        .filter(move |path| path.to_string_lossy().ends_with(suffix))
        .filter_map(|path| Some((path.clone(), fs::read(path).ok()?)))
}

/// The topic, key and value of records that real Kafka wrote: of each topic, one for each way to begin.
pub fn records(folder: &str) -> Vec<[Vec<u8>; 3]> {
    let (mut records, mut seen, mut decompressor) =
        (Vec::new(), BTreeSet::new(), Decompressor::default());
    for (path, bytes) in files(folder, ".log") {
        let directory = path
            .parent()
            .and_then(Path::file_name)
            .unwrap()
            .to_string_lossy();
        let topic = directory.rsplit_once('-').unwrap().0.as_bytes();
        for batch in Batch::all(&bytes) {
            for record in batch.records(&mut decompressor).unwrap() {
                let [key, value] = [record.key, record.value].map(Option::unwrap_or_default);
                let beginnings = [key, value].map(|bytes| bytes[..bytes.len().min(2)].to_vec());
                if seen.insert((topic.to_vec(), beginnings, value.len() / 64)) {
                    records.push([topic, key, value].map(Vec::from));
                }
            }
        }
    }
    records
}

/// Makes the CRCs of the leading batches fit, so that mutations get past them.
pub fn resealed(bytes: &[u8]) -> Vec<u8> {
    let (mut sealed, mut position) = (bytes.to_vec(), 0);
    for batch in Batch::all(bytes) {
        let crc_at = position + if batch.header.magic == 2 { 17 } else { 12 };
        sealed[crc_at..][..4].copy_from_slice(&batch.computed_crc().to_be_bytes());
        position += batch.bytes.len();
    }
    sealed
}
