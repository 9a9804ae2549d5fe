//! Requests over TCP, to a running `eos broker`.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::Bytes;
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

use super::messages::text;

pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Sends bytes on a new connection, behind any size.
pub fn send_bytes(address: &str, size: i32, request: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(&[&size.to_be_bytes(), request].concat())
        .unwrap();
    stream
}

pub fn send<R: Request>(address: &str, request: &R, version: i16) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    send_on(&stream, request, version);
    stream
}

/// Its client id would clear a terminal. If the broker has closed the connection, [`receive`] shows it.
pub fn send_on<R: Request>(mut stream: &TcpStream, request: &R, version: i16) {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_client_id(Some(text("test\x1b[2J")));
    let mut bytes = Vec::new();
    header
        .encode(&mut bytes, R::header_version(version))
        .unwrap();
    request.encode(&mut bytes, version).unwrap();
    _ = stream.write_all(&[&(bytes.len() as i32).to_be_bytes()[..], &bytes].concat());
}

/// `None` if the broker closes the connection.
pub fn receive(mut stream: &TcpStream) -> Option<Bytes> {
    let mut size = [0; 4];
    stream.read_exact(&mut size).ok()?;
    let mut response = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut response).ok()?;
    Some(response.into())
}

pub fn ask<R: Request>(address: &str, request: &R, version: i16) -> Option<R::Response> {
    let mut response = receive(&send(address, request, version))?;
    ResponseHeader::decode(&mut response, R::Response::header_version(version)).unwrap();
    Some(R::Response::decode(&mut response, version).unwrap())
}

/// Retries until there is a response.
pub fn insist<R: Request>(address: &str, request: &R, version: i16) -> R::Response {
    loop {
        if let Some(response) = ask(address, request, version) {
            return response;
        }
    }
}
