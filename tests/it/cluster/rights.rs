//! Transactions and groups, with the coordinators' topics and without them.

use kafka_protocol::ResponseError::{self, TopicAuthorizationFailed};
use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeTransactionsRequest, ListTransactionsRequest, MetadataRequest,
};

use super::*;
use crate::broker::messages::delete_records;

fn front(lab: Lab, may_read_coordinators: bool) -> Front {
    let front = Front::start(lab);
    if !may_read_coordinators {
        front.fail_fetches(COORDINATORS, TopicAuthorizationFailed);
    }
    front
}

fn open_verdicts(front: &Front) -> Vec<Value> {
    column(&front.json(&["txns"]), "open_transactions", "verdict")
}

#[test]
fn a_transaction_hangs_or_is_open_by_either_evidence() {
    for may_read in [true, false] {
        let mut lab = lab_with_duplicates();
        leave_hanging(&mut lab);
        let hanging = front(lab, may_read);
        assert_eq!(open_verdicts(&hanging), ["hanging"], "{may_read}");
        hanging.state().lab.ask(&delete_records(-1), 2);
        send_orders(&mut hanging.state().lab, 300..305);
        assert_eq!(
            open_verdicts(&hanging),
            ["hanging"],
            "{may_read}, without its records"
        );

        let mut lab = lab_with_duplicates();
        begin_transaction(&mut lab);
        assert_eq!(open_verdicts(&front(lab, may_read)), ["open"], "{may_read}");
    }
}

#[test]
fn a_transaction_that_ends_or_begins_between_any_two_requests_raises_no_alarm() {
    for (may_read, kind) in [
        (true, Kind::Classic),
        (false, Kind::Classic),
        (true, Kind::Kip890),
    ] {
        let mut requests = 1;
        let mut request = 0;
        while request < requests {
            request += 1;
            let mut lab = empty_lab();
            // A transaction that is an hour old would be worth a warning.
            lab.wait(3_590_000);
            send_orders(&mut lab, 0..5);
            lab.ask(&commit_offset(5), 8);
            let producer = lab.producer(kind);
            lab.begin(producer, 0, &[&order(1000)]).unwrap();
            let front = front(lab, may_read);
            front.after(request, move |lab| {
                lab.wait(5000);
                let next = lab.end(producer, true).unwrap();
                lab.wait(5000);
                let sequence = i32::from(next.epoch == producer.epoch);
                lab.begin(next, sequence, &[&order(1001)]).unwrap();
            });
            let run = front.json(&["txns"]);
            assert_eq!(run.alarms(), [""; 0], "{may_read} {request}");
            assert_eq!(
                column(&run, "open_transactions", "verdict"),
                ["open"],
                "{may_read} {request}"
            );
            requests = front.state().seen.len();
        }
        assert!(requests > 10);
    }
}

#[test]
fn a_transaction_whose_id_may_be_hidden_is_not_called_hanging() {
    let mut lab = lab_with_duplicates();
    begin_transaction(&mut lab);
    let front = front(lab, false);
    front.edit(|_, _: ListTransactionsRequest, response| response.transaction_states.clear());
    front.edit(|_, _: DescribeTransactionsRequest, response| {
        response.transaction_states[0].error_code =
            ResponseError::TransactionalIdAuthorizationFailed.code();
    });
    let run = front.json(&["txns"]);
    assert_eq!(
        column(&run, "open_transactions", "verdict"),
        ["unconfirmed"]
    );
    assert!(not_covered(&run).contains("the ACL Describe on TransactionalId *"));
}

#[test]
fn a_transaction_whose_coordinator_may_be_down_is_not_called_hanging() {
    for (hosts, verdict) in [(vec![1], "hanging"), (vec![1, 2], "unconfirmed")] {
        let mut lab = lab_with_duplicates();
        begin_transaction(&mut lab);
        let front = Front::start(lab);
        front.edit(|_, _: ListTransactionsRequest, response| response.transaction_states.clear());
        front.edit(move |_, _: MetadataRequest, response| {
            let topics = &mut response.topics;
            topics.retain(|topic| topic.name.as_ref().unwrap().as_str() == "orders");
            for partition in topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                partition.replica_nodes = hosts.iter().map(|id| (*id).into()).collect();
            }
        });
        let run = front.json(&["txns"]);
        assert_eq!(column(&run, "open_transactions", "verdict"), [verdict]);
        let is_told = not_covered(&run).contains("a broker that is down");
        assert_eq!(is_told, verdict == "unconfirmed");
    }
}

#[test]
fn groups_come_from_the_admin_api_and_each_missing_right_is_named() {
    let front = front(lab_with_duplicates(), false);
    front.edit(|_, _: DescribeConfigsRequest, response| {
        response.results[0].error_code = TopicAuthorizationFailed.code()
    });
    let run = front.json(&["groups"]);
    assert_eq!(column(&run, "groups", "committed_offset"), [150]);
    assert_eq!(column(&run, "groups", "records_behind"), [52]);
    assert!(
        !says_ok(&front.run(&["groups"])),
        "no rewind can be seen without the history"
    );
    for right in [
        "Read on Topic __consumer_offsets",
        "DescribeConfigs on Topic orders",
    ] {
        assert!(not_covered(&run).contains(right), "{}", run.stdout);
    }
    assert_finds_duplicates(&front.json(&["dupes", "--key", "order_id"]));

    front.fail_fetches(&["orders"], TopicAuthorizationFailed);
    assert_refused(&front.run(&["dupes"]), "the ACL Read on Topic orders");
}
