//! An Avro schema as a table of types.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// Decoding repeats a field's name for each record in a list, even one that takes no bytes.
const MAX_NAME_BYTES: usize = 500;

pub struct Schema {
    pub(super) root: Type,
    /// Types that others refer to by name, perhaps from inside.
    pub(super) named: Vec<Type>,
}

/// An explicit tag makes the match in the inner loop one jump.
#[repr(u8)]
pub(super) enum Type {
    Null,
    Boolean,
    Long,
    Float,
    Double,
    String,
    Bytes(Meaning),
    Fixed(usize, Meaning),
    Enum(Vec<String>),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    Record(Vec<Field>),
    Named(usize),
}

/// The logical types that change how bytes compare with other formats.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Opaque,
    Decimal { scale: i64 },
    Uuid,
}

pub(super) struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub kind: Type,
}

impl Schema {
    /// The first source is the schema. The others define names that it uses.
    pub fn parse(sources: &[&str]) -> Result<Self> {
        let mut names = Names::default();
        let mut root = Type::Null;
        for source in sources.iter().rev() {
            root = names.parse(
                &serde_json::from_str(source).context("an Avro schema is JSON, and this is not")?,
                "",
            )?;
        }
        if let Some((name, _)) = names
            .ids
            .iter()
            .filter(|(_, id)| names.types[**id].is_none())
            .min()
        {
            bail!("the type {name} is not defined");
        }
        Ok(Self {
            root,
            named: names.types.into_iter().flatten().collect(),
        })
    }
}

#[derive(Default)]
struct Names {
    ids: HashMap<String, usize>,
    types: Vec<Option<Type>>,
}

impl Names {
    fn parse(&mut self, json: &Value, namespace: &str) -> Result<Type> {
        let name = match json {
            Value::Array(branches) => {
                return branches
                    .iter()
                    .map(|json| self.parse(json, namespace))
                    .collect::<Result<_>>()
                    .map(Type::Union);
            }
            Value::String(name) => name,
            _ => match json.get("type").context("a type is missing")? {
                Value::String(name) => name,
                inner => return self.parse(inner, namespace),
            },
        };
        Ok(match &**name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" | "long" => Type::Long,
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes(meaning(json)),
            "array" => Type::Array(self.parse(&json["items"], namespace)?.into()),
            "map" => Type::Map(self.parse(&json["values"], namespace)?.into()),
            "record" | "error" | "enum" | "fixed" if json.is_object() => {
                self.define(json, name, namespace)?
            }
            // Like Kafka's serializers, fall back on a type without a namespace.
            _ if self.ids.contains_key(name)
                && !self.ids.contains_key(&full_name(name, namespace)) =>
            {
                Type::Named(self.ids[name])
            }
            _ => Type::Named(self.id(full_name(name, namespace))),
        })
    }

    fn define(&mut self, json: &Value, kind: &str, namespace: &str) -> Result<Type> {
        let name = full_name(
            name_of(json)?,
            json["namespace"].as_str().unwrap_or(namespace),
        );
        let id = self.id(name.clone());
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        self.types[id] = Some(match kind {
            "enum" => Type::Enum(strings(&json["symbols"])),
            "fixed" => Type::Fixed(
                json["size"]
                    .as_u64()
                    .context("a fixed has no size")?
                    .try_into()?,
                meaning(json),
            ),
            _ => {
                let fields = json["fields"]
                    .as_array()
                    .with_context(|| format!("the record {name} has no fields"))?;
                Type::Record(
                    fields
                        .iter()
                        .map(|field| self.field(field, namespace))
                        .collect::<Result<_>>()?,
                )
            }
        });
        Ok(Type::Named(id))
    }

    fn field(&mut self, json: &Value, namespace: &str) -> Result<Field> {
        let name = name_of(json)?;
        let kind = self
            .parse(&json["type"], namespace)
            .with_context(|| format!("in the field {name}"))?;
        Ok(Field {
            name: name.into(),
            aliases: strings(&json["aliases"]),
            kind,
        })
    }

    fn id(&mut self, full_name: String) -> usize {
        *self.ids.entry(full_name).or_insert_with(|| {
            self.types.push(None);
            self.types.len() - 1
        })
    }
}

fn name_of(json: &Value) -> Result<&str> {
    json["name"]
        .as_str()
        .filter(|name| name.len() <= MAX_NAME_BYTES)
        .context("a name is missing, or far too long")
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.into()
    } else {
        format!("{namespace}.{name}")
    }
}

fn strings(json: &Value) -> Vec<String> {
    json.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.as_str().unwrap_or_default().into())
        .collect()
}

fn meaning(json: &Value) -> Meaning {
    match json["logicalType"].as_str() {
        Some("decimal") => Meaning::Decimal {
            scale: json["scale"].as_i64().unwrap_or(0),
        },
        Some("uuid") => Meaning::Uuid,
        _ => Meaning::Opaque,
    }
}
