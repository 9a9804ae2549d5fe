//! A classic group, and its record in `__consumer_offsets`.

mod rebalance;

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::format::message::{self, ConsumerProtocol, Family, Input, Struct};
pub use rebalance::Join;

/// In Kafka's spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
pub enum ClassicState {
    #[default]
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    Stable,
}

#[derive(Default)]
pub struct ClassicGroup {
    pub state: ClassicState,
    pub generation: i32,
    pub protocol_type: String,
    /// The assignor that this generation chose.
    pub protocol: Option<String>,
    /// The oldest comes first, and leads.
    pub members: Vec<ClassicMember>,
    /// Member ids that were given out and have not joined yet, with the time at which they lapse.
    promised: BTreeMap<String, i64>,
    /// The rebalance that is under way ends no sooner than this.
    rebalance_earliest: i64,
    /// It waits for no member beyond this time.
    rebalance_deadline: i64,
}

#[derive(Default)]
pub struct ClassicMember {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    /// Each assignor's name and subscription, the preferred one first.
    pub protocols: Vec<(String, Bytes)>,
    pub assignment: Bytes,
    pub last_heard: i64,
    /// Has joined the rebalance that is under way.
    pub is_waiting: bool,
}

impl ClassicMember {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.protocols
            .iter()
            .map(|(name, _)| name)
            .chain(&self.instance_id)
            .chain([&self.client_id])
    }

    pub fn subscription(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols
            .iter()
            .find(|(name, _)| name == protocol)
            .map(|(_, subscription)| subscription)
    }
}

impl ClassicGroup {
    pub fn leader(&self) -> Option<&str> {
        self.members.first().map(|member| member.id.as_str())
    }

    /// A subscription that cannot be read may name any topic.
    pub fn is_subscribed(&self, topic: &str) -> bool {
        let mut protocols = self.members.iter().flat_map(|member| &member.protocols);
        protocols.any(|(_, subscription)| {
            let fields = ConsumerProtocol::Subscription.decode(subscription).ok();
            let topics = fields.and_then(|fields| fields.list("topics"));
            topics.is_none_or(|mut topics| topics.any(|name| name.text() == Some(topic)))
        })
    }

    /// A member's subscription for the chosen assignor.
    pub fn subscription(&self, member: &ClassicMember) -> Bytes {
        self.protocol
            .as_ref()
            .and_then(|protocol| member.subscription(protocol))
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn key(group_id: &str) -> Vec<u8> {
        message::encode_key(
            Family::ConsumerOffsets,
            "GroupMetadata",
            &[("group", group_id.into())],
        )
    }

    pub(super) fn encode(&self, now: i64) -> Vec<u8> {
        let subscriptions: Vec<_> = self
            .members
            .iter()
            .map(|member| self.subscription(member))
            .collect();
        let members = self
            .members
            .iter()
            .zip(&subscriptions)
            .map(|(member, subscription)| {
                Input::Struct(vec![
                    ("memberId", member.id.as_str().into()),
                    ("groupInstanceId", member.instance_id.as_deref().into()),
                    ("clientId", member.client_id.as_str().into()),
                    ("clientHost", member.client_host.as_str().into()),
                    ("rebalanceTimeout", member.rebalance_timeout_ms.into()),
                    ("sessionTimeout", member.session_timeout_ms.into()),
                    ("subscription", Input::Bytes(subscription)),
                    ("assignment", Input::Bytes(&member.assignment)),
                ])
            });
        let fields = [
            ("protocolType", self.protocol_type.as_str().into()),
            ("generation", self.generation.into()),
            ("protocol", self.protocol.as_deref().into()),
            ("leader", self.leader().into()),
            ("currentStateTimestamp", now.into()),
            ("members", Input::List(members.collect())),
        ];
        message::encode_value(Family::ConsumerOffsets, "GroupMetadata", 3, &fields)
    }

    pub(super) fn restore(&mut self, fields: Struct<'_>, now: i64) -> Option<()> {
        self.protocol_type = fields.text("protocolType")?.into();
        self.generation = fields.int("generation")? as i32;
        self.protocol = fields.text("protocol").map(str::to_owned);
        let members = fields.list("members")?.structs().map(|member| {
            Some(ClassicMember {
                id: member.text("memberId")?.into(),
                instance_id: member.text("groupInstanceId").map(str::to_owned),
                client_id: member.text("clientId")?.into(),
                client_host: member.text("clientHost")?.into(),
                session_timeout_ms: member.int("sessionTimeout")? as i32,
                rebalance_timeout_ms: member.int("rebalanceTimeout")? as i32,
                protocols: vec![(
                    self.protocol.clone()?,
                    Bytes::copy_from_slice(member.bytes("subscription")?),
                )],
                assignment: Bytes::copy_from_slice(member.bytes("assignment")?),
                last_heard: now,
                is_waiting: false,
            })
        });
        self.members = members.collect::<Option<_>>()?;
        self.state = if self.members.is_empty() {
            ClassicState::Empty
        } else {
            ClassicState::Stable
        };
        Some(())
    }
}
