//! OAUTHBEARER (RFC 7628), with a token from the client credentials grant or from a file.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::{Exchange, Jaas};
use crate::client::http::{self, Answer, Endpoint};
use crate::client::stores::{self, Store};
use crate::client::{Config, Error, Result, config, lock};

/// A token is replaced after this part of its life, as in Kafka's clients.
const REFRESH_FACTOR: f64 = 0.8;
/// For an endpoint that does not say.
const ASSUMED_LIFE_S: u64 = 60;
const LONGEST_LIFE_S: u64 = 86_400;

pub struct OAuth {
    issuer: Issuer,
    /// Each as `name=value`. Confluent Cloud needs `logicalCluster` and `identityPoolId`.
    extensions: Vec<String>,
    cached: Mutex<Option<Token>>,
}

enum Issuer {
    Endpoint {
        endpoint: Endpoint,
        authorization: String,
        scope: Option<String>,
    },
    /// Something else keeps it fresh, as Kubernetes does.
    File(PathBuf),
}

struct Token {
    text: String,
    refresh_at: Instant,
}

impl OAuth {
    pub(super) fn of(config: &Config, jaas: &Jaas) -> anyhow::Result<Self> {
        let listed = config
            .text(&["sasl.oauthbearer.extensions"])
            .unwrap_or_default();
        let listed = listed
            .split_terminator(',')
            .map(|pair| pair.trim().to_owned());
        Ok(Self {
            issuer: Issuer::of(config, jaas)?,
            extensions: jaas.under("extension_").chain(listed).collect(),
            cached: Mutex::default(),
        })
    }

    pub fn authenticate(&self, exchange: &mut Exchange<'_>) -> Result<()> {
        let mut guard = lock(&self.cached);
        let fresh = guard
            .take()
            .filter(|token| Instant::now() < token.refresh_at);
        let was_cached = fresh.is_some();
        let token = guard.insert(fresh.map_or_else(|| self.issuer.issue(), Ok)?);
        let extensions: String = self
            .extensions
            .iter()
            .map(|pair| format!("{pair}\x01"))
            .collect();
        let message = format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.text);
        drop(guard);
        // A broker that refuses a token says why in a challenge, where one that accepts it says
        // nothing.
        match exchange(message.into()) {
            Ok(challenge) if challenge.is_empty() => Ok(()),
            Ok(_) | Err(Error::Code(_)) => {
                *lock(&self.cached) = None;
                let refusal =
                    "it refused the OAuth token; check its issuer, audience, scope and expiry"
                        .into();
                Err(if was_cached {
                    Error::Unreachable(refusal)
                } else {
                    Error::Fatal(refusal)
                })
            }
            Err(other) => Err(other),
        }
    }
}

impl Issuer {
    /// Each setting has a name in Kafka 4.1 and later, in librdkafka, in older Kafka's JAAS
    /// options, and in Strimzi's.
    fn of(config: &Config, jaas: &Jaas) -> anyhow::Result<Self> {
        let oauth = config.under("sasl.oauthbearer.");
        let url = oauth
            .text(&["token.endpoint.url"])
            .or(jaas.get(&["oauth.token.endpoint.uri"]))
            .context(
                "OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url; eos runs no \
                callback classes",
            )?;
        if let Some(path) = url.strip_prefix("file:") {
            return Ok(Self::File(path.strip_prefix("//").unwrap_or(path).into()));
        }
        let id = oauth
            .text(&["client.credentials.client.id", "client.id"])
            .or(jaas.get(&["clientId", "oauth.client.id"]))
            .context(
                "there is no clientId in sasl.jaas.config, and no sasl.oauthbearer.client.id",
            )?;
        let secret = oauth
            .text(&["client.credentials.client.secret", "client.secret"])
            .or(jaas.get(&["clientSecret", "oauth.client.secret"]))
            .context(
                "there is no clientSecret in sasl.jaas.config, and no \
                sasl.oauthbearer.client.secret",
            )?;
        let user_info = if oauth.is_any("header.urlencode", &["true"]) {
            format!(
                "{}:{}",
                http::percent_encode(id),
                http::percent_encode(secret)
            )
        } else {
            format!("{id}:{secret}")
        };
        let endpoint = Endpoint::new(url, stores::trusted(config)?, Store::default());
        Ok(Self::Endpoint {
            endpoint: endpoint.context("cannot use the token endpoint")?,
            authorization: http::basic_authorization(&user_info),
            scope: oauth
                .text(&["scope"])
                .or(jaas.get(&["scope", "oauth.scope"]))
                .map(Into::into),
        })
    }

    fn issue(&self) -> Result<Token> {
        match self {
            Self::File(path) => match config::read_bounded(path) {
                Ok(bytes) => Ok(Token {
                    text: String::from_utf8_lossy(&bytes).trim().to_owned(),
                    refresh_at: Instant::now(),
                }),
                Err(error) => Err(Error::Fatal(format!(
                    "cannot read the file with the OAuth token: {error}"
                ))),
            },
            Self::Endpoint {
                endpoint,
                authorization,
                scope,
            } => {
                let mut form = vec![("grant_type", "client_credentials")];
                form.extend(scope.as_deref().map(|scope| ("scope", scope)));
                let token = endpoint.post_form(authorization, &form).and_then(Token::of);
                token.map_err(|error| error.during(format!("cannot get a token from {endpoint}")))
            }
        }
    }
}

impl Token {
    fn of(Answer { status, body }: Answer) -> Result<Self> {
        // RFC 6749's codes. Anything else in the answer may repeat the secret.
        const CODES: [&str; 6] = [
            "invalid_request",
            "invalid_client",
            "invalid_grant",
            "unauthorized_client",
            "unsupported_grant_type",
            "invalid_scope",
        ];
        let code = CODES
            .iter()
            .find(|code| body["error"] == **code)
            .map(|code| format!(", {code}"));
        let answered = format!("HTTP {status}{}", code.unwrap_or_default());
        match (status, body["access_token"].as_str()) {
            (200, Some(text)) => {
                let life = body["expires_in"]
                    .as_u64()
                    .unwrap_or(ASSUMED_LIFE_S)
                    .min(LONGEST_LIFE_S);
                Ok(Self {
                    text: text.to_owned(),
                    refresh_at: Instant::now() + Duration::from_secs(life).mul_f64(REFRESH_FACTOR),
                })
            }
            (400 | 401 | 403, _) => Err(Error::Fatal(format!(
                "it refused the client id, secret or scope ({answered})"
            ))),
            (429 | 500.., _) => Err(Error::Unreachable(format!("it answered {answered}"))),
            _ => Err(Error::Fatal(format!(
                "its answer has no access_token ({answered})"
            ))),
        }
    }
}
