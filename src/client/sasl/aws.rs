//! Amazon MSK's `AWS_MSK_IAM`: a `kafka-cluster:Connect` request, presigned with Signature Version
//! 4.
//!
//! The keys come from the environment alone. eos asks no metadata service and no STS.

use anyhow::Context;
use jiff::Timestamp;
use ring::{digest, hmac};
use serde_json::json;

use crate::client::http::percent_encode;
use crate::client::{Error, Result};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const SERVICE: &str = "kafka-cluster";

pub struct Keys {
    id: String,
    secret: String,
    session_token: Option<String>,
    /// For a broker whose name does not tell its region.
    default_region: Option<String>,
}

impl Keys {
    pub fn from_environment() -> anyhow::Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let required = |name| {
            variable(name).with_context(|| {
                format!(
                    "MSK IAM needs {name} in the environment; `aws configure \
                    export-credentials --format env` prints it for a profile or role"
                )
            })
        };
        Ok(Self {
            id: required("AWS_ACCESS_KEY_ID")?,
            secret: required("AWS_SECRET_ACCESS_KEY")?,
            session_token: variable("AWS_SESSION_TOKEN"),
            default_region: variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION")),
        })
    }

    pub fn payload(&self, host: &str, now: Timestamp) -> Result<Vec<u8>> {
        let in_host = host
            .split_once(".amazonaws.com")
            .and_then(|(name, _)| name.rsplit('.').next());
        let region = in_host.or(self.default_region.as_deref()).ok_or_else(|| {
            Error::Fatal("its name does not tell its region; set AWS_REGION".into())
        })?;
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = format!("{}/{region}/{SERVICE}/aws4_request", now.strftime("%Y%m%d"));
        let credential = format!("{}/{scope}", self.id);
        // The signature needs them sorted by name.
        let mut parameters = vec![
            ("Action", "kafka-cluster:Connect"),
            ("X-Amz-Algorithm", ALGORITHM),
            ("X-Amz-Credential", &credential),
            ("X-Amz-Date", &time),
            ("X-Amz-Expires", "900"),
        ];
        parameters.extend(
            self.session_token
                .as_deref()
                .map(|token| ("X-Amz-Security-Token", token)),
        );
        parameters.push(("X-Amz-SignedHeaders", "host"));

        let query = parameters
            .iter()
            .map(|(name, value)| format!("{name}={}", percent_encode(value)));
        let query = query.collect::<Vec<_>>().join("&");
        let request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", sha256_hex(""));
        let to_sign = format!("{ALGORITHM}\n{time}\n{scope}\n{}", sha256_hex(&request));
        let key = scope
            .split('/')
            .fold(format!("AWS4{}", self.secret).into_bytes(), |key, part| {
                sign(&key, part)
            });

        let mut payload = json!({
            "version": "2020_10_22",
            "host": host,
            "user-agent": concat!("eos/", env!("CARGO_PKG_VERSION")),
            "x-amz-signature": hex::encode(sign(&key, &to_sign)),
        });
        for (name, value) in parameters {
            payload[name.to_lowercase()] = value.into();
        }
        Ok(payload.to_string().into())
    }
}

fn sign(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes())
        .as_ref()
        .to_vec()
}

fn sha256_hex(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signatures are those of botocore 1.45.11's `SigV4QueryAuth`.
    #[test]
    fn signs_as_the_aws_sdk_does() {
        for (session_token, signature) in [
            (
                None,
                "c4b6ac8d05150fdb25d713a8c9bb0f08768adffe1662d90041423283896a0aff",
            ),
            (
                Some("a+b/c="),
                "ab0352ab81beab25747fdfea41f62d4b4527eac9bc5195574f33b9f1782d328c",
            ),
        ] {
            let keys = Keys {
                id: "AKIDEXAMPLE".into(),
                secret: "example/secret+key".into(),
                session_token: session_token.map(Into::into),
                default_region: Some("us-east-1".into()),
            };
            let host = "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com";
            let payload = keys
                .payload(host, "2027-01-02T04:05:00Z".parse().unwrap())
                .unwrap();
            let payload: serde_json::Value = serde_json::from_slice(&payload).unwrap();
            assert_eq!(payload["x-amz-signature"], signature);
        }
    }
}
