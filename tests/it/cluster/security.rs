//! The `client.properties` that people have, and what goes wrong with them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::front::{Sasl, Security};
use super::registry::serve_http;
use super::*;
use crate::support::testdata;

const TRUSTING: &str = "security.protocol=SSL\nssl.ca.location=testdata/tls/ca.pem\n";

fn tls(name: &str, wants_client_certificate: bool) -> Option<Arc<rustls::ServerConfig>> {
    let certificate =
        |name: &str| CertificateDer::from_pem_file(testdata(&format!("tls/{name}.pem"))).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate("ca")).unwrap();
    #[expect(deprecated, reason = "eos is built with ring alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut clients =
        rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    if !wants_client_certificate {
        clients = clients.allow_unauthenticated();
    }
    let key = PrivateKeyDer::from_pem_file(testdata(&format!("tls/{name}-key.pem"))).unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap());
    Some(
        builder
            .with_single_cert(vec![certificate(name)], key)
            .unwrap()
            .into(),
    )
}

fn with_tls(name: &str, wants_client_certificate: bool) -> Front {
    Front::secured(
        lab_with_duplicates(),
        Security {
            tls: tls(name, wants_client_certificate),
            sasl: None,
        },
    )
}

fn with_sasl(
    mechanism: &'static str,
    lifetime_ms: i64,
    accepts: impl Fn(&str) -> bool + Send + Sync + 'static,
) -> Front {
    let sasl = Sasl {
        mechanism,
        accepts: Box::new(accepts),
        lifetime_ms,
    };
    Front::secured(
        lab_with_duplicates(),
        Security {
            tls: None,
            sasl: Some(sasl),
        },
    )
}

/// As a properties file holds it.
fn inline(file: &str) -> String {
    std::fs::read_to_string(testdata("tls").join(file))
        .unwrap()
        .trim()
        .replace('\n', " \\\n  ")
}

#[test]
fn every_kind_of_trust_store_is_read() {
    let front = with_tls("broker", false);
    for trust in [
        "ssl.ca.location=testdata/tls/ca.pem",
        "ssl.truststore.type=PEM\nssl.truststore.location=testdata/tls/ca.pem",
        &format!("ssl.truststore.certificates={}", inline("ca.pem")),
        "ssl.truststore.location=testdata/tls/ca.jks",
        "ssl.truststore.location=testdata/tls/ca.jks\nssl.truststore.password=store-secret",
        "ssl.truststore.location=testdata/tls/ca.p12\nssl.truststore.password=store-secret",
    ] {
        assert_finds_duplicates(&front.dupes_with(&format!("security.protocol=ssl\n{trust}"), &[]));
    }
    for store in ["jks", "p12"] {
        let config = format!(
            "security.protocol=SSL\nssl.truststore.location=testdata/tls/ca.{store}\nssl.truststore.password=wrong-secret"
        );
        assert_refused(&front.dupes_with(&config, &[]), "password is wrong");
    }
    let directory = tempfile::tempdir().unwrap();
    let config = write_config(directory.path(), "security.protocol=SSL");
    let mut command = front.command(&["dupes", "--key", "order_id", "--format", "json"]);
    assert_finds_duplicates(
        &command
            .arg("--command-config")
            .arg(config)
            .env("SSL_CERT_FILE", testdata("tls/ca.pem"))
            .output()
            .unwrap()
            .into(),
    );
}

#[test]
fn certificates_and_names_are_verified_unless_the_config_says_otherwise() {
    assert_refused(
        &with_tls("broker", false).dupes_with("security.protocol=SSL", &[]),
        "not signed by a trusted authority",
    );

    let misnamed = with_tls("elsewhere", false);
    assert_refused(&misnamed.dupes_with(TRUSTING, &[]), "another host name");
    let any_name = format!("{TRUSTING}ssl.endpoint.identification.algorithm=");
    assert_finds_duplicates(&misnamed.dupes_with(&any_name, &[]));

    let self_signed = with_tls("self-signed", false);
    assert_refused(&self_signed.dupes_with(&any_name, &[]), "its certificate");
    assert_finds_duplicates(
        &self_signed.dupes_with(&TRUSTING.replace("ca.pem", "self-signed.pem"), &[]),
    );
    assert_finds_duplicates(&self_signed.dupes_with(
        &format!("{TRUSTING}enable.ssl.certificate.verification=false"),
        &[],
    ));
}

#[test]
fn every_kind_of_key_store_is_read() {
    let front = with_tls("broker", true);
    let run = |identity: &str| front.dupes_with(&format!("{TRUSTING}{identity}"), &[]);
    assert_refused(&run(""), "client certificate");
    let pem = "ssl.certificate.location=testdata/tls/client.pem\nssl.key.location=testdata/tls/";
    assert_finds_duplicates(&run(&format!("{pem}client-key.pem")));
    assert_refused(
        &run(&format!("{pem}broker-key.pem")),
        "certificate with its key",
    );
    for identity in [
        &format!("{pem}client-encrypted-key.pem\nssl.key.password=key-secret"),
        &format!(
            "ssl.keystore.certificate.chain={}\nssl.keystore.key={}\nssl.key.password=key-secret",
            inline("client.pem"),
            inline("client-encrypted-key.pem")
        ),
        "ssl.keystore.location=testdata/tls/client.p12\nssl.keystore.password=store-secret",
        "ssl.keystore.location=testdata/tls/client.jks\nssl.keystore.password=store-secret\nssl.key.password=key-secret",
    ] {
        assert_finds_duplicates(&run(identity));
        assert_refused(
            &run(&identity.replace("-secret", "-secret-2")),
            "password is wrong",
        );
    }
}

#[test]
fn the_wrong_protocol_for_a_port_is_named() {
    let plain = Front::start(lab_with_duplicates());
    assert_refused(
        &plain.dupes_with(TRUSTING, &[]),
        "does not seem to speak TLS",
    );
    let sasl = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=a\nsasl.password=a-secret";
    assert_refused(&plain.dupes_with(sasl, &[]), "takes no SASL");
    assert_refused(&with_tls("broker", false).run(&["triage"]), "speaks TLS");
    let scram = with_sasl("SCRAM-SHA-512", 0, |_| false);
    assert_refused(&scram.run(&["triage"]), "it wants SASL (SCRAM-SHA-512)");
    assert_refused(
        &scram.dupes_with(sasl, &[]),
        "does not offer PLAIN, only SCRAM-SHA-512",
    );
    assert_refused(
        &scram.dupes_with(&sasl.replace("=PLAIN\n", "=GSSAPI\n"), &[]),
        "Kerberos",
    );
}

#[test]
fn plain_credentials_are_read_as_java_and_librdkafka_read_them() {
    let front = with_sasl("PLAIN", 1, |sent| sent == "\0alice\0a\"b\\c; d=-secret");
    let jaas = r#"security.protocol = SASL_PLAINTEXT
sasl.mechanism = PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
    username='alice' \
    password="a\\"b\\\\c; d=-secret";
"#;
    let librdkafka = "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=alice\nsasl.password=a\"b\\c; d=-secret\n";
    for config in [
        jaas,
        librdkafka,
        &format!("\u{feff}{}", jaas.replace('\n', "\r\n")),
    ] {
        assert_finds_duplicates(&front.dupes_with(config, &[]));
    }
    assert_refused(
        &front.dupes_with(&jaas.replace("alice", "bob"), &[]),
        "refused the user name or the password",
    );
    assert_refused(
        &front.dupes_with(&jaas.replace("t\";", "t;"), &[]),
        "sasl.jaas.config (line 3)",
    );
    // A stray backslash joins the password to another value.
    for key in [
        "security.protocol",
        "sasl.mechanisms",
        "request.timeout.ms",
        "ssl.ca.location",
    ] {
        let config =
            format!("{librdkafka}security.protocol=SASL_SSL\n{key}=x\\\nsasl.password=a-secret");
        assert_refused(&front.dupes_with(&config, &[]), &format!("{key} (line 6)"));
    }
}

#[test]
fn an_oauth_token_is_shared_and_replaced_when_it_is_refused() {
    let issued = Arc::new(AtomicUsize::new(0));
    let counter = issued.clone();
    let url = serve_http(move |request| {
        // `printf eos:client-secret | base64`
        if request.authorization != "Basic ZW9zOmNsaWVudC1zZWNyZXQ="
            || request.body != "grant_type=client_credentials&scope=kafka"
        {
            return (
                401,
                json!({"error": "invalid_client", "error_description": "wrong-secret is wrong"}),
            );
        }
        (
            200,
            json!({"access_token": format!("token-secret-{}", counter.fetch_add(1, Ordering::SeqCst)), "expires_in": 3600}),
        )
    });
    // The broker takes the first token five times, as if it then expired.
    let uses = AtomicUsize::new(0);
    let front = with_sasl("OAUTHBEARER", 1, move |sent| {
        let token = sent.strip_prefix("n,,\x01auth=Bearer token-secret-");
        let number = token.and_then(|rest| rest.strip_suffix("\x01logicalCluster=lkc-1\x01\x01"));
        number.is_some_and(|number| number != "0" || uses.fetch_add(1, Ordering::SeqCst) < 5)
    });
    let common = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={url}/token\n"
    );
    let java = format!(
        r#"{common}sasl.jaas.config=M required clientId="eos" clientSecret="client-secret" scope="kafka" extension_logicalCluster="lkc-1";"#
    );
    let librdkafka = format!(
        "{common}sasl.oauthbearer.client.id=eos\nsasl.oauthbearer.client.secret=client-secret\nsasl.oauthbearer.scope=kafka\nsasl.oauthbearer.extensions=logicalCluster=lkc-1"
    );
    assert_finds_duplicates(&front.dupes_with(&java, &[]));
    assert_eq!(issued.load(Ordering::SeqCst), 2);
    assert_finds_duplicates(&front.dupes_with(&librdkafka, &[]));
    assert_refused(
        &front.dupes_with(&java.replace("client-secret", "wrong-secret"), &[]),
        "HTTP 401, invalid_client",
    );
    assert_refused(
        &front.dupes_with(&java.replace("lkc-1", "lkc-2"), &[]),
        "refused the OAuth token",
    );
}

#[test]
fn msk_iam_takes_its_keys_from_the_environment() {
    let payload = Arc::new(Mutex::new(Value::Null));
    let seen = payload.clone();
    let front = with_sasl("AWS_MSK_IAM", 0, move |sent| {
        *seen.lock().unwrap() = serde_json::from_str(sent).unwrap();
        !sent.contains("key-secret")
    });
    let directory = tempfile::tempdir().unwrap();
    let config = write_config(
        directory.path(),
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM",
    );
    let mut command = front.command(&["dupes", "--key", "order_id", "--format", "json"]);
    command
        .arg("--command-config")
        .arg(config)
        .env_remove("AWS_ACCESS_KEY_ID");
    assert_refused(&command.output().unwrap().into(), "needs AWS_ACCESS_KEY_ID");
    command.envs([
        ("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"),
        ("AWS_SECRET_ACCESS_KEY", "key-secret"),
        ("AWS_SESSION_TOKEN", "session"),
        ("AWS_REGION", "eu-west-1"),
    ]);
    assert_finds_duplicates(&command.output().unwrap().into());
    let payload = payload.lock().unwrap();
    assert!(
        payload["x-amz-credential"]
            .as_str()
            .unwrap()
            .ends_with("/eu-west-1/kafka-cluster/aws4_request")
    );
    assert_eq!(payload["x-amz-security-token"], "session");
}
