//! Walks the tags of a message, and decodes only what a path selects.

use std::collections::BTreeMap;

use prost_reflect::prost_types::field_descriptor_proto::Type;
use serde_json::{Map, Value};

use super::schema::{Field, Kind, Message};
use super::wire::{self, Wire};
use crate::format::Cursor;
use crate::payload::field_list::{FieldList, Member};
use crate::payload::leaf::{Leaf, Reached};
use crate::payload::selector::Step;
use crate::payload::{MAX_DECODED_BYTES, MAX_DEPTH, Unreadable};

type Result<T> = std::result::Result<T, Unreadable>;

/// The state of one search. As in every Protobuf parser, a later value replaces an earlier one, and messages merge.
struct Search<'a> {
    found: Option<Reached<'a>>,
    /// Whether a number that proto3 leaves out counts as zero. An empty string never counts.
    has_zeros: bool,
}

/// One entry of a map.
struct MapEntry<'a> {
    key: String,
    /// The definition of the map's values.
    field: &'a Field,
    value: Wire<'a>,
}

impl<'a> Message<'a> {
    #[inline]
    pub fn find(self, bytes: &'a [u8], path: &[Step], has_zeros: bool) -> Result<Reached<'a>> {
        let mut search = Search {
            found: None,
            has_zeros,
        };
        match path {
            [] => return Ok(Leaf::other(self.decode(bytes, 0)?).into()),
            _ => self.follow(bytes, path, &mut search)?,
        }
        search.found.ok_or(Unreadable::Missing)
    }

    /// Adds every scalar that the schema knows. It may have added some before it finds the message malformed.
    pub fn walk(self, bytes: &'a [u8], list: &mut FieldList) -> Result<()> {
        let mut item_counts = BTreeMap::<u64, usize>::new();
        wire::fields(bytes, |number, wire| {
            let mut fields = self.definition.fields.iter();
            let Some(field) = fields.find(|field| field.number == number) else {
                return Ok(());
            };
            list.within(Member::Field(&field.name), |list| {
                if field.is_repeated {
                    self.walk_items(field, wire, item_counts.entry(number).or_default(), list)
                } else {
                    self.walk_value(field, wire, list)
                }
            })
        })
    }

    /// One occurrence of a list or a map.
    fn walk_items(
        self,
        field: &Field,
        wire: Wire<'a>,
        count: &mut usize,
        list: &mut FieldList,
    ) -> Result<()> {
        if let Some(entry) = self.entry(field, wire)? {
            return list.within(Member::MapKey(&entry.key), |list| {
                self.walk_value(entry.field, entry.value, list)
            });
        }
        unpack(field, wire, |item| {
            *count += 1;
            list.within(Member::Item(*count - 1), |list| {
                self.walk_value(field, item, list)
            })
        })
    }

    fn walk_value(self, field: &Field, wire: Wire<'a>, list: &mut FieldList) -> Result<()> {
        if let (Kind::Message(id), Wire::Bytes(bytes)) = (field.kind, wire)
            && !self.schema.message(id).definition.is_wrapper
        {
            return self.schema.message(id).walk(bytes, list);
        }
        list.push_leaf(self.leaf(field, wire, 0)?);
        Ok(())
    }

    fn follow(self, bytes: &'a [u8], path: &[Step], search: &mut Search<'a>) -> Result<()> {
        let Some((field, path)) = self.step(path) else {
            return wire::fields(bytes, |_, _| Ok(()));
        };
        if field.is_repeated && path.is_empty() {
            search.found = self
                .decode(bytes, 0)?
                .get_mut(&field.name)
                .map(|value| Leaf::other(value.take()).into());
            return Ok(());
        }
        let may_be_zero = !field.has_presence && packed_type(field).is_some();
        if search.has_zeros && search.found.is_none() && path.is_empty() && may_be_zero {
            search.found = self.leaf(field, zero(field), 0).ok().map(Reached::from);
        }
        let mut indexes = 0..;
        wire::fields(
            bytes,
            #[inline(always)]
            |number, wire| {
                if number == field.number && !field.is_repeated {
                    return self.descend(field, wire, path, search);
                } else if number == field.number {
                    return self.select(field, wire, path, &mut indexes, search);
                } else if !field.rivals.is_empty() && field.rivals.contains(&number) {
                    search.found = None;
                }
                Ok(())
            },
        )
    }

    fn step<'p>(self, path: &'p [Step]) -> Option<(&'a Field, &'p [Step])> {
        let [Step::Field(name), rest @ ..] = path else {
            return None;
        };
        Some((
            &self.definition.fields[*self.definition.by_name.get(name)?],
            rest,
        ))
    }

    #[inline]
    fn descend(
        self,
        field: &'a Field,
        wire: Wire<'a>,
        path: &[Step],
        search: &mut Search<'a>,
    ) -> Result<()> {
        match (field.kind, wire) {
            (Kind::Message(id), Wire::Bytes(bytes)) if !path.is_empty() => {
                return self.schema.message(id).follow(bytes, path, search);
            }
            (Kind::Scalar(Type::String | Type::Bytes), _) => {}
            _ if path.is_empty() => {}
            _ => return Ok(()),
        }
        search.found = Some(Reached {
            leaf: self.leaf(field, wire, 0)?,
            steps_left: path.len(),
        });
        Ok(())
    }

    /// Descends into one occurrence of a list or a map, if the path's next step names it.
    fn select(
        self,
        field: &'a Field,
        wire: Wire<'a>,
        path: &[Step],
        indexes: &mut std::ops::RangeFrom<usize>,
        search: &mut Search<'a>,
    ) -> Result<()> {
        match (self.entry(field, wire)?, path) {
            (Some(entry), [Step::Field(wanted), rest @ ..]) => {
                if entry.key != *wanted {
                    return Ok(());
                }
                search.found = None;
                self.descend(entry.field, entry.value, rest, search)
            }
            (None, [Step::Index(wanted), rest @ ..]) => unpack(field, wire, |item| {
                if indexes.next() == Some(*wanted) {
                    self.descend(field, item, rest, search)
                } else {
                    Ok(())
                }
            }),
            _ => Ok(()),
        }
    }

    /// The key and the value of one entry, if the field is a map.
    fn entry(self, field: &Field, wire: Wire<'a>) -> Result<Option<MapEntry<'a>>> {
        let (Kind::Message(id), Wire::Bytes(bytes)) = (field.kind, wire) else {
            return Ok(None);
        };
        let entry = self.schema.message(id).definition;
        let ([key, value], true) = (&entry.fields[..], entry.is_map_entry) else {
            return Ok(None);
        };
        let mut wires = [key, value].map(zero);
        wire::fields(bytes, |number, wire| {
            if number <= 2 {
                wires[number as usize - 1] = wire;
            }
            Ok(())
        })?;
        let key = self.leaf(key, wires[0], MAX_DEPTH)?;
        Ok(Some(MapEntry {
            key: String::from_utf8_lossy(key.text(&mut Vec::new())?).into(),
            field: value,
            value: wires[1],
        }))
    }

    fn leaf(self, field: &Field, wire: Wire<'a>, depth: usize) -> Result<Leaf<'a>> {
        Ok(match (field.kind, wire) {
            (Kind::Scalar(scalar), _) => return self::scalar(scalar, wire),
            (Kind::Message(id), Wire::Bytes(bytes)) => {
                Leaf::other(self.schema.message(id).decode(bytes, depth + 1)?)
            }
            (Kind::Enum(id), Wire::Varint(number)) => {
                match self.schema.enums[id].get(&(number as i32)) {
                    Some(symbol) => Leaf::Text(symbol.as_bytes()),
                    None => Leaf::Signed((number as i32).into()),
                }
            }
            (Kind::Opaque, Wire::Bytes(bytes)) => Leaf::Bytes(bytes),
            (Kind::Opaque, Wire::Varint(number)) => Leaf::Signed(number as i64),
            _ => return Err(Unreadable::Malformed),
        })
    }

    /// The fields that the schema knows, in its order.
    fn decode(self, bytes: &'a [u8], depth: usize) -> Result<Value> {
        if depth >= MAX_DEPTH || bytes.len() > MAX_DECODED_BYTES {
            return Err(Unreadable::Malformed);
        }
        let fields = &self.definition.fields;
        let mut occurrences = BTreeMap::<_, Vec<_>>::new();
        wire::fields(bytes, |number, wire| {
            if let Some(position) = fields.iter().position(|field| field.number == number) {
                if !fields[position].rivals.is_empty() {
                    occurrences.retain(|other: &usize, _| {
                        !fields[position].rivals.contains(&fields[*other].number)
                    });
                }
                occurrences.entry(position).or_default().push(wire);
            }
            Ok(())
        })?;
        let mut members = Map::new();
        for (position, wires) in occurrences {
            members.insert(
                fields[position].name.clone(),
                self.combine(&fields[position], &wires, depth)?,
            );
        }
        match &fields[..] {
            [only] if self.definition.is_wrapper => match members.remove("value") {
                Some(value) => Ok(value),
                None => self.combine(only, &[], depth),
            },
            _ => Ok(members.into()),
        }
    }

    /// The value of a field from all its occurrences.
    fn combine(self, field: &Field, wires: &[Wire<'a>], depth: usize) -> Result<Value> {
        if !field.is_repeated {
            let pieces = wires.iter().map(|wire| {
                if let Wire::Bytes(bytes) = wire {
                    *bytes
                } else {
                    &[]
                }
            });
            return match (field.kind, wires) {
                (Kind::Message(id), [_, _, ..]) => self
                    .schema
                    .message(id)
                    .decode(&pieces.collect::<Vec<_>>().concat(), depth + 1),
                _ => self
                    .leaf(field, wires.last().copied().unwrap_or(zero(field)), depth)
                    .map(Value::from),
            };
        }
        let mut list = Vec::new();
        let mut map = Map::new();
        for wire in wires {
            match self.entry(field, *wire)? {
                Some(entry) => {
                    map.insert(
                        entry.key,
                        self.leaf(entry.field, entry.value, depth)?.into(),
                    );
                }
                None => unpack(field, *wire, |item| {
                    self.leaf(field, item, depth)
                        .map(|leaf| list.push(leaf.into()))
                })?,
            }
        }
        Ok(if map.is_empty() {
            Value::Array(list)
        } else {
            map.into()
        })
    }
}

#[inline]
fn scalar(kind: Type, wire: Wire<'_>) -> Result<Leaf<'_>> {
    Ok(match (kind, wire) {
        (Type::String, Wire::Bytes(text)) => Leaf::Text(text),
        (Type::Bytes, Wire::Bytes(bytes)) => Leaf::Bytes(bytes),
        (Type::Int64, Wire::Varint(bits)) | (Type::Sfixed64, Wire::Fixed64(bits)) => {
            Leaf::Signed(bits as i64)
        }
        (Type::Uint64, Wire::Varint(bits)) | (Type::Fixed64, Wire::Fixed64(bits)) => {
            Leaf::Unsigned(bits)
        }
        (Type::Int32, Wire::Varint(bits)) => Leaf::Signed((bits as i32).into()),
        (Type::Uint32, Wire::Varint(bits)) => Leaf::Unsigned((bits as u32).into()),
        (Type::Sint32 | Type::Sint64, Wire::Varint(bits)) => {
            Leaf::Signed((bits >> 1) as i64 ^ -((bits & 1) as i64))
        }
        (Type::Sfixed32, Wire::Fixed32(bits)) => Leaf::Signed((bits as i32).into()),
        (Type::Fixed32, Wire::Fixed32(bits)) => Leaf::Unsigned(bits.into()),
        (Type::Bool, Wire::Varint(bits)) => Leaf::other((bits != 0).into()),
        (Type::Float, Wire::Fixed32(bits)) => Leaf::float(f32::from_bits(bits)),
        (Type::Double, Wire::Fixed64(bits)) => Leaf::float(f64::from_bits(bits)),
        _ => return Err(Unreadable::Malformed),
    })
}

/// The wire type of a field whose lists may be packed.
fn packed_type(field: &Field) -> Option<u64> {
    match field.kind {
        Kind::Scalar(Type::String | Type::Bytes) | Kind::Message(_) | Kind::Opaque => None,
        Kind::Scalar(Type::Fixed32 | Type::Sfixed32 | Type::Float) => Some(wire::FIXED32),
        Kind::Scalar(Type::Fixed64 | Type::Sfixed64 | Type::Double) => Some(wire::FIXED64),
        Kind::Scalar(_) | Kind::Enum(_) => Some(wire::VARINT),
    }
}

fn zero(field: &Field) -> Wire<'static> {
    match packed_type(field) {
        Some(wire::FIXED32) => Wire::Fixed32(0),
        Some(wire::FIXED64) => Wire::Fixed64(0),
        Some(_) => Wire::Varint(0),
        None => Wire::Bytes(&[]),
    }
}

/// Calls `each` with the items in one occurrence of a list.
fn unpack<'a>(
    field: &Field,
    wire: Wire<'a>,
    mut each: impl FnMut(Wire<'a>) -> Result<()>,
) -> Result<()> {
    let (Wire::Bytes(packed), Some(wire_type)) = (wire, packed_type(field)) else {
        return each(wire);
    };
    let mut cursor = Cursor(packed);
    while !cursor.is_empty() {
        each(wire::value(&mut cursor, wire_type)?)?;
    }
    Ok(())
}
