//! The fields of one record, as the reader of each format adds them.

use std::ops::Range;

use serde_json::Value;

use super::leaf::Leaf;
use super::selector::{push_index, push_name, push_quoted};
use super::{MAX_DEPTH, MAX_STRING_NESTING, Unreadable, json};

type Result<T> = std::result::Result<T, Unreadable>;

/// Each path repeats the names above it, so a small value can have far longer ones. It then counts as one field.
const MAX_PATH_BYTES: usize = 2 << 20;

/// One scalar in a record's value, key or headers.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// The selector that reads it, such as `data[3].id`.
    pub path: &'a str,
    /// The same for any item of its lists, such as `data[*].id`.
    pub shape: &'a str,
    /// Its canonical text, which is empty for a null.
    pub text: &'a [u8],
    pub kind: FieldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldKind {
    Text,
    Number,
    Boolean,
    /// Also a header, and a key or value that has no fields. Any of them may be text.
    Bytes,
    Null,
}

/// How a container names one of its members.
pub enum Member<'a> {
    Field(&'a str),
    /// The key of an entry, where a schema says that the container is a map.
    MapKey(&'a str),
    Item(usize),
}

/// Its buffers are reused from record to record.
#[derive(Default)]
pub struct FieldList {
    entries: Vec<Entry>,
    paths: String,
    texts: Vec<u8>,
    /// Where the next field lies.
    path: String,
    shape: String,
    depth: usize,
    open_lists: usize,
    open_strings: usize,
    buffer: Vec<u8>,
}

struct Entry {
    path: Range<usize>,
    shape: Range<usize>,
    text: Range<usize>,
    kind: FieldKind,
}

impl FieldList {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Field<'_>> + Clone {
        self.entries.iter().map(|entry| Field {
            path: &self.paths[entry.path.clone()],
            shape: &self.paths[entry.shape.clone()],
            text: &self.texts[entry.text.clone()],
            kind: entry.kind,
        })
    }

    /// Keeps the first `count` fields.
    pub fn truncate(&mut self, count: usize) {
        if let Some(first_dropped) = self.entries.get(count) {
            self.paths.truncate(first_dropped.path.start);
            self.texts.truncate(first_dropped.text.start);
            self.entries.truncate(count);
        }
    }

    /// Sets the path of the fields that follow.
    pub fn start_at(&mut self, root: [&str; 2]) {
        self.path.clear();
        self.path.extend(root);
    }

    /// Calls `add` with the path one step longer.
    #[inline]
    pub fn within<T>(
        &mut self,
        member: Member<'_>,
        add: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.depth + 1 >= MAX_DEPTH || self.paths.len() > MAX_PATH_BYTES {
            return Err(Unreadable::TooLarge);
        }
        // Outside of lists the shape is the path, and is not kept.
        let is_item = matches!(member, Member::Item(_));
        if is_item && self.open_lists == 0 {
            self.shape.clone_from(&self.path);
        }
        let path_length = self.path.len();
        let shape_length = self.shape.len();
        match member {
            Member::Field(name) => push_name(&mut self.path, name),
            Member::MapKey(key) => push_quoted(&mut self.path, key),
            Member::Item(index) => push_index(&mut self.path, index),
        }
        if is_item {
            self.shape.push_str("[*]");
        } else if self.open_lists > 0 {
            self.shape.push_str(&self.path[path_length..]);
        }
        self.depth += 1;
        self.open_lists += usize::from(is_item);
        let result = add(self);
        self.open_lists -= usize::from(is_item);
        self.depth -= 1;
        self.path.truncate(path_length);
        self.shape.truncate(shape_length);
        result
    }

    #[inline]
    pub fn push_leaf(&mut self, leaf: Leaf<'_>) {
        let kind = match &leaf {
            Leaf::Text(text) | Leaf::Bytes(text) if self.push_json_in(text) => return,
            Leaf::Text(_) => FieldKind::Text,
            Leaf::Bytes(_) => FieldKind::Bytes,
            Leaf::Signed(_) | Leaf::Unsigned(_) => FieldKind::Number,
            Leaf::Other(value) => match &**value {
                Value::String(text) => return self.push_leaf(Leaf::Text(text.as_bytes())),
                Value::Null => FieldKind::Null,
                Value::Bool(_) => FieldKind::Boolean,
                _ => FieldKind::Number,
            },
        };
        self.push_as(kind, leaf);
    }

    /// Adds a leaf without a look inside it.
    #[inline]
    pub fn push_as(&mut self, kind: FieldKind, leaf: Leaf<'_>) {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.push(kind, leaf.text(&mut buffer).unwrap_or_default());
        self.buffer = buffer;
    }

    /// Adds the fields of the JSON in a string, if it has any.
    #[inline]
    pub fn push_json_in(&mut self, text: &[u8]) -> bool {
        if !json::starts_like_document(text) || self.open_strings == MAX_STRING_NESTING {
            return false;
        }
        let count = self.len();
        self.open_strings += 1;
        if json::walk(text, self).is_err() {
            self.truncate(count);
        }
        self.open_strings -= 1;
        self.len() > count
    }

    #[inline]
    pub fn push(&mut self, kind: FieldKind, text: &[u8]) {
        let path = if self.path.is_empty() {
            "@value"
        } else {
            &self.path
        };
        let shape = if self.open_lists == 0 {
            path
        } else {
            &self.shape
        };
        let field = Field {
            path,
            shape,
            text,
            kind,
        };
        self.entries
            .push(Entry::new(field, &mut self.paths, &mut self.texts));
    }

    /// Adds a field with the name of another.
    #[inline]
    pub fn push_like(&mut self, other: Field<'_>, kind: FieldKind, text: &[u8]) {
        let field = Field {
            kind,
            text,
            ..other
        };
        self.entries
            .push(Entry::new(field, &mut self.paths, &mut self.texts));
    }
}

impl Entry {
    #[inline(always)]
    fn new(field: Field<'_>, paths: &mut String, texts: &mut Vec<u8>) -> Self {
        let mut append = |path: &str| {
            paths.push_str(path);
            paths.len() - path.len()..paths.len()
        };
        let path = append(field.path);
        // Outside of lists the two are one string.
        let shape = match std::ptr::eq(field.path, field.shape) {
            true => path.clone(),
            false => append(field.shape),
        };
        texts.extend_from_slice(field.text);
        Self {
            path,
            shape,
            text: texts.len() - field.text.len()..texts.len(),
            kind: field.kind,
        }
    }
}
