//! Decodes a chunk of `__consumer_offsets` into the changes that matter here.

use std::ops::Range;

use super::Commit;
use crate::format::Record;
use crate::format::message::{self, DecodeError, Decoded, Family, Struct};
use crate::log::DecodedBatch;
use crate::source::BatchAddress;

#[derive(Clone, Debug)]
pub struct Member {
    pub id: String,
    pub client_id: String,
    pub host: String,
}

pub enum Change {
    /// `key` is a range of [`Digest::keys`]; `producer_id` is -1 outside a transaction.
    Commit {
        key: Range<usize>,
        producer_id: i64,
        size: u32,
        commit: Commit,
    },
    Expiry {
        key: Range<usize>,
        time: i64,
    },
    Marker {
        producer_id: i64,
        committed: bool,
    },
    Membership(Box<(String, i64, Membership)>),
    Undecoded(i64, DecodeError),
}

pub enum Membership {
    /// A classic group's new generation, with all its members.
    Generation(i64, Vec<Member>),
    /// A group's new epoch under KIP-848, whose members come one by one.
    Epoch(i64),
    Joined(Member),
    Left(String),
    Deleted,
}

#[derive(Default)]
pub struct Digest {
    /// Commits' keys, without the type that leads them: two types name the same thing.
    pub keys: Vec<u8>,
    pub changes: Vec<Change>,
}

impl Digest {
    pub fn add(&mut self, batch: &DecodedBatch<'_>) {
        let header = &batch.meta.header;
        if header.is_control() {
            let marker = batch.meta.marker;
            return self.changes.extend(marker.map(|marker| Change::Marker {
                producer_id: header.producer_id,
                committed: marker.committed,
            }));
        }
        for record in batch.records.clone() {
            let change = match message::decode(Family::ConsumerOffsets, record.key, record.value) {
                Ok(decoded) if decoded.id <= 1 => {
                    Some(self.commit(batch, &record, decoded.value.as_ref()))
                }
                Ok(decoded) => membership(&decoded).map(|(group, change)| {
                    Change::Membership(Box::new((group.into(), record.timestamp, change)))
                }),
                Err(error) => Some(Change::Undecoded(record.offset, error)),
            };
            self.changes.extend(change);
        }
    }

    fn commit(
        &mut self,
        batch: &DecodedBatch<'_>,
        record: &Record<'_>,
        value: Option<&Struct<'_>>,
    ) -> Change {
        let (header, start) = (&batch.meta.header, self.keys.len());
        self.keys
            .extend_from_slice(&record.key.unwrap_or_default()[2..]);
        let key = start..self.keys.len();
        let Some(value) = value else {
            return Change::Expiry {
                key,
                time: record.timestamp,
            };
        };
        let commit = Commit {
            offset: value.int("offset").unwrap_or(-1),
            leader_epoch: value.int("leaderEpoch").unwrap_or(-1) as i32,
            time: if record.timestamp >= 0 {
                record.timestamp
            } else {
                value.int("commitTimestamp").unwrap_or(-1)
            },
            record_offset: record.offset,
            place: BatchAddress {
                segment: batch.segment,
                position: batch.meta.position,
            },
        };
        let producer_id = if header.is_transactional() {
            header.producer_id
        } else {
            -1
        };
        Change::Commit {
            key,
            producer_id,
            size: header.size / header.count as u32,
            commit,
        }
    }
}

/// The group, topic and partition in one of [`Digest::keys`].
pub fn parse_key(key: &[u8]) -> (String, String, i32) {
    let key = [&[0, 1], key].concat();
    let key = message::decode(Family::ConsumerOffsets, Some(&key), None)
        .expect("it has decoded before")
        .key;
    (
        text(&key, "group"),
        text(&key, "topic"),
        key.int("partition").unwrap_or(-1) as i32,
    )
}

fn text(fields: &Struct<'_>, name: &str) -> String {
    String::from_utf8_lossy(fields.bytes(name).unwrap_or_default()).into_owned()
}

fn membership<'a>(decoded: &Decoded<'a>) -> Option<(&'a str, Membership)> {
    let member = |named: &Struct<'_>, value: &Struct<'_>| Member {
        id: text(named, "memberId"),
        client_id: text(value, "clientId"),
        host: text(value, "clientHost"),
    };
    let change = match (decoded.name, &decoded.value) {
        ("GroupMetadata", Some(value)) => Membership::Generation(
            value.int("generation")?,
            value
                .list("members")?
                .structs()
                .map(|fields| member(&fields, &fields))
                .collect(),
        ),
        ("ConsumerGroupMetadata" | "StreamsGroupMetadata", Some(value)) => {
            Membership::Epoch(value.int("epoch")?)
        }
        ("ConsumerGroupMemberMetadata" | "StreamsGroupMemberMetadata", Some(value)) => {
            Membership::Joined(member(&decoded.key, value))
        }
        ("ConsumerGroupMemberMetadata" | "StreamsGroupMemberMetadata", None) => {
            Membership::Left(text(&decoded.key, "memberId"))
        }
        ("GroupMetadata" | "ConsumerGroupMetadata" | "StreamsGroupMetadata", None) => {
            Membership::Deleted
        }
        _ => return None,
    };
    Some((
        decoded.key.text(if decoded.name == "GroupMetadata" {
            "group"
        } else {
            "groupId"
        })?,
        change,
    ))
}
