//! The broker settings that matter here, under Kafka's names.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Result, bail};

/// The most partitions in all topics together.
pub const MAX_PARTITIONS: i32 = 10_000;

/// Each topic setting that takes effect, and the broker setting that it overrides.
pub(super) const TOPIC_SETTINGS: [(&str, &str); 8] = [
    ("cleanup.policy", "log.cleanup.policy"),
    ("index.interval.bytes", "log.index.interval.bytes"),
    ("max.message.bytes", "message.max.bytes"),
    (
        "message.timestamp.after.max.ms",
        "log.message.timestamp.after.max.ms",
    ),
    (
        "message.timestamp.before.max.ms",
        "log.message.timestamp.before.max.ms",
    ),
    ("message.timestamp.type", "log.message.timestamp.type"),
    ("segment.bytes", "log.segment.bytes"),
    ("segment.ms", "log.roll.ms"),
];

/// Topic settings as this broker behaves, whatever a topic sets: one replica, and nothing expires.
pub(super) const FIXED_TOPIC_SETTINGS: [(&str, &str); 4] = [
    ("min.insync.replicas", "1"),
    ("remote.storage.enable", "false"),
    ("retention.bytes", "-1"),
    ("retention.ms", "-1"),
];

macro_rules! settings {
    ($($name:literal $field:ident: $type:ty = $default:expr, $allowed:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(#[doc = $name] pub $field: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default.into(),)* }
            }
        }

        impl Settings {
            pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
                match name {
                    $($name => match Allowed::find(&$allowed, value.trim()) {
                        Some(value) => self.$field = value.parse()?,
                        None => bail!("{name} must be {}, not '{value}'", $allowed.describe()),
                    },)*
                    _ => {
                        let known = [$($name),*].join(", ");
                        bail!("the broker has no setting '{name}'; it has {known}")
                    }
                }
                Ok(())
            }

            /// Every name, with its value.
            pub fn entries(&self) -> Vec<(&'static str, String)> {
                vec![$(($name, self.$field.to_string())),*]
            }
        }
    };
}

settings! {
    "auto.create.topics.enable"
        auto_create_topics: bool = true, [true, false];
    "group.consumer.heartbeat.interval.ms"
        consumer_heartbeat_interval_ms: i32 = 500, 1..=i32::MAX;
    "group.consumer.session.timeout.ms"
        consumer_session_timeout_ms: i32 = 45_000, 1..=i32::MAX;
    "group.initial.rebalance.delay.ms"
        initial_rebalance_delay_ms: i32 = 0, 0..=i32::MAX;
    "group.max.session.timeout.ms"
        max_session_timeout_ms: i32 = 1_800_000, 1..=i32::MAX;
    "group.min.session.timeout.ms"
        min_session_timeout_ms: i32 = 6000, 1..=i32::MAX;
    "log.cleanup.policy"
        cleanup_policy: String = "delete",
        ["delete", "compact", "compact,delete", "delete,compact"];
    "log.index.interval.bytes"
        index_interval_bytes: i32 = 4096, 0..=i32::MAX;
    "log.message.timestamp.after.max.ms"
        timestamp_after_max_ms: i64 = 3_600_000, 0..=i64::MAX;
    "log.message.timestamp.before.max.ms"
        timestamp_before_max_ms: i64 = i64::MAX, 0..=i64::MAX;
    "log.message.timestamp.type"
        timestamp_type: String = "CreateTime", ["CreateTime", "LogAppendTime"];
    "log.roll.ms"
        roll_ms: i64 = 604_800_000, 1..=i64::MAX;
    "log.segment.bytes"
        segment_bytes: i32 = 1 << 30, 14..=i32::MAX;
    "message.max.bytes"
        message_max_bytes: i32 = 1_048_588, 0..=i32::MAX;
    "num.partitions"
        partitions: i32 = 1, 1..=MAX_PARTITIONS;
    "offsets.topic.num.partitions"
        offsets_partitions: i32 = 50, 1..=1000;
    "socket.request.max.bytes"
        request_max_bytes: i32 = 16 << 20, 1..=i32::MAX;
    "transaction.max.timeout.ms"
        transaction_max_timeout_ms: i32 = 900_000, 1..=i32::MAX;
    "transaction.partition.verification.enable"
        verify_transactions: bool = true, [true, false];
    "transaction.state.log.num.partitions"
        transaction_state_partitions: i32 = 50, 1..=1000;
    "transaction.version"
        transaction_version: i16 = 2i16, 0..=2i16;
}

impl Settings {
    pub(super) fn stamps_append_time(&self) -> bool {
        self.timestamp_type == "LogAppendTime"
    }

    /// Whether a record may carry this timestamp. -1 means that it has none.
    pub(super) fn allows_timestamp(&self, timestamp: i64, now: i64) -> bool {
        let earliest = now.saturating_sub(self.timestamp_before_max_ms);
        let latest = now.saturating_add(self.timestamp_after_max_ms);
        self.stamps_append_time() || timestamp == -1 || (earliest..=latest).contains(&timestamp)
    }

    /// The settings as they hold for a topic with these configs. Other configs are kept, but have
    /// no effect.
    pub(super) fn for_topic<'a>(
        &self,
        configs: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Self> {
        let mut settings = self.clone();
        for (name, value) in configs {
            if let Some((_, overridden)) = TOPIC_SETTINGS.iter().find(|(known, _)| known == name) {
                settings.set(overridden, value)?;
            }
        }
        Ok(settings)
    }
}

/// The values that a setting may take.
trait Allowed {
    /// The value in Kafka's spelling, if it is allowed.
    fn find(&self, text: &str) -> Option<String>;

    fn describe(&self) -> String;
}

impl<T: Display + FromStr + PartialOrd> Allowed for RangeInclusive<T> {
    fn find(&self, text: &str) -> Option<String> {
        text.parse()
            .is_ok_and(|number| self.contains(&number))
            .then(|| text.into())
    }

    fn describe(&self) -> String {
        format!("a number from {} to {}", self.start(), self.end())
    }
}

impl<T: Display, const N: usize> Allowed for [T; N] {
    fn find(&self, text: &str) -> Option<String> {
        self.iter()
            .map(T::to_string)
            .find(|word| word.eq_ignore_ascii_case(&text.replace(' ', "")))
    }

    fn describe(&self) -> String {
        self.each_ref().map(T::to_string).join(" or ")
    }
}
