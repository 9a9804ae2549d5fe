//! The requests that go to a partition's leader. Each takes many partitions, and returns a result
//! for each, in order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{
    DescribeProducersRequest, FetchRequest, FetchResponse, ListOffsetsRequest, TopicName,
};
use kafka_protocol::protocol::Request;

use super::error::check;
use super::metadata::{Leader, topic_name};
use super::requests::ReadOnly;
use super::{Client, Error, Result, TopicPartition, concurrently, lock};
use crate::format::NodeId;
use crate::format::snapshot::ProducerEntry;

/// eos asks only for records that exist, so a broker waits only while it reads them from remote
/// storage.
const FETCH_WAIT_MS: i32 = 500;
/// So many requests fit in any socket's buffers, so both sides never wait to write at once.
pub const MAX_PIPELINED: usize = 100;
const LONGEST_THROTTLE_MS: i32 = 60_000;

#[derive(Clone, Copy)]
pub enum OffsetSpec {
    /// The log start offset, which on a tiered topic lies in remote storage.
    Earliest,
    HighWatermark,
    LastStable,
    /// The first record with this timestamp or a later one.
    Timestamp(i64),
}

pub struct FetchFrom<'a> {
    pub partition: &'a TopicPartition,
    pub offset: i64,
    pub max_bytes: usize,
    /// Only the first batch of a response comes whole if it is larger than `max_bytes`. This puts
    /// the partition first, in a request of its own.
    pub needs_first_batch: bool,
}

pub struct Fetched {
    /// The segment's own bytes, from the batch that holds the offset. They may end in mid-batch,
    /// and may be empty.
    pub records: Bytes,
    /// A quota held the records back. The pause that the broker asked for is already over.
    pub was_throttled: bool,
    /// Of the leader that was asked.
    pub leader_epoch: i32,
}

/// One partition of a request.
struct Asked {
    /// In the caller's list.
    position: usize,
    index: i32,
    leader: Leader,
}

/// The partitions of one request, by topic.
type Question = Vec<(TopicName, Vec<Asked>)>;
type Answers<T> = HashMap<(TopicName, i32), Result<T>>;

impl Client {
    /// The offset is `None` where no record is as late as the timestamp.
    pub fn list_offsets(
        &self,
        partitions: &[&TopicPartition],
        spec: OffsetSpec,
    ) -> Vec<Result<Option<i64>>> {
        let timestamp = match spec {
            OffsetSpec::Earliest => -2,
            OffsetSpec::HighWatermark | OffsetSpec::LastStable => -1,
            OffsetSpec::Timestamp(time) => time.max(0),
        };
        let ask = |question: &Question| {
            let partition = |asked: &Asked| {
                ListOffsetsPartition::default()
                    .with_partition_index(asked.index)
                    .with_current_leader_epoch(asked.leader.epoch)
                    .with_timestamp(timestamp)
            };
            let topics = question.iter().map(|(name, asked)| {
                ListOffsetsTopic::default()
                    .with_name(name.clone())
                    .with_partitions(asked.iter().map(partition).collect())
            });
            ListOffsetsRequest::default()
                .with_replica_id((-1).into())
                .with_isolation_level(matches!(spec, OffsetSpec::LastStable).into())
                .with_topics(topics.collect())
        };
        self.ask_leaders(partitions, &[], ask, |_, response| {
            let mut answers = Answers::new();
            for topic in response.topics {
                for found in topic.partitions {
                    let offset = check(found.error_code)
                        .map(|()| (found.offset >= 0).then_some(found.offset));
                    answers.insert((topic.name.clone(), found.partition_index), offset);
                }
            }
            Ok(answers)
        })
    }

    /// At `read_uncommitted`, with no fetch session. `max_bytes` bounds each response.
    ///
    /// Each repeat of a partition, and each that needs its first batch, takes a further request.
    /// There may be [`MAX_PIPELINED`] of those.
    pub fn fetch(&self, wanted: &[FetchFrom<'_>], max_bytes: usize) -> Vec<Result<Fetched>> {
        let partitions: Vec<_> = wanted.iter().map(|from| from.partition).collect();
        let are_first: Vec<_> = wanted.iter().map(|from| from.needs_first_batch).collect();
        let bounded = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
        let ask = |question: &Question| {
            let partition = |asked: &Asked| {
                FetchPartition::default()
                    .with_partition(asked.index)
                    .with_current_leader_epoch(asked.leader.epoch)
                    .with_fetch_offset(wanted[asked.position].offset)
                    .with_partition_max_bytes(bounded(wanted[asked.position].max_bytes))
            };
            let topics = question.iter().map(|(name, asked)| {
                let id = asked[0].leader.topic_id.to_vec();
                FetchTopic::default()
                    .with_topic(name.clone())
                    .with_topic_id(id.try_into().unwrap_or_default())
                    .with_partitions(asked.iter().map(partition).collect())
            });
            FetchRequest::default()
                .with_max_wait_ms(FETCH_WAIT_MS)
                .with_min_bytes(1)
                .with_max_bytes(bounded(max_bytes))
                .with_topics(topics.collect())
        };
        let pause_ms = AtomicI32::new(0);
        let results = self.ask_leaders(&partitions, &are_first, ask, |question, response| {
            let throttle_ms = response.throttle_time_ms.clamp(0, LONGEST_THROTTLE_MS);
            pause_ms.fetch_max(throttle_ms, Ordering::Relaxed);
            self.read_fetched(question, response)
        });
        std::thread::sleep(Duration::from_millis(pause_ms.into_inner() as u64));
        results
    }

    fn read_fetched(
        &self,
        question: &Question,
        response: FetchResponse,
    ) -> Result<Answers<Fetched>> {
        check(response.error_code)?;
        let was_throttled = response.throttle_time_ms > 0;
        // A response names its topics either by name or by id.
        let mut served = HashMap::new();
        for topic in response.responses {
            for data in topic.partitions {
                let id = topic.topic_id.into_bytes();
                served.insert((topic.topic.clone(), id, data.partition_index), data);
            }
        }
        let mut answers = Answers::new();
        for (name, asked) in question {
            for &Asked { index, leader, .. } in asked {
                let data = served
                    .remove(&(TopicName::default(), leader.topic_id, index))
                    .or_else(|| served.remove(&(name.clone(), Default::default(), index)))
                    // A throttled response names no partition.
                    .or_else(|| was_throttled.then(PartitionData::default));
                let Some(data) = data else { continue };
                if data.preferred_read_replica.0 >= 0 {
                    let replica = NodeId::from(data.preferred_read_replica);
                    lock(&self.routes).redirect(name, index, replica);
                }
                let answer = match check(data.error_code) {
                    // Only the leader can say that an offset is gone.
                    Err(Error::Code(ResponseError::OffsetOutOfRange))
                        if leader.read_replica.is_some() =>
                    {
                        Err(Error::Code(ResponseError::OffsetNotAvailable))
                    }
                    outcome => outcome.map(|()| Fetched {
                        records: data.records.unwrap_or_default(),
                        was_throttled,
                        leader_epoch: leader.epoch,
                    }),
                };
                answers.insert((name.clone(), index), answer);
            }
        }
        Ok(answers)
    }

    /// Each partition's producer state, as its snapshot would hold it. The offset of a producer's
    /// last batch is not told.
    pub fn describe_producers(
        &self,
        partitions: &[&TopicPartition],
    ) -> Vec<Result<Vec<ProducerEntry>>> {
        let ask = |question: &Question| {
            let topics = question.iter().map(|(name, asked)| {
                let indexes = asked.iter().map(|asked| asked.index);
                TopicRequest::default()
                    .with_name(name.clone())
                    .with_partition_indexes(indexes.collect())
            });
            DescribeProducersRequest::default().with_topics(topics.collect())
        };
        self.ask_leaders(partitions, &[], ask, |_, response| {
            let mut answers = Answers::new();
            for topic in response.topics {
                for partition in topic.partitions {
                    let entries = partition
                        .active_producers
                        .iter()
                        .map(|producer| ProducerEntry {
                            producer_id: producer.producer_id.into(),
                            producer_epoch: producer.producer_epoch as i16,
                            last_sequence: producer.last_sequence,
                            last_offset: -1,
                            offset_delta: 0,
                            timestamp: producer.last_timestamp,
                            coordinator_epoch: producer.coordinator_epoch,
                            current_txn_first_offset: producer.current_txn_start_offset,
                        });
                    let answer = check(partition.error_code).map(|()| entries.collect());
                    answers.insert((topic.name.clone(), partition.partition_index), answer);
                }
            }
            Ok(answers)
        })
    }

    /// Asks all leaders at once, and asks again, with fresh metadata, about what failed for a
    /// reason that may pass. `are_first` marks the partitions that must begin a request.
    fn ask_leaders<R: ReadOnly, T: Send>(
        &self,
        partitions: &[&TopicPartition],
        are_first: &[bool],
        ask: impl Fn(&Question) -> R + Sync,
        read: impl Fn(&Question, R::Response) -> Result<Answers<T>> + Sync,
    ) -> Vec<Result<T>> {
        let unanswered = || Err(Error::Code(ResponseError::NotLeaderOrFollower));
        let ask_leader =
            |(broker, questions): (&NodeId, &Vec<Question>)| -> Vec<Result<Answers<T>>> {
                match self.call_all(*broker, &Vec::from_iter(questions.iter().map(&ask))) {
                    Ok(responses) => questions
                        .iter()
                        .zip(responses)
                        .map(|(question, response)| read(question, response))
                        .collect(),
                    Err(error) => questions.iter().map(|_| Err(error.clone())).collect(),
                }
            };
        let mut results: Vec<Result<T>> = partitions.iter().map(|_| unanswered()).collect();
        let mut pending: Vec<usize> = (0..partitions.len()).collect();
        let mut backoff = self.backoff();
        loop {
            let questions = self.route::<R, T>(partitions, are_first, &pending, &mut results);
            let answered = concurrently(&questions, ask_leader).into_iter().flatten();
            for (question, mut answers) in questions.values().flatten().zip(answered) {
                for (name, asked) in question {
                    for asked in asked {
                        results[asked.position] = match &mut answers {
                            Ok(answers) => answers
                                .remove(&(name.clone(), asked.index))
                                .unwrap_or_else(unanswered),
                            Err(error) => Err(error.clone()),
                        };
                    }
                }
            }
            pending.retain(|position| results[*position].as_ref().is_err_and(Error::is_transient));
            if pending.is_empty() || !backoff.wait() {
                return results;
            }
            let topics: BTreeSet<&str> = pending
                .iter()
                .map(|position| &*partitions[*position].topic)
                .collect();
            self.refresh(&Vec::from_iter(topics));
        }
    }

    /// A request names a partition only once, so a repeat goes into a further one. A partition
    /// without a leader gets its error in `results`.
    fn route<R: ReadOnly, T>(
        &self,
        partitions: &[&TopicPartition],
        are_first: &[bool],
        pending: &[usize],
        results: &mut [Result<T>],
    ) -> BTreeMap<NodeId, Vec<Question>> {
        let routes = lock(&self.routes);
        let mut questions: BTreeMap<NodeId, Vec<Question>> = BTreeMap::new();
        let mut next_question: HashMap<&TopicPartition, usize> = HashMap::new();
        for &position in pending {
            let partition = partitions[position];
            let leader = match routes.leader(partition) {
                Ok(leader) => leader,
                Err(error) => {
                    results[position] = Err(error);
                    continue;
                }
            };
            let asked = Asked {
                position,
                index: partition.index,
                leader,
            };
            let broker = match leader.read_replica {
                Some(replica) if R::KEY == FetchRequest::KEY => replica,
                _ => leader.broker,
            };
            let of_broker = questions.entry(broker).or_default();
            let next = next_question.entry(partition).or_default();
            if are_first.get(position) == Some(&true) {
                *next = of_broker.len();
            }
            if *next == of_broker.len() {
                of_broker.push(Question::new());
            }
            let question = &mut of_broker[*next];
            *next += 1;
            match question.last_mut() {
                Some((name, others)) if name.as_str() == &*partition.topic => others.push(asked),
                _ => question.push((topic_name(&partition.topic), vec![asked])),
            }
        }
        questions
    }
}
