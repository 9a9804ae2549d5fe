//! What people and disks do to a copy.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use eos::internals::format::Batch;
use fastrand::Rng;

use crate::support::copy_tree;

const COORDINATOR: &str = "__transaction_state";

#[derive(Debug, Default)]
pub struct Spoiled {
    pub what: String,
    /// The flags of a filter.
    pub filter: Vec<String>,
    /// Whether records may be gone without a trace, as from a copy that was taken before them.
    pub leaves_no_trace: bool,
    /// Whether every record is still there.
    pub keeps_all: bool,
}

/// Spoils the logs under `root`, in one of the ways that `rng` picks.
pub fn spoil(root: &Path, rng: &mut Rng) -> Spoiled {
    match rng.u8(..11) {
        0..6 => spoil_file(root, rng),
        6 | 7 => take_at_two_times(root, rng),
        8 => add_partial_copy(root, rng),
        9 => rename_folder(root, rng),
        _ => filter(root, rng),
    }
}

pub fn described(what: String) -> Spoiled {
    Spoiled {
        what,
        ..Spoiled::default()
    }
}

fn files(root: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
        .collect()
}

/// The segments that hold anything, KRaft's aside.
pub fn segments(root: &Path) -> Vec<PathBuf> {
    let is_segment = |path: &PathBuf| {
        path.extension() == Some("log".as_ref())
            && path.metadata().unwrap().len() > 0
            && !folder(path).starts_with("__cluster_metadata")
    };
    files(root).into_iter().filter(is_segment).collect()
}

fn folder(file: &Path) -> String {
    file.parent()
        .unwrap()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .into()
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

pub fn spoil_file(root: &Path, rng: &mut Rng) -> Spoiled {
    let candidates = if rng.u8(..3) == 0 {
        files(root)
    } else {
        segments(root)
    };
    let file = rng.choice(candidates).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let position = rng.usize(..bytes.len().max(1));
    fs::remove_file(&file).unwrap();
    let how = match rng.u8(..8) {
        0 => "remove".into(),
        1 => {
            fs::write(&file, "").unwrap();
            "empty".into()
        }
        2 => {
            fs::write(with_suffix(&file, ".bak"), bytes).unwrap();
            "rename".into()
        }
        3 => {
            let packed = fs::File::create(with_suffix(&file, ".gz")).unwrap();
            let mut gzip = flate2::write::GzEncoder::new(packed, flate2::Compression::fast());
            gzip.write_all(&bytes).unwrap();
            gzip.finish().unwrap();
            "gzip".into()
        }
        4 => {
            fs::write(&file, &bytes[..position]).unwrap();
            format!("cut at {position}")
        }
        5 => {
            let end = batch_start(&bytes, position);
            fs::write(&file, &bytes[..end]).unwrap();
            format!("cut between batches at {end}")
        }
        kind => {
            // No CRC covers the first 16 bytes of a batch, so those get half of the flips.
            let in_front = batch_start(&bytes, position) + rng.usize(..16);
            let position = if kind == 6 { position } else { in_front };
            let bit = rng.u8(..8);
            if let Some(byte) = bytes.get_mut(position) {
                *byte ^= 1 << bit;
            }
            fs::write(&file, bytes).unwrap();
            format!("flip bit {bit} of byte {position}")
        }
    };
    described(format!("{how}: {}", file.display()))
}

/// Where the batch begins that holds a position.
fn batch_start(bytes: &[u8], position: usize) -> usize {
    let ends = Batch::all(bytes).scan(0, |end, batch| {
        *end += batch.bytes.len();
        Some(*end)
    });
    ends.take_while(|&end| end <= position).last().unwrap_or(0)
}

fn some_time(root: &Path, rng: &mut Rng) -> i64 {
    let bytes = fs::read(rng.choice(segments(root)).unwrap()).unwrap();
    let times: Vec<_> = Batch::all(&bytes)
        .map(|batch| batch.header.max_timestamp)
        .collect();
    rng.choice(times).unwrap()
}

/// Makes the coordinator, or all the rest, an earlier copy of a running broker.
fn take_at_two_times(root: &Path, rng: &mut Rng) -> Spoiled {
    let time = some_time(root, rng);
    let is_coordinator_earlier = rng.bool();
    let mut folders: Vec<_> = segments(root);
    folders.retain(|segment| folder(segment).starts_with(COORDINATOR) == is_coordinator_earlier);
    folders.dedup_by_key(|segment| segment.parent().unwrap().to_owned());
    for segment in folders {
        go_back(segment.parent().unwrap(), time);
    }
    for file in files(root) {
        let name = file.file_name().unwrap().to_str().unwrap();
        if name == ".kafka_cleanshutdown" || name.starts_with("re") && name.ends_with("checkpoint")
        {
            fs::remove_file(file).unwrap();
        }
    }
    let earlier = if is_coordinator_earlier {
        "the coordinator"
    } else {
        "the data"
    };
    Spoiled {
        leaves_no_trace: true,
        ..described(format!("{earlier} as of {time}"))
    }
}

/// Takes away what a partition got after `time`.
fn go_back(partition: &Path, time: i64) {
    let mut end = None;
    for segment in segments(partition) {
        let bytes = fs::read(&segment).unwrap();
        let is_older = |batch: &Batch<'_>| batch.header.max_timestamp <= time;
        let kept: usize = Batch::all(&bytes)
            .take_while(is_older)
            .map(|it| it.bytes.len())
            .sum();
        if let Some(later) = Batch::all(&bytes[kept..]).next() {
            end = Some(later.header.base_offset);
            fs::write(&segment, &bytes[..kept]).unwrap();
            for index in ["index", "timeindex"] {
                _ = fs::remove_file(segment.with_extension(index));
            }
            if let Ok(aborts) = fs::read(segment.with_extension("txnindex")) {
                // An entry has 34 bytes, with the offset of its marker at byte 18.
                let marker = |entry: &[u8]| i64::from_be_bytes(entry[18..26].try_into().unwrap());
                let older = aborts
                    .chunks_exact(34)
                    .filter(|entry| Some(marker(entry)) < end);
                fs::write(
                    segment.with_extension("txnindex"),
                    older.collect::<Vec<_>>().concat(),
                )
                .unwrap();
            }
            break;
        }
    }
    let Some(end) = end else { return };
    for file in files(partition) {
        let name = file.file_name().unwrap().to_str().unwrap();
        let offset = name.get(..20).and_then(|digits| digits.parse::<i64>().ok());
        if offset > Some(end) || name == "leader-epoch-checkpoint" {
            fs::remove_file(file).unwrap();
        }
    }
}

/// Adds a second copy of a broker that has only some of its segments.
fn add_partial_copy(root: &Path, rng: &mut Rng) -> Spoiled {
    let segment = rng.choice(segments(root)).unwrap();
    let log_dir = segment.parent().unwrap().parent().unwrap();
    let second = root.join(rng.choice(["again", "zz-again"]).unwrap());
    copy_tree(log_dir, &second);
    for segment in segments(&second) {
        let bytes = fs::read(&segment).unwrap();
        match rng.u8(..4) {
            0 => fs::remove_file(segment).unwrap(),
            1 => fs::write(
                segment,
                &bytes[..batch_start(&bytes, rng.usize(..bytes.len()))],
            )
            .unwrap(),
            _ => {}
        }
    }
    Spoiled {
        keeps_all: true,
        ..described(format!("a partial copy of {}", log_dir.display()))
    }
}

pub fn rename_folder(root: &Path, rng: &mut Rng) -> Spoiled {
    let segment = rng.choice(segments(root)).unwrap();
    let old = segment.parent().unwrap();
    let name = folder(&segment);
    let names = [
        format!("{name}.bak"),
        format!("{name} (1)"),
        format!("copy of {name}"),
        "kafka-7".into(),
    ];
    let new = old.with_file_name(rng.choice(names).unwrap());
    fs::rename(old, &new).unwrap();
    described(format!("rename {} to {}", old.display(), new.display()))
}

fn filter(root: &Path, rng: &mut Rng) -> Spoiled {
    let name = folder(&rng.choice(segments(root)).unwrap());
    let (topic, partition) = name.rsplit_once('-').unwrap();
    let mut filter = Vec::new();
    for (flag, value) in [
        ("--topic", topic.into()),
        ("--partition", partition.into()),
        ("--since", some_time(root, rng).to_string()),
        ("--until", some_time(root, rng).to_string()),
    ] {
        if rng.bool() {
            filter.extend([flag.into(), value]);
        }
    }
    Spoiled {
        what: filter.join(" "),
        filter,
        leaves_no_trace: true,
        keeps_all: false,
    }
}
