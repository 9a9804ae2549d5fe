//! The clients that are starting in one process, and what each line of its log says of them.

use super::line::{Line, after};
use super::startup::{Complaint, Startup};
use crate::lint::client::Role;
use crate::lint::key::{self, *};
use crate::lint::version::Version;

/// The client's complaints, and the key that each is about.
const COMPLAINTS: [(&str, &str); 7] = [
    ("Must set acks to all", ACKS),
    ("Must set retries to non-zero", RETRIES),
    ("Must set max.in.flight", IN_FLIGHT),
    ("To use the idempotent producer, max.in.flight", IN_FLIGHT),
    ("Cannot set a transactional.id without", IDEMPOTENCE),
    (
        "delivery.timeout.ms should be equal to or larger",
        DELIVERY_TIMEOUT,
    ),
    (
        "Cannot set transaction.timeout.ms when",
        TRANSACTION_TIMEOUT,
    ),
];

#[derive(Default)]
pub struct Process {
    /// Those that have not yet printed their version, oldest first.
    pub starting: Vec<Startup>,
    /// The start whose block is being printed.
    pub in_block: usize,
    pub version: Option<Version>,
}

impl Process {
    /// False for the block of anything but a producer or a consumer.
    pub fn begin_block(&mut self, line: &Line<'_>) -> bool {
        let roles = [("Producer", Role::Producer), ("Consumer", Role::Consumer)];
        let Some((_, role)) = roles
            .into_iter()
            .find(|(word, _)| line.text[..line.start].ends_with(word))
        else {
            return false;
        };
        self.in_block = self.find(Startup::new(role, line), |startup| {
            !startup.has_block && !startup.is_instantiated
        });
        self.starting[self.in_block].has_block = true;
        true
    }

    pub fn disable(&mut self, line: &Line<'_>) {
        const BECAUSE: &str = "Idempotence will be disabled because ";
        let Some(cause) = after(line.message(), BECAUSE).and_then(|key| key::named(key, PRODUCER))
        else {
            return;
        };
        let is_same = |startup: &Startup| {
            !startup.has_block && startup.causes.iter().all(|known| known.path != cause)
        };
        let index = self.find(Startup::new(Role::Producer, line), is_same);
        let value = after(line.message(), " is set to ").unwrap_or("");
        self.starting[index].causes.push(line.entry(
            cause,
            value,
            &format!("{BECAUSE}{cause} is set to "),
        ));
    }

    pub fn instantiate(&mut self, line: &Line<'_>) {
        let is_transactional = line
            .message()
            .starts_with("Instantiated a transactional producer");
        let is_on = is_transactional
            || line
                .message()
                .starts_with("Instantiated an idempotent producer");
        if !is_on {
            return;
        }
        let Some(id) = after(line.text, "[Producer clientId=") else {
            return;
        };
        let is_same =
            |startup: &Startup| startup.name.as_deref() == Some(id) && !startup.is_instantiated;
        let index = self.find(
            Startup {
                thread: None,
                ..Startup::new(Role::Producer, line)
            },
            is_same,
        );
        let startup = &mut self.starting[index];
        startup.name = Some(id.into());
        startup.is_instantiated = true;
        if is_transactional
            && !startup.has_block
            && let Some(id) = after(line.text, "transactionalId=")
        {
            startup
                .rows
                .push(line.entry(TRANSACTIONAL_ID, id, "transactionalId="));
        }
    }

    /// Quarkus prints no block, so only SmallRye names the producer.
    pub fn name_channel(&mut self, line: &Line<'_>) {
        let Some(id) = after(line.message(), "SRMSG18258: Kafka producer ") else {
            return;
        };
        if let Some(startup) = self
            .starting
            .iter_mut()
            .rfind(|startup| startup.name.is_none() && startup.is_on(line.thread))
        {
            startup.name = Some(id.into());
        }
    }

    pub fn identify(&mut self, version: &str) {
        self.version = version.parse().ok().map(Version::apache);
        self.starting
            .iter_mut()
            .for_each(|startup| startup.version = startup.version.or(self.version));
    }

    /// False if the line is no exception about a producer's settings.
    pub fn complain(&mut self, line: &Line<'_>) -> bool {
        let Some(complaint) = complaint(line) else {
            return false;
        };
        let is_same =
            |startup: &Startup| !startup.is_instantiated && startup.could_fail_on(complaint.key);
        let index = self.find(
            Startup {
                thread: None,
                ..Startup::new(Role::Producer, line)
            },
            is_same,
        );
        self.starting[index].complaint = Some(complaint);
        true
    }

    /// The newest start on the same thread that `is_same` accepts; failing that, `new` joins them.
    fn find(&mut self, new: Startup, is_same: impl Fn(&Startup) -> bool) -> usize {
        let fits = |startup: &Startup| {
            startup.role == new.role && startup.is_on(new.thread.as_deref()) && is_same(startup)
        };
        self.starting.iter().rposition(fits).unwrap_or_else(|| {
            self.starting.push(new);
            self.starting.len() - 1
        })
    }
}

/// The `ConfigException` in a line, if it is about a producer's key.
fn complaint(line: &Line<'_>) -> Option<Complaint> {
    let text = line.message().strip_prefix("ConfigException: ")?;
    let conflict = COMPLAINTS
        .iter()
        .find(|(complaint, _)| text.starts_with(complaint))
        .map(|(_, key)| *key);
    let invalid = || {
        key::named(after(text, " for configuration ")?, PRODUCER)
            .filter(|key| *key != REQUEST_TIMEOUT)
    };
    let key = conflict.or_else(invalid)?;
    Some(Complaint {
        key,
        is_invalid: conflict.is_none(),
        line: line.entry(key, "", ""),
    })
}
