//! Certificates and keys, from PEM, PKCS12 and JKS. The content tells which; the `type` keys are
//! not needed.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use p12_keystore::{KeyStore, Pkcs12Archive, Pkcs12ImportPolicy};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::config::{Config, Setting};

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DER_SEQUENCE: u8 = 0x30;

#[derive(Default)]
pub struct Store {
    /// With a key, its chain, from the leaf on.
    pub certificates: Vec<CertificateDer<'static>>,
    pub key: Option<PrivateKeyDer<'static>>,
}

/// The certificates that the config trusts, or none if it leaves that to the system.
pub fn trusted(config: &Config) -> Result<Option<Vec<CertificateDer<'static>>>> {
    let inline = config.get(&["ssl.truststore.certificates", "ssl.ca.pem"]);
    let location = config.get(&["ssl.truststore.location", "ssl.ca.location"]);
    let password = config.text(&["ssl.truststore.password"]);
    let (setting, certificates) = match (inline, location) {
        (Some(inline), _) => (
            inline,
            pem(inline.value.as_bytes(), None).map(|store| store.certificates),
        ),
        (None, Some(location)) if location.value == "probe" => return Ok(None),
        (None, Some(location)) if location.path().is_dir() => {
            let found = rustls_native_certs::load_certs_from_paths(None, Some(&location.path()));
            (location, Ok(found.certs))
        }
        (None, Some(location)) => (location, all_certificates(&location.read_file()?, password)),
        (None, None) => return Ok(None),
    };
    let certificates = certificates.with_context(|| format!("cannot use {setting}"))?;
    ensure!(!certificates.is_empty(), "{setting} holds no certificate");
    Ok(Some(certificates))
}

/// What the client shows a broker that asks for a certificate.
pub fn identity(config: &Config) -> Result<Store> {
    let store_password = config.text(&["ssl.keystore.password"]);
    let key_password = config.text(&["ssl.key.password"]).or(store_password);
    let mut identity = Store::default();
    let mut add = |setting: &Setting, bytes: &[u8]| -> Result<()> {
        let store = key_store(bytes, store_password, key_password)
            .with_context(|| format!("cannot use {setting}"))?;
        if identity.certificates.is_empty() {
            identity.certificates = store.certificates;
        }
        identity.key = identity.key.take().or(store.key);
        Ok(())
    };
    let inline = [
        "ssl.keystore.certificate.chain",
        "ssl.certificate.pem",
        "ssl.keystore.key",
        "ssl.key.pem",
    ];
    for setting in inline.iter().filter_map(|key| config.get(&[key])) {
        add(setting, setting.value.as_bytes())?;
    }
    let files = [
        "ssl.keystore.location",
        "ssl.certificate.location",
        "ssl.key.location",
    ];
    for setting in files.iter().filter_map(|key| config.get(&[key])) {
        add(setting, &setting.read_file()?)?;
    }
    if let Some(setting) = config.get(&inline).or(config.get(&files)) {
        ensure!(
            identity.key.is_some(),
            "{setting} comes with no private key"
        );
        ensure!(
            !identity.certificates.is_empty(),
            "{setting} comes with no certificate"
        );
    }
    Ok(identity)
}

fn all_certificates(bytes: &[u8], password: Option<&str>) -> Result<Vec<CertificateDer<'static>>> {
    if bytes.starts_with(&JKS_MAGIC) {
        let store = jks(bytes, password)?;
        let of_alias = |alias: &String| match store.get_trusted_certificate_entry(alias) {
            Ok(entry) => Some(entry.certificate),
            Err(_) => store
                .get_private_key_entry_certificate_chain(alias)
                .ok()?
                .into_iter()
                .next(),
        };
        let aliases = store.aliases();
        let certificates = aliases.iter().filter_map(of_alias);
        Ok(certificates
            .map(|certificate| certificate.content.into())
            .collect())
    } else if p12_keystore::Certificate::from_der(bytes).is_ok() {
        Ok(vec![bytes.to_vec().into()])
    } else if bytes.first() == Some(&DER_SEQUENCE) {
        let archive = Pkcs12Archive::from_pkcs12(bytes, password.unwrap_or_default());
        let bags = archive.map_err(pkcs12_error)?.certs;
        Ok(bags
            .iter()
            .map(|bag| bag.cert.as_der().to_vec().into())
            .collect())
    } else {
        Ok(pem(bytes, password)?.certificates)
    }
}

fn key_store(
    bytes: &[u8],
    store_password: Option<&str>,
    key_password: Option<&str>,
) -> Result<Store> {
    if bytes.starts_with(&JKS_MAGIC) {
        let store = jks(bytes, store_password)?;
        let aliases = store.aliases();
        let Some(alias) = aliases
            .iter()
            .find(|alias| store.is_private_key_entry(alias))
        else {
            return Ok(Store::default());
        };
        let entry = store
            .get_private_key_entry(alias, key_password.unwrap_or_default().as_bytes())
            .map_err(|_| anyhow!("ssl.key.password is wrong or missing"))?;
        let chain = entry.certificate_chain.into_iter();
        Ok(Store {
            certificates: chain
                .map(|certificate| certificate.content.into())
                .collect(),
            key: Some(PrivateKeyDer::Pkcs8(entry.private_key.into())),
        })
    } else if bytes.first() == Some(&DER_SEQUENCE) {
        let password = store_password.or(key_password).unwrap_or_default();
        let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict)
            .map_err(pkcs12_error)?;
        let Some((_, chain)) = store.private_key_chain() else {
            return Ok(Store::default());
        };
        let certificates = chain.certs().iter();
        Ok(Store {
            certificates: certificates
                .map(|one| one.as_der().to_vec().into())
                .collect(),
            key: Some(PrivateKeyDer::Pkcs8(chain.key().as_der().to_vec().into())),
        })
    } else {
        pem(bytes, key_password)
    }
}

fn jks(bytes: &[u8], password: Option<&str>) -> Result<jks::KeyStore> {
    let mut store = jks::KeyStore::with_options(jks::KeyStoreOptions {
        ordered_aliases: true,
        ..Default::default()
    });
    match store.load(bytes, password.unwrap_or_default().as_bytes()) {
        Ok(()) => Ok(store),
        // The password only guards the checksum, which Java skips when it has none.
        Err(jks::KeyStoreError::InvalidDigest) if password.is_none() => Ok(store),
        Err(jks::KeyStoreError::InvalidDigest) => bail!("the store's password is wrong"),
        Err(error) => bail!("it is a damaged JKS store: {error}"),
    }
}

fn pkcs12_error(error: p12_keystore::error::Error) -> anyhow::Error {
    match error {
        p12_keystore::error::Error::MacError(_) => {
            anyhow!("the store's password is wrong or missing")
        }
        other => anyhow!("it is not a PKCS12 store that eos can read: {other}"),
    }
}

/// PEM inside a properties file has lost its line ends, so blocks are found by their dashes alone.
fn pem(bytes: &[u8], password: Option<&str>) -> Result<Store> {
    const CONVERT: &str = "convert it with `openssl pkcs8 -topk8 -v2 aes-256-cbc`";
    let text = String::from_utf8_lossy(bytes);
    ensure!(text.contains("-----BEGIN "), "it is not PEM, PKCS12 or JKS");
    let mut store = Store::default();
    for block in text.split("-----BEGIN ").skip(1) {
        let (label, body) = block
            .split_once("-----")
            .and_then(|(label, rest)| Some((label, rest.split_once("-----END ")?.0)))
            .context("a PEM block has no end")?;
        ensure!(
            !body.contains("DEK-Info"),
            "the key is encrypted in OpenSSL's old format; {CONVERT}"
        );
        let der = BASE64_STANDARD
            .decode(body.split_whitespace().collect::<String>())
            .map_err(|_| anyhow!("a PEM block is not base64"))?;
        match label {
            "CERTIFICATE" => store.certificates.push(der.into()),
            "PRIVATE KEY" => store.key = Some(PrivateKeyDer::Pkcs8(der.into())),
            "RSA PRIVATE KEY" => store.key = Some(PrivateKeyDer::Pkcs1(der.into())),
            "EC PRIVATE KEY" => store.key = Some(PrivateKeyDer::Sec1(der.into())),
            "ENCRYPTED PRIVATE KEY" => {
                let password =
                    password.context("the key is encrypted, and ssl.key.password is missing")?;
                let plain = pkcs8::EncryptedPrivateKeyInfoRef::try_from(&der[..])
                    .map_err(|_| {
                        anyhow!("the key is encrypted with a cipher that eos lacks; {CONVERT}")
                    })?
                    .decrypt(password)
                    .map_err(|_| anyhow!("ssl.key.password is wrong"))?;
                store.key = Some(PrivateKeyDer::Pkcs8(plain.as_bytes().to_vec().into()));
            }
            _ => {}
        }
    }
    Ok(store)
}
