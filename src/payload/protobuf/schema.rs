//! The messages of some `.proto` files, linked leniently: a type that none defines is opaque, and options are ignored.
//!
//! A compiler would refuse most real files, whose imports for options and validation are seldom at hand.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, anyhow, bail};
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
};
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::format::Cursor;
use crate::payload::Unreadable;

/// A position in a schema's list of messages.
#[derive(Clone, Copy)]
pub struct MessageId(usize);

#[derive(Default)]
pub struct Schema {
    messages: Vec<Definition>,
    /// The top-level messages of the first file.
    roots: Vec<MessageId>,
    pub(super) enums: Vec<HashMap<i32, String>>,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub(super) schema: &'a Schema,
    pub(super) definition: &'a Definition,
}

#[derive(Default)]
pub(super) struct Definition {
    name: String,
    nested: Vec<MessageId>,
    pub fields: Vec<Field>,
    /// Positions in `fields`, by name and by JSON name.
    pub by_name: hashbrown::HashMap<String, usize>,
    pub is_map_entry: bool,
    /// Such as `StringValue`, which stands for its one field.
    pub is_wrapper: bool,
}

pub(super) struct Field {
    pub name: String,
    pub number: u64,
    pub kind: Kind,
    pub is_repeated: bool,
    /// Whether an absent value differs from zero.
    pub has_presence: bool,
    /// The other members of its `oneof`.
    pub rivals: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Scalar(Type),
    Enum(usize),
    Message(MessageId),
    Opaque,
}

pub fn parse(name: &str, source: &str) -> Result<FileDescriptorProto> {
    // The debug form has the line and the column.
    let file = File::from_source(name, source)
        .map_err(|error| anyhow!("{}", format!("{error:?}").trim_matches(':')))?;
    Ok(file.file_descriptor_proto().clone())
}

/// A message that waits for all names to be known.
struct Unlinked<'a> {
    id: MessageId,
    fields: &'a [FieldDescriptorProto],
    is_proto3: bool,
}

#[derive(Default)]
struct Linker<'a> {
    schema: Schema,
    types: HashMap<String, Kind>,
    unlinked: Vec<Unlinked<'a>>,
}

impl Schema {
    /// The first file is the schema, and the others are its imports. Google's own are built in.
    pub fn link(mut files: Vec<FileDescriptorProto>) -> Self {
        let imports: BTreeSet<_> = files
            .iter()
            .flat_map(|file| file.dependency.clone())
            .collect();
        let built_in = imports
            .iter()
            .filter_map(|name| GoogleFileResolver::new().open_file(name).ok());
        files.extend(built_in.map(|file| file.file_descriptor_proto().clone()));
        let mut linker = Linker::default();
        for file in files.iter().rev() {
            let is_proto3 = file.syntax() == "proto3";
            linker.schema.roots = linker.declare(
                file.package(),
                &file.message_type,
                &file.enum_type,
                is_proto3,
            );
        }
        for message in std::mem::take(&mut linker.unlinked) {
            linker.link(&message);
        }
        linker.schema
    }

    pub fn message(&self, id: MessageId) -> Message<'_> {
        Message {
            schema: self,
            definition: &self.messages[id.0],
        }
    }

    /// By its full name, or by the end of that.
    pub fn named(&self, name: &str) -> Result<MessageId> {
        let suffix = format!(".{name}");
        let name = name.trim_start_matches('.');
        let declared = || {
            self.messages
                .iter()
                .enumerate()
                .filter(|(_, message)| !message.is_map_entry)
        };
        let mut matches: Vec<_> = declared()
            .filter(|(_, message)| message.name == name)
            .take(1)
            .collect();
        if matches.is_empty() {
            matches.extend(declared().filter(|(_, message)| message.name.ends_with(&suffix)));
        }
        if let [(id, _)] = matches[..] {
            return Ok(MessageId(id));
        }
        let names = declared()
            .map(|(_, message)| &*message.name)
            .filter(|name| !name.starts_with("google."));
        bail!(
            "{name} does not name one message. There are: {}",
            names.collect::<Vec<_>>().join(", ")
        )
    }

    pub fn only_message(&self) -> Option<MessageId> {
        self.roots
            .first()
            .copied()
            .filter(|id| self.roots.len() == 1 && self.messages[id.0].nested.is_empty())
    }

    /// Reads the positions by which Confluent's framing names a message. No position at all means the first.
    #[inline]
    pub fn indexed(&self, body: &mut Cursor) -> Result<Option<Message<'_>>, Unreadable> {
        let count = u8::try_from(body.varint()?).map_err(|_| Unreadable::Malformed)?;
        let mut id = self.roots.first();
        let mut level = &self.roots[..];
        for _ in 0..count {
            id = usize::try_from(body.varint()?)
                .ok()
                .and_then(|index| level.get(index));
            level = id.map_or(&[], |id| &self.messages[id.0].nested);
        }
        Ok(id.map(|id| self.message(*id)))
    }
}

impl<'a> Linker<'a> {
    /// Returns the messages that the source spells out, which those generated for `map` fields are not.
    fn declare(
        &mut self,
        scope: &str,
        messages: &'a [DescriptorProto],
        enums: &[EnumDescriptorProto],
        is_proto3: bool,
    ) -> Vec<MessageId> {
        for each in enums {
            self.types.insert(
                qualified(scope, each.name()),
                Kind::Enum(self.schema.enums.len()),
            );
            self.schema.enums.push(
                each.value
                    .iter()
                    .rev()
                    .map(|value| (value.number(), value.name().into()))
                    .collect(),
            );
        }
        let mut spelled_out = Vec::new();
        for message in messages {
            let name = qualified(scope, message.name());
            let nested = self.declare(&name, &message.nested_type, &message.enum_type, is_proto3);
            let id = MessageId(self.schema.messages.len());
            let options = message.options.clone().unwrap_or_default();
            let mut option_names = options
                .uninterpreted_option
                .iter()
                .flat_map(|option| &option.name);
            let is_map_entry =
                options.map_entry() || option_names.any(|name| name.name_part == "map_entry");
            let is_wrapper = scope == "google.protobuf"
                && message.field.len() == 1
                && message.field[0].name() == "value";
            if !options.map_entry() {
                spelled_out.push(id);
            }
            self.types.insert(name.clone(), Kind::Message(id));
            self.unlinked.push(Unlinked {
                id,
                fields: &message.field,
                is_proto3,
            });
            self.schema.messages.push(Definition {
                name,
                nested,
                is_map_entry,
                is_wrapper,
                ..Default::default()
            });
        }
        spelled_out
    }

    fn link(&mut self, message: &Unlinked) {
        for (position, field) in message.fields.iter().enumerate() {
            let kind = match &field.type_name {
                Some(name) => self.resolve(name, &self.schema.messages[message.id.0].name),
                None => Kind::Scalar(field.r#type()),
            };
            let oneof = message
                .fields
                .iter()
                .filter(|other| other.oneof_index == field.oneof_index && *other != field);
            let definition = &mut self.schema.messages[message.id.0];
            definition
                .by_name
                .entry(json_name(field))
                .or_insert(position);
            definition.by_name.insert(field.name().into(), position);
            definition.fields.push(Field {
                name: field.name().into(),
                number: field.number() as u64,
                kind,
                is_repeated: field.label() == Label::Repeated,
                has_presence: !message.is_proto3
                    || field.oneof_index.is_some()
                    || matches!(kind, Kind::Message(_) | Kind::Opaque),
                rivals: field.oneof_index.map_or(Vec::new(), |_| {
                    oneof.map(|other| other.number() as u64).collect()
                }),
            });
        }
    }

    /// From the innermost scope outwards.
    fn resolve(&self, name: &str, scope: &str) -> Kind {
        let (name, scope) = name
            .strip_prefix('.')
            .map_or((name, scope), |absolute| (absolute, ""));
        let mut scopes = [scope]
            .into_iter()
            .chain(scope.rmatch_indices('.').map(|(end, _)| &scope[..end]))
            .chain([""]);
        scopes
            .find_map(|scope| self.types.get(&qualified(scope, name)).copied())
            .unwrap_or(Kind::Opaque)
    }
}

fn qualified(scope: &str, name: &str) -> String {
    if scope.is_empty() {
        name.into()
    } else {
        format!("{scope}.{name}")
    }
}

/// `order_id` is `orderId`, unless the file says otherwise.
fn json_name(field: &FieldDescriptorProto) -> String {
    let mut words = field.name().split('_');
    let first = words.next().unwrap_or_default().to_owned();
    let rest = words.filter_map(|word| word.split_at_checked(1));
    field.json_name.clone().unwrap_or_else(|| {
        rest.fold(first, |name, (head, tail)| {
            name + &head.to_uppercase() + tail
        })
    })
}
