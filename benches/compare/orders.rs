//! An order of about 230 bytes of JSON, in each payload format.

use eos::internals::format::{put_uvarint, put_varint};
use serde_json::json;

use crate::generate::START_MS;

#[derive(Clone, Copy, PartialEq)]
pub enum Payload {
    Json,
    /// JSON with its fields in a new order each time.
    Shuffled,
    /// JSON with about this many bytes of Korean text before the key.
    Padded(usize),
    /// JSON with the id of one of 200,000 buyers, which looks unique in a sample.
    WithBuyer,
    /// JSON whose `order_id` is random, as a UUID is. A sender may make such an id anew for each send.
    RandomId,
    Avro,
    Protobuf,
}

const CITIES: [&str; 6] = ["Porto", "Accra", "Kraków", "Quito", "Wellington", "광주"];
const TEXTS: [&str; 6] = ["event", "trace", "city", "order_id", "sku", "note"];
const NUMBERS: [&str; 3] = ["customer_id", "amount", "paid_at"];

impl Payload {
    /// The value of its record in `_schemas`.
    pub fn registration(self) -> Option<String> {
        let fields = || {
            TEXTS
                .map(|name| (name, "string", "string"))
                .into_iter()
                .chain(NUMBERS.map(|name| (name, "long", "int64")))
        };
        let (kind, schema) = match self {
            Self::Avro => {
                let fields: Vec<_> = fields()
                    .map(|(name, kind, _)| json!({"name": name, "type": kind}))
                    .collect();
                (
                    "AVRO",
                    json!({"type": "record", "name": "Order", "fields": fields}).to_string(),
                )
            }
            Self::Protobuf => {
                let fields: Vec<_> = fields()
                    .zip(1..)
                    .map(|((name, _, kind), tag)| format!("{kind} {name} = {tag};"))
                    .collect();
                (
                    "PROTOBUF",
                    format!(
                        "syntax = \"proto3\"; message Order {{ {} }}",
                        fields.join(" ")
                    ),
                )
            }
            _ => return None,
        };
        Some(json!({"subject": "orders-value", "version": 1, "id": 1, "schemaType": kind, "schema": schema, "deleted": false}).to_string())
    }

    /// The same order always has the same bytes.
    pub fn encode(self, order: u64) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(order);
        let (trace, id, sku) = (
            format!("{:x}", random.u64(..)),
            order_id(order),
            format!("SKU-{}", random.u32(..5000)),
        );
        let (city, note) = (
            CITIES[random.usize(..CITIES.len())],
            if random.u32(..20) == 0 {
                r#"ring \"twice\""#
            } else {
                ""
            },
        );
        let [customer, cents, paid_at] = [
            order % 100_000,
            random.u64(..900_000),
            START_MS as u64 + order / 10,
        ];
        let (texts, numbers) = (
            ["OrderPaid", &trace, city, &id, &sku, note],
            [customer, cents, paid_at],
        );
        let mut out = vec![0, 0, 0, 0, 1];
        match self {
            Self::Avro => {
                for text in texts {
                    put_varint(&mut out, text.len() as i64);
                    out.extend(text.as_bytes());
                }
                numbers
                    .into_iter()
                    .for_each(|number| put_varint(&mut out, number as i64));
            }
            Self::Protobuf => {
                out.push(0);
                for (text, tag) in texts.into_iter().zip(1..) {
                    out.extend(
                        [tag << 3 | 2, text.len() as u8]
                            .iter()
                            .chain(text.as_bytes()),
                    );
                }
                numbers.into_iter().zip(7..).for_each(|(number, tag)| {
                    [tag << 3, number]
                        .into_iter()
                        .for_each(|word| put_uvarint(&mut out, word))
                });
            }
            Self::Json | Self::WithBuyer | Self::RandomId | Self::Shuffled | Self::Padded(_) => {
                let padding = if let Self::Padded(bytes) = self {
                    "문 앞에 두세요. ".repeat(bytes / 22)
                } else {
                    String::new()
                };
                let mut fields = [
                    format!(r#""event":"OrderPaid{padding}","trace":"{trace}""#),
                    format!(r#""customer":{{"id":{customer},"city":"{city}"}}"#),
                    format!(r#""order_id":"{id}""#),
                    format!(
                        r#""items":[{{"sku":"{sku}","quantity":{}}}]"#,
                        random.u32(1..5)
                    ),
                    format!(r#""amount":{},"currency":"KRW""#, cents as f64 / 100.0),
                    format!(r#""note":"{note}""#),
                    format!(r#""paid_at":{paid_at}"#),
                ];
                if self == Self::RandomId {
                    fields[2] = format!(r#""order_id":"{:032x}""#, random.u128(..));
                }
                if self == Self::WithBuyer {
                    let buyer = fastrand::Rng::with_seed(random.u64(..200_000)).u32(..);
                    fields[2] += &format!(r#","buyer":"CUS-{buyer:08x}""#);
                }
                if self == Self::Shuffled {
                    random.shuffle(&mut fields);
                }
                out = format!("{{{}}}", fields.join(",")).into();
            }
        }
        out
    }
}

pub fn order_id(order: u64) -> String {
    format!(
        "ORD-{:x}",
        order.wrapping_mul(0x9e37_79b1) & 0xffff_ffff_ffff
    )
}
