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

type Intercept = Arc<dyn Fn(u16, &FetchRequest) -> Option<FetchResponse> + Send + Sync>;

/// The broker serves Fetch up to this version. The front adds the next, which names topics by id.
const FETCH_BY_NAME: i16 = 12;

#[derive(Default)]
pub struct Security {
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub sasl: Option<Sasl>,
}

pub struct Sasl {
    pub mechanism: &'static str,
    pub accepts: Box<dyn Fn(&str) -> bool + Send + Sync>,
    /// A session of 1 ms serves two requests, and is then closed as a broker would close it.
    pub lifetime_ms: i64,
}

pub struct State {
    pub lab: Lab,
    /// The API key of each request.
    pub seen: Vec<i16>,
    edits: Vec<Edit>,
    intercept: Option<Intercept>,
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
        let state = Arc::new(Mutex::new(State {
            lab,
            seen: Vec::new(),
            edits: Vec::new(),
            intercept: None,
        }));
        let port = listen(&state, security);
        let front = Self {
            address: format!("127.0.0.1:{port}"),
            state,
        };
        front.edit(move |_, _: MetadataRequest, response| response.brokers[0].port = port.into());
        front.serve_fetch_up_to(FETCH_BY_NAME + 1);
        front
    }

    pub fn serve_fetch_up_to(&self, version: i16) {
        self.edit(move |_, _: ApiVersionsRequest, response| {
            for served in &mut response.api_keys {
                if served.api_key == FetchRequest::KEY {
                    served.max_version = version;
                }
            }
        });
    }

    /// Lists another broker, which serves the same logs on the port that is returned.
    pub fn add_broker(&self, id: i32) -> u16 {
        let port = listen(&self.state, Security::default());
        self.edit(move |_, _: MetadataRequest, response| {
            let first = response.brokers[0].clone();
            let broker = first.with_node_id(id.into()).with_port(port.into());
            response.brokers.push(broker);
        });
        port
    }

    /// Runs before each Fetch, with the port that got it. It may answer in the broker's place, and
    /// it may wait without holding up other connections.
    pub fn intercept(
        &self,
        intercept: impl Fn(u16, &FetchRequest) -> Option<FetchResponse> + Send + Sync + 'static,
    ) {
        self.state().intercept = Some(Arc::new(intercept));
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

fn listen(state: &Arc<Mutex<State>>, security: Security) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let shared = Arc::downgrade(state);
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
                    let stream = rustls::StreamOwned::new(session, socket);
                    serve(stream, port, &state, &security)
                }
                None => serve(socket, port, &state, &security),
            });
        }
    });
    port
}

/// The broker and the tests see each Fetch with the names of its topics.
fn answer_fetch(
    state: &Mutex<State>,
    port: u16,
    header: &RequestHeader,
    mut request: FetchRequest,
) -> Option<Bytes> {
    let all = MetadataRequest::default().with_topics(None);
    let known = state.lock().unwrap().lab.ask(&all, 12).topics;
    for topic in &mut request.topics {
        if let Some(known) = known.iter().find(|it| it.topic_id == topic.topic_id) {
            topic.topic = known.name.clone().unwrap();
        }
    }
    let intercept = state.lock().unwrap().intercept.clone();
    let mut response = match intercept.and_then(|intercept| intercept(port, &request)) {
        Some(response) => response,
        None => {
            let header = header.clone().with_request_api_version(FETCH_BY_NAME);
            let (mut start, mut body) = (Vec::new(), Vec::new());
            let header_version = FetchRequest::header_version(FETCH_BY_NAME);
            header.encode(&mut start, header_version).unwrap();
            request.encode(&mut body, FETCH_BY_NAME).unwrap();
            let whole = [&start[..], &body].concat().into();
            let response = state.lock().unwrap().answer(&header, whole, body.into())?;
            eos::internals::broker::decode_response::<FetchRequest>(response, FETCH_BY_NAME)
                .unwrap()
        }
    };
    for topic in &mut response.responses {
        let asked = request.topics.iter().find(|it| it.topic == topic.topic);
        topic.topic_id = asked.unwrap().topic_id;
    }
    Some(encode(header, &response))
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
    port: u16,
    state: &Mutex<State>,
    security: &Security,
) -> io::Result<()> {
    let mut is_authenticated = security.sasl.is_none();
    let mut served = 0;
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
                served += 1;
                is_authenticated = security
                    .sasl
                    .as_ref()
                    .is_none_or(|sasl| sasl.lifetime_ms != 1 || served < 2);
                let response = if header.request_api_key == FetchRequest::KEY {
                    let request = FetchRequest::decode(&mut body, version).unwrap();
                    answer_fetch(state, port, &header, request)
                } else {
                    state.lock().unwrap().answer(&header, whole, body)
                };
                let Some(response) = response else {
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
