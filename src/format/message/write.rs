//! Encodes structs from names and values.

use super::description::{Field, Type, Version};
use crate::format::{NodeId, ProducerId, put_uvarint};

/// A value to encode. Numbers, strings, bytes, ids, options and vectors convert with `into()`.
#[derive(Clone, Debug)]
pub enum Input<'a> {
    Null,
    /// Booleans too.
    Int(i64),
    /// A string, bytes, a UUID or a big-endian float.
    Bytes(&'a [u8]),
    List(Vec<Input<'a>>),
    Struct(Vec<(&'a str, Input<'a>)>),
}

macro_rules! inputs {
    ($($from:ty => |$value:ident| $input:expr;)*) => {$(
        impl<'a> From<$from> for Input<'a> {
            fn from($value: $from) -> Self {
                $input
            }
        }
    )*};
}

inputs! {
    bool => |flag| Self::Int(flag.into());
    i8 => |number| Self::Int(number.into());
    i16 => |number| Self::Int(number.into());
    u16 => |number| Self::Int(number.into());
    i32 => |number| Self::Int(number.into());
    i64 => |number| Self::Int(number);
    NodeId => |id| Self::Int(id.0.into());
    ProducerId => |id| Self::Int(id.0);
    &'a str => |text| Self::Bytes(text.as_bytes());
    &'a [u8] => |bytes| Self::Bytes(bytes);
    &'a [u8; 16] => |uuid| Self::Bytes(uuid);
}

impl<'a, T: Into<Input<'a>>> From<Option<T>> for Input<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<'a, T: Into<Input<'a>>> From<Vec<T>> for Input<'a> {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

pub(super) fn put_struct(
    out: &mut Vec<u8>,
    fields: &[Field],
    version: Version,
    inputs: &[(&str, Input<'_>)],
) {
    for (name, _) in inputs {
        assert!(
            fields.iter().any(|field| field.name == *name),
            "no field is named {name}"
        );
    }
    let mut tagged = Vec::new();
    for field in fields
        .iter()
        .filter(|field| field.versions.contains(&version.number))
    {
        let input = inputs
            .iter()
            .find(|(name, _)| *name == field.name)
            .map(|(_, input)| input);
        match (field.tag, input) {
            (None, Some(input)) => put_field(out, field, version, input),
            (None, None) => put_field(out, field, version, &default(field)),
            (Some(_), Some(Input::Int(number))) if Some(*number) == field.default => {}
            (Some(tag), Some(input)) => tagged.push((tag, field, input)),
            (Some(_), None) => {}
        }
    }
    if version.is_flexible {
        tagged.sort_by_key(|&(tag, ..)| tag);
        put_uvarint(out, tagged.len() as u64);
        for (tag, field, input) in tagged {
            let mut bytes = Vec::new();
            put_field(&mut bytes, field, version, input);
            put_uvarint(out, tag);
            put_uvarint(out, bytes.len() as u64);
            out.extend(bytes);
        }
    }
}

fn default(field: &Field) -> Input<'static> {
    field
        .default
        .map_or(Input::Null, |number| match field.kind {
            Type::Float64 => Input::Bytes(&[0; 8]),
            Type::Uuid => Input::Bytes(&[0; 16]),
            Type::String | Type::Bytes => Input::Bytes(&[]),
            Type::List(_) => Input::List(Vec::new()),
            Type::Struct(_) => Input::Struct(Vec::new()),
            _ => Input::Int(number),
        })
}

fn put_field(out: &mut Vec<u8>, field: &Field, version: Version, input: &Input<'_>) {
    match (field.kind, input) {
        (_, Input::Null) if !field.is_nullable => panic!("{} cannot be null", field.name),
        (Type::Struct(_), Input::Null) => {
            return out.push(if field.tag.is_some() { 0 } else { 0xff });
        }
        (Type::Struct(_), _) if field.is_nullable => out.push(1),
        _ => {}
    }
    put(out, field.kind, version, input);
}

fn put(out: &mut Vec<u8>, kind: Type, version: Version, input: &Input<'_>) {
    let mut put_length = |length: i64| match kind {
        _ if version.is_flexible => put_uvarint(out, (length + 1) as u64),
        Type::String => out.extend((length as i16).to_be_bytes()),
        _ => out.extend((length as i32).to_be_bytes()),
    };
    match (kind, input) {
        (Type::Bool | Type::Int8, &Input::Int(number)) => out.push(number as u8),
        (Type::Int16 | Type::Uint16, &Input::Int(number)) => {
            out.extend((number as i16).to_be_bytes())
        }
        (Type::Int32, &Input::Int(number)) => out.extend((number as i32).to_be_bytes()),
        (Type::Int64, &Input::Int(number)) => out.extend(number.to_be_bytes()),
        (Type::Uuid | Type::Float64, Input::Bytes(bytes)) => out.extend_from_slice(bytes),
        (Type::String | Type::Bytes | Type::List(_), Input::Null) => put_length(-1),
        (Type::String | Type::Bytes, Input::Bytes(bytes)) => {
            put_length(bytes.len() as i64);
            out.extend_from_slice(bytes);
        }
        (Type::List(element), Input::List(inputs)) => {
            put_length(inputs.len() as i64);
            inputs
                .iter()
                .for_each(|input| put(out, *element, version, input));
        }
        (Type::Struct(fields), Input::Struct(inputs)) => put_struct(out, fields, version, inputs),
        _ => panic!("{input:?} is no {kind:?}"),
    }
}
