//! TLS as a Kafka client's settings describe it, and what its failures mean.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};

use super::{Config, stores};

pub fn client_config(config: &Config) -> Result<Arc<ClientConfig>> {
    let provider = provider();
    let trusted = stores::trusted(config)?.unwrap_or_else(system_roots);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let verifier = Verifier {
        roots,
        trusted,
        checks_chain: !config.is_any("enable.ssl.certificate.verification", &["false"]),
        checks_name: !config.is_any("ssl.endpoint.identification.algorithm", &["", "none"]),
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let identity = stores::identity(config)?;
    Ok(Arc::new(match identity.key {
        Some(key) => builder
            .with_client_auth_cert(identity.certificates, key)
            .context("cannot use the client's certificate with its key")?,
        None => builder.with_no_client_auth(),
    }))
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but keeps the static build simple"
)]
pub fn provider() -> Arc<crypto::CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

pub fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

/// rustls's own checks, each of which the config may turn off as it does for Kafka's clients.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    checks_chain: bool,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.checks_chain {
            let parsed = ParsedCertificate::try_from(leaf)?;
            let chain = verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            );
            match chain {
                // As in Java, a trust store may hold the broker's own certificate. Its dates are
                // checked before its issuer.
                Err(rustls::Error::InvalidCertificate(
                    CertificateError::UnknownIssuer | CertificateError::Other(_),
                )) if self.trusted.contains(leaf) => {}
                other => other?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub const NOT_TLS: &str = "it does not seem to speak TLS on this port; use the TLS listener's \
    port, or set security.protocol to PLAINTEXT or SASL_PLAINTEXT";

/// The cause of a failure, with the setting that would mend it.
pub fn explain(error: &rustls::Error) -> String {
    use AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRequired, CertificateUnknown,
        HandshakeFailure, UnknownCA,
    };
    match error {
        rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "its certificate is not signed by a trusted authority; name the authority in \
             ssl.truststore.location or ssl.ca.location"
            .into(),
        rustls::Error::InvalidCertificate(
            cause @ (CertificateError::NotValidForName
            | CertificateError::NotValidForNameContext { .. }),
        ) => format!("its certificate is for another host name, by its subjectAltName: {cause}"),
        rustls::Error::InvalidCertificate(cause) => format!("its certificate was refused: {cause}"),
        rustls::Error::AlertReceived(
            alert @ (CertificateRequired | BadCertificate | CertificateUnknown | CertificateExpired
            | UnknownCA),
        ) => format!(
            "it wants a client certificate that it trusts ({alert:?}); check \
             ssl.keystore.location, or ssl.certificate.location and ssl.key.location"
        ),
        rustls::Error::AlertReceived(HandshakeFailure) => {
            "it refused the TLS handshake; it may want a client certificate, or offer only \
             ciphers without forward secrecy"
                .into()
        }
        rustls::Error::InvalidMessage(_) => NOT_TLS.into(),
        other => format!("TLS failed: {other}"),
    }
}
