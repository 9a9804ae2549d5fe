//! A broker on a manual clock.

use super::{Broker, Handled, Options, Reply};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;
use tempfile::TempDir;

use super::messages::*;

pub struct Lab {
    broker: Option<Broker>,
    pub options: Options,
    pub directory: TempDir,
    pub now: i64,
}

impl Lab {
    /// With the topic "orders".
    pub fn new(settings: &[(&str, &str)]) -> Self {
        let mut options = Options::default();
        for (name, value) in [
            ("offsets.topic.num.partitions", "2"),
            ("transaction.state.log.num.partitions", "2"),
        ]
        .iter()
        .chain(settings)
        {
            options.settings.set(name, value).unwrap();
        }
        let mut lab = Self {
            broker: None,
            options,
            directory: tempfile::tempdir().unwrap(),
            now: 1_700_000_000_000,
        };
        lab.restart();
        lab.ask(&metadata("orders"), 12);
        lab
    }

    pub fn broker(&mut self) -> &mut Broker {
        self.broker.as_mut().unwrap()
    }

    pub fn stop(&mut self) {
        self.broker.take().unwrap().stop().unwrap();
    }

    /// After a kill, unless it was stopped.
    pub fn restart(&mut self) {
        self.broker = None;
        self.broker =
            Some(Broker::open(self.directory.path(), self.options.clone(), self.now).unwrap());
    }

    pub fn wait(&mut self, ms: i64) {
        self.now += ms;
        self.broker.as_mut().unwrap().tick(self.now).unwrap();
    }

    pub fn call<R: Request + 'static>(
        &mut self,
        request: &R,
        version: i16,
    ) -> Handled<R::Response> {
        self.broker
            .as_mut()
            .unwrap()
            .call(request, version, "test", self.now)
            .unwrap()
    }

    pub fn ask<R: Request + 'static>(&mut self, request: &R, version: i16) -> R::Response {
        let Reply::Respond(response) = self.call(request, version).reply else {
            panic!("no answer")
        };
        response
    }

    /// The answer that was to come later, if it has.
    pub fn poll<T>(&mut self, reply: &mut Reply<T>) -> Option<T> {
        let Reply::Later(pending) = reply else {
            panic!("the reply did not wait")
        };
        pending
            .poll(self.broker.as_mut().unwrap(), self.now)
            .unwrap()
    }

    pub fn producer(&mut self, kind: Kind) -> Producer {
        self.bump(Producer { kind, ..PLAIN }).unwrap()
    }

    pub fn bump(&mut self, producer: Producer) -> Outcome<Producer> {
        let given = self.ask(&producer.init(), 4);
        outcome(
            given.error_code,
            Producer {
                id: given.producer_id.0,
                epoch: given.producer_epoch,
                ..producer
            },
        )
    }

    pub fn send_batch(&mut self, producer: Producer, batch: Vec<u8>) -> Outcome<i64> {
        let written = &self
            .ask(&producer.produce("orders", batch), producer.version(12))
            .responses[0]
            .partition_responses[0];
        outcome(written.error_code, written.base_offset)
    }

    pub fn send(&mut self, producer: Producer, sequence: i32, values: &[&str]) -> Outcome<i64> {
        self.send_batch(producer, producer.batch(sequence, self.now, values))
    }

    /// Adds the partition first, if the producer's protocol asks for that.
    pub fn begin(&mut self, producer: Producer, sequence: i32, values: &[&str]) -> Outcome<i64> {
        if producer.kind == Kind::Classic {
            let added = self.ask(&producer.add("orders"), 3);
            outcome(
                added.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code,
                (),
            )?;
        }
        self.send(producer, sequence, values)
    }

    pub fn end(&mut self, producer: Producer, commit: bool) -> Outcome<Producer> {
        let ended = self.ask(&producer.end(commit), producer.version(5));
        let next = Producer {
            id: ended.producer_id.0,
            epoch: ended.producer_epoch,
            ..producer
        };
        outcome(
            ended.error_code,
            if producer.kind == Kind::Kip890 {
                next
            } else {
                producer
            },
        )
    }

    pub fn fetch(&mut self, request: &FetchRequest) -> fetch_response::PartitionData {
        self.ask(request, 12)
            .responses
            .remove(0)
            .partitions
            .remove(0)
    }

    /// The values below the last stable offset, aborted ones included.
    pub fn stable_values(&mut self, offset: i64) -> Vec<String> {
        values(&self.fetch(&fetch("orders", offset)).records.unwrap())
    }

    /// The last stable offset, the high watermark, and the first offset of each aborted transaction.
    pub fn bounds(&mut self) -> (i64, i64, Vec<i64>) {
        let data = self.fetch(&fetch("orders", 0));
        let aborted = data
            .aborted_transactions
            .unwrap()
            .iter()
            .map(|aborted| aborted.first_offset)
            .collect();
        (data.last_stable_offset, data.high_watermark, aborted)
    }

    pub fn committed(&mut self) -> Outcome<i64> {
        let partition = &self
            .ask(&fetch_offset().with_require_stable(true), 7)
            .topics[0]
            .partitions[0];
        outcome(partition.error_code, partition.committed_offset)
    }
}
