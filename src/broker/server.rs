//! The broker behind a TCP port, on the real clock: a thread for each connection, and one lock.

use std::collections::BTreeMap;
use std::io::{BufReader, IoSlice, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use bytes::{Buf, Bytes};

use super::{Action, Broker, Event, Handled, Program, Reply};

const TICK: Duration = Duration::from_millis(20);
const MAX_CONNECTIONS: u64 = 1000;
/// The file descriptors that connections must leave for the log and the program.
const RESERVED_FILES: u64 = 32;
/// Events beyond this many in one tick are not told.
const MAX_UNREAD_EVENTS: usize = 10_000;
/// While responses of this size wait for their clients, a Fetch gets one batch at a time.
const BACKLOG_BYTES: usize = 32 << 20;
/// Beyond this, the connections that have not read their responses for longest are closed.
const MAX_BACKLOG_BYTES: usize = 128 << 20;

/// In milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub struct Server {
    shared: Arc<Shared>,
    address: SocketAddr,
    acceptor: JoinHandle<()>,
}

struct Shared {
    state: Mutex<State>,
    /// Wakes the connections whose responses are pending.
    changed: Condvar,
    request_max_bytes: i32,
}

struct State {
    /// An error once it has failed or stopped.
    broker: Result<Broker>,
    /// What the kill faults kill, and start again.
    program: Option<Program>,
    connections: BTreeMap<ConnectionId, Connection>,
    /// The size of all responses that are being sent.
    backlog_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ConnectionId(u64);

struct Connection {
    stream: Arc<TcpStream>,
    /// The size of the response that is being sent, or 0.
    unsent_bytes: usize,
    sending_since: Instant,
}

impl Server {
    pub fn start(listener: TcpListener, broker: Broker) -> Result<Self> {
        let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS)?;
        let max_connections = MAX_CONNECTIONS.min(files.saturating_sub(RESERVED_FILES)) as usize;
        let shared = Arc::new(Shared {
            request_max_bytes: broker.options.settings.request_max_bytes,
            changed: Condvar::new(),
            state: Mutex::new(State {
                broker: Ok(broker),
                program: None,
                connections: BTreeMap::new(),
                backlog_bytes: 0,
            }),
        });
        let accepting = Arc::clone(&shared);
        Ok(Self {
            shared,
            address: listener.local_addr()?,
            acceptor: thread::spawn(move || while accepting.accept(&listener, max_connections) {}),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Works on the broker and the program between two requests.
    pub fn with<T>(
        &self,
        work: impl FnOnce(&mut Broker, &mut Option<Program>) -> Result<T>,
    ) -> Result<T> {
        let state = &mut *self.shared.lock()?;
        match &mut state.broker {
            Ok(broker) => work(broker, &mut state.program),
            Err(failure) => Err(anyhow!("the broker cannot go on: {failure:#}")),
        }
    }

    /// Lets a moment pass, and returns what happened in it. Call it in a loop: nothing times out
    /// otherwise.
    pub fn tick(&self) -> Result<Vec<Event>> {
        thread::sleep(TICK);
        let events = self.with(|broker, _| {
            broker.tick(now()).context("the broker cannot go on")?;
            Ok(broker.take_events())
        });
        self.shared.changed.notify_all();
        events
    }

    pub fn has_connections(&self) -> Result<bool> {
        Ok(!self.shared.lock()?.connections.is_empty())
    }

    /// Closes the port and every connection, kills the program, and gives the broker back.
    pub fn stop(self) -> Result<Broker> {
        let mut state = self.shared.lock()?;
        let broker = std::mem::replace(&mut state.broker, Err(anyhow!("stopped")));
        state.program = None;
        for connection in state.connections.values() {
            _ = connection.stream.shutdown(Shutdown::Both);
        }
        drop(state);
        self.shared.changed.notify_all();
        // The acceptor sees that the broker is gone when the next client comes.
        if TcpStream::connect(self.address).is_ok() {
            _ = self.acceptor.join();
        }
        broker.context("the broker cannot go on")
    }
}

impl State {
    /// `None` if the broker is gone, or fails in this step.
    fn step<T>(
        &mut self,
        step: impl FnOnce(&mut Broker, &mut Option<Program>) -> Result<T>,
    ) -> Option<T> {
        let broker = self.broker.as_mut().ok()?;
        broker.is_backlogged = self.backlog_bytes > BACKLOG_BYTES;
        let outcome = step(broker, &mut self.program);
        broker.events.truncate(MAX_UNREAD_EVENTS);
        outcome.map_err(|failure| self.broker = Err(failure)).ok()
    }

    fn note_closed(&mut self, reason: String) {
        self.step(|broker, _| {
            broker.events.push(Event::Closed { reason });
            Ok(())
        });
    }

    /// Accounts for a response, and makes room for it.
    fn begin_sending(&mut self, id: ConnectionId, bytes: usize) -> Option<()> {
        while self.backlog_bytes > MAX_BACKLOG_BYTES {
            let sending = self
                .connections
                .iter()
                .filter(|(_, each)| each.unsent_bytes > 0);
            let (&slowest, connection) = sending.min_by_key(|(_, each)| each.sending_since)?;
            _ = connection.stream.shutdown(Shutdown::Both);
            self.end_sending(slowest);
            self.note_closed("its client does not read its responses".into());
        }
        let connection = self.connections.get_mut(&id)?;
        connection.unsent_bytes = bytes;
        connection.sending_since = Instant::now();
        self.backlog_bytes += bytes;
        Some(())
    }

    fn end_sending(&mut self, id: ConnectionId) {
        if let Some(connection) = self.connections.get_mut(&id) {
            self.backlog_bytes -= std::mem::take(&mut connection.unsent_bytes);
        }
    }
}

impl Shared {
    fn lock(&self) -> Result<MutexGuard<'_, State>> {
        self.state.lock().map_err(|_| anyhow!("the broker crashed"))
    }

    /// Waits for one client. Returns false once the broker is gone.
    fn accept(self: &Arc<Self>, listener: &TcpListener, max_connections: usize) -> bool {
        let Ok((stream, peer)) = listener.accept() else {
            // The system is out of descriptors, most likely, and some may be closed soon.
            thread::sleep(TICK);
            return true;
        };
        let Some(mut state) = self.lock().ok().filter(|state| state.broker.is_ok()) else {
            return false;
        };
        if state.connections.len() >= max_connections {
            state.note_closed(format!("{max_connections} connections are open already"));
            return true;
        }
        let last_id = state.connections.last_key_value().map_or(0, |(id, _)| id.0);
        let id = ConnectionId(last_id + 1);
        let stream = Arc::new(stream);
        let connection = Connection {
            stream: Arc::clone(&stream),
            unsent_bytes: 0,
            sending_since: Instant::now(),
        };
        let shared = Arc::clone(self);
        let spawned = thread::Builder::new().spawn(move || {
            shared.serve(id, &stream, peer);
            if let Ok(mut state) = shared.lock() {
                state.end_sending(id);
                state.connections.remove(&id);
            }
        });
        if spawned.is_ok() {
            state.connections.insert(id, connection);
        }
        true
    }

    /// Serves requests in turn, as Kafka does, until either side closes.
    fn serve(&self, id: ConnectionId, stream: &TcpStream, peer: SocketAddr) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let mut input = BufReader::new(stream);
        loop {
            let request = self.read_request(&mut input)?;
            let mut state = self.lock().ok()?;
            let Handled { reply, fault } = state.step(|broker, program| {
                let handled = broker.handle(request, peer.ip(), now())?;
                if let Some(program) = program
                    && handled.fault.is_some_and(Action::kills)
                {
                    program.restart()?;
                    broker.expel_members()?;
                }
                Ok(handled)
            })?;
            self.changed.notify_all();
            let response = match reply {
                Reply::Respond(response) => response,
                Reply::Silence => continue,
                Reply::Close => return None,
                Reply::Later(mut pending) => loop {
                    state = self.changed.wait(state).ok()?;
                    if let Some(response) = state.step(|broker, _| pending.poll(broker, now()))? {
                        break response;
                    }
                },
            };
            state.begin_sending(id, response.len())?;
            drop(state);
            if let Some(Action::Delay(ms)) = fault {
                thread::sleep(Duration::from_millis(ms.into()));
            }
            write_response(stream, response)?;
            self.lock().ok()?.end_sending(id);
        }
    }

    fn read_request(&self, input: &mut impl Read) -> Option<Bytes> {
        let mut size = [0; 4];
        input.read_exact(&mut size).ok()?;
        let size = i32::from_be_bytes(size);
        let limit = self.request_max_bytes;
        if !(0..=limit).contains(&size) {
            self.lock().ok()?.note_closed(format!(
                "a request of {size} bytes is beyond socket.request.max.bytes={limit}, \
                 or the client speaks TLS"
            ));
            return None;
        }
        let mut request = vec![0; size as usize];
        input.read_exact(&mut request).ok()?;
        Some(request.into())
    }
}

/// Writes in one system call as a rule, so that size and body share a packet.
fn write_response(mut stream: &TcpStream, response: Bytes) -> Option<()> {
    let size = (response.len() as i32).to_be_bytes();
    let mut rest = Buf::chain(&size[..], response);
    while rest.has_remaining() {
        let mut slices = [IoSlice::new(&[]); 2];
        let count = rest.chunks_vectored(&mut slices);
        match stream.write_vectored(&slices[..count]) {
            Ok(written @ 1..) => rest.advance(written),
            _ => return None,
        }
    }
    Some(())
}
