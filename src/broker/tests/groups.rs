//! Classic groups.

use bytes::Bytes;
use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::*;

use super::lab::Lab;
use super::messages::*;

fn sync(joined: &JoinGroupResponse) -> SyncGroupRequest {
    let assignments = joined.members.iter().map(|member| {
        let assignment = sync_group_request::SyncGroupRequestAssignment::default()
            .with_member_id(member.member_id.clone());
        assignment.with_assignment(Bytes::from(format!("for {}", member.member_id)))
    });
    let request = SyncGroupRequest::default()
        .with_group_id(text("billing"))
        .with_assignments(assignments.collect());
    request
        .with_generation_id(joined.generation_id)
        .with_member_id(joined.member_id.clone())
}

impl Lab {
    fn heartbeat(&mut self, joined: &JoinGroupResponse) -> Outcome<()> {
        let request = HeartbeatRequest::default()
            .with_group_id(text("billing"))
            .with_generation_id(joined.generation_id);
        outcome(
            self.ask(&request.with_member_id(joined.member_id.clone()), 4)
                .error_code,
            (),
        )
    }

    fn only_member(&mut self) -> JoinGroupResponse {
        let first_try = self.ask(&join(""), 9);
        assert_eq!(first_try.error_code, MemberIdRequired.code());
        let joined = self.ask(&join(&first_try.member_id), 9);
        assert_eq!(self.ask(&sync(&joined), 5).error_code, 0);
        joined
    }
}

#[test]
fn a_second_member_starts_a_generation_that_survives_a_kill() {
    let mut lab = Lab::new(&[]);
    let first = lab.only_member();
    let mut joining = lab.call(&join(""), 3).reply;
    assert!(lab.poll(&mut joining).is_none());
    assert_eq!(lab.heartbeat(&first), Err(RebalanceInProgress));

    let leader = lab.ask(&join(&first.member_id), 9);
    let follower = lab.poll(&mut joining).unwrap();
    assert_eq!(
        (
            leader.generation_id,
            leader.members.len(),
            follower.members.len()
        ),
        (2, 2, 0)
    );
    let mut syncing = lab.call(&sync(&follower), 5).reply;
    assert!(lab.poll(&mut syncing).is_none());
    lab.ask(&sync(&leader), 5);
    assert_eq!(
        lab.poll(&mut syncing).unwrap().assignment,
        format!("for {}", follower.member_id)
    );

    lab.restart();
    assert_eq!(
        [&first, &leader, &follower].map(|member| lab.heartbeat(member)),
        [Err(IllegalGeneration), Ok(()), Ok(())]
    );
}

#[test]
fn a_silent_member_is_dropped_and_its_commits_are_fenced() {
    let mut lab = Lab::new(&[]);
    let (zombie, producer) = (lab.only_member(), lab.producer(Kind::Kip890));
    let mut joining = lab.call(&join(""), 3).reply;
    lab.wait(10_000);
    assert!(lab.poll(&mut joining).is_none());
    lab.wait(1);
    let successor = lab.poll(&mut joining).unwrap();
    lab.ask(&sync(&successor), 5);

    let stale = successor.clone().with_generation_id(zombie.generation_id);
    for (member, expected) in [
        (zombie, Err(UnknownMemberId)),
        (stale, Err(IllegalGeneration)),
        (successor, Ok(())),
    ] {
        let plain = commit_offset(1).with_generation_id_or_member_epoch(member.generation_id);
        let code = lab
            .ask(&plain.with_member_id(member.member_id.clone()), 8)
            .topics[0]
            .partitions[0]
            .error_code;
        assert_eq!(outcome(code, ()), expected);
        let in_transaction = producer
            .commit_offset(1)
            .with_generation_id_or_member_epoch(member.generation_id);
        let code = lab
            .ask(&in_transaction.with_member_id(member.member_id), 5)
            .topics[0]
            .partitions[0]
            .error_code;
        assert_eq!(outcome(code, ()), expected);
    }
    assert_eq!(
        lab.ask(&commit_offset(1), 8).topics[0].partitions[0].error_code,
        UnknownMemberId.code()
    );
}

#[test]
fn a_member_that_never_rejoins_is_left_out_after_the_rebalance_timeout() {
    let mut lab = Lab::new(&[]);
    let stuck = lab.only_member();
    let mut joining = lab.call(&join(""), 3).reply;
    for _ in 0..12 {
        assert_eq!(
            (lab.heartbeat(&stuck), lab.poll(&mut joining)),
            (Err(RebalanceInProgress), None)
        );
        lab.wait(5000);
    }
    assert_eq!(
        (
            lab.heartbeat(&stuck),
            lab.poll(&mut joining).unwrap().members.len()
        ),
        (Err(UnknownMemberId), 1)
    );
}

#[test]
fn a_static_member_replaces_its_earlier_self() {
    let mut lab = Lab::new(&[]);
    let as_pod = |member_id: &str| join(member_id).with_group_instance_id(Some(text("pod-0")));
    let (before, after) = (lab.ask(&as_pod(""), 9), lab.ask(&as_pod(""), 9));
    assert_eq!((after.error_code, after.members.len()), (0, 1));
    assert_eq!(
        lab.ask(&as_pod(&before.member_id), 9).error_code,
        FencedInstanceId.code()
    );
    assert_eq!(
        lab.ask(&join("").with_protocol_type(text("connect")), 9)
            .error_code,
        InconsistentGroupProtocol.code()
    );
}

#[test]
fn only_an_empty_group_is_deleted() {
    let mut lab = Lab::new(&[]);
    lab.ask(&commit_offset(7), 8);
    let member = lab.only_member();
    let delete = DeleteGroupsRequest::default().with_groups_names(vec![text("billing")]);
    assert_eq!(
        (lab.ask(&delete, 2).results[0].error_code, lab.committed()),
        (NonEmptyGroup.code(), Ok(7))
    );
    lab.ask(
        &LeaveGroupRequest::default()
            .with_group_id(text("billing"))
            .with_member_id(member.member_id),
        2,
    );
    assert_eq!(lab.ask(&delete, 2).results[0].error_code, 0);
    lab.restart();
    assert_eq!(
        (
            lab.ask(&ListGroupsRequest::default(), 5).groups.len(),
            lab.committed()
        ),
        (0, Ok(-1))
    );
}
