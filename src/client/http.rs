//! The two services that are reached over HTTP: a token endpoint and a schema registry.

use std::fmt;
use std::time::Duration;

use base64::prelude::*;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::stores::Store;
use super::{Error, Result, tls};

const TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: u64 = 256 << 20;

/// An address, and the means to reach it. It is shown without its credentials and query.
pub struct Endpoint {
    agent: ureq::Agent,
    /// Without credentials.
    url: String,
    /// `user:password`, if the URL had it.
    pub user_info: Option<String>,
}

pub struct Answer {
    pub status: u16,
    /// Null unless it is JSON.
    pub body: Value,
}

impl Endpoint {
    /// It trusts the system's authorities and `trusted`, since such a service seldom shares the
    /// brokers' authority.
    pub fn new(
        url: &str,
        trusted: Option<Vec<CertificateDer<'static>>>,
        identity: Store,
    ) -> anyhow::Result<Self> {
        let malformed = || anyhow::anyhow!("it is not an http:// or https:// URL");
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(malformed)?;
        let scheme = scheme.to_lowercase();
        // A password may hold a slash, so only a query ends the search for its end.
        let user_info = rest
            .split('?')
            .next()
            .and_then(|start| start.rsplit_once('@'))
            .map(|(info, _)| info);
        let url = format!(
            "{scheme}://{}",
            &rest[user_info.map_or(0, |info| info.len() + 1)..]
        );
        if !["http", "https"].contains(&&*scheme) || url.parse::<Uri>().is_err() {
            return Err(malformed());
        }
        let mut roots = trusted.unwrap_or_default();
        if scheme == "https" {
            roots.extend(tls::system_roots());
        }
        let provider = tls::provider();
        let client_certificate = match identity.key {
            Some(key) => {
                // ureq would panic on a pair that does not match.
                rustls::sign::CertifiedKey::from_der(
                    identity.certificates.clone(),
                    key.clone_key(),
                    &provider,
                )?;
                Some(ClientCert::new_with_certs(
                    &for_ureq(&identity.certificates),
                    key_for_ureq(&key)?,
                ))
            }
            None => None,
        };
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::new_with_certs(&for_ureq(&roots)))
            .client_cert(client_certificate)
            .build();
        // With no redirects and no proxy, credentials go only to the host that the user named.
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .max_redirects(0)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .build();
        Ok(Self {
            agent: config.new_agent(),
            url,
            user_info: user_info.map(percent_decode),
        })
    }

    pub fn get(&self, path: &str, authorization: Option<&str>) -> Result<Answer> {
        let mut request = self
            .agent
            .get(format!("{}{path}", self.url.trim_end_matches('/')));
        if let Some(authorization) = authorization {
            request = request.header("Authorization", authorization);
        }
        answer(request.call())
    }

    pub fn post_form(&self, authorization: &str, form: &[(&str, &str)]) -> Result<Answer> {
        let request = self
            .agent
            .post(&self.url)
            .header("Authorization", authorization);
        answer(
            request
                .header("Accept", "application/json")
                .send_form(form.iter().copied()),
        )
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.url.split(['?', '=']).next().unwrap_or_default())
    }
}

fn answer(response: std::result::Result<Response<ureq::Body>, ureq::Error>) -> Result<Answer> {
    let read = response.and_then(|mut response| {
        let bytes = response
            .body_mut()
            .with_config()
            .limit(MAX_BODY_BYTES)
            .read_to_vec()?;
        Ok(Answer {
            status: response.status().as_u16(),
            body: serde_json::from_slice(&bytes).unwrap_or_default(),
        })
    });
    read.map_err(|error| match error {
        ureq::Error::Io(error) => super::connection::broken(&error),
        ureq::Error::Rustls(error) => Error::Fatal(tls::explain(&error)),
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
            Error::Fatal("the URL or the credentials are malformed".into())
        }
        other => Error::Unreachable(other.to_string()),
    })
}

fn for_ureq(certificates: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    certificates
        .iter()
        .map(|der| Certificate::from_der(der).to_owned())
        .collect()
}

/// ureq takes a key only as PEM.
fn key_for_ureq(key: &PrivateKeyDer<'_>) -> anyhow::Result<PrivateKey<'static>> {
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    let pem = pkcs8::der::pem::encode_string(label, pkcs8::LineEnding::LF, key.secret_der())?;
    Ok(PrivateKey::from_pem(pem.as_bytes())?)
}

pub fn basic_authorization(user_info: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(user_info))
}

/// Leaves only RFC 3986's unreserved characters as they are.
pub fn percent_encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}
