//! What frameworks put into fields and parameters: `@Value`, `@ConfigurationProperties`, beans and pydantic's settings.

use super::calls::{Arguments, Missing};
use super::idioms::{configured, field_name};
use super::machine::Machine;

use super::tree::{Annotation, ClassIdx, Function, Parameter};
use super::value::*;

use crate::lint::relaxed::{after, below, find};

pub const BINDING: &str = "ConfigurationProperties";
const BOOT_PREFIX: &str = "spring.kafka";

impl<'p> Machine<'p> {
    pub fn initialize_field(&mut self, class: ClassIdx, index: usize) -> Value {
        let definition = &self.program.module(self.file()).classes[class.0];
        let field = &definition.fields[index];
        self.frame.line = field.line;
        let mut given = self.annotated_value(field);
        if let Some(prefix) = self.bound_prefix(&definition.annotations)
            && self
                .surroundings
                .properties()
                .iter()
                .any(|entry| after(entry, &format!("{prefix}.{}", field.name)).is_some())
        {
            let class = self.classes.get(&(self.file(), class)).copied();
            given = Some(self.bound_member(
                &Value::Bound {
                    prefix: prefix.into(),
                    class,
                },
                &field.name,
            ));
        }
        let value = match (given, &field.default) {
            (Some(value), _) => value,
            (None, Some(default)) => self.eval(default),
            (None, None) => self
                .inject(field)
                .unwrap_or_else(|| self.unknown(Cause::Unset)),
        };
        self.declare(&field.name, value);
        Value::Null
    }

    /// What a framework gives a field or parameter, if eos can tell.
    pub fn inject(&mut self, target: &'p Parameter) -> Option<Value> {
        if let Some(value) = self.annotated_value(target) {
            return Some(value);
        }
        if target.type_name.is_empty() {
            return None;
        }
        match (self.lookup(&target.type_name), &*target.type_name) {
            (Value::Class(class), _) => self.bean_of(class),
            (_, "KafkaProperties") => Some(Value::Bound {
                prefix: BOOT_PREFIX.into(),
                class: None,
            }),
            (_, "Environment") => Some(Value::External {
                path: "Environment".into(),
                from: self.file(),
            }),
            (_, "Map" | "Properties") => {
                let qualifier =
                    self.annotation_text(&target.annotations, &["Qualifier"], &["value"]);
                let this = self.this()?;
                let Value::Function(method) =
                    self.method(&this, qualifier.as_deref().unwrap_or(&target.name), None)?
                else {
                    return None;
                };
                let is_bean = self
                    .program
                    .function(method.function)
                    .is_annotated(&["Bean"]);
                is_bean.then(|| {
                    self.call(
                        &Value::Function(method),
                        Arguments::made_up(Missing::Unknown),
                    )
                })
            }
            _ => None,
        }
    }

    fn bound_prefix(&mut self, annotations: &'p [Annotation]) -> Option<String> {
        self.annotation_text(annotations, &[BINDING], &["value", "prefix"])
    }

    /// What a `@Bean` method returns, once Spring has bound properties to it.
    pub fn bound_bean(&mut self, method: &'p Function, bean: Value) -> Value {
        let Some(prefix) = self.bound_prefix(&method.annotations) else {
            return bean;
        };
        let bound = Value::Bound {
            prefix: prefix.into(),
            class: self.class_of(&bean),
        };
        if self.is_map(&bean) {
            self.merged([&bean, &bound])
        } else {
            bound
        }
    }

    fn bean_of(&mut self, class: ClassRef) -> Option<Value> {
        let annotations = &self.program.class(class).annotations;
        if let Some(prefix) = self.bound_prefix(annotations) {
            return Some(Value::Bound {
                prefix: prefix.into(),
                class: Some(class),
            });
        }
        let stereotypes = [
            "Component",
            "Configuration",
            "Service",
            "ApplicationScoped",
            "Singleton",
        ];
        let is_bean = Annotation::find(annotations, &stereotypes).is_some();
        is_bean.then_some(Value::Class(class))
    }

    pub fn annotation_text(
        &mut self,
        annotations: &'p [Annotation],
        names: &[&str],
        arguments: &[&str],
    ) -> Option<String> {
        let argument = Annotation::find(annotations, names)?.argument(arguments)?;
        Some(self.eval(argument).text()?.to_string())
    }

    fn annotated_value(&mut self, target: &'p Parameter) -> Option<Value> {
        const NAMED: &[&str] = &["ConfigProperty", "Property"];
        if let Some(name) = self.annotation_text(&target.annotations, NAMED, &["name"]) {
            let default = self.annotation_text(&target.annotations, NAMED, &["defaultValue"]);
            return Some(self.property(&name, default.map(|default| Value::Text(default.into()))));
        }
        let text = self.annotation_text(&target.annotations, &["Value"], &["value"])?;
        Some(self.placeholder(&text))
    }

    /// The value of `${name}` or `${name:default}`.
    fn placeholder(&mut self, text: &str) -> Value {
        let Some(inside) = text
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'))
        else {
            return match text.split_once(['$', '#']) {
                Some((start, _)) => {
                    self.concatenate(&[Value::Text(start.into()), self.unknown(Cause::Other)])
                }
                None => Value::Text(text.into()),
            };
        };
        match inside.split_once(':') {
            Some((name, default)) => {
                let default = self.deeper(|machine| machine.placeholder(default));
                self.property(name, Some(default))
            }
            None => self.property(inside, None),
        }
    }

    /// A property of the application.
    pub fn property(&mut self, name: &str, default: Option<Value>) -> Value {
        match (find(self.surroundings.properties(), name), default) {
            (Some(entry), _) => configured(entry),
            // The files of the application that runs this code are not among the input.
            (None, _) if self.surroundings.properties().is_empty() => self.unknown(Cause::Other),
            (None, Some(default)) => {
                let variable = self.variable(name);
                self.or_default(variable, default)
            }
            (None, None) => self.unknown(Cause::Other),
        }
    }

    pub fn declared_field(&mut self, class: ClassRef, name: &str) -> Option<&'p Parameter> {
        let program = self.program;
        self.lineage(class).into_iter().find_map(|class| {
            let definition = program.class(class);
            let initializer = program.function(FunctionRef {
                file: class.file,
                index: definition.initializer,
            });
            initializer
                .parameters
                .iter()
                .chain(&definition.fields)
                .find(|field| &*field.name == name)
        })
    }

    /// A field of an object that is bound to properties: the property, or else the field's own default.
    pub fn bound_member(&mut self, bound: &Value, name: &str) -> Value {
        let Value::Bound { prefix, class } = bound else {
            return self.unknown(Cause::Other);
        };
        let path = format!("{prefix}.{name}");
        if let Some(entry) = find(self.surroundings.properties(), &path) {
            return configured(entry);
        }
        let Some((class, field)) =
            class.and_then(|class| Some((class, self.declared_field(class, name)?)))
        else {
            return Value::Bound {
                prefix: path.into(),
                class: None,
            };
        };
        let has_keys = !below(self.surroundings.properties(), &path).is_empty();
        self.beside_class(class, |machine| {
            machine.frame.line = field.line;
            if !has_keys && let Some(value) = machine.annotated_value(field) {
                return value;
            }
            let nested = machine.member(&Value::Class(class), &field.type_name);
            let of_type = if let Value::Class(_) = nested {
                nested
            } else {
                machine.lookup(&field.type_name)
            };
            match (of_type, &field.default) {
                (Value::Class(class), _) => Value::Bound {
                    prefix: path.into(),
                    class: Some(class),
                },
                _ if has_keys => Value::Bound {
                    prefix: path.into(),
                    class: None,
                },
                (_, Some(default)) if !machine.surroundings.properties().is_empty() => {
                    machine.eval(default)
                }
                _ => machine.unknown(Cause::Other),
            }
        })
    }

    pub fn bound_contents(&self, prefix: &str) -> Object {
        let mut map = Object::new(Kind::Map);
        for entry in below(self.surroundings.properties(), prefix) {
            map.set(self.configured_slot(&entry));
        }
        map
    }

    pub fn bound_method(
        &mut self,
        bound: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let Value::Bound { prefix, .. } = bound else {
            return None;
        };
        match (name, &arguments.positional[..]) {
            ("buildProducerProperties", _) => Some(self.boot_properties(prefix, "producer", true)),
            ("buildStreamsProperties", _) => Some(self.boot_properties(prefix, "streams", true)),
            ("buildProperties", _) => {
                let (parent, section) = prefix.rsplit_once('.')?;
                Some(self.boot_properties(parent, section, false))
            }
            ("get" | "getProperty", [key]) => Some(self.bound_member(bound, &self.spelled(key)?)),
            (_, []) => Some(self.bound_member(bound, &field_name(name, &["get", "is"])?)),
            _ => None,
        }
    }

    /// The map that Spring Boot's `KafkaProperties` builds for one kind of client.
    fn boot_properties(&mut self, prefix: &str, section: &str, has_common: bool) -> Value {
        let mut map = if has_common {
            self.bound_contents(&format!("{prefix}.properties"))
        } else {
            Object::new(Kind::Map)
        };
        for name in ["acks", "retries"] {
            if let Some(entry) = find(
                self.surroundings.properties(),
                &format!("{prefix}.{section}.{name}"),
            ) {
                map.set(self.configured_slot(&entry.at(name)));
            }
        }
        for slot in self
            .bound_contents(&format!("{prefix}.{section}.properties"))
            .slots
        {
            map.set(slot);
        }
        // Without the application's files, nothing is known of what they give.
        if self.surroundings.properties().is_empty() {
            map.lose(self.lost(Cause::Other).into());
        }
        self.new_object(map)
    }

    /// Sets the fields of a dataclass or a pydantic model. Those of `BaseSettings` also come from variables.
    pub fn fill_model(&mut self, class: ClassRef, instance: &Value, arguments: Arguments) {
        let Value::Object(id) = *instance else { return };
        let lineage = self.lineage(class);
        let root = lineage.last().and_then(|class| self.base(*class));
        let reads_variables = root.is_some_and(|root| root.is_external(".BaseSettings"));
        let is_given_by_position =
            !arguments.positional.is_empty() || arguments.named.lost.is_some();
        for field in self.heap.get(id).slots.clone() {
            let value = if is_given_by_position {
                self.unknown_after(arguments.values())
            } else if reads_variables {
                let variable = self.variable(
                    &self
                        .surroundings
                        .variable_ending_in(&field.key.to_uppercase()),
                );
                self.or_default(variable, field.value)
            } else {
                field.value
            };
            self.heap.get_mut(id).set(Slot { value, ..field });
        }
        for slot in arguments.named.slots {
            self.heap.get_mut(id).set(slot);
        }
    }
}
