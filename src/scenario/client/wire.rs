//! One request and its response, seen from between the client and the broker.

use anyhow::{Result, bail};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;

use crate::broker::{Action, Handled, Reply, error_name};
use crate::scenario::Stage;

/// A request that the client makes, always about one thing, so that its response has one error
/// code.
pub trait Call: Request<Response: Default> + 'static {
    /// Its version under the older transaction protocol, and under the newer.
    const VERSIONS_SPOKEN: [i16; 2];

    fn error_code(response: &Self::Response) -> i16;
}

macro_rules! calls {
    ($($request:ident $versions:expr, |$response:pat_param| $code:expr;)*) => {$(
        impl Call for $request {
            const VERSIONS_SPOKEN: [i16; 2] = $versions;

            fn error_code($response: &Self::Response) -> i16 {
                $code
            }
        }
    )*};
}

calls! {
    ProduceRequest [11, 12], |it| it.responses[0].partition_responses[0].error_code;
    EndTxnRequest [4, 5], |it| it.error_code;
    TxnOffsetCommitRequest [4, 5], |it| it.topics[0].partitions[0].error_code;
    InitProducerIdRequest [5; 2], |it| it.error_code;
    AddPartitionsToTxnRequest [3; 2], |it| {
        it.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code
    };
    AddOffsetsToTxnRequest [4; 2], |it| it.error_code;
    FetchRequest [12; 2], |it| it.responses[0].partitions[0].error_code;
    ListOffsetsRequest [7; 2], |it| it.topics[0].partitions[0].error_code;
    OffsetCommitRequest [8; 2], |it| it.topics[0].partitions[0].error_code;
    OffsetFetchRequest [7; 2], |it| {
        it.topics.first().map_or(it.error_code, |topic| topic.partitions[0].error_code)
    };
    CreateTopicsRequest [7; 2], |it| it.topics[0].error_code;
    DeleteRecordsRequest [2; 2], |it| it.topics[0].partitions[0].error_code;
    WriteTxnMarkersRequest [1; 2], |it| it.markers[0].topics[0].partitions[0].error_code;
    DescribeProducersRequest [0; 2], |it| it.topics[0].partitions[0].error_code;
    ListTransactionsRequest [1; 2], |it| it.error_code;
    ListGroupsRequest [5; 2], |it| it.error_code;
    DescribeTransactionsRequest [0; 2], |_| 0;
    MetadataRequest [12; 2], |_| 0;
}

pub struct Exchange<T> {
    /// What the broker sends back, however late.
    pub response: Result<T, ResponseError>,
    pub fault: Option<Action>,
}

impl<T> Exchange<T> {
    pub fn is_smooth(&self) -> bool {
        self.fault.is_none() && self.response.is_ok()
    }

    /// Whether the broker may have carried it out.
    pub fn was_served(&self) -> bool {
        self.response.is_ok()
            || matches!(
                self.fault,
                Some(Action::LoseAnswer | Action::KillAfter | Action::ErrorAfter(_))
            )
    }

    /// The broker's part in the story, given the `effect` of serving the request.
    pub fn describe(&self, effect: &str) -> String {
        match (self.fault, &self.response) {
            (Some(Action::Drop | Action::KillBefore), _) => "never gets it".into(),
            (Some(Action::LoseAnswer | Action::KillAfter), _) => {
                format!("{effect}, but the response is lost")
            }
            (Some(Action::ErrorAfter(error)), _) => {
                format!("{effect}, but responds with {}", error_name(error))
            }
            (Some(Action::Hold), Err(ResponseError::UnknownServerError)) => {
                "does not get it yet: it is stuck on its way".into()
            }
            (_, Err(error)) => format!("refuses it with {}", error_name(*error)),
            (Some(Action::Delay(ms)), _) => format!("{effect}, but takes {ms} ms to respond"),
            _ => effect.into(),
        }
    }
}

impl Stage {
    /// Sends one request, which takes no time on the clock.
    pub(super) fn exchange<R: Call>(
        &mut self,
        request: &R,
        speaks_kip_890: bool,
    ) -> Result<Exchange<R::Response>> {
        let [older, newer] = R::VERSIONS_SPOKEN;
        let version = if speaks_kip_890 { newer } else { older };
        let Handled { reply, fault } =
            self.broker
                .call(request, version, "eos-scenario", self.now)?;
        let response = match reply {
            Reply::Respond(response) => {
                ResponseError::try_from_code(R::error_code(&response)).map_or(Ok(response), Err)
            }
            Reply::Silence => Ok(R::Response::default()),
            Reply::Close => Err(ResponseError::NetworkException),
            Reply::Later(_) => {
                bail!("the broker put off a response that the client does not wait for")
            }
        };
        Ok(Exchange { response, fault })
    }

    /// Sends a request that no fault is aimed at.
    pub(in crate::scenario) fn ask<R: Call>(&mut self, request: &R) -> Result<R::Response> {
        Ok(self.exchange(request, false)?.response?)
    }
}
