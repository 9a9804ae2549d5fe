//! Groups under KIP-848. The epochs and errors are those that Kafka 4.3.1 gives to `interop/clients/Probe.java`.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::*;

use super::lab::Lab;
use super::messages::*;

/// A member that does as it is told, and says so in its next heartbeat.
#[derive(Clone)]
struct Member {
    id: String,
    epoch: i32,
    owned: Vec<TopicPartitions>,
}

impl Member {
    fn join(lab: &mut Lab, request: &ConsumerGroupHeartbeatRequest) -> Self {
        let mut member = Self {
            id: request.member_id.to_string(),
            epoch: 0,
            owned: Vec::new(),
        };
        member.send(lab, request).unwrap();
        member
    }

    fn send(&mut self, lab: &mut Lab, request: &ConsumerGroupHeartbeatRequest) -> Outcome<()> {
        let response = lab.ask(request, 1);
        outcome(response.error_code, ())?;
        self.epoch = response.member_epoch;
        if let Some(assignment) = response.assignment {
            let topics = assignment.topic_partitions.into_iter().map(|topic| {
                TopicPartitions::default()
                    .with_topic_id(topic.topic_id)
                    .with_partitions(topic.partitions)
            });
            self.owned = topics.collect();
        }
        Ok(())
    }

    /// Returns its epoch and partitions afterwards.
    fn beat(&mut self, lab: &mut Lab) -> Outcome<(i32, Vec<i32>)> {
        let request = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(text("invoicing"))
            .with_member_id(text(&self.id))
            .with_member_epoch(self.epoch)
            .with_topic_partitions(Some(self.owned.clone()));
        self.send(lab, &request)?;
        Ok((self.epoch, self.partitions()))
    }

    fn partitions(&self) -> Vec<i32> {
        self.owned
            .iter()
            .flat_map(|topic| topic.partitions.clone())
            .collect()
    }

    fn commit(&self, lab: &mut Lab, partition: i32) -> Outcome<()> {
        let mut request = commit_offset(1)
            .with_group_id(text("invoicing"))
            .with_member_id(text(&self.id))
            .with_generation_id_or_member_epoch(self.epoch);
        request.topics[0].partitions[0].partition_index = partition;
        outcome(lab.ask(&request, 9).topics[0].partitions[0].error_code, ())
    }
}

#[test]
fn a_partition_changes_hands_only_once_it_is_given_up_and_a_kill_forgets_no_step() {
    let mut lab = Lab::new(&[("num.partitions", "2")]);
    let lab = &mut lab;
    let by_range = |id| consumer_join(id).with_server_assignor(Some(text("range")));
    let mut a = Member::join(lab, &by_range("a"));
    assert_eq!((a.epoch, a.partitions()), (2, vec![0, 1]));
    let mut stale = a.clone();
    let mut b = Member::join(lab, &by_range("b"));
    lab.restart();
    assert_eq!(a.beat(lab), Ok((2, vec![0])));
    lab.restart();
    assert_eq!(b.beat(lab), Ok((3, vec![])));
    assert_eq!(a.commit(lab, 1), Ok(()));
    assert_eq!(a.beat(lab), Ok((3, vec![0])));
    assert_eq!(b.beat(lab), Ok((3, vec![1])));
    lab.restart();
    assert_eq!(stale.beat(lab), Err(FencedMemberEpoch));
    assert_eq!(
        [0, 1].map(|partition| stale.commit(lab, partition)),
        [Ok(()), Err(StaleMemberEpoch)]
    );

    lab.wait(45_000);
    assert_eq!(b.beat(lab), Ok((3, vec![1])));
    lab.wait(1);
    lab.restart();
    assert_eq!(b.beat(lab), Ok((4, vec![0, 1])));
    assert_eq!(a.commit(lab, 0), Err(UnknownMemberId));
    assert_eq!(lab.alarms(), [""; 0]);
}

#[test]
fn no_partition_ever_has_two_owners_and_the_shares_end_up_even() {
    const PARTITIONS: usize = 7;
    let mut lab = Lab::new(&[("num.partitions", "7")]);
    let mut random = fastrand::Rng::with_seed(848);
    let mut members: Vec<Member> = Vec::new();
    for step in 0..300 {
        let chosen = random.usize(..members.len().max(1));
        match random.u8(..10) {
            _ if members.is_empty() => {
                members.push(Member::join(&mut lab, &consumer_join("first")))
            }
            0 => {
                let by_pattern = consumer_join(&step.to_string())
                    .with_subscribed_topic_names(None)
                    .with_subscribed_topic_regex(Some(text("ord.*")));
                members.push(Member::join(&mut lab, &by_pattern));
            }
            1 => {
                let mut leaving = members.remove(chosen);
                leaving.epoch = -1;
                leaving.beat(&mut lab).unwrap();
            }
            _ => _ = members[chosen].beat(&mut lab).unwrap(),
        }
        let owned: Vec<_> = members.iter().flat_map(Member::partitions).collect();
        assert_eq!(
            BTreeSet::from_iter(&owned).len(),
            owned.len(),
            "step {step}"
        );
        if step % 30 == 0 && !members.is_empty() {
            for position in (0..members.len()).cycle().take(3 * members.len()) {
                members[position].beat(&mut lab).unwrap();
            }
            let shares: Vec<_> = members
                .iter()
                .map(|member| member.partitions().len())
                .collect();
            assert_eq!(shares.iter().sum::<usize>(), PARTITIONS);
            assert!(
                shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1,
                "{shares:?}"
            );
        }
    }
}

#[test]
fn an_empty_group_changes_its_protocol_and_keeps_its_offsets() {
    let mut lab = Lab::new(&[]);
    let kind = |lab: &mut Lab| {
        lab.ask(&ListGroupsRequest::default(), 5).groups[0]
            .group_type
            .to_string()
    };
    let in_billing = consumer_join("a").with_group_id(text("billing"));
    lab.ask(&commit_offset(7), 8);
    lab.ask(&in_billing, 1);
    assert_eq!(
        lab.ask(&join(""), 3).error_code,
        InconsistentGroupProtocol.code()
    );
    lab.restart();
    assert_eq!(
        (kind(&mut lab), lab.committed()),
        ("consumer".into(), Ok(7))
    );

    lab.ask(&in_billing.with_member_epoch(-1), 1);
    assert_eq!(lab.ask(&join(""), 3).generation_id, 1);
    lab.restart();
    assert_eq!((kind(&mut lab), lab.committed()), ("classic".into(), Ok(7)));
}
