//! Views of encoded structs. Reading one checks it and notes where its fields start; nothing is allocated.

use super::description::{Field, MAX_FIELDS, Type, Version};
use crate::format::{Cursor, Malformed};

const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Uuid([u8; 16]),
    /// Kafka does not check that it is UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    List(List<'a>),
    Struct(Struct<'a>),
}

impl<'a> Value<'a> {
    #[inline]
    pub fn int(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Text(bytes) | Self::Bytes(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }

    #[inline]
    pub fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    #[inline]
    pub fn uuid(self) -> Option<[u8; 16]> {
        if let Self::Uuid(uuid) = self {
            Some(uuid)
        } else {
            None
        }
    }

    #[inline]
    pub fn list(self) -> Option<List<'a>> {
        if let Self::List(list) = self {
            Some(list)
        } else {
            None
        }
    }

    #[inline]
    pub fn fields(self) -> Option<Struct<'a>> {
        if let Self::Struct(fields) = self {
            Some(fields)
        } else {
            None
        }
    }
}

/// Getters take Kafka's field names, with a small first letter. A field that the bytes lack has Kafka's default.
/// They give `None` for null, and for a name or a type that the struct does not have.
#[derive(Clone, Copy, Debug)]
pub struct Struct<'a> {
    fields: &'static [Field],
    version: Version,
    bytes: &'a [u8],
    starts: [u32; MAX_FIELDS],
}

impl<'a> Struct<'a> {
    pub(super) fn defaults(fields: &'static [Field], version: Version) -> Self {
        Self {
            fields,
            version,
            bytes: &[],
            starts: [ABSENT; MAX_FIELDS],
        }
    }

    #[inline]
    pub(super) fn read(
        fields: &'static [Field],
        version: Version,
        cursor: &mut Cursor<'a>,
    ) -> Result<Self, Malformed> {
        let mut this = Self {
            bytes: cursor.0,
            ..Self::defaults(fields, version)
        };
        for (field, start) in fields.iter().zip(&mut this.starts) {
            if field.tag.is_none() && field.versions.contains(&version.number) {
                *start = (this.bytes.len() - cursor.0.len()) as u32;
                skip_field(field, version, cursor)?;
            }
        }
        for _ in 0..if version.is_flexible {
            cursor.uvarint()?
        } else {
            0
        } {
            let (tag, size) = (cursor.uvarint()?, cursor.uvarint()?);
            let start = (this.bytes.len() - cursor.0.len()) as u32;
            let mut tagged = Cursor(cursor.take(size as usize)?);
            let is_tagged =
                |field: &Field| field.tag == Some(tag) && field.versions.contains(&version.number);
            if let Some(index) = fields.iter().position(is_tagged) {
                this.starts[index] = start;
                skip_field(&fields[index], version, &mut tagged)?;
            }
        }
        Ok(this)
    }

    #[inline(always)]
    pub fn get(&self, name: &str) -> Value<'a> {
        self.fields
            .iter()
            .position(|field| field.name == name)
            .map_or(Value::Null, |index| self.at(index))
    }

    /// Booleans are 0 and 1.
    #[inline(always)]
    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name).int()
    }

    #[inline(always)]
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.get(name).text()
    }

    /// Of a string too, without the check for UTF-8.
    #[inline(always)]
    pub fn bytes(&self, name: &str) -> Option<&'a [u8]> {
        self.get(name).bytes()
    }

    #[inline(always)]
    pub fn uuid(&self, name: &str) -> Option<[u8; 16]> {
        self.get(name).uuid()
    }

    #[inline(always)]
    pub fn list(&self, name: &str) -> Option<List<'a>> {
        self.get(name).list()
    }

    /// The fields that Kafka's own JSON shows: those of this version, and tagged ones unless they have their default.
    pub fn shown(self) -> impl Iterator<Item = (&'static str, Value<'a>)> {
        let present = self
            .fields
            .iter()
            .enumerate()
            .filter(move |(_, f)| f.versions.contains(&self.version.number));
        present.filter_map(move |(index, field)| {
            let value = self.at(index);
            (field.tag.is_none() || !is_default(field, value)).then_some((field.name, value))
        })
    }

    #[inline]
    fn at(&self, index: usize) -> Value<'a> {
        let field = &self.fields[index];
        match self.bytes.get(self.starts[index] as usize..).map(Cursor) {
            Some(mut cursor) => read_field(field, self.version, &mut cursor).unwrap_or(Value::Null),
            None => default(field, self.version),
        }
    }
}

/// An iterator over elements that are known to decode.
#[derive(Clone, Copy, Debug)]
pub struct List<'a> {
    element: &'static Type,
    version: Version,
    left: usize,
    cursor: Cursor<'a>,
}

impl<'a> List<'a> {
    pub fn ints(self) -> impl Iterator<Item = i64> + use<'a> {
        self.filter_map(Value::int)
    }

    pub fn structs(self) -> impl Iterator<Item = Struct<'a>> {
        self.filter_map(Value::fields)
    }
}

impl<'a> Iterator for List<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.left = self.left.checked_sub(1)?;
        read(*self.element, self.version, &mut self.cursor).ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for List<'_> {}

fn default(field: &Field, version: Version) -> Value<'static> {
    let Some(number) = field.default else {
        return Value::Null;
    };
    match field.kind {
        Type::Bool => Value::Bool(number != 0),
        Type::Int8 | Type::Int16 | Type::Uint16 | Type::Int32 | Type::Int64 => Value::Int(number),
        Type::Float64 => Value::Float(0.0),
        Type::Uuid => Value::Uuid([0; 16]),
        Type::String => Value::Text(&[]),
        Type::Bytes => Value::Bytes(&[]),
        Type::List(element) => Value::List(List {
            element,
            version,
            left: 0,
            cursor: Cursor(&[]),
        }),
        Type::Struct(fields) => Value::Struct(Struct::defaults(fields, version)),
    }
}

fn is_default(field: &Field, value: Value<'_>) -> bool {
    let is_empty = match value {
        Value::Null => return field.default.is_none(),
        Value::Bool(_) | Value::Int(_) => return value.int() == field.default,
        Value::Float(number) => number == 0.0,
        Value::Uuid(uuid) => uuid == [0; 16],
        Value::Text(bytes) | Value::Bytes(bytes) => bytes.is_empty(),
        Value::List(list) => list.left == 0,
        Value::Struct(inner) => {
            (0..inner.fields.len()).all(|index| is_default(&inner.fields[index], inner.at(index)))
        }
    };
    is_empty && field.default.is_some()
}

/// Whether a struct follows: a nullable one has a byte before it.
#[inline]
fn is_present(field: &Field, cursor: &mut Cursor<'_>) -> Result<bool, Malformed> {
    Ok(!(field.is_nullable && matches!(field.kind, Type::Struct(_))) || cursor.i8()? > 0)
}

#[inline]
fn read_field<'a>(
    field: &Field,
    version: Version,
    cursor: &mut Cursor<'a>,
) -> Result<Value<'a>, Malformed> {
    if is_present(field, cursor)? {
        read(field.kind, version, cursor)
    } else {
        Ok(Value::Null)
    }
}

/// Leaves the cursor inside a list, which is never an element of another.
#[inline(always)]
fn read<'a>(kind: Type, version: Version, cursor: &mut Cursor<'a>) -> Result<Value<'a>, Malformed> {
    Ok(match kind {
        Type::Bool => Value::Bool(cursor.u8()? != 0),
        Type::Int8 => Value::Int(cursor.i8()?.into()),
        Type::Int16 => Value::Int(cursor.i16()?.into()),
        Type::Uint16 => Value::Int(cursor.u16()?.into()),
        Type::Int32 => Value::Int(cursor.i32()?.into()),
        Type::Int64 => Value::Int(cursor.i64()?),
        Type::Float64 => Value::Float(cursor.f64()?),
        Type::Uuid => Value::Uuid(cursor.array()?),
        Type::String | Type::Bytes => match length(kind, version, cursor)? {
            Some(length) if matches!(kind, Type::String) => Value::Text(cursor.take(length)?),
            Some(length) => Value::Bytes(cursor.take(length)?),
            None => Value::Null,
        },
        Type::List(element) => length(kind, version, cursor)?.map_or(Value::Null, |left| {
            Value::List(List {
                element,
                version,
                left,
                cursor: *cursor,
            })
        }),
        Type::Struct(fields) => Value::Struct(Struct::read(fields, version, cursor)?),
    })
}

#[inline(always)]
fn skip_field(field: &Field, version: Version, cursor: &mut Cursor<'_>) -> Result<(), Malformed> {
    if is_present(field, cursor)? {
        skip(field.kind, field.is_nullable, version, cursor)
    } else {
        Ok(())
    }
}

#[inline(always)]
fn skip(
    kind: Type,
    is_nullable: bool,
    version: Version,
    cursor: &mut Cursor<'_>,
) -> Result<(), Malformed> {
    match read(kind, version, cursor)? {
        Value::Null if !is_nullable => Err(Malformed("a field is null that must not be")),
        Value::List(list) => skip_elements(&list, cursor),
        _ => Ok(()),
    }
}

/// Every element takes a byte at least, so a false count fails as soon as the bytes end.
#[inline(never)]
fn skip_elements(list: &List<'_>, cursor: &mut Cursor<'_>) -> Result<(), Malformed> {
    (0..list.left).try_for_each(|_| skip(*list.element, false, list.version, cursor))
}

/// `None` is null.
#[inline(always)]
fn length(
    kind: Type,
    version: Version,
    cursor: &mut Cursor<'_>,
) -> Result<Option<usize>, Malformed> {
    Ok(match kind {
        _ if version.is_flexible => (cursor.uvarint()? as usize).checked_sub(1),
        Type::String => cursor.i16()?.try_into().ok(),
        _ => cursor.i32()?.try_into().ok(),
    })
}
