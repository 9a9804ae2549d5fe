//! SASL: which mechanism the config asks for, and the exchange with a broker.

mod aws;
mod jaas;
mod oauth;
mod scram;

use anyhow::{Context, bail};

use self::jaas::Jaas;
use super::{Address, Config, Error, Result};

/// Sends one SASL message, and returns the broker's.
pub type Exchange<'a> = dyn FnMut(Vec<u8>) -> Result<Vec<u8>> + 'a;

pub enum Mechanism {
    Plain(Login),
    Scram(scram::Scram),
    OAuthBearer(Box<oauth::OAuth>),
    AwsMskIam(aws::Keys),
}

pub struct Login {
    username: String,
    password: String,
}

impl Mechanism {
    pub fn of(config: &Config) -> anyhow::Result<Self> {
        const SUPPORTED: &str = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER and AWS_MSK_IAM";
        let jaas = Jaas::of(config)?;
        let setting = config
            .get(&["sasl.mechanism", "sasl.mechanisms"])
            .with_context(|| {
                format!(
                    "sasl.mechanism is missing, which means Kerberos (GSSAPI); eos supports \
                {SUPPORTED}"
                )
            })?;
        let handlers = [
            "sasl.login.callback.handler.class",
            "sasl.client.callback.handler.class",
        ];
        // MSK takes the same keys under either mechanism, on the same port.
        let is_msk = config
            .text(&handlers)
            .is_some_and(|class| class.contains(".msk."));
        let scram = |hash| {
            anyhow::Ok(Self::Scram(scram::Scram::new(
                hash,
                Login::of(config, &jaas)?,
                &jaas,
            )))
        };
        match setting.value.to_uppercase().as_str() {
            "PLAIN" => Ok(Self::Plain(Login::of(config, &jaas)?)),
            "SCRAM-SHA-256" => scram(scram::Hash::Sha256),
            "SCRAM-SHA-512" => scram(scram::Hash::Sha512),
            "OAUTHBEARER" if !is_msk => Ok(Self::OAuthBearer(Box::new(oauth::OAuth::of(
                config, &jaas,
            )?))),
            "OAUTHBEARER" | "AWS_MSK_IAM" => Ok(Self::AwsMskIam(aws::Keys::from_environment()?)),
            "GSSAPI" => bail!(
                "{setting} asks for Kerberos (GSSAPI), which eos lacks; it supports {SUPPORTED}"
            ),
            _ => bail!("{setting} names a mechanism that eos lacks; it supports {SUPPORTED}"),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Plain(_) => "PLAIN",
            Self::Scram(scram) => scram.name(),
            Self::OAuthBearer(_) => "OAUTHBEARER",
            Self::AwsMskIam(_) => "AWS_MSK_IAM",
        }
    }

    pub fn authenticate(&self, broker: &Address, exchange: &mut Exchange<'_>) -> Result<()> {
        let outcome = match self {
            Self::Plain(login) => {
                exchange(format!("\0{}\0{}", login.username, login.password).into()).map(drop)
            }
            Self::Scram(scram) => scram.authenticate(exchange),
            Self::OAuthBearer(oauth) => return oauth.authenticate(exchange),
            Self::AwsMskIam(keys) => {
                exchange(keys.payload(&broker.host, jiff::Timestamp::now())?).map(drop)
            }
        };
        // The broker's own message is left out, since it may repeat what was sent.
        outcome.map_err(|error| match (error, self) {
            (Error::Code(_), Self::AwsMskIam(_)) => Error::Fatal(
                "it refused the AWS keys; they may have expired, or lack kafka-cluster:Connect"
                    .into(),
            ),
            (Error::Code(_), _) => Error::Fatal(format!(
                "it refused the user name or the password ({})",
                self.name()
            )),
            (other, _) => other,
        })
    }
}

impl Login {
    fn of(config: &Config, jaas: &Jaas) -> anyhow::Result<Self> {
        let get = |name: &str| {
            let value = jaas
                .get(&[name])
                .or(config.text(&[&format!("sasl.{name}")]));
            value.map(str::to_owned).with_context(|| {
                format!("there is no {name} in sasl.jaas.config, and no sasl.{name}")
            })
        };
        Ok(Self {
            username: get("username")?,
            password: get("password")?,
        })
    }
}
