//! What each message holds, parsed from the files in `descriptions/`. Their statements end in `;`:
//!
//! - `Name = FIELDS` defines a struct for later use.
//! - `ID Name LAST_VERSION FIRST_FLEXIBLE_VERSION | KEY_FIELDS | VALUE_FIELDS` defines a record type.
//! - A field is `name:type`, then any of `?` (nullable), `@FIRST` or `@FIRST-LAST` (its versions), `#TAG` and
//!   `=DEFAULT`, in that order. Without a default it is zero or empty.

use std::ops::RangeInclusive;

/// Of one struct.
pub(super) const MAX_FIELDS: usize = 13;

#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Bool,
    Int8,
    Int16,
    Uint16,
    Int32,
    Int64,
    Float64,
    Uuid,
    String,
    Bytes,
    List(&'static Type),
    Struct(&'static [Field]),
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub is_nullable: bool,
    pub versions: RangeInclusive<i16>,
    pub tag: Option<u64>,
    /// `None` is null. Only numbers and booleans use the number.
    pub default: Option<i64>,
}

#[derive(Debug)]
pub(super) struct Message {
    pub id: i16,
    pub name: &'static str,
    pub last_version: i16,
    pub first_flexible_version: i16,
    pub key: &'static [Field],
    pub value: &'static [Field],
}

/// The version that a struct was written in.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Version {
    pub number: i16,
    /// Lengths are varints, and tagged fields follow each struct.
    pub is_flexible: bool,
}

impl Message {
    pub fn version(&self, number: i16) -> Version {
        Version {
            number,
            is_flexible: number >= self.first_flexible_version,
        }
    }
}

type Structs = Vec<(&'static str, &'static [Field])>;

/// Panics on a faulty description, which a test rules out.
pub(super) fn parse(text: &'static str) -> Vec<Message> {
    let (mut structs, mut messages) = (Structs::new(), Vec::new());
    for statement in text.trim_end().split_terminator(';') {
        if let Some((name, body)) = statement.split_once(" = ") {
            structs.push((name.trim(), fields(body, &structs)));
            continue;
        }
        let [head, key, value] = statement
            .split('|')
            .collect::<Vec<_>>()
            .try_into()
            .expect("a head, key and value");
        let [id, name, last, flexible] = head
            .split_whitespace()
            .collect::<Vec<_>>()
            .try_into()
            .expect("four words");
        messages.push(Message {
            id: number(id),
            name,
            last_version: number(last),
            first_flexible_version: if flexible == "never" {
                i16::MAX
            } else {
                number(flexible)
            },
            key: fields(key, &structs),
            value: fields(value, &structs),
        });
    }
    messages
}

fn fields(text: &'static str, structs: &Structs) -> &'static [Field] {
    let fields: Vec<_> = text
        .split_ascii_whitespace()
        .map(|text| field(text, structs))
        .collect();
    assert!(fields.len() <= MAX_FIELDS);
    fields.leak()
}

fn field(mut text: &'static str, structs: &Structs) -> Field {
    let mut suffix = |mark| {
        let (rest, suffix) = text.split_once(mark)?;
        text = rest;
        Some(suffix)
    };
    let (default, tag, versions, nullable, kind) = (
        suffix('='),
        suffix('#'),
        suffix('@'),
        suffix('?'),
        suffix(':'),
    );
    let versions = versions.unwrap_or("0");
    Field {
        name: text,
        kind: type_named(kind.expect("a type"), structs),
        is_nullable: nullable.is_some(),
        versions: match versions.split_once('-') {
            Some((first, last)) => number(first)..=number(last),
            None => number(versions)..=i16::MAX,
        },
        tag: tag.map(number),
        default: (default != Some("null")).then(|| default.map_or(0, number)),
    }
}

fn type_named(name: &str, structs: &Structs) -> Type {
    match name {
        "bool" => Type::Bool,
        "int8" => Type::Int8,
        "int16" => Type::Int16,
        "uint16" => Type::Uint16,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "float64" => Type::Float64,
        "uuid" => Type::Uuid,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        _ => match name.strip_prefix("[]") {
            Some(element) => Type::List(Box::leak(Box::new(type_named(element, structs)))),
            None => Type::Struct(
                structs
                    .iter()
                    .find(|(known, _)| *known == name)
                    .expect("a defined struct")
                    .1,
            ),
        },
    }
}

fn number<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().expect("a number")
}
