//! The records of Kafka's internal topics: one decoder and one encoder, driven by the files in `descriptions/`,
//! which also list every type's name and fields.

mod description;
mod read;
mod write;

use std::fmt;
use std::sync::OnceLock;

use description::{Message, Version};
pub use read::{List, Struct, Value};
pub use write::Input;

use super::{
    CLUSTER_METADATA, CONSUMER_OFFSETS, Cursor, Malformed, TRANSACTION_STATE, put_uvarint,
};

/// The first varint of a metadata record.
const FRAME_VERSION: u64 = 1;

/// A set of record types that share their numbering and framing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    ConsumerOffsets,
    TransactionState,
    ShareGroupState,
    ClusterMetadata,
    RemoteLogMetadata,
    /// KRaft's control records.
    Control,
}

impl Family {
    pub fn of_topic(topic: &str) -> Option<Self> {
        match topic {
            CONSUMER_OFFSETS => Some(Self::ConsumerOffsets),
            TRANSACTION_STATE => Some(Self::TransactionState),
            "__share_group_state" => Some(Self::ShareGroupState),
            CLUSTER_METADATA => Some(Self::ClusterMetadata),
            "__remote_log_metadata" => Some(Self::RemoteLogMetadata),
            _ => None,
        }
    }

    fn messages(self) -> &'static [Message] {
        static PARSED: [OnceLock<Vec<Message>>; 6] = [const { OnceLock::new() }; 6];
        PARSED[self as usize].get_or_init(|| {
            description::parse(match self {
                Self::ConsumerOffsets => include_str!("descriptions/consumer_offsets.txt"),
                Self::TransactionState => include_str!("descriptions/transaction_state.txt"),
                Self::ShareGroupState => include_str!("descriptions/share_group_state.txt"),
                Self::ClusterMetadata => include_str!("descriptions/cluster_metadata.txt"),
                Self::RemoteLogMetadata => include_str!("descriptions/remote_log_metadata.txt"),
                Self::Control => include_str!("descriptions/control.txt"),
            })
        })
    }

    /// Whether the type and version lead the value, and the key means nothing.
    fn is_framed(self) -> bool {
        matches!(self, Self::ClusterMetadata | Self::RemoteLogMetadata)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Decoded<'a> {
    pub id: i16,
    /// Kafka's, without `Key` or `Value`: `OffsetCommit`, `TransactionLog`, `TopicRecord`.
    pub name: &'static str,
    /// Of the value; -1 for a tombstone.
    pub version: i16,
    /// Has no fields in metadata and control records.
    pub key: Struct<'a>,
    /// `None` is a tombstone.
    pub value: Option<Struct<'a>>,
}

/// An unknown type or version is no damage: a later Kafka wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    UnknownType(i16),
    UnknownVersion { id: i16, version: i16 },
    Malformed(Malformed),
}

impl From<Malformed> for DecodeError {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownType(id) => write!(f, "record type {id} is unknown"),
            Self::UnknownVersion { id, version } => {
                write!(f, "version {version} of record type {id} is unknown")
            }
            Self::Malformed(malformed) => malformed.fmt(f),
        }
    }
}

impl std::error::Error for DecodeError {}

#[inline]
pub fn decode<'a>(
    family: Family,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
) -> Result<Decoded<'a>, DecodeError> {
    let (mut key, mut body) = (
        Cursor(key.unwrap_or_default()),
        Cursor(value.unwrap_or_default()),
    );
    let id = match family {
        _ if family.is_framed() && body.uvarint()? != FRAME_VERSION => {
            Err(Malformed("its frame version is not 1"))
        }
        _ if family.is_framed() => small_uvarint(&mut body),
        Family::Control => key.i16().and_then(|_version| key.i16()),
        _ => key.i16(),
    }?;
    let message = family
        .messages()
        .iter()
        .find(|message| message.id == id)
        .ok_or(DecodeError::UnknownType(id))?;
    let key = Struct::read(message.key, Version::default(), &mut key)?;
    if value.is_none() {
        return Ok(Decoded {
            id,
            name: message.name,
            version: -1,
            key,
            value: None,
        });
    }
    let version = match family {
        _ if family.is_framed() => small_uvarint(&mut body),
        Family::Control => Cursor(body.0).i16(),
        _ => body.i16(),
    }?;
    if !(0..=message.last_version).contains(&version) {
        return Err(DecodeError::UnknownVersion { id, version });
    }
    let value = Some(Struct::read(
        message.value,
        message.version(version),
        &mut body,
    )?);
    if family.is_framed() && !body.is_empty() {
        return Err(Malformed("bytes follow its last field").into());
    }
    Ok(Decoded {
        id,
        name: message.name,
        version,
        key,
        value,
    })
}

fn small_uvarint(cursor: &mut Cursor<'_>) -> Result<i16, Malformed> {
    cursor
        .uvarint()?
        .try_into()
        .map_err(|_| Malformed("its type or version is too large"))
}

/// What a classic group's `subscription` or `assignment` holds, if its protocol type is `consumer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsumerProtocol {
    Subscription,
    Assignment,
}

impl ConsumerProtocol {
    /// Later versions only add fields, so they read as the last known one.
    pub fn decode(self, bytes: &[u8]) -> Result<Struct<'_>, Malformed> {
        static PARSED: OnceLock<Vec<Message>> = OnceLock::new();
        let messages = PARSED
            .get_or_init(|| description::parse(include_str!("descriptions/consumer_protocol.txt")));
        let (message, mut cursor) = (&messages[self as usize], Cursor(bytes));
        match cursor.i16()? {
            ..0 => Err(Malformed("its version is negative")),
            version => Struct::read(
                message.value,
                message.version(version.min(message.last_version)),
                &mut cursor,
            ),
        }
    }
}

/// The key of a coordinator's or a control record. Metadata records have none.
///
/// Both encoders give Kafka's default to a field that is left out, and drop one that the version lacks.
/// They panic on a name or a value that does not fit the description.
pub fn encode_key(family: Family, name: &str, fields: &[(&str, Input<'_>)]) -> Vec<u8> {
    let message = named(family, name);
    let mut out = if family == Family::Control {
        vec![0, 0]
    } else {
        Vec::new()
    };
    out.extend(message.id.to_be_bytes());
    write::put_struct(&mut out, message.key, Version::default(), fields);
    out
}

pub fn encode_value(
    family: Family,
    name: &str,
    version: i16,
    fields: &[(&str, Input<'_>)],
) -> Vec<u8> {
    let (message, mut out) = (named(family, name), Vec::new());
    if family.is_framed() {
        [FRAME_VERSION, message.id as u64, version as u64]
            .into_iter()
            .for_each(|number| put_uvarint(&mut out, number));
    } else if family != Family::Control {
        out.extend(version.to_be_bytes());
    }
    write::put_struct(&mut out, message.value, message.version(version), fields);
    out
}

fn named(family: Family, name: &str) -> &'static Message {
    family
        .messages()
        .iter()
        .find(|message| message.name == name)
        .expect("a described record type")
}

#[cfg(test)]
mod tests {
    use super::Family::*;
    use super::*;

    #[test]
    fn every_type_and_version_decodes_from_its_defaults() {
        for family in [
            ConsumerOffsets,
            TransactionState,
            ShareGroupState,
            ClusterMetadata,
            RemoteLogMetadata,
            Control,
        ] {
            for message in family.messages() {
                for version in 0..=message.last_version {
                    let fields = if family == Control {
                        vec![("version", version.into())]
                    } else {
                        Vec::new()
                    };
                    let key = encode_key(family, message.name, &[]);
                    let value = encode_value(family, message.name, version, &fields);
                    let decoded = decode(family, Some(&key), Some(&value)).unwrap();
                    assert_eq!((decoded.name, decoded.version), (message.name, version));
                    assert!(decode(family, Some(&key), Some(&value[..value.len() - 1])).is_err());
                }
            }
        }
    }

    #[test]
    fn lists_tags_and_defaults_survive() {
        let partitions = Input::Struct(vec![
            ("topic", "payments".into()),
            ("partitionIds", vec![3, 5].into()),
        ]);
        let fields = [
            ("transactionPartitions", vec![partitions].into()),
            ("nextProducerId", 9.into()),
        ];
        let key = encode_key(
            TransactionState,
            "TransactionLog",
            &[("transactionalId", "relay".into())],
        );
        for (version, next_producer_id) in [(0, -1), (1, 9)] {
            let value = encode_value(TransactionState, "TransactionLog", version, &fields);
            let decoded = decode(TransactionState, Some(&key), Some(&value)).unwrap();
            let value = decoded.value.unwrap();
            let topic = value
                .list("transactionPartitions")
                .unwrap()
                .structs()
                .next()
                .unwrap();
            assert_eq!(decoded.key.text("transactionalId"), Some("relay"));
            assert_eq!(
                topic
                    .list("partitionIds")
                    .unwrap()
                    .ints()
                    .collect::<Vec<_>>(),
                [3, 5]
            );
            assert_eq!(value.int("nextProducerId"), Some(next_producer_id));
        }
    }

    #[test]
    fn the_unknown_is_told_from_the_malformed() {
        let key = encode_key(ConsumerOffsets, "GroupMetadata", &[]);
        let error = |key, value| decode(ConsumerOffsets, Some(key), value).err();
        assert_eq!(error(&key, None), None);
        assert_eq!(error(&[0, 99], None), Some(DecodeError::UnknownType(99)));
        assert_eq!(
            error(&key, Some(&[0, 9])),
            Some(DecodeError::UnknownVersion { id: 2, version: 9 })
        );
        assert!(matches!(
            error(&key, Some(&[0, 3])),
            Some(DecodeError::Malformed(_))
        ));
    }
}
