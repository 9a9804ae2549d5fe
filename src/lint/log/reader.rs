//! Follows the lines of a log, and pieces together each client's start.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use hashbrown::HashSet;

use super::line::{self, Line, after};
use super::process::Process;
use super::startup::Startup;
use crate::lint::Options;
use crate::lint::client::Client;
use crate::lint::document::Entry;
use crate::lint::key::PRODUCER;

/// Past this many, a client is kept only if it is the first of its verdict and cause.
pub const MOST_CLIENTS: usize = 1000;
/// Starts that may be under way at once in one process, and processes in one log.
const MOST_PENDING: usize = 256;
/// How many foreign lines may interrupt a block.
const MOST_FOREIGN_LINES: usize = 20;

pub struct LogReader<'a> {
    file: &'a Arc<Path>,
    options: &'a Options,
    processes: BTreeMap<String, Process>,
    /// The processes inside a block, and the line at which each is given up.
    open: BTreeMap<String, usize>,
    clients: Vec<Client>,
    seen: HashSet<String>,
    has_dropped: bool,
}

impl<'a> LogReader<'a> {
    pub fn new(file: &'a Arc<Path>, options: &'a Options) -> Self {
        Self {
            file,
            options,
            processes: BTreeMap::new(),
            open: BTreeMap::new(),
            clients: Vec::new(),
            seen: HashSet::new(),
            has_dropped: false,
        }
    }

    pub fn is_in_block(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn read(&mut self, line: &str, number: usize) {
        let line = line::unescaped(line);
        let name = line::process(&line).filter(|name| {
            self.processes.len() < MOST_PENDING || self.processes.contains_key(*name)
        });
        // What looked like a container's name may be a field of the layout, which the rows of a block lack.
        let name = name
            .or(self.open.keys().next().map(String::as_str))
            .unwrap_or("-");
        let (name, mut process) = self
            .processes
            .remove_entry(name)
            .unwrap_or_else(|| (name.into(), Process::default()));
        if let Some(start) = super::CLUES.find(&*line).map(|clue| clue.start()) {
            let thread = line::thread(&line, start);
            self.message(
                &name,
                &mut process,
                &Line {
                    text: &line,
                    start,
                    thread,
                    file: self.file,
                    number,
                },
            );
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
        let Some(startup) = process.starting.get_mut(process.in_block) else {
            return;
        };
        for (key, value) in line::rows(line) {
            if key == "client.id" && !value.is_empty() {
                startup.name = Some(value.into());
            } else if startup.role.keys().contains(&key) && value != "null" {
                startup.rows.push(Entry::new(
                    key,
                    value,
                    &format!("{key} = "),
                    self.file,
                    number,
                ));
            }
            // Keys are sorted, and this is the last.
            if key.starts_with("value.") || startup.rows.len() > PRODUCER.len() {
                self.open.remove(name);
                return;
            }
            self.open
                .entry(name.into())
                .insert_entry(number + MOST_FOREIGN_LINES);
        }
    }

    fn message(&mut self, name: &str, process: &mut Process, line: &Line<'_>) {
        if line.message().starts_with("Config values:") {
            self.open.remove(name);
            if process.begin_block(line) {
                self.open
                    .insert(name.into(), line.number + MOST_FOREIGN_LINES);
            }
        } else if let Some(version) =
            after(line.message(), "Kafka version: ").or(after(line.message(), "Kafka version : "))
        {
            process.identify(version);
            self.settle(name, process, |startup| startup.is_on(line.thread));
        } else if process.complain(line) {
            self.settle(name, process, |startup| startup.complaint.is_some());
        } else {
            process.disable(line);
            process.instantiate(line);
            process.name_channel(line);
        }
        if process.starting.len() > MOST_PENDING {
            self.settle(name, process, |_| true);
        }
    }

    /// Turns the starts that are over into clients.
    fn settle(&mut self, name: &str, process: &mut Process, is_over: impl Fn(&Startup) -> bool) {
        let printing = process
            .starting
            .get(process.in_block)
            .map(|startup| startup.anchor.line);
        for startup in process.starting.extract_if(.., |startup| is_over(startup)) {
            let client = startup.client(process.version, self.options);
            let ruling = client
                .ruling
                .as_ref()
                .map(|ruling| (ruling.verdict, &ruling.cause));
            let kind = format!("{ruling:?}");
            let values: Vec<_> = client
                .settings
                .values()
                .map(|setting| &setting.value)
                .collect();
            let is_new_kind = self.seen.insert(kind.clone());
            let identity = format!(
                "{name} {} {kind} {} {values:?}",
                client.name,
                client.version()
            );
            if self.clients.len() >= MOST_CLIENTS && !is_new_kind {
                self.has_dropped |= !self.seen.contains(&identity);
            } else if self.seen.insert(identity) {
                self.clients.push(client);
            }
        }
        match process
            .starting
            .iter()
            .position(|startup| Some(startup.anchor.line) == printing)
        {
            Some(index) => process.in_block = index,
            None => drop(self.open.remove(name)),
        }
    }

    pub fn finish(mut self) -> super::Started {
        for (name, mut process) in std::mem::take(&mut self.processes) {
            self.settle(&name, &mut process, |_| true);
        }
        self.clients.sort_by_key(|client| client.anchor.line);
        super::Started {
            clients: self.clients,
            has_dropped: self.has_dropped,
        }
    }
}
