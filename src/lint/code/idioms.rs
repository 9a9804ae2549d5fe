//! What the standard libraries do, as far as it touches settings: maps, conversions, variables and files.

use std::sync::Arc;

use super::calls::{Arguments, Missing, is_scope_function};
use super::machine::Machine;
use super::maps::last_word;
use super::value::*;
use crate::lint::document::{Entry, is_placeholder};
use crate::lint::project::Ecosystem;
use crate::lint::{key, syntax};

/// Make a map out of other maps.
const MAP_MAKERS: &[&str] = &[
    "Properties",
    "HashMap",
    "LinkedHashMap",
    "TreeMap",
    "ConcurrentHashMap",
    "Hashtable",
    "newHashMap",
    "mapOf",
    "mutableMapOf",
    "hashMapOf",
    "linkedMapOf",
    "emptyMap",
    "ofEntries",
    "copyOf",
    "unmodifiableMap",
    "StreamsConfig",
    "dict",
    "OrderedDict",
    "copy",
    "deepcopy",
    "structuredClone",
    "Clone",
    "ConfigParser",
    "RawConfigParser",
    "entries",
];
/// Give their argument back, in another type at most.
const CONVERSIONS: &[&str] = &[
    "valueOf",
    "toString",
    "parseInt",
    "parseLong",
    "ofNullable",
    "requireNonNull",
    "requireNotNull",
    "str",
    "int",
    "String",
    "Number",
    "freeze",
    "Atoi",
    "ParseInt",
    "Itoa",
    "FormatBool",
    "TrimSpace",
    "int16",
    "int32",
    "int64",
    "string",
    "RequiredAcks",
    "toInt",
    "toLong",
    "trim",
    "strip",
    "getOrThrow",
    "orElseThrow",
];
const BOOLEAN_CONVERSIONS: &[&str] = &["parseBoolean", "toBoolean", "ParseBool", "strtobool"];
const VARIABLE_READERS: &[&str] = &[
    "getenv",
    "Getenv",
    "LookupEnv",
    "environ.get",
    "environ.getOrDefault",
    "System.getProperty",
    "decouple.config",
];
/// The calls that open or parse a file have one of these in their names.
const FILE_WORDS: &[&str] = &[
    "load", "pars", "read", "stream", "open", "file", "path", "resource", "join", "resolve",
];
/// A function whose name starts with one of these does not change the maps that it is given.
const READING_VERBS: &[&str] = &[
    "log",
    "print",
    "pprint",
    "sprint",
    "fprint",
    "info",
    "debug",
    "warn",
    "error",
    "trace",
    "fatal",
    "format",
    "dump",
    "stringify",
    "marshal",
    "new",
    "create",
    "validate",
    "len",
    "size",
    "is",
    "has",
    "get",
    "keys",
    "values",
    "entry",
    "require",
    "check",
    "assert",
    "send",
    "produce",
    "write",
    "close",
    "to",
    "string",
    "store",
    "list",
    "foreach",
];

impl Machine<'_> {
    /// Calls a function from outside the project, if eos knows what it does.
    pub fn library_function(&mut self, path: &str, arguments: &Arguments) -> Option<Value> {
        let name = last_word(path);
        let is_on_map = path
            .strip_suffix(name)
            .is_some_and(|owner| owner.ends_with("Map."));
        let reads_variable = VARIABLE_READERS.iter().any(|reader| path.ends_with(reader));
        Some(match (name, &arguments.positional[..]) {
            ("getenv", []) => Value::External {
                path: "environ".into(),
                from: self.file(),
            },
            (_, [variable, rest @ ..]) if reads_variable => {
                let value = self.variable(&variable.text()?);
                match rest.first().or(arguments.named.get("default")) {
                    Some(default) => self.or_default(value, default.clone()),
                    None => value,
                }
            }
            ("getProperty" | "getRequiredProperty", [name, rest @ ..])
                if path.starts_with("Environment.") =>
            {
                let default = rest.last().filter(|default| default.text().is_some());
                self.property(&name.text()?, default.cloned())
            }
            ("of" | "builder", values) if is_on_map => self.pairs(values),
            ("entry" | "Pair" | "singletonMap", pair @ [_, _]) => self.pairs(pair),
            (
                "producerPrefix" | "consumerPrefix" | "mainConsumerPrefix" | "topicPrefix"
                | "adminClientPrefix",
                [key],
            ) => {
                let prefix = format!(
                    "{}.",
                    name.trim_end_matches("Prefix").replace("mainC", "main.c")
                );
                self.concatenate(&[Value::Text(prefix.into()), key.clone()])
            }
            ("assign" | "Copy", [target, sources @ ..]) => {
                for source in sources {
                    self.merge_into(target, source);
                }
                target.clone()
            }
            ("append", elements) => self.list(elements),
            ("delete", [map, key]) => {
                self.map_method(map, "delete", &Arguments::of([key.clone()]))?
            }
            ("Field" | "field", given) => given.first().or(arguments.named.get("default"))?.clone(),
            ("lazy" | "run" | "withContext" | "runBlocking", [.., block @ Value::Function(_)]) => {
                self.call(block, Arguments::default())
            }
            ("with", [receiver, block]) => self.with_receiver(receiver, block)?,
            ("buildMap", [block]) => {
                let map = self.new_object(Object::new(Kind::Map));
                self.with_receiver(&map, block)?;
                map
            }
            // Kafka may or may not see the defaults of a `Properties`, by its version.
            ("Properties", [_]) => return None,
            (_, sources) if MAP_MAKERS.contains(&name) => {
                let named = self.new_object(arguments.named.clone());
                let is_capacity = |source: &&Value| matches!(source, Value::Number(_));
                self.merged(
                    sources
                        .iter()
                        .filter(|source| !is_capacity(source))
                        .chain([&named]),
                )
            }
            (_, [value, ..])
                if CONVERSIONS.contains(&name) || BOOLEAN_CONVERSIONS.contains(&name) =>
            {
                self.common_method(value, name, &Arguments::default())?
            }
            _ => return None,
        })
    }

    /// Calls a method that values of any type have, or that a compiler writes.
    pub fn common_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let text = self.spelled(receiver);
        Some(match (name, &arguments.positional[..]) {
            ("apply", [block @ Value::Function(_)]) => {
                self.with_receiver(receiver, block)?;
                receiver.clone()
            }
            ("run", [block @ Value::Function(_)]) => self.with_receiver(receiver, block)?,
            ("let", _) if *receiver == Value::Null => Value::Null,
            // `x?.let { ... }` runs only if `x` is there.
            (_, [block @ Value::Function(_)])
                if is_scope_function(name) && (receiver.lost().is_none() || name == "use") =>
            {
                let result = self.call(block, Arguments::of([receiver.clone()]));
                if name == "also" {
                    receiver.clone()
                } else {
                    result
                }
            }
            ("to", [value]) => self.pairs(&[receiver.clone(), value.clone()]),
            ("plusAssign", [value]) => self.add(receiver, value),
            ("orElse", [default]) => self.or_default(receiver.clone(), default.clone()),
            ("equals", [other]) => Value::Bool(self.equal(receiver, other)?),
            ("equalsIgnoreCase", [other]) => {
                Value::Bool(text?.eq_ignore_ascii_case(&other.text()?))
            }
            ("isEmpty" | "isBlank", []) => Value::Bool(text?.trim().is_empty()),
            ("lower" | "lowercase" | "toLowerCase", _) => Value::Text(text?.to_lowercase().into()),
            (_, []) if BOOLEAN_CONVERSIONS.contains(&name) => text
                .map_or(receiver.clone(), |text| {
                    Value::Bool(text.eq_ignore_ascii_case("true"))
                }),
            ("toString" | "valueOf", []) if matches!(receiver, Value::Number(_)) => {
                Value::Text(text?)
            }
            (_, []) if CONVERSIONS.contains(&name) => receiver.clone(),
            // NestJS's ConfigService, and the readers of `.env` files.
            ("get" | "getOrThrow", [Value::Text(variable), rest @ ..])
                if is_variable_name(variable) =>
            {
                let value = self.variable(variable);
                rest.first().map_or(value.clone(), |default| {
                    self.or_default(value, default.clone())
                })
            }
            _ => return self.accessor(receiver, name, arguments),
        })
    }

    /// A getter or setter that Lombok or Kotlin writes.
    fn accessor(&mut self, receiver: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        if let Value::Bound { .. } = receiver {
            return self.bound_method(receiver, name, arguments);
        }
        self.class_of(receiver)?;
        match &arguments.positional[..] {
            [] => Some(self.member(receiver, &field_name(name, &["get", "is"])?)),
            [value] => {
                self.set_member(receiver, &field_name(name, &["set"])?.into(), value.clone());
                Some(Value::Null)
            }
            _ => None,
        }
    }

    fn with_receiver(&mut self, receiver: &Value, block: &Value) -> Option<Value> {
        let Value::Function(closure) = block else {
            return None;
        };
        let block = Value::Function(Closure {
            this: Some(receiver.clone().into()),
            ..closure.clone()
        });
        Some(self.call(&block, Arguments::default()))
    }

    /// A call that eos cannot follow. It may run the lambdas that it is given, and change the maps.
    pub fn unfollowed(
        &mut self,
        receiver: Option<&Value>,
        path: &str,
        arguments: &Arguments,
    ) -> Value {
        let name = last_word(path);
        let folded = key::fold(name);
        if FILE_WORDS
            .iter()
            .any(|word| path.to_lowercase().contains(word))
            && folded != "unmarshal"
            && let Some(file) = self.file_among(arguments)
        {
            return file;
        }
        self.note_server(name, arguments);
        let lost = self.lost_after(receiver.into_iter().chain(arguments.values()));
        let is_constructor =
            self.ecosystem() != Ecosystem::Go && name.starts_with(char::is_uppercase);
        let only_reads =
            is_constructor || READING_VERBS.iter().any(|verb| folded.starts_with(verb));
        for value in receiver.into_iter().chain(arguments.values()) {
            if !only_reads && !self.is_client(value) {
                self.lose(value, lost.clone());
            }
        }
        self.run_lambdas(arguments, lost.clone());
        Value::Unknown(lost.into())
    }

    /// Runs the lambdas that are handed to other code, which may or may not call them.
    pub fn run_lambdas(&mut self, arguments: &Arguments, condition: Lost) {
        for lambda in arguments
            .values()
            .filter(|value| matches!(value, Value::Function(_)))
        {
            self.perhaps(condition.clone(), |machine| {
                machine.call(lambda, Arguments::made_up(Missing::Unknown))
            });
        }
    }

    /// A config file that an argument names, or that an earlier call has opened.
    fn file_among(&mut self, arguments: &Arguments) -> Option<Value> {
        for argument in arguments.positional.iter().rev() {
            if self.is_map(argument)
                && self
                    .contents(argument)
                    .is_some_and(|map| is_from_file(&map))
            {
                return Some(argument.clone());
            }
            if let Some(file) = argument.text().and_then(|name| self.config_file(&name)) {
                return Some(file);
            }
        }
        None
    }

    /// The keys of the config file that code means by `name`.
    pub fn config_file(&mut self, name: &str) -> Option<Value> {
        let path = Arc::from(self.program.resource(self.file(), name)?);
        let entries = syntax::load(&path)?;
        self.surroundings.note_loaded(&path);
        let mut map = Object::new(Kind::Map);
        map.slots.extend(
            entries
                .iter()
                .rev()
                .map(|entry| self.configured_slot(entry)),
        );
        // The last of several lines with one key wins.
        let mut seen = hashbrown::HashSet::new();
        map.slots.retain(|slot| seen.insert(slot.key.clone()));
        map.slots.reverse();
        Some(self.new_object(map))
    }

    pub fn configured_slot(&self, entry: &Entry) -> Slot {
        Slot {
            key: entry.path.as_str().into(),
            value: configured(entry),
            place: Place {
                file: entry.file.clone(),
                line: entry.line,
            },
        }
    }

    /// `name` of `os.environ` or `process.env`.
    pub fn variable_in(&mut self, owner: &str, name: &str) -> Option<Value> {
        let is_environment = ["environ", "os.environ", "process.env", "Bun.env"].contains(&owner);
        (is_environment && !["get", "getOrDefault", "setdefault"].contains(&name))
            .then(|| self.variable(name))
    }

    /// An environment variable, which is known if the files that set it agree.
    pub fn variable(&mut self, name: &str) -> Value {
        let definitions = self.surroundings.definitions_of(name);
        match definitions.first() {
            None => self.unknown(Cause::Variable(name.into())),
            Some(first) if definitions.iter().all(|other| other.value == first.value) => {
                configured(first)
            }
            Some(_) => self.unknown(Cause::Other),
        }
    }
}

pub fn configured(entry: &Entry) -> Value {
    if !is_placeholder(&entry.value) {
        return Value::Configured(entry.clone().into());
    }
    let presence = if entry.value.starts_with(char::is_alphanumeric) {
        Presence::Certain
    } else {
        Presence::Open
    };
    Value::Unknown(
        Lost {
            place: Place {
                file: entry.file.clone(),
                line: entry.line,
            },
            cause: Cause::Other,
            presence,
        }
        .into(),
    )
}

/// `acks` of `getAcks`.
pub fn field_name(accessor: &str, verbs: &[&str]) -> Option<String> {
    let rest = verbs.iter().find_map(|verb| accessor.strip_prefix(verb))?;
    let first = rest.chars().next().filter(char::is_ascii_uppercase)?;
    Some(format!("{}{}", first.to_ascii_lowercase(), &rest[1..]))
}

/// Whether a map holds a file's own lines, and not values that code has picked from one.
fn is_from_file(map: &Object) -> bool {
    match map.slots.first() {
        Some(Slot {
            value: Value::Configured(entry),
            place,
            ..
        }) => entry.file == place.file,
        _ => false,
    }
}

fn is_variable_name(name: &str) -> bool {
    name.contains('_') && !name.contains(char::is_lowercase)
}
