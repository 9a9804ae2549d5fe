//! Walks one Avro datum from end to end, and decodes only what a path selects.

use serde_json::{Map, Value};

use super::schema::{Field, Meaning, Schema, Type};
use crate::format::Cursor;
use crate::payload::field_list::{FieldList, Member};
use crate::payload::leaf::{Leaf, Reached};
use crate::payload::selector::Step;
use crate::payload::{MAX_DECODED_BYTES, MAX_DEPTH, Unreadable, canonical, json};

type Result<T> = std::result::Result<T, Unreadable>;

/// A datum may hold so many values, and [`VALUES_PER_BYTE`] more for each of its bytes.
const FREE_VALUES: usize = 4096;
const VALUES_PER_BYTE: usize = 8;

impl Schema {
    #[inline]
    pub fn find<'a>(&'a self, bytes: &'a [u8], path: &[Step]) -> Result<Reached<'a>> {
        let mut reader = Reader::new(self, bytes);
        let mut found = None;
        reader.follow(&self.root, path, &mut found)?;
        reader.finish()?;
        found.ok_or(Unreadable::Missing)
    }

    /// Adds every scalar of a datum. It may have added some before it finds the datum malformed.
    pub fn walk(&self, bytes: &[u8], fields: &mut FieldList) -> Result<()> {
        let mut reader = Reader::new(self, bytes);
        reader.walk(&self.root, fields)?;
        reader.finish()
    }
}

struct Reader<'a> {
    schema: &'a Schema,
    cursor: Cursor<'a>,
    /// How many more values may come. Nulls and empty records take no bytes, so length alone bounds nothing.
    fuel: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        Self {
            schema,
            cursor: Cursor(bytes),
            fuel: FREE_VALUES + VALUES_PER_BYTE * bytes.len(),
            depth: 0,
        }
    }

    /// Bytes that are left over show that this is not the writer's schema.
    fn finish(self) -> Result<()> {
        if self.cursor.is_empty() {
            Ok(())
        } else {
            Err(Unreadable::Malformed)
        }
    }

    fn walk(&mut self, kind: &'a Type, list: &mut FieldList) -> Result<()> {
        match self.resolve(kind)? {
            Type::Record(fields) => {
                self.descend(fields.len())?;
                for field in fields {
                    list.within(Member::Field(&field.name), |list| {
                        self.walk(&field.kind, list)
                    })?;
                }
                self.depth -= 1;
            }
            Type::Map(values) => self.items(|reader| {
                let key = String::from_utf8_lossy(reader.bytes()?);
                list.within(Member::MapKey(&key), |list| reader.walk(values, list))
            })?,
            Type::Array(items) => {
                let mut count = 0;
                self.items(|reader| {
                    count += 1;
                    list.within(Member::Item(count - 1), |list| reader.walk(items, list))
                })?
            }
            Type::Union(_) => return Err(Unreadable::Malformed),
            scalar => list.push_leaf(self.leaf(scalar)?),
        }
        Ok(())
    }

    fn follow(
        &mut self,
        kind: &'a Type,
        path: &[Step],
        found: &mut Option<Reached<'a>>,
    ) -> Result<()> {
        let kind = self.resolve(kind)?;
        let mut visit = |reader: &mut Self, kind, is_on_path| {
            if is_on_path {
                reader.follow(kind, &path[1..], found)
            } else {
                reader.skip(kind)
            }
        };
        match (kind, path.first()) {
            (Type::Record(fields), Some(Step::Field(wanted))) => {
                let named = fields.iter().position(|field| field.name == *wanted);
                let wanted = named.or_else(|| {
                    fields
                        .iter()
                        .position(|field| field.aliases.contains(wanted))
                });
                let (before, rest) = fields.split_at(wanted.unwrap_or(fields.len()));
                self.skip_fields(before)?;
                let Some((wanted, after)) = rest.split_first() else {
                    return Ok(());
                };
                self.follow(&wanted.kind, &path[1..], found)?;
                self.skip_fields(after)
            }
            (Type::Map(values), Some(Step::Field(wanted))) => self.items(|reader| {
                let is_wanted = reader.bytes()? == wanted.as_bytes();
                visit(reader, values, is_wanted)
            }),
            (Type::Array(items), Some(Step::Index(wanted))) => {
                let mut indexes = 0..;
                self.items(|reader| visit(reader, items, indexes.next() == Some(*wanted)))
            }
            (Type::Null | Type::String | Type::Bytes(_), _) | (_, None) => {
                *found = Some(Reached {
                    leaf: self.leaf(kind)?,
                    steps_left: path.len(),
                });
                Ok(())
            }
            _ => self.skip(kind),
        }
    }

    #[inline(always)]
    fn skip(&mut self, kind: &'a Type) -> Result<()> {
        match self.resolve(kind)? {
            Type::String | Type::Bytes(_) => self.bytes().map(drop),
            Type::Long => Ok(self.cursor.uvarint().map(drop)?),
            Type::Enum(symbols) => self.choose(symbols).map(drop),
            Type::Null => Ok(()),
            Type::Boolean => self.boolean().map(drop),
            Type::Float => Ok(self.cursor.take(4).map(drop)?),
            Type::Double => Ok(self.cursor.take(8).map(drop)?),
            Type::Fixed(size, _) => Ok(self.cursor.take(*size).map(drop)?),
            Type::Record(fields) => self.skip_fields(fields),
            container => self.skip_container(container),
        }
    }

    /// Strings and numbers are most fields, and a copy of the cursor stays in registers while they pass.
    fn skip_fields(&mut self, fields: &'a [Field]) -> Result<()> {
        self.descend(fields.len())?;
        let mut cursor = self.cursor;
        for field in fields {
            match &field.kind {
                Type::String => _ = cursor.varbytes()?.ok_or(Unreadable::Malformed)?,
                Type::Long => _ = cursor.uvarint()?,
                other => {
                    self.cursor = cursor;
                    self.skip(other)?;
                    cursor = self.cursor;
                }
            }
        }
        self.cursor = cursor;
        self.depth -= 1;
        Ok(())
    }

    fn skip_container(&mut self, kind: &'a Type) -> Result<()> {
        match kind {
            Type::Array(items) => self.items(|reader| reader.skip(items)),
            Type::Map(values) => {
                self.items(|reader| reader.bytes().and_then(|_| reader.skip(values)))
            }
            _ => Err(Unreadable::Malformed),
        }
    }

    fn leaf(&mut self, kind: &'a Type) -> Result<Leaf<'a>> {
        Ok(match self.resolve(kind)? {
            Type::String => Leaf::Text(self.bytes()?),
            Type::Long => Leaf::Signed(self.cursor.varint()?),
            Type::Enum(symbols) => Leaf::Text(self.choose(symbols)?.as_bytes()),
            Type::Bytes(meaning) => interpret(self.bytes()?, *meaning),
            Type::Fixed(size, meaning) => interpret(self.cursor.take(*size)?, *meaning),
            Type::Null => Leaf::other(Value::Null),
            Type::Boolean => Leaf::other(self.boolean()?.into()),
            Type::Float => Leaf::float(f32::from_le_bytes(self.cursor.array()?)),
            Type::Double => Leaf::float(f64::from_le_bytes(self.cursor.array()?)),
            container => Leaf::other(self.container(container)?),
        })
    }

    fn container(&mut self, kind: &'a Type) -> Result<Value> {
        self.fuel = self.fuel.min(MAX_DECODED_BYTES / 4);
        let mut list = Vec::new();
        let mut members = Map::new();
        let mut member = |reader: &mut Self, name: String, kind| {
            reader
                .leaf(kind)
                .map(|leaf| drop(members.insert(name, leaf.into())))
        };
        match kind {
            Type::Record(fields) => {
                self.descend(fields.len())?;
                fields
                    .iter()
                    .try_for_each(|field| member(self, field.name.clone(), &field.kind))
                    .map(|()| self.depth -= 1)
            }

            Type::Map(values) => self.items(|reader| {
                let name = String::from_utf8_lossy(reader.bytes()?);
                member(reader, name.into(), values)
            }),
            Type::Array(items) => {
                self.items(|reader| reader.leaf(items).map(|leaf| list.push(Value::from(leaf))))?;
                return Ok(list.into());
            }
            _ => Err(Unreadable::Malformed),
        }?;
        Ok(members.into())
    }

    /// Takes a union's branch, and looks up a name. A union directly in a union, which Avro forbids, stays one.
    #[inline(always)]
    fn resolve(&mut self, mut kind: &'a Type) -> Result<&'a Type> {
        if let Type::Union(branches) = kind {
            kind = self.choose(branches)?;
        }
        Ok(if let Type::Named(id) = kind {
            &self.schema.named[*id]
        } else {
            kind
        })
    }

    /// The blocks of an array or a map.
    #[inline(always)]
    fn items(&mut self, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = match self.cursor.varint()? {
                0 => return Ok(()),
                count @ 1.. => count.unsigned_abs(),
                negated => self
                    .cursor
                    .varint()
                    .map(|_size_in_bytes| negated.unsigned_abs())?,
            };
            self.descend(count.try_into().unwrap_or(usize::MAX))?;
            for _ in 0..count {
                each(self)?;
            }
            self.depth -= 1;
        }
    }

    #[inline(always)]
    fn descend(&mut self, values: usize) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH || values > self.fuel {
            return Err(Unreadable::Malformed);
        }
        self.fuel -= values;
        Ok(())
    }

    #[inline(always)]
    fn choose<T>(&mut self, choices: &'a [T]) -> Result<&'a T> {
        usize::try_from(self.cursor.varint()?)
            .ok()
            .and_then(|index| choices.get(index))
            .ok_or(Unreadable::Malformed)
    }

    #[inline(always)]
    fn boolean(&mut self) -> Result<bool> {
        self.cursor
            .u8()?
            .try_into()
            .map_err(|_| Unreadable::Malformed)
    }

    #[inline(always)]
    fn bytes(&mut self) -> Result<&'a [u8]> {
        self.cursor.varbytes()?.ok_or(Unreadable::Malformed)
    }
}

/// A decimal of more than 38 digits stays bytes.
fn interpret(bytes: &[u8], meaning: Meaning) -> Leaf<'_> {
    match (meaning, bytes) {
        (Meaning::Decimal { scale }, [first, rest @ ..]) if rest.len() < 16 => {
            let unscaled = rest.iter().fold(i128::from(*first as i8), |high, byte| {
                high << 8 | i128::from(*byte)
            });
            Leaf::other(
                json::tree(format!("{unscaled}e{}", scale.saturating_neg()).as_bytes()).into(),
            )
        }
        (Meaning::Uuid, _) if bytes.len() == 16 => {
            let groups = [0..4, 4..6, 6..8, 8..10, 10..16]
                .map(|group| canonical::hex(&bytes[group]).map(char::from));
            Leaf::other(groups.map(String::from_iter).join("-").into())
        }
        _ => Leaf::Bytes(bytes),
    }
}
