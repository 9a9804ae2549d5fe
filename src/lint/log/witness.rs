//! Follows the lines of a log, and pieces together each client's start.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use hashbrown::HashSet;

use super::line::{self, after};
use super::startup::Startup;
use crate::lint::Options;
use crate::lint::client::{Client, Role};
use crate::lint::document::Entry;
use crate::lint::key::{self, *};
use crate::lint::version::Version;

/// Past this many, a client is kept only if it is the first of its verdict and cause.
pub const MOST_CLIENTS: usize = 1000;
/// Starts that may be under way at once in one process, and processes in one log.
const MOST_PENDING: usize = 256;
/// How many foreign lines may interrupt a block.
const PATIENCE: usize = 20;

/// The client's complaints, and the key that each is about.
const COMPLAINTS: [(&str, &str); 7] = [
    ("Must set acks to all", ACKS),
    ("Must set retries to non-zero", RETRIES),
    ("Must set max.in.flight", IN_FLIGHT),
    ("To use the idempotent producer, max.in.flight", IN_FLIGHT),
    ("Cannot set a transactional.id without", IDEMPOTENCE),
    ("delivery.timeout.ms should be equal to or larger", DELIVERY_TIMEOUT),
    ("Cannot set transaction.timeout.ms when", TRANSACTION_TIMEOUT),
];

#[derive(Default)]
struct Process {
    /// Those that have not yet printed their version, oldest first.
    starting: Vec<Startup>,
    /// The start whose block is being printed.
    in_block: usize,
    version: Option<Version>,
}

pub struct Witness<'a> {
    file: &'a Rc<Path>,
    options: &'a Options,
    processes: BTreeMap<String, Process>,
    /// The processes inside a block, and the line at which each is given up.
    open: BTreeMap<String, usize>,
    clients: Vec<Client>,
    seen: HashSet<String>,
    has_dropped: bool,
}

impl<'a> Witness<'a> {
    pub fn new(file: &'a Rc<Path>, options: &'a Options) -> Self {
        let (processes, open, clients, seen) = Default::default();
        Self { file, options, processes, open, clients, seen, has_dropped: false }
    }

    pub fn is_in_block(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn read(&mut self, line: &str, number: usize) {
        let line = line::unescaped(line);
        let name = Some(line::process(&line))
            .filter(|name| self.processes.len() < MOST_PENDING || self.processes.contains_key(*name));
        // What looked like a container's name may be a field of the layout, which the rows of a block lack.
        let name = name.filter(|name| !name.is_empty()).or(self.open.keys().next().map(String::as_str)).unwrap_or("");
        let (name, mut process) =
            self.processes.remove_entry(name).unwrap_or_else(|| (name.into(), Process::default()));
        if let Some(start) = super::CLUES.find(&*line).map(|clue| clue.start()) {
            self.message(&name, &mut process, &line, start, number);
        }
        if self.open.contains_key(&name) {
            self.rows(&name, &mut process, &line, number);
        }
        self.open.retain(|_, deadline| *deadline > number);
        if !process.starting.is_empty() || process.version.is_some() {
            self.processes.insert(name, process);
        }
    }

    fn rows(&mut self, name: &str, process: &mut Process, line: &str, number: usize) {
        let Some(startup) = process.starting.get_mut(process.in_block) else { return };
        for (key, value) in line::rows(line) {
            if key == "client.id" && !value.is_empty() {
                startup.name = Some(value.into());
            } else if startup.role.keys().contains(&key) && value != "null" {
                startup.rows.push(Entry::new(key, value, &format!("{key} = "), self.file, number));
            }
            // Keys are sorted, and this is the last.
            if key.starts_with("value.") || startup.rows.len() > PRODUCER.len() {
                self.open.remove(name);
                return;
            }
            self.open.entry(name.into()).insert_entry(number + PATIENCE);
        }
    }

    fn message(&mut self, name: &str, process: &mut Process, line: &str, start: usize, number: usize) {
        let (message, thread) = (&line[start..], line::thread(line, start));
        let file = self.file;
        let entry = |key: &str, value: &str, lead: &str| Entry::new(key, value, lead, file, number);
        let new = |role| Startup::new(role, thread, entry("", "", ""));
        if message.starts_with("Config values:") {
            self.open.remove(name);
            let roles = [("Producer", Role::Producer), ("Consumer", Role::Consumer)];
            let Some((_, role)) = roles.into_iter().find(|(word, _)| line[..start].ends_with(word)) else { return };
            process.in_block = process.find(new(role), |startup| !startup.has_block && !startup.is_instantiated);
            process.starting[process.in_block].has_block = true;
            self.open.insert(name.into(), number + PATIENCE);
        } else if let Some(cause) =
            after(message, "Idempotence will be disabled because ").and_then(|key| key::named(key, PRODUCER))
        {
            let lead = format!("Idempotence will be disabled because {cause} is set to ");
            let is_same =
                |startup: &Startup| !startup.has_block && startup.causes.iter().all(|known| known.path != cause);
            let index = process.find(new(Role::Producer), is_same);
            process.starting[index].causes.push(entry(cause, after(message, " is set to ").unwrap_or(""), &lead));
        } else if let Some(id) = after(line, "[Producer clientId=").filter(|_| message.contains(" producer.")) {
            let is_same = |startup: &Startup| startup.name.as_deref() == Some(id) && !startup.is_instantiated;
            let index = process.find(Startup { thread: None, ..new(Role::Producer) }, is_same);
            let startup = &mut process.starting[index];
            (startup.name, startup.is_instantiated) = (Some(id.into()), true);
            startup.rows.extend(
                after(line, "transactionalId=")
                    .filter(|_| !startup.has_block && message.contains("a transactional"))
                    .map(|id| entry(TRANSACTIONAL_ID, id, "transactionalId=")),
            );
        } else if let Some(id) = after(message, "SRMSG18258: Kafka producer ") {
            let is_same = |startup: &&mut Startup| startup.name.is_none() && startup.is_on(thread);
            process.starting.iter_mut().rfind(is_same).into_iter().for_each(|startup| startup.name = Some(id.into()));
        } else if let Some(version) = after(message, "Kafka version: ").or(after(message, "Kafka version : ")) {
            process.version = version.parse().ok().map(Version::apache);
            process.starting.iter_mut().for_each(|startup| startup.version = startup.version.or(process.version));
            self.settle(name, process, |startup| startup.is_on(thread));
        } else if let Some((key, is_invalid)) = complaint(message) {
            let is_same = |startup: &Startup| startup.complaint.is_none() && !startup.is_instantiated;
            let index = process.find(Startup { thread: None, ..new(Role::Producer) }, |startup| {
                is_same(startup) && startup.could_fail_on(key)
            });
            process.starting[index].complaint = Some((key, is_invalid, entry(key, "", "")));
            self.settle(name, process, |startup| startup.complaint.is_some());
        }
        if process.starting.len() > MOST_PENDING {
            self.settle(name, process, |_| true);
        }
    }

    /// Turns the starts that are over into clients.
    fn settle(&mut self, name: &str, process: &mut Process, is_over: impl Fn(&Startup) -> bool) {
        let printing = process.starting.get(process.in_block).map(|startup| startup.anchor.line);
        for startup in process.starting.extract_if(.., |startup| is_over(startup)) {
            let client = startup.client(process.version, self.options);
            let ruling = client.ruling.as_ref().map(|ruling| (ruling.verdict, &ruling.cause));
            let kind = format!("{ruling:?}");
            let values: Vec<_> = client.settings.values().map(|setting| &setting.value).collect();
            let is_new_kind = self.seen.insert(kind.clone());
            let identity = format!("{name} {} {kind} {} {values:?}", client.name, client.version());
            if self.clients.len() >= MOST_CLIENTS && !is_new_kind {
                self.has_dropped |= !self.seen.contains(&identity);
            } else if self.seen.insert(identity) {
                self.clients.push(client);
            }
        }
        match process.starting.iter().position(|startup| Some(startup.anchor.line) == printing) {
            Some(index) => process.in_block = index,
            None => drop(self.open.remove(name)),
        }
    }

    pub fn finish(mut self) -> (Vec<Client>, bool) {
        for (name, mut process) in std::mem::take(&mut self.processes) {
            self.settle(&name, &mut process, |_| true);
        }
        self.clients.sort_by_key(|client| client.anchor.line);
        (self.clients, self.has_dropped)
    }
}

impl Process {
    /// The newest start on the same thread that `is_same` accepts; failing that, `new` joins them.
    fn find(&mut self, new: Startup, is_same: impl Fn(&Startup) -> bool) -> usize {
        let fits =
            |startup: &Startup| startup.role == new.role && startup.is_on(new.thread.as_deref()) && is_same(startup);
        self.starting.iter().rposition(fits).unwrap_or_else(|| {
            self.starting.push(new);
            self.starting.len() - 1
        })
    }
}

/// The producer key that an exception is about, and whether its value is at fault by itself.
fn complaint(message: &str) -> Option<(&'static str, bool)> {
    let text = message.strip_prefix("ConfigException: ")?;
    let conflict = COMPLAINTS.iter().find(|(complaint, _)| text.starts_with(complaint)).map(|(_, key)| (*key, false));
    let invalid = || key::named(after(text, " for configuration ")?, PRODUCER).filter(|key| *key != REQUEST_TIMEOUT);
    conflict.or_else(|| Some((invalid()?, true)))
}
