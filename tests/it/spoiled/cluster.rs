//! A broker that serves spoiled bytes, and a spoiled directory of `eos fetch`.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use eos::internals::format::Batch;
use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{DescribeConfigsRequest, FetchRequest};

use super::spoil::{self, Spoiled, described};
use super::{Answers, each_seed};
use crate::broker::messages::{Kind, commit_offset, text};
use crate::cluster::front::Front;
use crate::cluster::{empty_lab, leave_hanging, order, send_orders};
use crate::support::scratch_copy;

const KEY: &str = "order_id";

/// Each has at most one fault, so that an ok is never far.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Story {
    Healthy,
    /// Holes between offsets are normal here, so they give no loss away.
    Compacted,
    Duplicate,
    Hanging,
}

const STORIES: [Story; 4] = [
    Story::Healthy,
    Story::Compacted,
    Story::Duplicate,
    Story::Hanging,
];

impl Story {
    fn serve(self) -> Front {
        let mut lab = empty_lab();
        send_orders(&mut lab, 0..15);
        let producer = lab.producer(Kind::Classic);
        for (sequence, commits) in [(0, false), (1, true)] {
            lab.begin(producer, sequence, &[&order(500)]).unwrap();
            lab.wait(1000);
            lab.end(producer, commits).unwrap();
        }
        lab.ask(&commit_offset(10), 8);
        send_orders(&mut lab, 15..25);
        lab.ask(&commit_offset(20), 8);
        match self {
            Self::Duplicate => send_orders(&mut lab, [7]),
            Self::Hanging => leave_hanging(&mut lab),
            Self::Healthy | Self::Compacted => {}
        }
        let front = Front::start(lab);
        front.edit(move |_, _: DescribeConfigsRequest, response| {
            for config in response.results.iter_mut().flat_map(|it| &mut it.configs) {
                if self == Self::Compacted && config.name.as_str() == "cleanup.policy" {
                    config.value = Some(text("compact"));
                }
            }
        });
        front
    }
}

/// What is done to one batch on its way.
#[derive(Debug)]
struct Mishap {
    topic: String,
    partition: i32,
    base_offset: i64,
    harm: Harm,
    /// So many responses that hold the batch are spared. The sample, the pass and the re-read may
    /// then disagree.
    spared: u8,
}

#[derive(Debug)]
enum Harm {
    Flip { byte: usize, bit: u8 },
    Zero,
    Drop,
    Repeat,
    CutAt(usize),
    Error(ResponseError),
}

impl Mishap {
    fn choose(logs: &Path, rng: &mut Rng) -> Self {
        let mut segments = spoil::segments(logs);
        if rng.bool() {
            segments.retain(|segment| segment.starts_with(logs.join("orders-0")));
        }
        let segment = rng.choice(segments).unwrap();
        let folder = segment.parent().unwrap().file_name().unwrap();
        let (topic, partition) = folder.to_str().unwrap().rsplit_once('-').unwrap();
        let bytes = fs::read(&segment).unwrap();
        let batch = rng.choice(Vec::from_iter(Batch::all(&bytes))).unwrap();
        let errors = [
            ResponseError::CorruptMessage,
            ResponseError::KafkaStorageError,
            ResponseError::OffsetOutOfRange,
            ResponseError::TopicAuthorizationFailed,
        ];
        let (anywhere, bit) = (rng.usize(..batch.bytes.len()), rng.u8(..8));
        let harm = match rng.u8(..10) {
            0 | 1 => Harm::Flip {
                byte: anywhere,
                bit,
            },
            // No CRC covers the first 17 bytes, and the low byte of the offset misleads most.
            2 | 3 => Harm::Flip {
                byte: rng.usize(..17),
                bit,
            },
            4 => Harm::Flip { byte: 7, bit },
            5 => Harm::Zero,
            6 => Harm::Drop,
            7 => Harm::Repeat,
            8 => Harm::CutAt(anywhere),
            _ => Harm::Error(rng.choice(errors).unwrap()),
        };
        Self {
            topic: topic.into(),
            partition: partition.parse().unwrap(),
            base_offset: batch.header.base_offset,
            harm,
            spared: rng.choice([0, 0, 0, 1, 2]).unwrap(),
        }
    }

    fn befall(&self, data: &mut PartitionData, times_served: &mut u8) {
        let mut bytes = data.records.clone().unwrap_or_default().to_vec();
        let mut start = 0;
        let victim = Batch::all(&bytes).find_map(|batch| {
            let range = start..start + batch.bytes.len();
            start = range.end;
            (batch.header.base_offset == self.base_offset).then_some(range)
        });
        let Some(victim) = victim else { return };
        if *times_served < self.spared {
            *times_served += 1;
            return;
        }
        match self.harm {
            Harm::Flip { byte, bit } => bytes[victim.start + byte] ^= 1 << bit,
            Harm::Zero => bytes[victim].fill(0),
            Harm::Drop => drop(bytes.drain(victim)),
            Harm::Repeat => {
                let copy = bytes[victim.clone()].to_vec();
                bytes.splice(victim.end..victim.end, copy);
            }
            Harm::CutAt(byte) => bytes.truncate(victim.start + byte),
            Harm::Error(error) => {
                data.error_code = error.code();
                bytes.clear();
            }
        }
        data.records = Some(bytes.into());
    }
}

#[test]
fn spoiled_responses_give_no_false_verdict_and_no_false_ok() {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, "default.api.timeout.ms=1").unwrap();
    let impatient = ["--command-config", config.path().to_str().unwrap()];
    let planned = Arc::new(Mutex::new((None::<Mishap>, 0)));
    let ask = |front: &Front| {
        Answers::of(KEY, |words| {
            planned.lock().unwrap().1 = 0;
            front.run(&[words, &impatient].concat())
        })
    };
    let fronts = STORIES.map(Story::serve);
    let wholes = fronts.each_ref().map(ask);
    assert!(wholes[0].all_clear.is_some() && wholes[1].all_clear.is_some());
    for front in &fronts {
        let planned = planned.clone();
        front.edit(move |_, _: FetchRequest, response| {
            let (Some(mishap), times_served) = &mut *planned.lock().unwrap() else {
                return;
            };
            for topic in &mut response.responses {
                for data in &mut topic.partitions {
                    if **topic.topic == *mishap.topic && data.partition_index == mishap.partition {
                        mishap.befall(data, times_served);
                    }
                }
            }
        });
    }
    each_seed(|seed, rng| {
        let number = seed as usize % STORIES.len();
        let logs = fronts[number].state().lab.directory.path().to_owned();
        let mishap = Mishap::choose(&logs, rng);
        eprintln!("round {seed}, on {:?}: {mishap:?}", STORIES[number]);
        let is_compacted = STORIES[number] == Story::Compacted || mishap.topic != "orders";
        // No broker leaves out a batch but for compaction, so there it cannot be told from that.
        if is_compacted && matches!(mishap.harm, Harm::Drop) {
            return;
        }
        planned.lock().unwrap().0 = Some(mishap);
        ask(&fronts[number]).assert_true_to(&wholes[number], &Spoiled::default());
    });
}

#[test]
fn a_spoiled_fetched_directory_gives_no_false_verdict_and_no_false_ok() {
    let saved = STORIES.map(|story| {
        let out = tempfile::tempdir().unwrap();
        let run = story
            .serve()
            .run(&["fetch", "--out", out.path().to_str().unwrap()]);
        assert_eq!(run.code, 0, "{}", run.stderr);
        (Answers::of_path(KEY, out.path()), out)
    });
    each_seed(|seed, rng| {
        let number = seed as usize % STORIES.len();
        let (whole, out) = &saved[number];
        let copy = scratch_copy(out.path());
        let mut spoiled = match rng.u8(..8) {
            0 => spoil::rename_folder(copy.path(), rng),
            1 => {
                let segment = rng.choice(spoil::segments(copy.path())).unwrap();
                fs::remove_dir_all(segment.parent().unwrap()).unwrap();
                described(format!("remove the folder of {}", segment.display()))
            }
            _ => spoil::spoil_file(copy.path(), rng),
        };
        // The manifest has no checksum, and its loss leaves a copy of segments like any other.
        spoiled.leaves_no_trace = spoiled.what.ends_with(".json");
        eprintln!("round {seed}, on {:?}: {}", STORIES[number], spoiled.what);
        Answers::of_path(KEY, copy.path()).assert_true_to(whole, &spoiled);
    });
}
