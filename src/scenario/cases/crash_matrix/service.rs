//! A consumer with a database and an outside API. Each design is an order of steps, and each crash
//! a moment between them.

use std::collections::BTreeSet;

use Step::*;
use anyhow::Result;

use crate::broker::TopicPartition;
use crate::scenario::{Consumer, Isolation, Payment, Stage};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Validate,
    /// Begins a database transaction, and inserts the row.
    Insert,
    CommitDatabase,
    /// The side effect.
    Charge,
    RecordCharge,
    CommitOffset,
}

pub struct Design {
    pub name: &'static str,
    steps: [Step; 6],
    /// Whether the row's transaction also notes the message id, so that a known one is skipped.
    has_inbox: bool,
    /// Whether the API is given the message id, and ignores one that it knows.
    has_idempotency_key: bool,
    /// Whether the row's transaction also notes the charge to make, so that a start finishes it.
    has_outbox: bool,
}

const COMMIT_LAST: Design = Design {
    name: "commit-last",
    steps: [
        Validate,
        Insert,
        CommitDatabase,
        Charge,
        RecordCharge,
        CommitOffset,
    ],
    has_inbox: false,
    has_idempotency_key: false,
    has_outbox: false,
};
const INBOX: Design = Design {
    name: "inbox",
    has_inbox: true,
    ..COMMIT_LAST
};

pub const DESIGNS: [Design; 5] = [
    Design {
        name: "commit-first",
        steps: [
            Validate,
            CommitOffset,
            Insert,
            CommitDatabase,
            Charge,
            RecordCharge,
        ],
        ..COMMIT_LAST
    },
    COMMIT_LAST,
    INBOX,
    Design {
        name: "inbox-key",
        has_idempotency_key: true,
        ..INBOX
    },
    Design {
        name: "outbox",
        steps: [
            Validate,
            Insert,
            CommitDatabase,
            CommitOffset,
            Charge,
            RecordCharge,
        ],
        has_outbox: true,
        ..INBOX
    },
];

pub struct Mishap {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether the consumer crashes, given the steps that it has done and the next. With none, the
    /// message comes twice.
    moment: Option<fn(&[Step], Step) -> bool>,
}

pub const MISHAPS: [Mishap; 6] = [
    Mishap {
        name: "A",
        description: "before validating",
        moment: Some(|_, next| next == Validate),
    },
    Mishap {
        name: "B",
        description: "inside its database transaction",
        moment: Some(|_, next| next == CommitDatabase),
    },
    Mishap {
        name: "C",
        description: "after the database commit, before the offset commit",
        moment: Some(|done, next| done.contains(&CommitDatabase) && next == CommitOffset),
    },
    Mishap {
        name: "D",
        description: "after the offset commit, before the database commit or the side effect",
        moment: Some(|done, _| done.contains(&CommitOffset) && !done.contains(&Charge)),
    },
    Mishap {
        name: "E",
        description: "after the side effect, before recording it",
        moment: Some(|_, next| next == RecordCharge),
    },
    Mishap {
        name: "twice",
        description: "gets one message id twice",
        moment: None,
    },
];

impl Mishap {
    /// `None` if the design does not have this moment.
    fn steps_before_crash(&self, design: &Design) -> Option<usize> {
        let is_moment = self.moment?;
        (0..design.steps.len()).find(|&done| is_moment(&design.steps[..done], design.steps[done]))
    }

    pub fn is_crash(&self) -> bool {
        self.moment.is_some()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub duplicate_deliveries: u64,
    pub duplicate_skips: u64,
    /// Messages whose database commit no offset commit followed.
    pub ack_failures: u64,
    pub duplicate_side_effects: u64,
    pub failed_transactions: u64,
}

/// All that outlives a crash.
#[derive(Default)]
pub struct Service {
    /// The database's table.
    pub rows: Vec<Payment>,
    /// What the outside API has done.
    pub charges: Vec<Payment>,
    pub counts: Counts,
    /// Whether the crash came before the row or the charge. `None` if it never came.
    pub left_work_undone: Option<bool>,
    recorded_charges: BTreeSet<String>,
    delivered: BTreeSet<String>,
}

impl Service {
    /// Consumes a partition to its end, and crashes once while it handles the `victim`, if the
    /// design has that moment.
    pub fn run(
        stage: &mut Stage,
        group: &str,
        partition: &TopicPartition,
        design: &Design,
        mishap: &Mishap,
        victim: &Payment,
    ) -> Result<Self> {
        let mut service = Self::default();
        let mut consumer = Consumer::start(stage, group, partition, Isolation::ReadCommitted)?;
        while let Some(payment) = consumer.poll(stage, 1)?.pop() {
            let is_due = payment.order_id == victim.order_id && service.left_work_undone.is_none();
            let crash = if is_due {
                mishap.steps_before_crash(design)
            } else {
                None
            };
            let done = &design.steps[..crash.unwrap_or(design.steps.len())];
            service.handle(design, done, &payment, || consumer.commit(stage))?;
            if crash.is_some() {
                service.recover(design, done);
                consumer = Consumer::start(stage, group, partition, Isolation::ReadCommitted)?;
            }
        }
        Ok(service)
    }

    fn handle(
        &mut self,
        design: &Design,
        steps: &[Step],
        payment: &Payment,
        mut commit_offset: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        self.counts.duplicate_deliveries +=
            u64::from(!self.delivered.insert(payment.order_id.clone()));
        let mut uncommitted = None;
        for step in steps {
            match step {
                Validate => {}
                Insert if design.has_inbox && holds(&self.rows, payment) => {
                    self.counts.duplicate_skips += 1
                }
                Insert => uncommitted = Some(payment.clone()),
                CommitDatabase => self.rows.extend(uncommitted.take()),
                Charge => self.charge(design, payment),
                RecordCharge => _ = self.recorded_charges.insert(payment.order_id.clone()),
                CommitOffset => commit_offset()?,
            }
        }
        self.counts.failed_transactions += u64::from(uncommitted.is_some());
        Ok(())
    }

    fn charge(&mut self, design: &Design, payment: &Payment) {
        let is_known_done = design.has_inbox && self.recorded_charges.contains(&payment.order_id);
        let is_repeat = holds(&self.charges, payment);
        if !(is_known_done || is_repeat && design.has_idempotency_key) {
            self.counts.duplicate_side_effects += u64::from(is_repeat);
            self.charges.push(payment.clone());
        }
    }

    fn recover(&mut self, design: &Design, done: &[Step]) {
        self.left_work_undone = Some(!done.contains(&Charge));
        self.counts.ack_failures +=
            u64::from(done.contains(&CommitDatabase) && !done.contains(&CommitOffset));
        if !design.has_outbox {
            return;
        }
        for payment in &self.rows.clone() {
            self.charge(design, payment);
            self.recorded_charges.insert(payment.order_id.clone());
        }
    }
}

fn holds(payments: &[Payment], wanted: &Payment) -> bool {
    payments
        .iter()
        .any(|payment| payment.order_id == wanted.order_id)
}
