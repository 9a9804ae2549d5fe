//! Calls of the project's own functions, methods and constructors.

use std::rc::Rc;

use super::machine::{Frame, Machine};
use super::tree::*;
use super::value::*;
use crate::lint::project::Ecosystem;

/// Settings pass through a few helpers. Calls below this depth are business logic, and are not followed.
const DEEPEST_CALL: usize = 10;
/// Classes that extend one another, which a cycle would make endless.
const MOST_BASES: usize = 8;

#[derive(Clone)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Object,
    pub missing: Missing,
}

/// What a parameter without an argument gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// The call is in the code, so the parameter has its default.
    Default,
    /// eos makes the call up, so a framework or an unseen caller decides.
    Unknown,
    /// eos makes the call up, and has found no caller that would replace a default.
    DefaultOrUnknown,
}

impl Default for Arguments {
    fn default() -> Self {
        Self {
            positional: Vec::new(),
            named: Object::new(Kind::Map),
            missing: Missing::Default,
        }
    }
}

impl Arguments {
    pub fn of(values: impl Into<Vec<Value>>) -> Self {
        Self {
            positional: values.into(),
            ..Self::default()
        }
    }

    pub fn made_up(missing: Missing) -> Self {
        Self {
            missing,
            ..Self::default()
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional
            .iter()
            .chain(self.named.slots.iter().map(|slot| &slot.value))
    }

    fn count(&self) -> Option<usize> {
        (self.missing == Missing::Default).then(|| self.positional.len() + self.named.slots.len())
    }
}

impl<'p> Machine<'p> {
    pub fn define_function(&mut self, index: FunctionIdx) -> Value {
        let function = FunctionRef {
            file: self.file(),
            index,
        };
        let Some(scope) = self.frame.scope else {
            return Value::Null;
        };
        self.closures.insert(function, scope);
        Value::Function(Closure {
            function,
            scope,
            this: None,
        })
    }

    pub fn define_class(&mut self, index: ClassIdx) -> Value {
        let Some(scope) = self.frame.scope else {
            return Value::Null;
        };
        let class = ClassRef {
            file: self.file(),
            index,
            scope,
        };
        self.classes.insert((class.file, index), class);
        Value::Class(class)
    }

    pub fn eval_call(&mut self, callee: &'p Expr, items: &'p [Item]) -> Value {
        match callee {
            Expr::Member(owner, name) => {
                let receiver = if MUTATORS.contains(&&**name) {
                    self.eval_map(owner)
                } else {
                    self.eval(owner)
                };
                let receiver = self.resolved(receiver);
                let arguments = self.arguments(items, false);
                match &**owner {
                    Expr::Name(word) if &**word == SUPER => {
                        self.call_base(&receiver, name, arguments)
                    }
                    _ => self.call_method(&receiver, name, arguments),
                }
            }
            Expr::Name(name) if self.ecosystem() == Ecosystem::Jvm => {
                let arguments = self.arguments(items, false);
                self.call_bare(name, arguments)
            }
            _ => {
                let callee = self.eval(callee);
                let callee = self.resolved(callee);
                let arguments = self.arguments(items, false);
                self.call(&callee, arguments)
            }
        }
    }

    /// In Java and Kotlin a bare name may be a method of any object that the code is inside.
    fn call_bare(&mut self, name: &str, arguments: Arguments) -> Value {
        for scope in self.scopes() {
            let Some(receiver) = self.implicit_receiver(scope) else {
                continue;
            };
            if let Some(method) = self.method(&receiver, name, arguments.count()) {
                return self.call(&method, arguments);
            }
            let is_setter = name.starts_with("set") || name == "updateConfigs";
            if is_setter && let Some(value) = self.client_method(&receiver, name, &arguments) {
                return value;
            }
            if let Some(value) = self.map_method(&receiver, name, &arguments) {
                return value;
            }
        }
        let callee = self.lookup(name);
        self.call(&callee, arguments)
    }

    fn call_method(&mut self, receiver: &Value, name: &str, arguments: Arguments) -> Value {
        if let Some(method) = self.method(receiver, name, arguments.count()) {
            return self.call(&method, arguments);
        }
        if let Value::External { .. } = receiver
            && self.spelled(receiver).is_none()
            && !is_scope_function(name)
        {
            let callee = self.member(receiver, name);
            return self.call(&callee, arguments);
        }
        let known = self.client_method(receiver, name, &arguments);
        let known = known.or_else(|| self.map_method(receiver, name, &arguments));
        if let Some(value) = known.or_else(|| self.common_method(receiver, name, &arguments)) {
            return value;
        }
        match self.member(receiver, name) {
            callee @ (Value::Function(_) | Value::Class(_)) => {
                return self.call(&callee, arguments);
            }
            // A record's accessor has the name of its field.
            field
                if arguments.count() == Some(0)
                    && self.class_of(receiver).is_some()
                    && field.lost().is_none() =>
            {
                return field;
            }
            _ => {}
        }
        // Kotlin's extension functions are defined apart from their receiver.
        if self.ecosystem() == Ecosystem::Jvm
            && let Value::Function(closure) = self.lookup(name)
        {
            return self.call(
                &Value::Function(Closure {
                    this: Some(receiver.clone().into()),
                    ..closure
                }),
                arguments,
            );
        }
        self.unfollowed(Some(receiver), name, &arguments)
    }

    fn call_base(&mut self, this: &Value, name: &str, arguments: Arguments) -> Value {
        let class = self
            .scopes()
            .into_iter()
            .find_map(|scope| self.scope(scope).class);
        match class.and_then(|class| self.base(class)) {
            Some(Value::Class(base)) => match self.method_of(base, this, name, arguments.count()) {
                Some(method) => self.call(&method, arguments),
                None if name == CONSTRUCTOR => {
                    self.initialize(base, this, &arguments);
                    Value::Null
                }
                None => self.unfollowed(None, name, &arguments),
            },
            Some(base @ Value::External { .. }) if name == CONSTRUCTOR => {
                self.call(&base, arguments)
            }
            _ => self.unfollowed(None, name, &arguments),
        }
    }

    pub fn call(&mut self, callee: &Value, arguments: Arguments) -> Value {
        match (callee, self.class_of(callee)) {
            (Value::Function(closure), _)
                if self.stack.len() < DEEPEST_CALL && !self.stack.contains(&closure.function) =>
            {
                self.call_closure(closure, &arguments)
            }
            // Go converts a value by calling its type.
            (Value::Class(_), _) if self.ecosystem() == Ecosystem::Go => {
                arguments.positional.first().cloned().unwrap_or(Value::Null)
            }
            // Calling an instance is how Python's `cls(...)` looks here.
            (_, Some(class)) => {
                let instance = self.new_object(Object::new(Kind::Instance(class)));
                self.construct(class, &instance, arguments);
                instance
            }
            (Value::External { path, .. }, _) => {
                let known = self
                    .construct_client(path, &arguments)
                    .or_else(|| self.library_function(path, &arguments));
                known.unwrap_or_else(|| self.unfollowed(None, path, &arguments))
            }
            _ => self.unfollowed(Some(callee), "", &arguments),
        }
    }

    fn call_closure(&mut self, closure: &Closure, arguments: &Arguments) -> Value {
        let function = self.program.function(closure.function);
        if let Expr::Abstract = function.body {
            return self.unfollowed(Some(&self.unknown(Cause::Caller)), "", arguments);
        }
        let file = closure.function.file;
        let class = function.class.map(|index| ClassRef {
            file,
            index,
            scope: closure.scope,
        });
        let is_class_body = class
            .is_some_and(|class| self.program.class(class).initializer == closure.function.index);
        let scope = Scope {
            file,
            parent: Some(closure.scope),
            this: closure.this.as_deref().cloned(),
            class,
            is_class_body,
        };
        let scope = self.heap.add(Object::new(Kind::Scope(scope)));
        let result = self.run(
            Frame::new(closure.function, Some(scope), function.line),
            |machine| {
                let mut arguments = arguments.clone();
                // Go passes the receiver as the first argument.
                if let Some(receiver) = closure.this.as_deref()
                    && machine.ecosystem() == Ecosystem::Go
                {
                    arguments.positional.insert(0, receiver.clone());
                }
                machine.bind(&function.parameters, arguments);
                machine.eval(&function.body);
            },
        );
        self.bound_bean(function, result)
    }

    fn bind(&mut self, parameters: &'p [Parameter], arguments: Arguments) {
        let Arguments {
            positional,
            mut named,
            missing,
        } = arguments;
        let mut positional = positional.into_iter();
        for parameter in parameters {
            self.frame.line = parameter.line;
            let value = match parameter.gathers {
                Some(_) if missing != Missing::Default => self.unknown(Cause::Caller),
                Some(Gathers::Positional) => self.list(&Vec::from_iter(positional.by_ref())),
                Some(Gathers::Named) => self.new_object(named.clone()),
                None => {
                    let given = positional
                        .next()
                        .or_else(|| named.get(&parameter.name).cloned());
                    named.remove(&parameter.name);
                    match (given, &named.lost) {
                        (Some(value), _) => value,
                        (None, Some(lost)) => Value::Unknown(lost.clone()),
                        (None, None) => self.without_argument(parameter, missing),
                    }
                }
            };
            self.declare(&parameter.name, value);
        }
    }

    fn without_argument(&mut self, parameter: &'p Parameter, missing: Missing) -> Value {
        if missing != Missing::Default
            && let Some(injected) = self.inject(parameter)
        {
            return injected;
        }
        match (&parameter.default, missing) {
            (Some(default), Missing::Default | Missing::DefaultOrUnknown) => self.eval(default),
            (None, Missing::Default) if self.ecosystem() == Ecosystem::Node => Value::Null,
            _ => self.unknown(Cause::Caller),
        }
    }

    pub fn class_of(&self, value: &Value) -> Option<ClassRef> {
        match value {
            Value::Class(class) => Some(*class),
            Value::Bound { class, .. } => *class,
            Value::Object(id) => match self.heap.get(*id).kind {
                Kind::Instance(class) => Some(class),
                Kind::Struct(class) => class,
                _ => None,
            },
            _ => None,
        }
    }

    /// Evaluates something where a class is defined.
    pub fn beside_class(
        &mut self,
        class: ClassRef,
        work: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let initializer = FunctionRef {
            file: class.file,
            index: self.program.class(class).initializer,
        };
        let frame = Frame::new(
            initializer,
            Some(class.scope),
            self.program.function(initializer).line,
        );
        let outer = std::mem::replace(&mut self.frame, frame);
        let value = self.deeper(work);
        self.frame = outer;
        value
    }

    pub fn base(&mut self, class: ClassRef) -> Option<Value> {
        let base = self.program.class(class).base.as_ref()?;
        Some(self.beside_class(class, |machine| machine.eval(base)))
    }

    /// A class, and those of the project that it extends.
    pub fn lineage(&mut self, class: ClassRef) -> Vec<ClassRef> {
        let base = |class: &ClassRef| match self.base(*class) {
            Some(Value::Class(base)) => Some(base),
            _ => None,
        };
        std::iter::successors(Some(class), base)
            .take(MOST_BASES)
            .collect()
    }

    /// A method that the project defines. Among overloads, `count` arguments choose.
    pub fn method(&mut self, owner: &Value, name: &str, count: Option<usize>) -> Option<Value> {
        let class = self.class_of(owner)?;
        if self.program.file(class.file).ecosystem() != Ecosystem::Go {
            return self.method_of(class, owner, name, count);
        }
        match self.global(
            class.file,
            &format!("{}.{name}", self.program.class(class).name),
        )? {
            Value::Function(closure) => Some(Value::Function(Closure {
                this: Some(owner.clone().into()),
                ..closure
            })),
            _ => None,
        }
    }

    fn method_of(
        &mut self,
        class: ClassRef,
        this: &Value,
        name: &str,
        count: Option<usize>,
    ) -> Option<Value> {
        let program = self.program;
        self.lineage(class).into_iter().find_map(|class| {
            let methods = program
                .class(class)
                .methods
                .iter()
                .map(|&index| FunctionRef {
                    file: class.file,
                    index,
                });
            let misfit = |method: &FunctionRef| {
                let parameters = program.function(*method).parameters.len();
                (
                    parameters.abs_diff(count.unwrap_or(usize::MAX)),
                    self.stack.contains(method),
                )
            };
            let function = methods
                .filter(|method| &*program.function(*method).name == name)
                .min_by_key(misfit)?;
            Some(Value::Function(Closure {
                function,
                scope: class.scope,
                this: Some(Rc::new(this.clone())),
            }))
        })
    }

    /// Gives the fields of one class their first values.
    fn initialize(&mut self, class: ClassRef, instance: &Value, arguments: &Arguments) {
        let function = FunctionRef {
            file: class.file,
            index: self.program.class(class).initializer,
        };
        let closure = Closure {
            function,
            scope: class.scope,
            this: Some(instance.clone().into()),
        };
        self.call(&Value::Function(closure), arguments.clone());
    }

    pub fn initialize_lineage(&mut self, class: ClassRef, instance: &Value, arguments: &Arguments) {
        for base in self.lineage(class).into_iter().skip(1).rev() {
            // A Kotlin base with parameters is initialized by the call that passes them.
            let initializer = FunctionRef {
                file: base.file,
                index: self.program.class(base).initializer,
            };
            if self.program.function(initializer).parameters.is_empty() {
                self.initialize(base, instance, &Arguments::default());
            }
        }
        self.initialize(class, instance, arguments);
    }

    pub fn construct(&mut self, class: ClassRef, instance: &Value, arguments: Arguments) {
        self.initialize_lineage(class, instance, &arguments);
        if let Some(constructor) = self.method_of(class, instance, CONSTRUCTOR, arguments.count()) {
            self.call(&constructor, arguments);
        } else if self.ecosystem() == Ecosystem::Python {
            self.fill_model(class, instance, arguments);
        }
    }

    /// One instance of a class whose constructor's arguments are unknown.
    pub fn shared_instance(&mut self, class: ClassRef) -> ObjectId {
        if let Some(instance) = self.shared_instances.get(&(class.file, class.index)) {
            return *instance;
        }
        let instance = self.heap.add(Object::new(Kind::Instance(class)));
        self.shared_instances
            .insert((class.file, class.index), instance);
        let seen = self.constructions.len();
        self.construct(
            class,
            &Value::Object(instance),
            Arguments::made_up(Missing::Unknown),
        );
        self.constructions.truncate(seen);
        instance
    }
}

/// Kotlin's functions that run a lambda on their receiver.
pub fn is_scope_function(name: &str) -> bool {
    ["apply", "also", "let", "use", "run"].contains(&name)
}
