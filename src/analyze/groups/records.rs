//! Decodes a chunk of `__consumer_offsets` into the changes that matter here.

use std::ops::Range;

use super::membership::MemberChange;
use super::{Commit, Member};
use crate::analyze::undecoded::UndecodedRecord;
use crate::format::Record;
use crate::format::message::{self, ConsumerProtocol, Decoded, Family, List, Struct};
use crate::log::DecodedBatch;

/// The two record types up to this one both commit an offset.
const LAST_COMMIT_TYPE: i16 = 1;

#[derive(Default)]
pub struct Digest {
    /// The groups and topics of the commits.
    pub(super) names: String,
    /// In log order.
    pub(super) changes: Vec<Change>,
}

pub(super) struct Change {
    /// The position of its batch.
    pub position: u64,
    pub record_offset: i64,
    pub time: i64,
    pub kind: ChangeKind,
}

pub(super) enum ChangeKind {
    Commit {
        key: CommitKey,
        commit: Commit,
        bytes: u32,
    },
    Expiry(CommitKey),
    Members(Box<GroupChange>),
    Undecoded(UndecodedRecord),
}

/// The names are ranges of [`Digest::names`].
pub(super) struct CommitKey {
    group: Range<usize>,
    topic: Range<usize>,
    partition: i32,
}

impl CommitKey {
    pub fn resolve<'a>(&self, names: &'a str) -> (&'a str, &'a str, i32) {
        let group = &names[self.group.clone()];
        (group, &names[self.topic.clone()], self.partition)
    }
}

pub(super) struct GroupChange {
    pub group: String,
    pub is_share_group: bool,
    pub change: MemberChange,
}

impl Digest {
    pub(super) fn add(&mut self, batch: &DecodedBatch<'_>) {
        for record in batch.records() {
            let kind = match message::decode(Family::ConsumerOffsets, record.key, record.value) {
                Ok(decoded) if decoded.id <= LAST_COMMIT_TYPE => {
                    self.commit(batch, &record, &decoded)
                }
                Ok(decoded) => match group_change(&decoded) {
                    Some(change) => ChangeKind::Members(Box::new(change)),
                    None => continue,
                },
                Err(error) => ChangeKind::Undecoded(UndecodedRecord {
                    offset: record.offset,
                    error,
                }),
            };
            self.changes.push(Change {
                position: batch.meta.position,
                record_offset: record.offset,
                time: record.timestamp,
                kind,
            });
        }
    }

    fn commit(
        &mut self,
        batch: &DecodedBatch<'_>,
        record: &Record<'_>,
        decoded: &Decoded<'_>,
    ) -> ChangeKind {
        let key = CommitKey {
            group: self.name(decoded.key.bytes("group")),
            topic: self.name(decoded.key.bytes("topic")),
            partition: decoded.key.int("partition").unwrap_or(-1) as i32,
        };
        let Some(value) = &decoded.value else {
            return ChangeKind::Expiry(key);
        };
        let header = &batch.meta.header;
        // The oldest message format has no timestamps.
        let time = match record.timestamp {
            ..0 => value.int("commitTimestamp").unwrap_or(-1),
            time => time,
        };
        let commit = Commit {
            offset: value.int("offset").unwrap_or(-1),
            leader_epoch: value.int("leaderEpoch").unwrap_or(-1) as i32,
            time,
            is_transactional: header.is_transactional(),
            record_offset: record.offset,
            address: batch.address(),
        };
        let bytes = header.size / header.count as u32;
        ChangeKind::Commit { key, commit, bytes }
    }

    fn name(&mut self, bytes: Option<&[u8]>) -> Range<usize> {
        let start = self.names.len();
        self.names += &String::from_utf8_lossy(bytes.unwrap_or_default());
        start..self.names.len()
    }
}

/// What one record commits.
#[derive(Clone)]
pub struct CommittedOffset {
    pub group: String,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

pub fn committed_offset(record: &Record<'_>) -> Option<CommittedOffset> {
    let decoded = message::decode(Family::ConsumerOffsets, record.key, record.value).ok()?;
    if decoded.id > LAST_COMMIT_TYPE {
        return None;
    }
    Some(CommittedOffset {
        group: text(&decoded.key, "group"),
        topic: text(&decoded.key, "topic"),
        partition: decoded.key.int("partition")? as i32,
        offset: decoded.value?.int("offset")?,
    })
}

fn group_change(decoded: &Decoded<'_>) -> Option<GroupChange> {
    let key = &decoded.key;
    let change = match (decoded.name, &decoded.value) {
        ("GroupMetadata", Some(value)) => classic_generation(value)?,
        ("ConsumerGroupMetadata" | "StreamsGroupMetadata" | "ShareGroupMetadata", Some(value)) => {
            MemberChange::Epoch {
                number: value.int("epoch")? as i32,
            }
        }
        (
            "GroupMetadata"
            | "ConsumerGroupMetadata"
            | "StreamsGroupMetadata"
            | "ShareGroupMetadata",
            None,
        ) => MemberChange::Deleted,
        (
            "ConsumerGroupMemberMetadata"
            | "StreamsGroupMemberMetadata"
            | "ShareGroupMemberMetadata",
            value,
        ) => match value {
            Some(value) => MemberChange::Joined(member(key, value, named_topics(value))),
            None => MemberChange::Left {
                member_id: text(key, "memberId"),
            },
        },
        ("ShareGroupStatePartitionMetadata", Some(value)) => {
            let topics = value.list("initializedTopics")?.structs();
            MemberChange::SharedTopics(topics.map(|topic| text(&topic, "topicName")).collect())
        }
        _ => return None,
    };
    let is_classic = decoded.name == "GroupMetadata";
    Some(GroupChange {
        group: text(key, if is_classic { "group" } else { "groupId" }),
        is_share_group: decoded.name.starts_with("ShareGroup"),
        change,
    })
}

fn classic_generation(value: &Struct<'_>) -> Option<MemberChange> {
    // Connect's workers and others use groups too, with subscriptions of their own format.
    let is_consumer = value.text("protocolType") == Some("consumer");
    let topics = |member: &Struct<'_>| {
        if !is_consumer {
            return None;
        }
        let subscription = ConsumerProtocol::Subscription.decode(member.bytes("subscription")?);
        subscription.ok()?.list("topics").map(texts)
    };
    let members = value.list("members")?.structs();
    let members = members.map(|fields| member(&fields, &fields, topics(&fields)));
    Some(MemberChange::Generation {
        number: value.int("generation")? as i32,
        members: members.collect(),
    })
}

fn named_topics(member: &Struct<'_>) -> Option<Vec<String>> {
    match member.bytes("subscribedTopicRegex") {
        Some([_, ..]) => None,
        _ => member.list("subscribedTopicNames").map(texts),
    }
}

fn member(named: &Struct<'_>, value: &Struct<'_>, topics: Option<Vec<String>>) -> Member {
    Member {
        id: text(named, "memberId"),
        client_id: text(value, "clientId"),
        host: text(value, "clientHost"),
        topics,
    }
}

fn text(fields: &Struct<'_>, name: &str) -> String {
    String::from_utf8_lossy(fields.bytes(name).unwrap_or_default()).into_owned()
}

fn texts(list: List<'_>) -> Vec<String> {
    list.filter_map(|item| item.text())
        .map(Into::into)
        .collect()
}
