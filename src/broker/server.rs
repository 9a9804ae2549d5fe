//! The broker behind a TCP port, on the real clock: a thread for each connection, and one lock.

use std::io::{BufReader, IoSlice, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::{Buf, Bytes};

use super::{Action, Broker, Event, Handled, Program, Reply};

const TICK: Duration = Duration::from_millis(20);
/// How long the requests that a program sent just before it ended may take to be served.
const MAX_DRAIN_TICKS: u32 = 100;
const MAX_CONNECTIONS: usize = 1000;
/// Events beyond this many that nobody has read yet are not told.
const MAX_UNREAD_EVENTS: usize = 10_000;

pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub struct Server {
    shared: Arc<Shared>,
    events: Receiver<Event>,
}

struct Shared {
    state: Mutex<State>,
    /// Wakes the connections whose answers are pending.
    changed: Condvar,
    events: SyncSender<Event>,
    request_max_bytes: i32,
}

struct State {
    /// An error once it has failed or stopped.
    broker: Result<Broker>,
    program: Option<Program>,
}

impl State {
    /// `None` if the broker is gone, or fails in this step.
    fn step<T>(
        &mut self,
        step: impl FnOnce(&mut Broker, &mut Option<Program>) -> Result<T>,
    ) -> Option<T> {
        step(self.broker.as_mut().ok()?, &mut self.program)
            .map_err(|failure| self.broker = Err(failure))
            .ok()
    }
}

impl Server {
    /// The kill faults kill `program`, and start it again.
    pub fn start(listener: TcpListener, broker: Broker, program: Option<Program>) -> Self {
        let (sender, events) = mpsc::sync_channel(MAX_UNREAD_EVENTS);
        let request_max_bytes = broker.options.settings.request_max_bytes;
        let state = Mutex::new(State {
            broker: Ok(broker),
            program,
        });
        let shared = Arc::new(Shared {
            state,
            changed: Condvar::new(),
            events: sender,
            request_max_bytes,
        });
        let accepting = Arc::clone(&shared);
        thread::spawn(move || accept(&listener, &accepting));
        Self { shared, events }
    }

    /// Keeps time and tells events, until the program ends, `should_stop` says so or the broker fails.
    pub fn run(
        self,
        should_stop: impl Fn() -> bool,
        mut tell: impl FnMut(Event),
    ) -> Result<(Broker, Option<Program>)> {
        let mut ticks_since_end = 0;
        loop {
            thread::sleep(TICK);
            let mut state = self
                .shared
                .state
                .lock()
                .map_err(|_| anyhow!("the broker crashed"))?;
            let is_over = state.step(|broker, program| {
                broker.tick(now())?;
                self.shared.publish(broker);
                ticks_since_end +=
                    u32::from(program.as_mut().map_or(Ok(false), Program::has_ended)?);
                let is_drained = ticks_since_end > 1 && connections(&self.shared) == 0;
                Ok(should_stop() || is_drained || ticks_since_end > MAX_DRAIN_TICKS)
            });
            let last = (is_over != Some(false)).then(|| {
                (
                    std::mem::replace(&mut state.broker, Err(anyhow!("stopped"))),
                    state.program.take(),
                )
            });
            drop(state);
            self.events.try_iter().for_each(&mut tell);
            if let Some((broker, program)) = last {
                return Ok((broker.context("the broker cannot go on")?, program));
            }
        }
    }
}

/// Each holds a reference, as do the server and the thread that accepts them.
fn connections(shared: &Arc<Shared>) -> usize {
    Arc::strong_count(shared) - 2
}

fn accept(listener: &TcpListener, shared: &Arc<Shared>) {
    loop {
        match listener.accept() {
            Ok((stream, peer)) if connections(shared) < MAX_CONNECTIONS => {
                let shared = Arc::clone(shared);
                _ = thread::Builder::new().spawn(move || shared.converse(&stream, peer));
            }
            Ok(_) => shared.refuse(format!("{MAX_CONNECTIONS} connections are open already")),
            // Out of descriptors, most likely; some may be closed soon.
            Err(_) => thread::sleep(TICK),
        }
    }
}

impl Shared {
    fn publish(&self, broker: &mut Broker) {
        broker
            .take_events()
            .into_iter()
            .for_each(|event| _ = self.events.try_send(event));
        self.changed.notify_all();
    }

    fn refuse(&self, reason: String) {
        _ = self.events.try_send(Event::Malformed { reason });
    }

    /// Serves requests in turn, as Kafka does, until either side closes.
    fn converse(&self, stream: &TcpStream, peer: SocketAddr) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut input = BufReader::new(stream);
        loop {
            let request = self.read_request(&mut input)?;
            let mut state = self.state.lock().ok()?;
            let Handled { reply, fault } = state.step(|broker, program| {
                let handled = broker.handle(request, peer.ip(), now())?;
                if let Some(program) = program
                    .as_mut()
                    .filter(|_| handled.fault.is_some_and(Action::kills))
                {
                    program.restart()?;
                    broker.expel_members()?;
                }
                self.publish(broker);
                Ok(handled)
            })?;
            if let Some(answer) = self.wait_for(reply, state)? {
                if let Some(Action::Delay(ms)) = fault {
                    thread::sleep(Duration::from_millis(ms.into()));
                }
                write_response(stream, answer)?;
            }
        }
    }

    fn read_request(&self, input: &mut impl Read) -> Option<Bytes> {
        let mut size = [0; 4];
        input.read_exact(&mut size).ok()?;
        let (size, limit) = (i32::from_be_bytes(size), self.request_max_bytes);
        if !(0..=limit).contains(&size) {
            self.refuse(format!(
                "a request of {size} bytes is beyond socket.request.max.bytes={limit}, or is not plain Kafka"
            ));
            return None;
        }
        let mut request = vec![0; size as usize];
        input.read_exact(&mut request).ok()?;
        Some(request.into())
    }

    /// The answer, if there is to be one; `None` closes the connection.
    fn wait_for(
        &self,
        reply: Reply<Bytes>,
        mut state: MutexGuard<'_, State>,
    ) -> Option<Option<Bytes>> {
        match reply {
            Reply::Answer(answer) => Some(Some(answer)),
            Reply::Silence => Some(None),
            Reply::Close => None,
            Reply::Later(mut pending) => loop {
                state = self.changed.wait(state).ok()?;
                if let Some(answer) = state.step(|broker, _| pending.poll(broker, now()))? {
                    return Some(Some(answer));
                }
            },
        }
    }
}

/// In one system call as a rule, so that size and body share a packet.
fn write_response(mut stream: &TcpStream, response: Bytes) -> Option<()> {
    let size = (response.len() as i32).to_be_bytes();
    let mut rest = Buf::chain(&size[..], response);
    while rest.has_remaining() {
        let mut slices = [IoSlice::new(&[]); 2];
        let count = rest.chunks_vectored(&mut slices);
        let written = stream
            .write_vectored(&slices[..count])
            .ok()
            .filter(|&written| written > 0)?;
        rest.advance(written);
    }
    Some(())
}
