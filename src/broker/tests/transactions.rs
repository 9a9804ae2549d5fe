//! Both transaction protocols. The errors are those of Kafka's `TransactionCoordinator`.

use std::fs;

use crate::format::Batch;
use kafka_protocol::ResponseError::*;

use super::lab::Lab;
use super::messages::*;

const PROTOCOLS: [Kind; 2] = [Kind::Classic, Kind::Kip890];

#[test]
fn readers_stop_at_an_open_transaction_and_learn_of_aborted_ones() {
    for kind in PROTOCOLS {
        let mut lab = Lab::new(&[]);
        let first = lab.producer(kind);
        lab.send(PLAIN, -1, &["before"]).unwrap();
        lab.begin(first, 0, &["aborted"]).unwrap();
        lab.send(PLAIN, -1, &["behind"]).unwrap();
        lab.restart();
        assert_eq!(
            (lab.bounds(), lab.stable_values(0)),
            ((1, 3, vec![]), vec!["before".into()])
        );

        let second = lab.end(first, false).unwrap();
        assert_eq!(second.epoch, i16::from(kind == Kind::Kip890));
        lab.begin(second, (kind == Kind::Classic).into(), &["committed"])
            .unwrap();
        lab.end(second, true).unwrap();
        lab.restart();
        assert_eq!(lab.bounds(), (6, 6, vec![1]));
        assert_eq!(
            lab.fetch(&fetch("orders", 4)).aborted_transactions,
            Some(vec![])
        );
        assert_eq!(lab.alarms(), [""; 0]);
    }
}

#[test]
fn a_repeated_end_succeeds_and_the_opposite_one_does_not() {
    for (kind, commit) in PROTOCOLS
        .into_iter()
        .flat_map(|kind| [(kind, true), (kind, false)])
    {
        let mut lab = Lab::new(&[]);
        let producer = lab.producer(kind);
        assert_eq!(lab.end(producer, true), Err(InvalidTxnState));
        lab.begin(producer, 0, &["a"]).unwrap();
        let next = lab.end(producer, commit).unwrap();
        lab.restart();
        assert_eq!(lab.end(producer, commit), Ok(next));
        assert_eq!(lab.end(producer, !commit), Err(InvalidTxnState));
        assert_eq!(lab.bounds().1, 2);
    }
}

#[test]
fn a_successor_aborts_and_fences_a_zombie() {
    for kind in PROTOCOLS {
        let mut lab = Lab::new(&[]);
        let zombie = lab.producer(kind);
        lab.begin(zombie, 0, &["a"]).unwrap();
        assert_eq!(lab.producer(kind), Producer { epoch: 2, ..zombie });
        assert_eq!(lab.bounds(), (2, 2, vec![0]));
        assert_eq!(lab.send(zombie, 1, &["b"]), Err(InvalidProducerEpoch));
        assert_eq!(lab.end(zombie, true), Err(ProducerFenced));
        assert_eq!(
            lab.ask(&zombie.end(true), 1).error_code,
            InvalidProducerEpoch.code()
        );
        assert_eq!(lab.bump(zombie), Err(ProducerFenced));
    }
}

#[test]
fn a_repeated_epoch_bump_gives_the_same_epoch() {
    let mut lab = Lab::new(&[]);
    let producer = lab.producer(Kind::Classic);
    assert_eq!(
        [lab.bump(producer), lab.bump(producer)],
        [Ok(Producer {
            epoch: 1,
            ..producer
        }); 2]
    );
}

#[test]
fn a_producer_that_bumps_its_epoch_in_a_transaction_gets_the_next_one() {
    for kind in PROTOCOLS {
        let mut lab = Lab::new(&[]);
        let producer = lab.producer(kind);
        lab.begin(producer, 0, &["a"]).unwrap();
        let next = lab.bump(producer).unwrap();
        assert_eq!((next.epoch, lab.bounds()), (1, (2, 2, vec![0])));
        assert_eq!(lab.begin(next, 0, &["b"]), Ok(2));
    }
}

#[test]
fn a_transaction_times_out() {
    for (kind, error) in [
        (Kind::Classic, ProducerFenced),
        (Kind::Kip890, InvalidTxnState),
    ] {
        let mut lab = Lab::new(&[]);
        let producer = lab.producer(kind);
        lab.begin(producer, 0, &["a"]).unwrap();
        lab.wait(10_000);
        lab.restart();
        assert_eq!(lab.bounds(), (0, 1, vec![]));
        lab.wait(1);
        assert_eq!(lab.bounds(), (2, 2, vec![0]));
        assert_eq!(lab.end(producer, true), Err(error));
        assert_eq!(
            lab.ask(&producer.init().with_transaction_timeout_ms(900_001), 4)
                .error_code,
            InvalidTransactionTimeout.code()
        );
    }
}

#[test]
fn a_kill_between_the_decision_and_the_marker_still_commits() {
    let mut lab = Lab::new(&[("transaction.state.log.num.partitions", "1")]);
    let producer = lab.producer(Kind::Kip890);
    lab.begin(producer, 0, &["a"]).unwrap();
    lab.end(producer, true).unwrap();
    for partition in ["orders-0", "__transaction_state-0"] {
        let segment = lab
            .directory
            .path()
            .join(partition)
            .join("00000000000000000000.log");
        let bytes = fs::read(&segment).unwrap();
        fs::write(
            segment,
            &bytes[..bytes.len() - Batch::all(&bytes).last().unwrap().bytes.len()],
        )
        .unwrap();
    }
    lab.restart();
    assert_eq!(lab.bounds(), (2, 2, vec![]));
}

#[test]
fn a_producer_whose_epochs_run_out_gets_a_new_id() {
    let mut lab = Lab::new(&[("log.index.interval.bytes", "1000000")]);
    let mut last = lab.producer(Kind::Kip890);
    while last.epoch < i16::MAX - 1 {
        last = lab.bump(last).unwrap();
    }
    lab.begin(last, 0, &["a"]).unwrap();
    let next = lab.end(last, true).unwrap();
    assert_eq!((next.id, next.epoch), (last.id + 1, 0));
    assert_eq!(lab.end(last, true), Ok(next));
    assert_eq!(
        (lab.bounds(), lab.begin(next, 0, &["b"])),
        ((2, 2, vec![]), Ok(2))
    );
}

#[test]
fn offsets_take_effect_with_their_transaction() {
    let mut lab = Lab::new(&[]);
    let mut producer = lab.producer(Kind::Kip890);
    for (offset, commit, plain, expected) in [
        (10, true, None, 10),
        (20, false, None, 10),
        (30, true, Some(25), 25),
    ] {
        assert_eq!(
            lab.ask(&producer.commit_offset(offset), 5).topics[0].partitions[0].error_code,
            0
        );
        plain.map(|offset| lab.ask(&commit_offset(offset), 8));
        lab.restart();
        assert_eq!(lab.committed(), Err(UnstableOffsetCommit));
        producer = lab.end(producer, commit).unwrap();
        assert_eq!(lab.committed(), Ok(expected));
    }
}
