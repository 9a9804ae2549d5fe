//! The flags that pick rows.

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::cli::selection::Isolation;
use crate::dump::{self, Filter, Limit};
use crate::format::ProducerId;
use crate::log::Outcome;
use crate::payload::Selector;

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only this offset
    #[arg(long, value_name = "N", conflicts_with_all = ["from_offset", "to_offset"])]
    offset: Option<i64>,
    /// Only from this offset on
    #[arg(long, value_name = "N")]
    from_offset: Option<i64>,
    /// Only up to and including this offset
    #[arg(long, value_name = "N")]
    to_offset: Option<i64>,
    /// Only this producer id, or -1 for none; repeatable
    #[arg(
        long,
        value_name = "ID",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    producer_id: Vec<ProducerId>,
    /// Only this outcome; repeatable
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = outcomes())]
    outcome: Vec<Outcome>,
    /// Only the records that such a consumer gets
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_enum)]
    isolation: Option<Isolation>,
    /// Show each record's business key: a field (order_id, payload.after.id), header:NAME, @key or @key.field
    #[arg(long)]
    key: Option<Selector>,
    /// Only the records whose --key is this; without --key, whose record key is
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    equals: Option<String>,
    /// Only the first N rows of each partition
    #[arg(long, value_name = "N", conflicts_with = "tail")]
    head: Option<usize>,
    /// Only the last N rows of each partition
    #[arg(long, value_name = "N")]
    tail: Option<usize>,
}

fn outcomes() -> impl TypedValueParser<Value = Outcome> {
    PossibleValuesParser::new(Outcome::ALL.map(Outcome::name)).try_map(|name| {
        Outcome::ALL
            .into_iter()
            .find(|outcome| outcome.name().eq_ignore_ascii_case(&name))
            .ok_or("unknown")
    })
}

impl FilterArgs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the flags ask for particular records, so that finding none is a failure. That a
    /// consumer gets nothing is an answer.
    pub fn selects(&self) -> bool {
        self.offset
            .or(self.from_offset)
            .or(self.to_offset)
            .is_some()
            || !self.producer_id.is_empty()
            || !self.outcome.is_empty()
            || self.equals.is_some()
    }

    /// A filter that only a record can meet implies `has_records`.
    pub fn filter(&self, has_records: bool) -> Result<Filter> {
        let key = if self.key.is_none() && self.equals.is_some() {
            "@key".parse().ok()
        } else {
            self.key.clone()
        };
        let (from, to) = (
            self.offset.or(self.from_offset),
            self.offset.or(self.to_offset),
        );
        let offsets = from.unwrap_or(i64::MIN)..=to.unwrap_or(i64::MAX);
        ensure!(!offsets.is_empty(), "--from-offset is above --to-offset");
        Ok(Filter {
            has_records: has_records || key.is_some() || self.isolation.is_some(),
            offsets,
            producer_ids: self.producer_id.clone(),
            outcomes: self.outcome.clone(),
            isolation: self.isolation.map(|level| match level {
                Isolation::ReadCommitted => dump::Isolation::ReadCommitted,
                Isolation::ReadUncommitted => dump::Isolation::ReadUncommitted,
            }),
            equals: key
                .as_ref()
                .zip(self.equals.as_ref())
                .map(|(selector, typed)| selector.literal(typed)),
            key,
            limit: self.head.map(Limit::Head).or(self.tail.map(Limit::Tail)),
        })
    }
}
