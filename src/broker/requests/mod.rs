//! Decodes a request, aims the faults at it, serves it and encodes the response. Each file serves
//! one family.

mod classic_group;
mod cluster;
mod consumer_group;
mod fetch;
mod group_admin;

mod offsets;
mod produce;
mod reply;
mod topics;
mod transaction_admin;
mod transactions;

use std::cell::OnceCell;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use super::coordinator::Sender;
use super::fault::Subject;
use super::store::Id;
use super::{Action, Broker, Event, Handled};
use crate::format::Cursor;
pub use reply::Reply;

/// The limit for a request other than Produce. Decoded, it may take a hundred times as much.
const MAX_CONTROL_REQUEST_BYTES: usize = 2 << 20;

trait Serve: Request + 'static {
    const SERVED: RangeInclusive<i16>;
    /// For the requests that a fault can aim at by topic.
    const SUBJECT: Option<fn(&Self, &Broker) -> Subject> = None;

    fn serve(self, broker: &mut Broker, call: &Call) -> Reply<Self::Response>;
}

/// What ApiVersions advertises.
static APIS: &[Api] = &[
    api::<ProduceRequest>(),
    api::<FetchRequest>(),
    api::<ListOffsetsRequest>(),
    api::<MetadataRequest>(),
    api::<OffsetCommitRequest>(),
    api::<OffsetFetchRequest>(),
    api::<FindCoordinatorRequest>(),
    api::<JoinGroupRequest>(),
    api::<HeartbeatRequest>(),
    api::<LeaveGroupRequest>(),
    api::<SyncGroupRequest>(),
    api::<DescribeGroupsRequest>(),
    api::<ListGroupsRequest>(),
    api::<ApiVersionsRequest>(),
    api::<CreateTopicsRequest>(),
    api::<DeleteTopicsRequest>(),
    api::<DeleteRecordsRequest>(),
    api::<InitProducerIdRequest>(),
    api::<OffsetForLeaderEpochRequest>(),
    api::<AddPartitionsToTxnRequest>(),
    api::<AddOffsetsToTxnRequest>(),
    api::<EndTxnRequest>(),
    api::<WriteTxnMarkersRequest>(),
    api::<TxnOffsetCommitRequest>(),
    api::<DescribeConfigsRequest>(),
    api::<CreatePartitionsRequest>(),
    api::<DeleteGroupsRequest>(),
    api::<OffsetDeleteRequest>(),
    api::<DescribeClusterRequest>(),
    api::<DescribeProducersRequest>(),
    api::<DescribeTransactionsRequest>(),
    api::<ListTransactionsRequest>(),
    api::<ConsumerGroupHeartbeatRequest>(),
    api::<ConsumerGroupDescribeRequest>(),
];

struct Api {
    key: i16,
    versions: RangeInclusive<i16>,
    names_topics: bool,
    serve: fn(&mut Broker, Call, Bytes) -> Result<Handled<Bytes>>,
}

const fn api<R: Serve>() -> Api {
    Api {
        key: R::KEY,
        versions: R::SERVED,
        names_topics: R::SUBJECT.is_some(),
        serve: serve::<R>,
    }
}

pub(super) fn served() -> impl Iterator<Item = ApiKey> {
    APIS.iter().filter_map(|api| api.key.try_into().ok())
}

pub(super) fn names_topics(key: ApiKey) -> bool {
    APIS.iter()
        .any(|api| api.key == key as i16 && api.names_topics)
}

/// One request's circumstances.
struct Call {
    key: ApiKey,
    version: i16,
    correlation_id: i32,
    client_id: StrBytes,
    peer: IpAddr,
    fault: Option<Action>,
    /// The first error that was not one of Kafka's.
    failure: OnceCell<anyhow::Error>,
}

impl Call {
    /// Does a part of the request's work, unless a fault forbids it, and turns a refusal into its
    /// error code.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T, i16> {
        if let Some(Action::Error(error)) = self.fault {
            return Err(error.code());
        }
        let outcome = work().map_err(|error| match error.downcast::<ResponseError>() {
            Ok(refusal) => self.as_understood(refusal).code(),
            Err(failure) => {
                _ = self.failure.set(failure);
                ResponseError::KafkaStorageError.code()
            }
        });
        if let Some(Action::ErrorAfter(error)) = self.fault {
            Err(error.code())
        } else {
            outcome
        }
    }

    /// The error code of work that has no other result.
    fn code(&self, work: impl FnOnce() -> Result<()>) -> i16 {
        self.attempt(work).err().unwrap_or(0)
    }

    /// The error code of a request that only a fault can fail.
    fn injected_code(&self) -> i16 {
        self.code(|| Ok(()))
    }

    /// The client's address as Kafka shows it.
    fn client_host(&self) -> String {
        format!("/{}", self.peer)
    }

    /// The older error that stands in where a request's version does not know the newer one.
    fn as_understood(&self, error: ResponseError) -> ResponseError {
        use {ApiKey::*, ResponseError::*};
        match (error, self.key, self.version) {
            (ProducerFenced, InitProducerId, ..4)
            | (ProducerFenced, AddPartitionsToTxn | AddOffsetsToTxn | EndTxn, ..2) => {
                InvalidProducerEpoch
            }
            (TransactionAbortable, Produce, ..11)
            | (TransactionAbortable, TxnOffsetCommit, ..4) => InvalidTxnState,
            _ => error,
        }
    }
}

pub(super) fn dispatch(
    broker: &mut Broker,
    mut request: Bytes,
    peer: IpAddr,
) -> Result<Handled<Bytes>> {
    let mut start = Cursor(&request);
    let (Ok(key), Ok(version)) = (start.i16(), start.i16()) else {
        return Ok(close(broker, "the request has no header".into()));
    };
    let Ok(key) = ApiKey::try_from(key) else {
        return Ok(unserved(
            broker,
            format!("a request with the API key {key}"),
        ));
    };
    let Some(api) = APIS.iter().find(|api| api.key == key as i16) else {
        return Ok(unserved(broker, format!("the request {key:?}")));
    };
    let is_served = api.versions.contains(&version);
    if !is_served && key != ApiKey::ApiVersions {
        return Ok(unserved(
            broker,
            format!("version {version} of the request {key:?}"),
        ));
    }
    let call = match read_header(&mut request, key, version, peer) {
        Ok(call) => call,
        Err(error) => return Ok(close(broker, error.to_string())),
    };
    if is_served {
        return (api.serve)(broker, call, request);
    }
    // The client learns from this response which version to ask in.
    let response =
        cluster::api_versions().with_error_code(ResponseError::UnsupportedVersion.code());
    Ok(Handled {
        reply: Reply::Respond(encode_response(&response, 0, call.correlation_id)?),
        fault: None,
    })
}

fn read_header(request: &mut Bytes, key: ApiKey, version: i16, peer: IpAddr) -> Result<Call> {
    ensure!(
        key == ApiKey::Produce || request.len() <= MAX_CONTROL_REQUEST_BYTES,
        "a {key:?} request is over the limit of {MAX_CONTROL_REQUEST_BYTES} bytes"
    );
    let header = RequestHeader::decode(request, key.request_header_version(version))
        .context("a request's header is malformed")?;
    Ok(Call {
        key,
        version,
        correlation_id: header.correlation_id,
        client_id: header.client_id.unwrap_or_default(),
        peer,
        fault: None,
        failure: OnceCell::new(),
    })
}

const CLOSED: Handled<Bytes> = Handled {
    reply: Reply::Close,
    fault: None,
};

fn close(broker: &mut Broker, reason: String) -> Handled<Bytes> {
    broker.events.push(Event::Closed { reason });
    CLOSED
}

fn unserved(broker: &mut Broker, what: String) -> Handled<Bytes> {
    broker.note_unserved(what);
    CLOSED
}

fn serve<R: Serve>(broker: &mut Broker, mut call: Call, mut body: Bytes) -> Result<Handled<Bytes>> {
    let request = match R::decode(&mut body, call.version) {
        Ok(request) => request,
        Err(error) => {
            return Ok(close(
                broker,
                format!("a {:?} request is malformed: {error}", call.key),
            ));
        }
    };
    let subject = R::SUBJECT
        .map(|subject| subject(&request, broker))
        .unwrap_or_default();
    broker.activity.note_request(call.key);
    broker.activity.offset_commits += u64::from(subject.commits_offsets);
    call.fault = aim(broker, &call, subject);
    let reply = match call.fault {
        Some(Action::Drop | Action::KillBefore) => Reply::Close,
        Some(Action::LoseAnswer | Action::KillAfter) => {
            request.serve(broker, &call);
            Reply::Close
        }
        _ => request.serve(broker, &call),
    };
    let Call {
        version,
        correlation_id,
        fault,
        failure,
        ..
    } = call;
    if let Some(failure) = failure.into_inner() {
        return Err(failure);
    }
    Ok(Handled {
        reply: reply.map(move |response| encode_response(&response, version, correlation_id))?,
        fault,
    })
}

/// Every fault counts the request; the first that is due hits it.
fn aim(broker: &mut Broker, call: &Call, subject: Subject) -> Option<Action> {
    let Broker {
        faults,
        fault_random,
        events,
        ..
    } = broker;
    let due = faults.iter_mut().filter_map(|armed| {
        armed
            .is_due(call.key, &subject, fault_random)
            .then_some(armed)
    });
    let armed = due.reduce(|first, _| first)?;
    armed.fired += 1;
    let action = armed.fault.action;
    events.push(Event::Fired {
        action,
        request: call.key,
        nth: armed.matched,
        client_id: call.client_id.to_string(),
        topics: subject.topics,
    });
    Some(action)
}

fn encode_response<T: Encodable + HeaderVersion>(
    response: &T,
    version: i16,
    correlation_id: i32,
) -> Result<Bytes> {
    let mut bytes = Vec::with_capacity(response.compute_size(version)? + 5);
    ResponseHeader::default()
        .with_correlation_id(correlation_id)
        .encode(&mut bytes, T::header_version(version))?;
    response.encode(&mut bytes, version)?;
    Ok(bytes.into())
}

/// A request as a client sends it, but for the size that precedes it.
pub fn encode_request<R: Request>(request: &R, version: i16, client_id: &str) -> Result<Bytes> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version);
    let mut bytes = Vec::new();
    header
        .with_client_id(Some(text(client_id)))
        .encode(&mut bytes, R::header_version(version))?;
    request.encode(&mut bytes, version)?;
    Ok(bytes.into())
}

pub fn decode_response<R: Request>(mut response: Bytes, version: i16) -> Result<R::Response> {
    ResponseHeader::decode(&mut response, R::Response::header_version(version))?;
    R::Response::decode(&mut response, version)
}

/// Converts to one of the protocol's string types.
pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.into()).into()
}

/// Converts to the protocol's UUID type.
fn uuid<T: TryFrom<Vec<u8>> + Default>(id: Id) -> T {
    id.0.to_vec().try_into().unwrap_or_default()
}

fn sender(
    group_id: &str,
    generation: i32,
    member_id: &str,
    instance_id: &Option<StrBytes>,
) -> Sender {
    Sender {
        group_id: group_id.into(),
        generation,
        member_id: member_id.into(),
        instance_id: instance_id.as_deref().map(str::to_owned),
    }
}

/// Maps a list of a request to the list of its response.
fn each<T, U>(items: impl IntoIterator<Item = T>, answer: impl FnMut(T) -> U) -> Vec<U> {
    items.into_iter().map(answer).collect()
}

impl Subject {
    fn of<'a>(topics: impl IntoIterator<Item = &'a TopicName>) -> Self {
        Self {
            topics: each(topics, |topic| topic.to_string()),
            ..Self::default()
        }
    }
}
