//! A `client.properties`, with its JAAS options and its PEM blocks.
#![no_main]

use std::path::Path;

use eos::internals::client::{Client, Config};
use eos_fuzz::{files, seed};

/// The file would otherwise name files to read, and make every run load the system's authorities.
const SUFFIX: &str = concat!(
    "\n\nssl.truststore.location=\nssl.keystore.location=\nssl.certificate.location=\nssl.key.location=\n",
    "ssl.ca.location=",
    env!("CARGO_MANIFEST_DIR"),
    "/../testdata/tls/ca.pem\n"
);

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let stores = files("tls", ".pem").map(|(_, bytes)| {
        let pem = String::from_utf8(bytes).unwrap().replace('\n', " \\\n");
        format!("security.protocol=SSL\nssl.key.password=key-secret\nssl.keystore.key={pem}")
    });
    let logins = ["PLAIN", "SCRAM-SHA-512", "OAUTHBEARER"].map(|mechanism| {
        format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism={mechanism}\n\
             sasl.oauthbearer.token.endpoint.url=http://a:b@localhost/token\n\
             sasl.jaas.config=M required username='a' password=\"b\\\\\"\" clientId=a clientSecret=b;"
        )
    });
    stores.chain(logins).map(String::into_bytes)
}

libfuzzer_sys::fuzz_target!(init: seed("client_config", seeds()), |input: &[u8]| {
    let text = String::from_utf8_lossy(input) + SUFFIX;
    if let Ok(config) = Config::parse(&text, Path::new("")) {
        // This connects to nothing.
        _ = Client::new(Vec::new(), &config);
    }
});
