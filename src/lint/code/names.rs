//! What a name, a member or an import stands for, and what assigning to it changes.

use super::calls::Arguments;
use super::machine::{Frame, Machine};
use super::program::FileIdx;
use super::tree::{Expr, FunctionIdx, Import, Name, SUPER, THIS, TOP_LEVEL};
use super::value::*;
use crate::lint::project::Ecosystem;

/// What a CommonJS file exports, kept in its scope under the names that Node gives it.
const MODULE: &str = "module";
const EXPORTS: &str = "exports";

impl<'p> Machine<'p> {
    pub fn scope(&self, id: ObjectId) -> &Scope {
        match &self.heap.get(id).kind {
            Kind::Scope(scope) => scope,
            _ => unreachable!("frames and closures hold only scopes"),
        }
    }

    /// The current scope and those around it, innermost first.
    pub fn scopes(&self) -> Vec<ObjectId> {
        std::iter::successors(self.frame.scope, |id| self.scope(*id).parent).collect()
    }

    pub fn this(&self) -> Option<Value> {
        self.scopes()
            .into_iter()
            .find_map(|id| self.scope(id).this.clone())
    }

    /// The objects whose members Java and Kotlin reach by a bare name.
    pub fn implicit_receiver(&self, scope: ObjectId) -> Option<Value> {
        let scope = self.scope(scope);
        if self.ecosystem() == Ecosystem::Jvm || scope.is_class_body {
            scope.this.clone()
        } else {
            None
        }
    }

    pub fn lookup(&mut self, name: &str) -> Value {
        if name == THIS || name == SUPER {
            return self.this().unwrap_or_else(|| self.unknown(Cause::Other));
        }
        for scope in self.scopes() {
            if let Some(value) = self.heap.get(scope).get(name).cloned() {
                return self.resolved(value);
            }
            if let Some(receiver) = self.implicit_receiver(scope)
                && let Some(value) = self.field(&receiver, name)
            {
                return value;
            }
        }
        self.global(self.file(), name)
            .unwrap_or_else(|| Value::External {
                path: name.into(),
                from: self.file(),
            })
    }

    /// A name that `file` does not define: one from its package, or from a wildcard import.
    pub fn global(&mut self, file: FileIdx, name: &str) -> Option<Value> {
        let package = self.program.own_package(file);
        package
            .and_then(|package| self.exported(file, &package, name))
            .or_else(|| self.through_wildcards(file, name))
    }

    fn through_wildcards(&mut self, file: FileIdx, name: &str) -> Option<Value> {
        for import in &self.program.module(file).wildcards {
            let value = self.deeper(|machine| match machine.import(import, file) {
                Value::External { path, from } => {
                    machine.exported(from, &path, name).unwrap_or(Value::Null)
                }
                owner => machine
                    .field(&owner, name)
                    .or_else(|| machine.method(&owner, name, None))
                    .unwrap_or(Value::Null),
            });
            if value != Value::Null {
                return Some(value);
            }
        }
        None
    }

    /// Follows an import, which is put off until here so that unused files are never parsed.
    pub fn resolved(&mut self, value: Value) -> Value {
        match value {
            Value::Import { import, from } => self.deeper(|machine| machine.import(&import, from)),
            _ => value,
        }
    }

    fn import(&mut self, import: &Import, from: FileIdx) -> Value {
        let mut value = Value::External {
            path: import.module.clone(),
            from,
        };
        if self.program.file(from).ecosystem() == Ecosystem::Node {
            let whole = self
                .config_file(&import.module)
                .or_else(|| self.common_js_exports(from, &import.module));
            let is_default = import
                .members
                .first()
                .is_some_and(|member| &**member == "default");
            if is_default {
                return whole
                    .or_else(|| self.exported(from, &import.module, "default"))
                    .unwrap_or(value);
            }
            value = whole.unwrap_or(value);
        }
        for name in &import.members {
            value = self.member(&value, name);
        }
        value
    }

    fn common_js_exports(&mut self, from: FileIdx, module: &str) -> Option<Value> {
        let file = *self.program.definers(from, module, EXPORTS).first()?;
        let scope = self.load(file)?;
        let exports = self
            .contents(self.heap.get(scope).get(MODULE)?)?
            .get(EXPORTS)?
            .clone();
        let is_unused = self.is_map(&exports) && self.contents(&exports)?.slots.is_empty();
        (!is_unused).then_some(exports)
    }

    /// What `module` defines as `name`, if it is part of the project.
    fn exported(&mut self, from: FileIdx, module: &str, name: &str) -> Option<Value> {
        for file in self.program.definers(from, module, name) {
            let Some(scope) = self.load(file) else {
                continue;
            };
            match self.heap.get(scope).get(name).cloned() {
                // Only a script passes its imports on, and never to itself.
                Some(Value::Import { .. }) if !self.is_script() || file == from => {}
                Some(value) => return Some(self.resolved(value)),
                None if self.is_script() => return self.through_wildcards(file, name),
                None => {}
            }
        }
        None
    }

    /// Runs a file's top level, once.
    pub fn load(&mut self, file: FileIdx) -> Option<ObjectId> {
        if let Some(scope) = self.modules.get(&file) {
            return Some(*scope);
        }
        let module = self.program.file(file).module()?;
        let scope = self.heap.add(Object::new(Kind::Scope(Scope {
            file,
            parent: None,
            this: None,
            class: None,
            is_class_body: false,
        })));
        self.modules.insert(file, scope);
        let function = FunctionRef {
            file,
            index: TOP_LEVEL,
        };
        self.run(Frame::new(function, Some(scope), 1), |machine| {
            let is_main = machine.entered.contains(&function);
            machine.declare(
                &"__name__".into(),
                Value::Text(if is_main { "__main__" } else { "imported" }.into()),
            );
            if machine.ecosystem() == Ecosystem::Node {
                let exports = machine.new_object(Object::new(Kind::Map));
                let holder = machine.new_object(Object::new(Kind::Map));
                machine.set_member(&holder, &EXPORTS.into(), exports.clone());
                machine.declare(&EXPORTS.into(), exports);
                machine.declare(&MODULE.into(), holder);
            }
            machine.hoist(file);
            machine.eval(&module.functions[TOP_LEVEL.0].body);
            if let Some(init) = machine.heap.get(scope).get("init").cloned()
                && machine.ecosystem() == Ecosystem::Go
            {
                machine.call(&init, Arguments::default());
            }
        });
        Some(scope)
    }

    /// Lets a file use its functions and classes above the lines that define them.
    fn hoist(&mut self, file: FileIdx) {
        let module = self.program.module(file);
        if self.ecosystem() == Ecosystem::Python {
            return;
        }
        for (index, function) in module.functions.iter().enumerate() {
            let index = FunctionIdx(index);
            let value = match function.class {
                _ if function.parent != TOP_LEVEL || function.name.is_empty() => continue,
                // A named lambda in JavaScript may be a property, which is no name of the file.
                None if self.is_script()
                    && !self
                        .program
                        .file(file)
                        .text()
                        .contains(&format!("function {}", function.name)) =>
                {
                    continue;
                }
                None => self.define_function(index),
                Some(class) if module.classes[class.0].initializer == index => {
                    self.define_class(class)
                }
                Some(_) => continue,
            };
            self.declare(&function.name, value);
        }
    }

    pub fn member(&mut self, owner: &Value, name: &str) -> Value {
        let owner = self.resolved(owner.clone());
        if let Value::External { path, from } = &owner {
            if let Some(value) = self
                .exported(*from, path, name)
                .or_else(|| self.variable_in(path, name))
            {
                return value;
            }
            let separator = if path.ends_with('.') { "" } else { "." };
            return Value::External {
                path: format!("{path}{separator}{name}").into(),
                from: *from,
            };
        }
        if let Some(value) = self.field(&owner, name) {
            return value;
        }
        if let Some(Value::Function(closure)) = self.method(&owner, name, None) {
            let is_property = self
                .program
                .function(closure.function)
                .is_annotated(&["property", "cached_property"]);
            let method = Value::Function(closure);
            return if is_property {
                self.call(&method, Arguments::default())
            } else {
                method
            };
        }
        match &owner {
            // The value of an enum's constant.
            Value::Text(_) | Value::Number(_) if name == "value" => owner,
            Value::Bound { .. } => self.bound_member(&owner, name),
            _ if self.contents(&owner).is_some() => self.key_of(&owner, name),
            Value::Null if self.is_script() => Value::Null,
            _ => self.unknown_after([&owner]),
        }
    }

    /// A field of an instance, of a class, or of a class that a framework fills from properties.
    fn field(&mut self, owner: &Value, name: &str) -> Option<Value> {
        let instance = match owner {
            Value::Class(class) => self.shared_instance(*class),
            Value::Object(id) if matches!(self.heap.get(*id).kind, Kind::Instance(_)) => *id,
            Value::Bound {
                class: Some(class), ..
            } => {
                self.declared_field(*class, name)?;
                return Some(self.bound_member(owner, name));
            }
            _ => return None,
        };
        let value = self.heap.get(instance).get(name)?.clone();
        Some(self.resolved(value))
    }

    pub fn eval_index(&mut self, owner: &'p Expr, key: &'p Expr) -> Value {
        let owner = self.eval(owner);
        let key = self.eval(key);
        match self.spelled(&key) {
            Some(name) if !matches!(key, Value::Number(_)) => self.member(&owner, &name),
            _ => self.unknown_after([&owner, &key]),
        }
    }

    pub fn declare(&mut self, name: &Name, value: Value) {
        let Some(id) = self.frame.scope else { return };
        let scope = self.scope(id);
        let holder = match scope.this {
            Some(Value::Object(instance)) if scope.is_class_body => instance,
            _ => id,
        };
        self.store(holder, name, value);
    }

    pub fn store(&mut self, object: ObjectId, key: &Name, value: Value) {
        let slot = Slot {
            key: key.clone(),
            value,
            place: self.place(),
        };
        self.heap.get_mut(object).set(slot);
    }

    pub fn assign(&mut self, target: &'p Expr, value: Value) {
        match target {
            Expr::Name(name) => self.assign_name(name, value),
            Expr::Member(owner, name) => {
                let has_options_in_fields =
                    matches!(self.ecosystem(), Ecosystem::Go | Ecosystem::Node);
                let owner = if has_options_in_fields {
                    self.eval_map(owner)
                } else {
                    self.eval(owner)
                };
                self.set_member(&owner, name, value);
            }
            Expr::Index(owner, key) => {
                let owner = self.eval_map(owner);
                let key = self.eval(key);
                self.put(&owner, &key, value);
            }
            _ => {}
        }
    }

    /// Evaluates a map that is about to be written. An unknown one becomes a map of unknown keys, so that the write counts.
    pub fn eval_map(&mut self, expr: &'p Expr) -> Value {
        let is_go = self.ecosystem() == Ecosystem::Go;
        let value = match expr {
            Expr::Member(owner, name) if is_go => {
                let owner = self.eval_map(owner);
                self.member(&owner, name)
            }
            _ => self.eval(expr),
        };
        let (Value::Unknown(lost), Expr::Name(_) | Expr::Member(..)) = (&value, expr) else {
            return value;
        };
        let kind = if is_go { Kind::Struct(None) } else { Kind::Map };
        let map = self.new_object(Object {
            lost: Some(lost.clone()),
            ..Object::new(kind)
        });
        self.assign(expr, map.clone());
        map
    }

    fn assign_name(&mut self, name: &Name, value: Value) {
        let scopes = self.scopes();
        for &scope in &scopes {
            if self.heap.get(scope).get(name).is_some() {
                return self.store(scope, name, value);
            }
            if let Some(receiver) = self.implicit_receiver(scope)
                && (self.field(&receiver, name).is_some()
                    || (self.contents(&receiver).is_some() && &**name == "transactionIdPrefix"))
            {
                return self.set_member(&receiver, name, value);
            }
        }
        if let Some(outermost) = scopes.last() {
            self.store(*outermost, name, value);
        }
    }

    pub fn set_member(&mut self, owner: &Value, name: &Name, value: Value) {
        match owner {
            // Kotlin's spelling of Spring's setter.
            _ if &**name == "transactionIdPrefix"
                && self.ecosystem() == Ecosystem::Jvm
                && self.contents(owner).is_some() =>
            {
                self.client_method(owner, "setTransactionIdPrefix", &Arguments::of([value]));
            }
            Value::Object(id) => self.store(*id, name, value),
            Value::Part { object, prefix } => {
                self.store(*object, &format!("{prefix}.{name}").into(), value)
            }
            Value::Class(class) => {
                let instance = self.shared_instance(*class);
                self.store(instance, name, value);
            }
            _ => {}
        }
    }
}
