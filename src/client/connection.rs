//! One connection to one broker: TCP, TLS, the choice of versions, SASL, and then requests.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::bail;
use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::buffers::Buffers;
use super::error::check;
use super::requests::ReadOnly;
use super::sasl::Mechanism;
use super::{Address, Config, Error, Result, lock, tls};

/// Above the largest batch that eos reads, with room for the rest of a Fetch response.
const MAX_RESPONSE_BYTES: usize = 512 << 20;
/// A connection is replaced after this part of its SASL session, before the broker would close it.
const SESSION_FACTOR: f64 = 0.8;
pub const CLOSED: &str = "it closed the connection";

/// How every connection is made.
pub struct Connector {
    tls: Option<Arc<ClientConfig>>,
    sasl: Option<Mechanism>,
    client_id: StrBytes,
    /// For each step up to the first request.
    setup_timeout: Duration,
    request_timeout: Duration,
    buffers: Buffers,
    /// The shortest time in which any broker has answered ApiVersions.
    round_trip: Mutex<Duration>,
}

pub struct Connection {
    stream: Stream,
    client_id: StrBytes,
    versions: Vec<ApiVersion>,
    correlation_id: i32,
    replace_at: Option<Instant>,
    buffers: Buffers,
}

enum Stream {
    Plain(TcpStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
}

impl Connector {
    pub fn of(config: &Config) -> anyhow::Result<Self> {
        let setting = config.get(&["security.protocol"]);
        let protocol = setting.map(|setting| setting.value.to_uppercase());
        let protocol = protocol.as_deref().unwrap_or("PLAINTEXT");
        if let Some(setting) = setting
            && !["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].contains(&protocol)
        {
            bail!("{setting} is none of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL");
        }
        let client_id = config.text(&["client.id"]).unwrap_or("eos");
        Ok(Self {
            tls: protocol
                .ends_with("SSL")
                .then(|| tls::client_config(config))
                .transpose()?,
            sasl: protocol
                .starts_with("SASL")
                .then(|| Mechanism::of(config))
                .transpose()?,
            buffers: Buffers::default(),
            round_trip: Mutex::new(Duration::MAX),
            client_id: StrBytes::from_string(client_id.into()),
            setup_timeout: config.duration(
                &["socket.connection.setup.timeout.ms"],
                Duration::from_secs(5),
            )?,
            request_timeout: config.duration(
                &["request.timeout.ms", "socket.timeout.ms"],
                Duration::from_secs(30),
            )?,
        })
    }

    pub fn connect(&self, address: &Address) -> Result<Connection> {
        let mut connection = self.greet(address)?;
        if let Some(mechanism) = &self.sasl {
            connection.authenticate(mechanism, address)?;
        }
        set_timeout(connection.stream.socket(), self.request_timeout)?;
        Ok(connection)
    }

    pub fn round_trip(&self) -> Duration {
        *lock(&self.round_trip)
    }

    /// A SASL listener answers ApiVersions to anybody, and drops the next request without a word.
    /// This asks it why.
    pub fn missing_sasl(&self, address: &Address) -> Option<Error> {
        if self.sasl.is_some() {
            return None;
        }
        let offered = self
            .greet(address)
            .ok()?
            .call(&SaslHandshakeRequest::default())
            .ok()?
            .mechanisms;
        let protocol = if self.tls.is_some() {
            "SASL_SSL"
        } else {
            "SASL_PLAINTEXT"
        };
        (!offered.is_empty()).then(|| {
            Error::Fatal(format!(
                "it wants SASL ({}); give --command-config a file with \
                 security.protocol={protocol} and the credentials",
                names(&offered)
            ))
        })
    }

    fn greet(&self, address: &Address) -> Result<Connection> {
        let socket = self.dial(address)?;
        set_timeout(&socket, self.setup_timeout)?;
        socket.set_nodelay(true).map_err(|error| broken(&error))?;
        let mut connection = Connection {
            stream: match &self.tls {
                Some(config) => Stream::Tls(Box::new(handshake(config, address, socket)?)),
                None => Stream::Plain(socket),
            },
            client_id: self.client_id.clone(),
            versions: Vec::new(),
            correlation_id: 0,
            replace_at: None,
            buffers: self.buffers.clone(),
        };
        let asked_at = Instant::now();
        // Every broker answers version 0.
        let answer = connection
            .call_at(&[ApiVersionsRequest::default()], 0)
            .map(|mut answers| answers.remove(0))
            .map_err(|error| match error {
                Error::Unreachable(cause) if cause == CLOSED => {
                    Error::Unreachable(match self.tls {
                        Some(_) => format!(
                            "{CLOSED} after the TLS handshake; it may want a client \
                    certificate"
                        ),
                        None => format!(
                            "{CLOSED}; if this port speaks TLS, set security.protocol in \
                    --command-config"
                        ),
                    })
                }
                other => other,
            })?;
        check(answer.error_code)?;
        connection.versions = answer.api_keys;
        let mut round_trip = lock(&self.round_trip);
        *round_trip = asked_at.elapsed().min(*round_trip);
        Ok(connection)
    }

    fn dial(&self, address: &Address) -> Result<TcpStream> {
        let mut failure = Error::Unreachable("its name does not resolve".into());
        for candidate in (address.host.as_str(), address.port)
            .to_socket_addrs()
            .into_iter()
            .flatten()
        {
            match TcpStream::connect_timeout(&candidate, self.setup_timeout) {
                Ok(socket) => return Ok(socket),
                Err(error) => failure = broken(&error),
            }
        }
        Err(failure)
    }
}

fn handshake(
    config: &Arc<ClientConfig>,
    address: &Address,
    mut socket: TcpStream,
) -> Result<StreamOwned<ClientConnection, TcpStream>> {
    let name = ServerName::try_from(address.host.clone())
        .map_err(|_| Error::Fatal("no certificate can be valid for this host name".into()))?;
    let mut session = ClientConnection::new(config.clone(), name)
        .map_err(|error| Error::Fatal(tls::explain(&error)))?;
    while session.is_handshaking() {
        session
            .complete_io(&mut socket)
            .map_err(|error| match broken(&error) {
                Error::Unreachable(cause) => Error::Unreachable(format!(
                    "{cause} during the TLS handshake, so {}",
                    tls::NOT_TLS
                )),
                other => other,
            })?;
    }
    Ok(StreamOwned::new(session, socket))
}

impl Connection {
    pub fn is_fresh(&self) -> bool {
        self.replace_at.is_none_or(|time| Instant::now() < time)
    }

    fn call<R: ReadOnly>(&mut self, request: &R) -> Result<R::Response> {
        Ok(self.call_all(std::slice::from_ref(request))?.remove(0))
    }

    /// Sends all before it reads an answer, so that they share one round trip. They must fit the
    /// socket's buffers.
    pub fn call_all<R: ReadOnly>(&mut self, requests: &[R]) -> Result<Vec<R::Response>> {
        let served = self.versions.iter().find(|served| served.api_key == R::KEY);
        let version = served.and_then(|served| {
            let newest = requests.iter().map(R::newest_version);
            let newest = newest.fold(served.max_version, i16::min);
            (newest >= served.min_version.max(*R::SPOKEN.start())).then_some(newest)
        });
        self.call_at(
            requests,
            version.ok_or_else(|| Error::Unsupported(R::name().into()))?,
        )
    }

    fn call_at<R: ReadOnly>(&mut self, requests: &[R], version: i16) -> Result<Vec<R::Response>> {
        let mut frames = Vec::new();
        let mut ids = Vec::new();
        for request in requests {
            self.correlation_id = self.correlation_id.wrapping_add(1);
            ids.push(self.correlation_id);
            let header = RequestHeader::default()
                .with_request_api_key(R::KEY)
                .with_request_api_version(version)
                .with_correlation_id(self.correlation_id)
                .with_client_id(Some(self.client_id.clone()));
            let mut frame = Vec::new();
            header
                .encode(&mut frame, R::header_version(version))
                .and_then(|()| request.encode(&mut frame, version))
                .map_err(|error| {
                    Error::Fatal(format!("cannot write a {} request: {error}", R::name()))
                })?;
            frames.extend((frame.len() as u32).to_be_bytes());
            frames.append(&mut frame);
        }
        let answers = match &mut self.stream {
            Stream::Plain(stream) => exchange(stream, &frames, ids.len(), &self.buffers),
            Stream::Tls(stream) => exchange(stream, &frames, ids.len(), &self.buffers),
        }?;
        let decode = |(mut answer, id): (Bytes, i32)| {
            let header = ResponseHeader::decode(&mut answer, R::Response::header_version(version));
            header.ok().filter(|header| header.correlation_id == id)?;
            R::Response::decode(&mut answer, version).ok()
        };
        let responses: Option<_> = answers.into_iter().zip(ids).map(decode).collect();
        responses.ok_or_else(|| {
            Error::Fatal(format!(
                "its answer to {} is not Kafka's protocol",
                R::name()
            ))
        })
    }

    fn authenticate(&mut self, mechanism: &Mechanism, address: &Address) -> Result<()> {
        let not_sasl = || {
            Error::Fatal(
                "this port takes no SASL; use the SASL listener's port, or set \
                security.protocol to PLAINTEXT or SSL"
                    .into(),
            )
        };
        let request = SaslHandshakeRequest::default().with_mechanism(mechanism.name().into());
        let answer = match self.call(&request) {
            Err(Error::Unsupported(_)) => return Err(not_sasl()),
            other => other?,
        };
        match check(answer.error_code) {
            Err(Error::Code(ResponseError::UnsupportedSaslMechanism)) => {
                let offered = names(&answer.mechanisms);
                return Err(Error::Fatal(format!(
                    "it does not offer {}, only {offered}",
                    mechanism.name()
                )));
            }
            Err(Error::Code(ResponseError::IllegalSaslState)) => return Err(not_sasl()),
            other => other?,
        }
        mechanism.authenticate(address, &mut |message| {
            let started = Instant::now();
            let answer =
                self.call(&SaslAuthenticateRequest::default().with_auth_bytes(message.into()))?;
            check(answer.error_code)?;
            if let Ok(lifetime_ms @ 1..) = u64::try_from(answer.session_lifetime_ms) {
                self.replace_at =
                    started.checked_add(Duration::from_millis(lifetime_ms).mul_f64(SESSION_FACTOR));
            }
            Ok(answer.auth_bytes.into())
        })
    }
}

impl Stream {
    fn socket(&self) -> &TcpStream {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls(stream) => &stream.sock,
        }
    }
}

fn exchange(
    stream: &mut (impl Read + Write),
    frames: &[u8],
    count: usize,
    buffers: &Buffers,
) -> Result<Vec<Bytes>> {
    // A broker that refuses a client certificate closes the socket, but its alert can still be
    // read.
    let sent = stream.write_all(frames).and_then(|()| stream.flush());
    let answers = (0..count)
        .map(|_| receive(stream, buffers))
        .collect::<Result<_>>()?;
    sent.map_err(|error| broken(&error))?;
    Ok(answers)
}

fn receive(stream: &mut impl Read, buffers: &Buffers) -> Result<Bytes> {
    let mut start = [0; 4];
    stream
        .read_exact(&mut start)
        .map_err(|error| broken(&error))?;
    let size = u32::from_be_bytes(start) as usize;
    if let [0x15, 0x03, ..] = start {
        let advice = "give --command-config a file with security.protocol=SSL or SASL_SSL";
        return Err(Error::Fatal(format!("this port speaks TLS; {advice}")));
    } else if size > MAX_RESPONSE_BYTES {
        return Err(Error::Fatal(
            "it does not speak Kafka's protocol on this port".into(),
        ));
    }
    buffers.read(stream, size).map_err(|error| broken(&error))
}

fn set_timeout(socket: &TcpStream, timeout: Duration) -> Result<()> {
    socket
        .set_read_timeout(Some(timeout))
        .and_then(|()| socket.set_write_timeout(Some(timeout)))
        .map_err(|error| broken(&error))
}

/// What a socket's error means.
pub fn broken(error: &io::Error) -> Error {
    use io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, TimedOut, UnexpectedEof,
        WouldBlock,
    };
    if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
        return Error::Fatal(tls::explain(error));
    }
    Error::Unreachable(match error.kind() {
        ConnectionRefused => "nothing listens there (connection refused)".into(),
        TimedOut | WouldBlock => "it did not answer in time".into(),
        UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe => CLOSED.into(),
        _ => error.to_string(),
    })
}

fn names(mechanisms: &[StrBytes]) -> String {
    mechanisms
        .iter()
        .map(StrBytes::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}
