//! What each fault does, and what it hits.

use crate::broker::{Action, Event, Fault, Reply};
use kafka_protocol::ResponseError::{self, *};

use super::lab::Lab;
use super::messages::*;

fn with_faults(faults: &[&str], settings: &[(&str, &str)]) -> Lab {
    let mut lab = Lab::new(settings);
    faults
        .iter()
        .for_each(|fault| lab.broker().add_fault(fault.parse().unwrap()));
    lab
}

#[test]
fn each_action_decides_whether_a_write_lands_and_what_its_client_hears() {
    for (fault, lands, answer) in [
        ("delay=600ms", true, Some(Ok(()))),
        ("lose-answer", true, None),
        ("drop", false, None),
        (
            "error=not_leader_or_follower",
            false,
            Some(Err(NotLeaderOrFollower)),
        ),
        (
            "error-after=20",
            true,
            Some(Err(NotEnoughReplicasAfterAppend)),
        ),
        ("hold", true, Some(Ok(()))),
    ] {
        let mut lab = with_faults(&[fault], &[]);
        let handled = lab.call(
            &PLAIN.produce("orders", PLAIN.batch(-1, lab.now, &["a"])),
            9,
        );
        let heard = match handled.reply {
            Reply::Respond(response) => Some(outcome(
                response.responses[0].partition_responses[0].error_code,
                (),
            )),
            _ => None,
        };
        assert_eq!((lab.bounds().1 == 1, heard), (lands, answer), "{fault}");
        // Only a transaction has a marker to wait for.
        assert_eq!(
            handled.fault,
            Some(fault.parse::<Fault>().unwrap().action).filter(|action| *action != Action::Hold)
        );
    }
}

/// Which of some writes, to "other" and "orders" in turn, a fault hits.
fn hits(fault: &str, writes: usize) -> Vec<usize> {
    let mut lab = with_faults(&[fault], &[]);
    let write =
        |number: usize| PLAIN.produce(["other", "orders"][number % 2], PLAIN.batch(-1, 0, &["a"]));
    (0..writes)
        .filter(|&number| lab.call(&write(number), 9).fault.is_some())
        .collect()
}

#[test]
fn a_fault_is_aimed_by_type_topic_count_and_chance() {
    assert_eq!(hits("drop", 8), [0]);
    assert_eq!(hits("drop,nth=3,count=2", 8), [2, 3]);
    assert_eq!(hits("Drop, topic=orders, nth=2, count=all", 8), [3, 5, 7]);
    assert_eq!(hits("drop,request=Fetch,count=all", 8), [0; 0]);
    assert!((30..70).contains(&hits("drop,chance=0.25", 200).len()));
    assert_eq!(hits("drop,chance=0.25", 200), hits("drop,chance=0.25", 200));
}

#[test]
fn a_kill_aims_at_the_request_that_makes_an_offset_count() {
    for (fault, after_plain, after_transaction) in [
        ("kill-before,count=2", -1, Err(UnstableOffsetCommit)),
        ("kill-after,count=2", 5, Ok(9)),
    ] {
        let mut lab = with_faults(&[fault], &[]);
        assert!(lab.call(&commit_offset(5), 8).fault.is_some());
        assert_eq!(lab.committed(), Ok(after_plain));

        let producer = lab.producer(Kind::Kip890);
        lab.begin(producer, 0, &["no offsets in this transaction"])
            .unwrap();
        let producer = lab.end(producer, true).unwrap();
        lab.ask(&producer.commit_offset(9), 5);
        assert!(matches!(
            lab.call(&producer.end(true), 5).reply,
            Reply::Close
        ));
        assert_eq!(lab.committed(), after_transaction);
    }
}

#[test]
fn a_held_write_hangs_only_under_the_classic_protocol_without_verification() {
    let run = |kind, verifies| -> (Result<i64, ResponseError>, bool) {
        let mut lab = with_faults(
            &["hold"],
            &[("transaction.partition.verification.enable", verifies)],
        );
        let producer = lab.producer(kind);
        assert_eq!(lab.begin(producer, 0, &["late"]), Err(UnknownServerError));
        assert_eq!(lab.bounds().1, 0);
        lab.end(producer, false).unwrap();
        lab.wait(60_000);
        let Some(Event::Released { outcome, .. }) = lab.broker().take_events().pop() else {
            panic!("still held")
        };
        let (stable, end, _) = lab.bounds();
        (outcome, stable < end)
    };
    assert_eq!(run(Kind::Classic, "false"), (Ok(1), true));
    assert_eq!(
        run(Kind::Classic, "true"),
        (Err(TransactionAbortable), false)
    );
    assert_eq!(
        run(Kind::Kip890, "false"),
        (Err(InvalidProducerEpoch), false)
    );
}
