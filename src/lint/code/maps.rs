//! Maps, dicts, `Properties`, structs and lists of options: everything that holds settings by key.

use super::calls::Arguments;
use super::machine::Machine;
use super::tree::{Expr, Item, Name};
use super::value::*;
use crate::lint::project::Ecosystem;

/// No client has this many settings. A larger map is data, and would make every lookup slow.
const MOST_KEYS: usize = 2000;
/// The key that marks a list as holding something other than maps.
const OTHER_ELEMENT: &str = "<element>";

/// The constants that Kafka's clients have for values. Those for keys are read by their names.
const CONSTANTS: &[(&str, &str)] = &[
    ("EXACTLY_ONCE_V2", "exactly_once_v2"),
    ("EXACTLY_ONCE_BETA", "exactly_once_beta"),
    ("EXACTLY_ONCE", "exactly_once"),
    ("AT_LEAST_ONCE", "at_least_once"),
    ("NONE", "none"),
    ("TRUE", "true"),
    ("FALSE", "false"),
    ("WaitForAll", "all"),
    ("WaitForLocal", "1"),
    ("NoResponse", "0"),
    ("RequireAll", "all"),
    ("RequireOne", "1"),
    ("RequireNone", "0"),
    ("MAX_VALUE", "2147483647"),
    ("MAX_SAFE_INTEGER", "2147483647"),
    ("MaxInt32", "2147483647"),
    ("MaxInt", "2147483647"),
    ("maxsize", "2147483647"),
    (
        "MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION",
        "max.in.flight.requests.per.connection",
    ),
    ("PRODUCER_PREFIX", "producer."),
    ("CONSUMER_PREFIX", "consumer."),
];

pub fn last_word(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl<'p> Machine<'p> {
    pub fn new_object(&mut self, object: Object) -> Value {
        Value::Object(self.heap.add(object))
    }

    pub fn is_map(&self, value: &Value) -> bool {
        matches!(value, Value::Object(id) if self.heap.get(*id).kind == Kind::Map)
    }

    /// The keys of a value that can hold settings.
    pub fn contents(&self, value: &Value) -> Option<Object> {
        match value {
            Value::Object(id) => Some(self.heap.get(*id))
                .filter(|object| object.is_config())
                .cloned(),
            Value::Part { object, prefix } => Some(self.heap.get(*object).part(prefix)),
            _ => None,
        }
    }

    /// The text of a value, or of a constant of a Kafka client.
    pub fn spelled(&self, value: &Value) -> Option<Name> {
        let Value::External { path, .. } = value else {
            return value.text();
        };
        let name = last_word(path);
        if let Some((_, text)) = CONSTANTS.iter().find(|(constant, _)| *constant == name) {
            return Some((*text).into());
        }
        Some(
            name.strip_suffix("_CONFIG")?
                .to_lowercase()
                .replace('_', ".")
                .into(),
        )
    }

    /// What a map or struct has under a key.
    pub fn key_of(&mut self, owner: &Value, key: &str) -> Value {
        let (id, path): (_, Name) = match owner {
            Value::Object(id) => (*id, key.into()),
            Value::Part { object, prefix } => (*object, format!("{prefix}.{key}").into()),
            _ => return self.unknown_after([owner]),
        };
        let object = self.heap.get(id);
        if let Some(value) = object.get(&path).cloned() {
            return self.resolved(value);
        }
        if matches!(object.kind, Kind::Struct(_)) || !object.part(&path).slots.is_empty() {
            return Value::Part {
                object: id,
                prefix: path,
            };
        }
        match &object.lost {
            Some(lost) => Value::Unknown(lost.clone()),
            None if object.kind == Kind::Map && key != "length" => Value::Null,
            None => self.unknown(Cause::Other),
        }
    }

    pub fn put(&mut self, map: &Value, key: &Value, value: Value) {
        match (self.spelled(key), key) {
            (Some(key), _) => self.set_member(map, &key, value),
            // A constant of another library names a key of that library.
            (None, Value::External { path, .. }) if is_library_constant(path) => {
                self.set_member(map, path, value)
            }
            (None, _) => self.lose(map, self.lost_after([key])),
        }
    }

    /// Notes that anything may have been put into `map`.
    pub fn lose(&mut self, map: &Value, lost: Lost) {
        match map {
            Value::Object(id) if self.heap.get(*id).is_config() => {
                self.heap.get_mut(*id).lose(lost.into())
            }
            Value::Part { object, prefix } => {
                let below = format!("{prefix}.");
                self.heap
                    .get_mut(*object)
                    .slots
                    .retain(|slot| !slot.key.starts_with(&below));
                self.store(*object, prefix, Value::Unknown(lost.into()));
            }
            _ => {}
        }
    }

    /// Copies the keys of `source` into `target`.
    pub fn merge(&self, target: &mut Object, source: &Value) {
        let contents = match source {
            Value::Null | Value::Bool(false) => return,
            Value::Bound { prefix, .. } => Some(self.bound_contents(prefix)),
            _ => self.contents(source),
        };
        let Some(contents) =
            contents.filter(|contents| contents.slots.len() + target.slots.len() <= MOST_KEYS)
        else {
            return target.lose(
                source
                    .lost()
                    .cloned()
                    .unwrap_or_else(|| self.lost(Cause::Other).into()),
            );
        };
        if let Some(lost) = contents.lost {
            target.lose(lost);
        }
        for slot in contents.slots {
            target.set(slot);
        }
    }

    pub fn merge_into(&mut self, map: &Value, source: &Value) {
        let Value::Object(id) = map else {
            return self.lose(map, self.lost_after([source]));
        };
        let mut target = self.heap.get(*id).clone();
        self.merge(&mut target, source);
        *self.heap.get_mut(*id) = target;
    }

    /// A new map with the keys of all `sources`. Later ones win.
    pub fn merged<'v>(&mut self, sources: impl IntoIterator<Item = &'v Value>) -> Value {
        let mut map = Object::new(Kind::Map);
        for source in sources {
            self.merge(&mut map, source);
        }
        self.new_object(map)
    }

    pub fn list(&mut self, elements: &[Value]) -> Value {
        let mut list = Object::new(Kind::List);
        for element in elements {
            match element {
                Value::Null => {}
                Value::Unknown(_) | Value::Object(_) => self.merge(&mut list, element),
                _ => list.set(Slot {
                    key: OTHER_ELEMENT.into(),
                    value: element.clone(),
                    place: self.place(),
                }),
            }
        }
        self.new_object(list)
    }

    /// A map of alternating keys and values.
    pub fn pairs(&mut self, values: &[Value]) -> Value {
        let map = self.new_object(Object::new(Kind::Map));
        for pair in values.chunks_exact(2) {
            self.put(&map, &pair[0], pair[1].clone());
        }
        map
    }

    pub fn eval_collection(&mut self, kind: Kind, items: &'p [Item]) -> Value {
        let arguments = self.arguments(items, matches!(kind, Kind::Struct(_)));
        if kind == Kind::List {
            return self.list(&arguments.positional);
        }
        let mut object = Object {
            kind,
            ..arguments.named
        };
        // A struct whose fields are given by position.
        if !arguments.positional.is_empty() {
            object.lose(self.lost_after(&arguments.positional).into());
        }
        let value = self.new_object(object);
        self.nest_client(&value);
        value
    }

    pub fn eval_struct(&mut self, type_name: &'p Expr, items: &'p [Item]) -> Value {
        match self.eval(type_name) {
            Value::Class(class) => self.eval_collection(Kind::Struct(Some(class)), items),
            Value::External { path, .. } if last_word(&path) == "ConfigMap" => {
                self.eval_collection(Kind::Map, items)
            }
            other => {
                let value = self.eval_collection(Kind::Struct(None), items);
                let Value::External { path, .. } = other else {
                    return value;
                };
                self.construct_client(&path, &Arguments::of([value.clone()]))
                    .unwrap_or(value)
            }
        }
    }

    /// Evaluates arguments or elements. With `has_bare_keys`, a key that is a name stands for itself.
    pub fn arguments(&mut self, items: &'p [Item], has_bare_keys: bool) -> Arguments {
        let mut arguments = Arguments::default();
        if items.len() > MOST_KEYS {
            arguments.named.lose(self.lost(Cause::Other).into());
            return arguments;
        }
        for item in items {
            match item {
                Item::Plain(value) => {
                    let value = self.eval(value);
                    arguments.positional.push(self.resolved(value));
                }
                Item::Spread(source) => {
                    let source = self.eval(source);
                    let source = self.resolved(source);
                    self.merge(&mut arguments.named, &source);
                }
                Item::Keyed { key, value, line } => {
                    let outer = std::mem::replace(&mut self.frame.line, *line);
                    let key = match key {
                        Expr::Name(name) if has_bare_keys => Value::Text(name.clone()),
                        _ => self.eval(key),
                    };
                    let value = self.eval(value);
                    match self.spelled(&key) {
                        Some(key) => arguments.named.set(Slot {
                            key,
                            value,
                            place: self.place(),
                        }),
                        None => arguments.named.lose(self.lost_after([&key]).into()),
                    }
                    self.frame.line = outer;
                }
            }
        }
        arguments
    }

    /// Calls a method of a map, if eos knows what it does.
    pub fn map_method(&mut self, map: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let contents = self.contents(map)?;
        match (name, &arguments.positional[..]) {
            ("put" | "set" | "setProperty" | "SetKey" | "with", [key, value]) => {
                self.put(map, key, value.clone())
            }
            ("Set", [assignment]) => {
                let text = assignment.text()?;
                let (key, value) = text.split_once('=')?;
                self.set_member(map, &key.into(), Value::Text(value.into()));
            }
            ("putIfAbsent" | "setdefault", [key, default]) => {
                let present = self.key_of(map, &self.spelled(key)?);
                if present == Value::Null {
                    self.put(map, key, default.clone());
                }
            }
            (
                "putAll" | "update" | "load" | "read_file" | "read_dict" | "plusAssign" | "add"
                | "addAll",
                sources,
            ) => {
                for source in sources {
                    self.merge_into(map, source);
                }
                let named = self.new_object(arguments.named.clone());
                self.merge_into(map, &named);
            }
            ("read", [path, ..]) => {
                let file = path.text().and_then(|path| self.config_file(&path));
                self.merge_into(map, file.as_ref().unwrap_or(path));
            }
            (
                "get" | "Get" | "getProperty" | "getOrDefault" | "getValue" | "getint"
                | "getboolean" | "getString" | "getInt" | "getBoolean",
                [key, rest @ ..],
            ) => {
                return Some(self.get(map, key, rest.first().or(arguments.named.get("fallback"))));
            }
            ("remove" | "pop" | "delete", [key, rest @ ..]) => {
                let value = self.get(map, key, rest.first());
                if let (Value::Object(id), Some(key)) = (map, self.spelled(key)) {
                    self.heap.get_mut(*id).remove(&key);
                }
                return Some(value);
            }
            ("containsKey" | "has" | "hasOwnProperty", [key]) => {
                let value = self.get(map, key, None);
                return Some(if value.lost().is_some() {
                    self.unknown_after([&value])
                } else {
                    Value::Bool(value != Value::Null)
                });
            }
            ("forEach", [action]) if contents.lost.is_none() && contents.kind == Kind::Map => {
                for slot in contents.slots {
                    self.call(action, Arguments::of([Value::Text(slot.key), slot.value]));
                }
            }
            ("plus", [other]) => return Some(self.merged([map, other])),
            ("items", [section]) => return Some(self.get(map, section, None)),
            (
                "copy" | "clone" | "toMap" | "toMutableMap" | "toProperties" | "build"
                | "originals" | "items" | "asMap" | "read" | "getInputStream" | "inputStream"
                | "toString",
                _,
            ) => {
                return Some(self.merged([map]));
            }
            _ => return None,
        }
        Some(map.clone())
    }

    fn get(&mut self, map: &Value, key: &Value, second: Option<&Value>) -> Value {
        let Some(key) = self.spelled(key) else {
            return self.unknown_after([key]);
        };
        match (self.key_of(map, &key), second) {
            // Python's ConfigParser takes a section and a key, where the others take a key and a default.
            (section @ Value::Part { .. }, Some(Value::Text(key)))
                if self.ecosystem() == Ecosystem::Python =>
            {
                self.key_of(&section, key)
            }
            (value, Some(default)) => self.or_default(value, default.clone()),
            (value, None) => value,
        }
    }
}

/// `JsonSerializer.TYPE_MAPPINGS`, as opposed to a constant of the project that eos could not find.
fn is_library_constant(path: &str) -> bool {
    let is_constant = last_word(path)
        .chars()
        .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    is_constant
        && ["Config", "Serializer", "Deserializer", "Sasl", "Ssl"]
            .iter()
            .any(|word| path.contains(word))
}
