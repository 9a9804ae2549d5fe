//! The records of Kafka's internal topics, as the JSON that Kafka itself prints for them.

use super::java::{self, Quoted};
use super::text::{Base64, put, put_joined};
use crate::format::message::{ConsumerProtocol, Struct, Value};
use crate::report::Redaction;

/// A config whose name holds one of these words is a secret.
const SECRET_WORDS: [&str; 12] = [
    "license",
    "passphrase",
    "private.key",
    "password",
    "secret",
    "jaas",
    "credential",
    "user.info",
    "keystore.key",
    "master.key",
    "access.key",
    "api.key",
];
pub const HIDDEN: &str = "\"[hidden]\"";

#[derive(Clone, Copy)]
pub struct InternalJson<'a> {
    pub redaction: &'a Redaction,
    /// Of SCRAM passwords, as Kafka's tool does. A secret in a config is never shown.
    pub shows_hashes: bool,
}

impl InternalJson<'_> {
    pub fn put_struct(self, out: &mut Vec<u8>, fields: &Struct<'_>) {
        self.put_fields(out, fields, fields.text("protocolType") == Some("consumer"));
    }

    /// With the type's name as the first field.
    pub fn put_typed(self, out: &mut Vec<u8>, name: &str, fields: &Struct<'_>) {
        put!(out, "{\"type\":\"", name, "\"");
        let brace = out.len();
        self.put_struct(out, fields);
        if out[brace..] == *b"{}" {
            _ = out.remove(brace)
        } else {
            out[brace] = b','
        }
    }

    /// The members of a consumer group hold messages of their own in two fields of bytes.
    fn put_fields(self, out: &mut Vec<u8>, fields: &Struct<'_>, is_consumer_group: bool) {
        put!(out, "{");
        put_joined(out, fields.shown(), ",", |out, (name, value)| {
            put!(out, "\"", name, "\":");
            let embedded = |protocol: ConsumerProtocol| {
                protocol.decode(value.bytes()?).ok().map(Value::Struct)
            };
            let embedded = match name {
                "subscription" if is_consumer_group => embedded(ConsumerProtocol::Subscription),
                "assignment" if is_consumer_group => embedded(ConsumerProtocol::Assignment),
                _ => None,
            };
            match embedded.unwrap_or(value) {
                Value::Text(_) | Value::Bytes(_) if is_secret(fields, name, self.shows_hashes) => {
                    put!(out, HIDDEN)
                }
                // What an application chose to store.
                Value::Text(bytes) if matches!(name, "metadata" | "value") && !bytes.is_empty() => {
                    self.put_value(out, Value::Text(&self.redaction.bytes(bytes)), false)
                }
                value => self.put_value(out, value, is_consumer_group),
            }
        });
        put!(out, "}");
    }

    fn put_value(self, out: &mut Vec<u8>, value: Value<'_>, is_consumer_group: bool) {
        match value {
            Value::Null => put!(out, "null"),
            Value::Bool(flag) => put!(out, flag),
            Value::Int(number) => put!(out, number),
            Value::Float(number) => put!(out, number),
            Value::Uuid(uuid) => put!(out, "\"", uuid, "\""),
            Value::Text(bytes) => put!(out, Quoted(&java::string(bytes))),
            Value::Bytes(bytes) if self.redaction.is_on() => {
                put!(out, Quoted(&java::string(&self.redaction.bytes(bytes))))
            }
            Value::Bytes(bytes) => put!(out, "\"", Base64(bytes), "\""),
            Value::Struct(fields) => self.put_fields(out, &fields, is_consumer_group),
            Value::List(list) => {
                put!(out, "[");
                put_joined(out, list, ",", |out, element| {
                    self.put_value(out, element, is_consumer_group)
                });
                put!(out, "]");
            }
        }
    }
}

fn is_secret(fields: &Struct<'_>, name: &str, shows_hashes: bool) -> bool {
    match name {
        "salt" | "storedKey" | "serverKey" => !shows_hashes,
        "value" => fields
            .text("name")
            .is_some_and(|config| SECRET_WORDS.iter().any(|word| config.contains(word))),
        _ => false,
    }
}
