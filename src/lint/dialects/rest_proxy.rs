//! Confluent's REST Proxy, which produces for its callers.

use super::{Reading, java};
use crate::lint::client::Role;
use crate::lint::document::{Document, under};
use crate::lint::key::IDEMPOTENCE;

const DIALECT: &str = "rest-proxy";

pub fn read(reading: &mut Reading<'_>) {
    for document in reading.take(DIALECT, |document| {
        document.name.starts_with("kafka-rest") && document.has_any(&["bootstrap.servers"])
    }) {
        // The proxy brings its own client, whatever the project beside it builds with.
        let document = Document {
            project: None,
            ..document
        };
        let mut client = java(
            Role::Producer,
            DIALECT,
            document.stem(),
            &document,
            reading.options,
        );
        client.prefix = "producer.".into();
        client.apply(&under(&document.entries, "client."));
        client.apply(&under(&document.entries, "producer."));
        if !client.settings.contains_key(IDEMPOTENCE) {
            client.preset("the REST Proxy", &[(IDEMPOTENCE, "false")]);
        }
        client.off_by_default = Some("the REST Proxy turns it off");
        client.doubt = Some("releases of the REST Proxy differ in which keys they pass on");
        reading.clients.push(client);
    }
}
