//! The source for text that people attach to tickets: the output of `kafka-dump-log.sh`, or of a
//! consumer. The text is turned back into batches, as far as it shows them.

mod consumer;
mod dump_log;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytes;

use super::directory::numbered;
use super::{
    BatchAddress, Checkpointed, KnownEnd, Listing, Part, Replica, Scope, Shortfall, Source, Stream,
    Wanted, Witness,
};
use crate::format::snapshot::ProducerEntry;
use crate::format::{Batch, Header, is_internal};
use crate::report::words;

/// The text is held in memory. Beyond this size, copying the segment itself is easier.
const MAX_BYTES: u64 = 1 << 30;
/// How much of a file is looked at to tell text from a segment or an archive.
const SNIFFED_BYTES: u64 = 512;

/// Whether a file is text. A segment begins with zeros, and an archive is full of control bytes.
pub fn is_text(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !path.is_file() || numbered(&name).is_some_and(|(_, suffix)| suffix == ".log") {
        return false;
    }
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| {
        DecodeReaderBytes::new(file)
            .take(SNIFFED_BYTES)
            .read_to_end(&mut start)
    });
    let first_line = start
        .split(|&byte| byte == b'\n')
        .find(|line| !line.is_empty());
    let is_printable = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    read.is_ok() && first_line.is_some_and(|line| line.iter().all(is_printable))
}

pub fn open(paths: &[PathBuf], scope: &Scope) -> Result<Listing> {
    let mut parsed = Parsed::default();
    for path in paths {
        parsed
            .read(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    let topics = parsed
        .partitions
        .keys()
        .map(|name| name.topic.clone())
        .collect();
    let mut source = Text::default();
    let mut replicas = Vec::new();
    let mut shortfalls = Vec::new();
    for (name, mut partition) in parsed.partitions {
        if !scope.needs(&name.topic) {
            continue;
        }
        if is_internal(&name.topic) {
            let message = format!("{name}, since eos needs the files of Kafka's own topics");
            shortfalls.push(name.shortfall(message, false));
            continue;
        }
        partition
            .put_in_order()
            .with_context(|| format!("cannot read {name}"))?;
        shortfalls.extend(partition.shortfalls(&name));
        replicas.push(partition.replica(&name));
        source.partitions.insert(name, partition.batches);
    }
    Ok(Listing {
        source: Arc::new(source),
        location: format!(
            "in {}",
            words::list(paths.iter().map(|path| path.display()), 3)
        ),
        replicas,
        topics,
        metadata: Default::default(),
        shortfalls,
        unreadable: Vec::new(),
    })
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct PartitionName {
    topic: String,
    number: i32,
}

impl PartitionName {
    fn shortfall(&self, message: String, hides_records: bool) -> Shortfall {
        let topic = Some(self.topic.clone());
        Shortfall {
            topic,
            partition: Some(self.number),
            message,
            hides_records,
        }
    }
}

impl std::fmt::Display for PartitionName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.topic, self.number)
    }
}

#[derive(Default)]
struct Parsed {
    partitions: BTreeMap<PartitionName, ParsedPartition>,
}

#[derive(Default)]
struct ParsedPartition {
    batches: Vec<RebuiltBatch>,
    is_consumer_output: bool,
    /// The records whose value the text leaves out or garbles. They are given no value.
    without_value: u64,
    /// The markers that the text does not name. They are taken for COMMITs.
    unnamed_markers: u64,
    has_headers: bool,
    /// Where the text could not be understood, or shows a batch that fails its CRC.
    bad_lines: Vec<String>,
}

struct RebuiltBatch {
    header: Header,
    bytes: Vec<u8>,
}

impl Parsed {
    fn read(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path)?;
        ensure!(
            file.metadata()?.len() <= MAX_BYTES,
            "it is larger than the limit of 1 GiB for text; give eos the log directory instead"
        );
        let mut bytes = Vec::new();
        DecodeReaderBytes::new(file).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        if !dump_log::parse(&text, path, self) && !consumer::parse(&text, path, self) {
            bail!(
                "it is not a Kafka log segment, a directory or an archive, and not the output of \
                 kafka-dump-log.sh, kcat -J or kafka-console-consumer.sh"
            );
        }
        Ok(())
    }

    fn partition(&mut self, topic: &str, number: i32) -> &mut ParsedPartition {
        self.partitions
            .entry(PartitionName {
                topic: topic.into(),
                number,
            })
            .or_default()
    }
}

/// A text that does not name its topic is called after its file.
fn topic_of_file(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

impl ParsedPartition {
    fn push(&mut self, bytes: Vec<u8>) {
        let header = Batch::parse(&bytes).expect("eos has just built it").header;
        self.batches.push(RebuiltBatch { header, bytes });
    }

    /// Makes the last batch fail its CRC as the original did, so that the pass reports it.
    fn spoil_last(&mut self) {
        if let Some(byte) = self.batches.last_mut().and_then(|it| it.bytes.last_mut()) {
            *byte ^= 1;
        }
    }

    fn bad_line(&mut self, path: &Path, number: usize) {
        self.bad_lines.push(format!("{}:{number}", path.display()));
    }

    /// Pastes may come in any order, and may overlap.
    fn put_in_order(&mut self) -> Result<()> {
        self.batches.sort_by_key(|batch| batch.header.base_offset);
        self.batches.dedup_by(|a, b| a.bytes == b.bytes);
        for pair in self.batches.windows(2) {
            let offset = pair[1].header.base_offset;
            ensure!(
                offset > pair[0].header.last_offset,
                "the text has two different records at offset {offset}. Give each partition and \
                 each replica a run of its own"
            );
        }
        Ok(())
    }

    fn replica(&self, name: &PartitionName) -> Replica {
        let end = self
            .batches
            .last()
            .map_or(0, |last| last.header.next_offset());
        Replica {
            topic: name.topic.clone(),
            partition_number: name.number,
            label: "the text".into(),
            is_consumer_output: self.is_consumer_output,
            first_offset: self
                .batches
                .first()
                .map_or(0, |first| first.header.base_offset),
            known_end: Some(KnownEnd {
                offset: end,
                witness: Witness::HighWatermark,
            }),
            // A text that begins later does not show that anything was deleted.
            checkpointed: Checkpointed {
                log_start: Some(0),
                ..Checkpointed::default()
            },
            ..Replica::default()
        }
    }

    /// What the text cannot show.
    fn shortfalls(&self, name: &PartitionName) -> Vec<Shortfall> {
        let unseen = if self.is_consumer_output {
            "producer ids, transactions and groups, which a consumer's output does not show. It \
             holds aborted records too, unless the consumer was read_committed"
        } else if self.has_headers {
            "header values, snapshots, groups and the transaction coordinator, which the text does \
             not show"
        } else {
            "snapshots, groups and the transaction coordinator, which the text does not show"
        };
        let mut all = vec![name.shortfall(format!("{name}: later records, {unseen}"), false)];
        let mut hidden = |message| all.push(name.shortfall(message, true));
        if self.without_value > 0 {
            hidden(format!(
                "the values of {} of {name}: the text lacks them (add --print-data-log), or they \
                 are binary",
                words::count(self.without_value, "record")
            ));
        }
        if self.unnamed_markers > 0 {
            hidden(format!(
                "which transactions of {name} were aborted: without --print-data-log, each marker \
                 is taken for a COMMIT"
            ));
        }
        if !self.bad_lines.is_empty() {
            let lines = words::list(&self.bad_lines, 3);
            hidden(format!(
                "{name}: records that are damaged or cut off, at {lines}"
            ));
        }
        all
    }
}

#[derive(Default)]
struct Text {
    partitions: BTreeMap<PartitionName, Vec<RebuiltBatch>>,
}

impl Text {
    /// The batches of a replica, from the one that reaches `offset`.
    fn batches_from(&self, replica: &Replica, offset: i64) -> &[RebuiltBatch] {
        let name = PartitionName {
            topic: replica.topic.clone(),
            number: replica.partition_number,
        };
        let batches = &self.partitions[&name];
        &batches[batches.partition_point(|batch| batch.header.last_offset < offset)..]
    }
}

impl Source for Text {
    fn stream<'a>(&'a self, wanted: &'a [Wanted<'a>], part_bytes: u64) -> Stream<'a> {
        let parts = wanted.iter().enumerate().flat_map(move |(index, range)| {
            let batches = self
                .batches_from(range.replica, *range.offsets.start())
                .iter();
            let mut batches =
                batches.take_while(|it| it.header.base_offset <= *range.offsets.end());
            std::iter::from_fn(move || {
                let mut bytes = batches.next()?.bytes.clone();
                while (bytes.len() as u64) < part_bytes
                    && let Some(batch) = batches.next()
                {
                    bytes.extend_from_slice(&batch.bytes);
                }
                Some(Ok(vec![Part::in_memory(index, Bytes::from(bytes), 0)]))
            })
            .fuse()
        });
        Stream {
            tasks: Box::new(parts),
            weight: 0,
        }
    }

    fn reread(
        &self,
        replica: &Replica,
        addresses: &[BatchAddress],
        visit: &mut dyn FnMut(BatchAddress, Batch<'_>),
    ) {
        for &address in addresses {
            if let Some(batch) = self
                .batches_from(replica, replica.offset_at(address))
                .first()
            {
                visit(
                    address,
                    Batch {
                        header: batch.header,
                        bytes: &batch.bytes,
                    },
                );
            }
        }
    }

    fn producer_snapshot(
        &self,
        _: &Replica,
        _: i64,
        _: &mut dyn FnMut(ProducerEntry),
    ) -> Option<i64> {
        None
    }
}
