//! Puts the socket-free broker on a port, behind TLS and SASL, where a test can act between two
//! requests and change any response.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use eos::internals::broker::Reply;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{
    Decodable, Encodable, HeaderVersion, Request, decode_request_header_from_buffer,
};

use crate::broker::lab::Lab;
use crate::broker::messages::text;
use crate::support::{self, Run};

type Edit = Box<dyn FnMut(&mut Lab, &RequestHeader, Bytes, Bytes) -> Bytes + Send>;

#[derive(Default)]
pub struct Security {
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub sasl: Option<Sasl>,
}

pub struct Sasl {
    pub mechanism: &'static str,
    pub accepts: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// A session of 1 ms serves one request, and is then closed as a broker would close it.
    pub lifetime_ms: i64,
}

pub struct State {
    pub lab: Lab,
    /// The API key of each request.
    pub seen: Vec<i16>,
    edits: Vec<Edit>,
}

pub struct Front {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Front {
    pub fn start(lab: Lab) -> Self {
        Self::secured(lab, Security::default())
    }

    pub fn secured(lab: Lab, security: Security) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State {
            lab,
            seen: Vec::new(),
            edits: Vec::new(),
        }));
        let shared = Arc::downgrade(&state);
        let security = Arc::new(security);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(state) = shared.upgrade() else {
                    return;
                };
                let security = security.clone();
                socket.set_nodelay(true).unwrap();
                std::thread::spawn(move || match &security.tls {
                    Some(config) => {
                        let session = rustls::ServerConnection::new(config.clone()).unwrap();
                        serve(rustls::StreamOwned::new(session, socket), &state, &security)
                    }
                    None => serve(socket, &state, &security),
                });
            }
        });
        let front = Self {
            address: address.to_string(),
            state,
        };
        front.edit(move |_, _: MetadataRequest, response| {
            response.brokers[0].port = address.port().into()
        });
        front
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Runs after the broker has answered each request of this type.
    pub fn edit<R: Request>(
        &self,
        mut edit: impl FnMut(&mut Lab, R, &mut R::Response) + Send + 'static,
    ) {
        self.state()
            .edits
            .push(Box::new(move |lab, header, mut request, response| {
                if header.request_api_key != R::KEY {
                    return response;
                }
                let version = header.request_api_version;
                let mut response =
                    eos::internals::broker::decode_response::<R>(response, version).unwrap();
                edit(
                    lab,
                    R::decode(&mut request, version).unwrap(),
                    &mut response,
                );
                encode(header, &response)
            }));
    }

    /// Runs once, after the broker has answered this many requests from now on.
    pub fn after(&self, mut requests: usize, action: impl FnOnce(&mut Lab) + Send + 'static) {
        let mut action = Some(action);
        self.state()
            .edits
            .push(Box::new(move |lab, _, _, response| {
                requests = requests.saturating_sub(1);
                if let Some(action) = action.take_if(|_| requests == 0) {
                    action(lab);
                }
                response
            }));
    }

    /// Answers each Fetch of a partition of these topics with an error.
    pub fn fail_fetches(&self, topics: &'static [&str], error: ResponseError) {
        self.edit(move |_, _: FetchRequest, response| {
            let failing = response
                .responses
                .iter_mut()
                .filter(|it| topics.contains(&it.topic.as_str()));
            for partition in failing.flat_map(|topic| &mut topic.partitions) {
                partition.error_code = error.code();
                partition.records = None;
            }
        });
    }

    /// Cuts each partition's records short, as a broker may, but leaves the first batch whole.
    pub fn limit_fetches(&self, bytes: usize) {
        self.edit(move |_, _: FetchRequest, response| {
            let partitions = response
                .responses
                .iter_mut()
                .flat_map(|topic| &mut topic.partitions);
            for records in partitions.filter_map(|partition| partition.records.as_mut()) {
                let first = eos::internals::format::Batch::all(records)
                    .next()
                    .map_or(0, |batch| batch.bytes.len());
                records.truncate(bytes.max(first));
            }
        });
    }

    pub fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = support::command();
        command.args(arguments).args(["-b", &self.address]);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    pub fn json(&self, arguments: &[&str]) -> Run {
        self.run(&[arguments, &["--format", "json"]].concat())
    }
}

fn encode<T: Encodable + HeaderVersion>(request: &RequestHeader, response: &T) -> Bytes {
    let version = request.request_api_version;
    let mut bytes = Vec::new();
    let header = ResponseHeader::default().with_correlation_id(request.correlation_id);
    header
        .encode(&mut bytes, T::header_version(version))
        .unwrap();
    response.encode(&mut bytes, version).unwrap();
    bytes.into()
}

fn serve(
    mut stream: impl Read + Write,
    state: &Mutex<State>,
    security: &Security,
) -> io::Result<()> {
    let mut is_authenticated = security.sasl.is_none();
    loop {
        let mut size = [0; 4];
        stream.read_exact(&mut size)?;
        if u32::from_be_bytes(size) > 100 << 20 {
            return Ok(());
        }
        let mut whole = vec![0; u32::from_be_bytes(size) as usize];
        stream.read_exact(&mut whole)?;
        let whole = Bytes::from(whole);
        let mut body = whole.clone();
        let header = decode_request_header_from_buffer(&mut body).unwrap();
        let version = header.request_api_version;
        let response = match (
            ApiKey::try_from(header.request_api_key).unwrap(),
            &security.sasl,
        ) {
            (ApiKey::ApiVersions, Some(_)) => {
                let served = state
                    .lock()
                    .unwrap()
                    .lab
                    .ask(&ApiVersionsRequest::default(), 0);
                let sasl = [ApiKey::SaslHandshake, ApiKey::SaslAuthenticate].map(|key| {
                    ApiVersion::default()
                        .with_api_key(key as i16)
                        .with_max_version(1)
                });
                let keys = [&sasl[..], &served.api_keys].concat();
                encode(&header, &served.with_api_keys(keys))
            }
            (ApiKey::SaslHandshake, Some(sasl)) => {
                let asked = SaslHandshakeRequest::decode(&mut body, version)
                    .unwrap()
                    .mechanism;
                let mut response =
                    SaslHandshakeResponse::default().with_mechanisms(vec![text(sasl.mechanism)]);
                if asked.as_str() != sasl.mechanism {
                    response.error_code = ResponseError::UnsupportedSaslMechanism.code();
                }
                encode(&header, &response)
            }
            (ApiKey::SaslAuthenticate, Some(sasl)) => {
                let sent = SaslAuthenticateRequest::decode(&mut body, version)
                    .unwrap()
                    .auth_bytes;
                let sent = String::from_utf8_lossy(&sent);
                let mut response =
                    SaslAuthenticateResponse::default().with_session_lifetime_ms(sasl.lifetime_ms);
                is_authenticated = (sasl.accepts)(&sent);
                if !is_authenticated {
                    response.error_code = ResponseError::SaslAuthenticationFailed.code();
                    response.error_message = Some(text(&format!("refused {sent}")));
                }
                encode(&header, &response)
            }
            _ if !is_authenticated => return Ok(()),
            _ => {
                is_authenticated = security
                    .sasl
                    .as_ref()
                    .is_none_or(|sasl| sasl.lifetime_ms != 1);
                let Some(response) = state.lock().unwrap().answer(&header, whole, body) else {
                    return Ok(());
                };
                response
            }
        };
        stream.write_all(&[&(response.len() as u32).to_be_bytes(), &response[..]].concat())?;
        stream.flush()?;
    }
}

impl State {
    fn answer(&mut self, header: &RequestHeader, whole: Bytes, body: Bytes) -> Option<Bytes> {
        self.seen.push(header.request_api_key);
        let now = self.lab.now;
        let mut response = match self
            .lab
            .broker()
            .handle(whole, Ipv4Addr::LOCALHOST.into(), now)
            .unwrap()
            .reply
        {
            Reply::Respond(response) => response,
            Reply::Later(mut pending) => pending.poll(self.lab.broker(), now + 1000).unwrap()?,
            Reply::Silence | Reply::Close => return None,
        };
        for edit in &mut self.edits {
            response = edit(&mut self.lab, header, body.clone(), response);
        }
        Some(response)
    }
}
