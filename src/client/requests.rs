//! Every request that eos can send. None changes a cluster, and a connection takes no other.
//!
//! FindCoordinator is missing on purpose: it creates `__consumer_offsets` or `__transaction_state`
//! where they do not exist.

use std::ops::RangeInclusive;

use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

pub trait ReadOnly: Request {
    /// The versions whose fields eos fills in.
    const SPOKEN: RangeInclusive<i16>;

    fn name() -> &'static str;

    /// The newest version that can carry this very request.
    fn newest_version(&self) -> i16 {
        *Self::SPOKEN.end()
    }
}

impl ReadOnly for FetchRequest {
    const SPOKEN: RangeInclusive<i16> = 4..=13;

    fn name() -> &'static str {
        "Fetch"
    }

    /// Version 13 names topics only by their ids, which an upgraded cluster may not have yet.
    fn newest_version(&self) -> i16 {
        match self.topics.iter().any(|topic| topic.topic_id.is_nil()) {
            true => 12,
            false => 13,
        }
    }
}

macro_rules! read_only {
    ($($request:ident $versions:expr;)*) => {$(
        impl ReadOnly for $request {
            const SPOKEN: RangeInclusive<i16> = $versions;

            fn name() -> &'static str {
                stringify!($request).trim_end_matches("Request")
            }
        }
    )*};
}

read_only! {
    ApiVersionsRequest 0..=0;
    SaslHandshakeRequest 1..=1;
    SaslAuthenticateRequest 0..=2;
    // Before version 4, a request cannot forbid the creation of the topics that it names.
    MetadataRequest 4..=12;
    ListOffsetsRequest 2..=7;
    DescribeConfigsRequest 1..=4;
    DescribeProducersRequest 0..=0;
    ListTransactionsRequest 0..=0;
    DescribeTransactionsRequest 0..=0;
    ListGroupsRequest 0..=4;
    OffsetFetchRequest 2..=7;
}
