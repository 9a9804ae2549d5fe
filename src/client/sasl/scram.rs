//! SCRAM (RFC 5802) as Kafka speaks it: without channel binding, and without SASLprep.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use base64::prelude::*;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac, pbkdf2};

use super::{Exchange, Jaas, Login};
use crate::client::{Error, Result};

/// Fewer would make the proof cheap to crack, and more would keep eos busy for minutes. Kafka
/// allows 4096 to 16384.
const ITERATIONS: RangeInclusive<u32> = 4096..=1_000_000;

#[derive(Clone, Copy)]
pub enum Hash {
    Sha256,
    Sha512,
}

pub struct Scram {
    hash: Hash,
    login: Login,
    is_delegation_token: bool,
}

struct Challenge<'a> {
    nonce: &'a str,
    salt: Vec<u8>,
    iterations: NonZeroU32,
}

impl Scram {
    pub(super) fn new(hash: Hash, login: Login, jaas: &Jaas) -> Self {
        Self {
            hash,
            login,
            is_delegation_token: jaas
                .get(&["tokenauth"])
                .is_some_and(|value| value.eq_ignore_ascii_case("true")),
        }
    }

    pub fn name(&self) -> &'static str {
        match self.hash {
            Hash::Sha256 => "SCRAM-SHA-256",
            Hash::Sha512 => "SCRAM-SHA-512",
        }
    }

    pub fn authenticate(&self, exchange: &mut Exchange<'_>) -> Result<()> {
        let mut random = [0; 24];
        SystemRandom::new()
            .fill(&mut random)
            .map_err(|_| Error::Fatal("the system gave no random bytes".into()))?;
        self.converse(&BASE64_URL_SAFE.encode(random), exchange)
    }

    fn converse(&self, nonce: &str, exchange: &mut Exchange<'_>) -> Result<()> {
        let (mac, derivation) = match self.hash {
            Hash::Sha256 => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
            Hash::Sha512 => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        };
        let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(mac, key), text.as_bytes());
        let username = self.login.username.replace('=', "=3D").replace(',', "=2C");
        let extension = if self.is_delegation_token {
            ",tokenauth=true"
        } else {
            ""
        };
        let client_first = format!("n={username},r={nonce}{extension}");
        let server_first = exchange(format!("n,,{client_first}").into())?;
        let server_first = String::from_utf8_lossy(&server_first);
        let challenge = Challenge::parse(&server_first, nonce)
            .ok_or_else(|| Error::Fatal("its SCRAM challenge is malformed or too weak".into()))?;

        let mut salted = vec![0; mac.digest_algorithm().output_len()];
        let password = self.login.password.as_bytes();
        pbkdf2::derive(
            derivation,
            challenge.iterations,
            &challenge.salt,
            password,
            &mut salted,
        );
        let client_key = sign(&salted, "Client Key");
        let stored_key = digest::digest(mac.digest_algorithm(), client_key.as_ref());
        let client_final = format!("c=biws,r={}", challenge.nonce);
        let transcript = format!("{client_first},{server_first},{client_final}");
        let signature = sign(stored_key.as_ref(), &transcript);
        let proof = client_key
            .as_ref()
            .iter()
            .zip(signature.as_ref())
            .map(|(a, b)| a ^ b);
        let proof = BASE64_STANDARD.encode(proof.collect::<Vec<_>>());
        let server_final = exchange(format!("{client_final},p={proof}").into())?;

        let server_key = hmac::Key::new(mac, sign(&salted, "Server Key").as_ref());
        attribute(&String::from_utf8_lossy(&server_final), "v=")
            .and_then(|signature| BASE64_STANDARD.decode(signature).ok())
            .and_then(|signature| hmac::verify(&server_key, transcript.as_bytes(), &signature).ok())
            .ok_or_else(|| {
                Error::Fatal("it did not prove that it knows the password (SCRAM)".into())
            })
    }
}

impl<'a> Challenge<'a> {
    fn parse(message: &'a str, client_nonce: &str) -> Option<Self> {
        let iterations = attribute(message, "i=")?.parse().ok();
        Some(Self {
            nonce: attribute(message, "r=").filter(|nonce| nonce.starts_with(client_nonce))?,
            salt: BASE64_STANDARD.decode(attribute(message, "s=")?).ok()?,
            iterations: NonZeroU32::new(iterations.filter(|count| ITERATIONS.contains(count))?)?,
        })
    }
}

fn attribute<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message
        .split(',')
        .find_map(|part| part.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exchange of RFC 7677, section 3, with the server's last message as given.
    fn converse(iterations: u32, server_final: &str) -> (Result<()>, Vec<String>) {
        let login = Login {
            username: "user".into(),
            password: "pencil".into(),
        };
        let server_first = format!(
            "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i={iterations}"
        );
        let mut sent = Vec::new();
        let outcome = Scram::new(Hash::Sha256, login, &Jaas::default()).converse(
            "rOprNGfwEbeRWgbNEkqO",
            &mut |message| {
                sent.push(String::from_utf8(message).unwrap());
                Ok([&*server_first, server_final][sent.len() - 1].into())
            },
        );
        (outcome, sent)
    }

    #[test]
    fn the_rfc_exchange_succeeds_and_an_impostor_fails() {
        let (outcome, sent) = converse(4096, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
        outcome.unwrap();
        assert_eq!(sent[0], "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
        assert!(sent[1].ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert!(
            converse(4096, "v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")
                .0
                .is_err()
        );
    }

    #[test]
    fn no_proof_is_sent_for_a_weak_challenge() {
        let (outcome, sent) = converse(1, "");
        assert!(outcome.is_err());
        assert_eq!(sent.len(), 1);
    }
}
