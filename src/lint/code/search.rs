//! Chooses where to start running, so that each producer is seen with everything that reaches it.
//!
//! A run starts at the function that builds the producer. If a setting turns out to depend on that function's callers,
//! eos runs those instead, and then theirs.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::calls::{Arguments, Missing};
use super::constructors::{self, Construction};
use super::injection::BINDING;
use super::machine::Machine;
use super::maps::last_word;
use super::program::{FileIdx, Program, nearness};
use super::tree::{Annotation, CONSTRUCTOR, Expr, Function, FunctionIdx, TOP_LEVEL};
use super::value::*;
use super::{Api, Built, Surroundings};
use crate::lint::document::{Entry, MAYBE_UNSET, NOT_A_STRING};
use crate::lint::key;
use crate::lint::project::Ecosystem;

/// How many callers up eos goes. Each level multiplies the runs, and settings seldom come from further.
const MOST_LEVELS: usize = 4;
/// The runs spent on the callers of one function. Past them, its producer also keeps its unknown row.
const MOST_RUNS: usize = 64;

struct Search<'p> {
    program: &'p Program,
    surroundings: &'p Surroundings<'p>,
    /// The function whose producers are wanted.
    builder: FunctionRef,
    runs_left: usize,
}

/// A producer as one run saw it.
struct Sight {
    built: Built,
    depends_on_caller: bool,
    is_dormant: bool,
}

/// The producers that a file builds.
pub fn producers<'p>(
    program: &'p Program,
    surroundings: &'p Surroundings<'p>,
    file: FileIdx,
) -> Vec<Built> {
    let names = constructors::names(program.file(file).ecosystem());
    let mut found = Vec::new();
    for builder in
        functions(program, file).filter(|function| program.function(*function).calls_any(names))
    {
        let mut search = Search {
            program,
            surroundings,
            builder,
            runs_left: MOST_RUNS,
        };
        let mut own = search.run(builder, Missing::Unknown);
        let inherited = search.in_subclasses();
        own.retain(|sight| {
            !sight.depends_on_caller
                || inherited.is_empty()
                || inherited.iter().any(|sight| sight.depends_on_caller)
        });
        let mut sights = search.with_callers(builder, own, 0);
        sights.extend(
            inherited
                .into_iter()
                .filter(|sight| !sight.depends_on_caller),
        );
        let live: BTreeSet<_> = sights
            .iter()
            .filter(|sight| !sight.is_dormant)
            .map(|sight| sight.built.line)
            .collect();
        sights.retain(|sight| !sight.is_dormant || !live.contains(&sight.built.line));
        found.extend(sights.into_iter().map(|sight| sight.built));
    }
    found.sort_by_key(|built| built.line);
    found
}

fn functions(program: &Program, file: FileIdx) -> impl Iterator<Item = FunctionRef> + use<> {
    let count = program
        .file(file)
        .module()
        .map_or(0, |module| module.functions.len());
    (0..count).map(move |index| FunctionRef {
        file,
        index: FunctionIdx(index),
    })
}

/// Go's methods are named with their type, and called without it.
fn called_name(function: &Function) -> &str {
    function.name.rsplit('.').next().unwrap_or_default()
}

impl Search<'_> {
    fn with_callers(
        &mut self,
        function: FunctionRef,
        mut own: Vec<Sight>,
        level: usize,
    ) -> Vec<Sight> {
        if level == MOST_LEVELS || !own.iter().any(|sight| sight.depends_on_caller) {
            return own;
        }
        let callers = self.callers(function);
        if callers.is_empty() {
            return self.run(function, Missing::DefaultOrUnknown);
        }
        let mut called = Vec::new();
        for caller in callers {
            if self.runs_left == 0 {
                called.append(&mut own);
                break;
            }
            let sights = self.run(caller, Missing::Unknown);
            called.extend(self.with_callers(caller, sights, level + 1));
        }
        own.retain(|sight| {
            called
                .iter()
                .all(|other| other.built.line != sight.built.line)
        });
        own.extend(called);
        own
    }

    /// Runs the builder on each class that extends its own, since a subclass can pass or override any setting.
    fn in_subclasses(&self) -> Vec<Sight> {
        let program = self.program;
        let home = program.file(self.builder.file);
        let Some(class) = program.function(self.builder).class else {
            return Vec::new();
        };
        let base = &program.module(self.builder.file).classes[class.0].name;
        let signs = [
            format!("extends {base}"),
            format!(": {base}("),
            format!(": {base}<"),
            format!("({base}"),
        ];
        let mut sights = Vec::new();
        for (file, source) in program
            .files()
            .filter(|(_, file)| file.sees(home) && file.has_word(base))
        {
            let Some(module) = signs
                .iter()
                .any(|sign| source.text().contains(sign))
                .then(|| source.module())
                .flatten()
            else {
                continue;
            };
            for subclass in module
                .classes
                .iter()
                .filter(|class| class.base.as_ref().and_then(Expr::last_word) == Some(base))
            {
                let start = FunctionRef {
                    file,
                    index: subclass.initializer,
                };
                let mut machine = Machine::new(program, self.surroundings, start);
                machine.frame.scope = machine.load(file);
                let Value::Class(class) = machine.lookup(&subclass.name) else {
                    continue;
                };
                let instance = machine.new_object(Object::new(Kind::Instance(class)));
                machine.construct(class, &instance, Arguments::made_up(Missing::Unknown));
                sights.extend(self.sights(machine, self.builder));
            }
        }
        sights
    }

    /// The functions that call this one or construct its class, by name. The nearest come first.
    fn callers(&self, mut callee: FunctionRef) -> Vec<FunctionRef> {
        let program = self.program;
        while program.function(callee).name.is_empty() && callee.index != TOP_LEVEL {
            callee.index = program.function(callee).parent;
        }
        let function = program.function(callee);
        let class = function
            .class
            .map(|class| &*program.module(callee.file).classes[class.0].name);
        let own_name = called_name(function);
        let names: Vec<_> = [own_name]
            .into_iter()
            .chain(class)
            .filter(|name| !name.is_empty() && *name != CONSTRUCTOR)
            .collect();
        let home = program.file(callee.file);
        // A method's caller names its class somewhere, which rules out most other methods of that name.
        let Some(sign) = names.last() else {
            return Vec::new();
        };
        let calls: Vec<_> = names
            .iter()
            .flat_map(|name| ['(', '<', '{'].map(|opening| format!("{name}{opening}")))
            .collect();
        let mut files: Vec<_> = program
            .files()
            .filter(|(_, file)| {
                file.sees(home)
                    && file.has_word(sign)
                    && calls.iter().any(|call| file.text().contains(call))
            })
            .collect();
        files.sort_by_key(|(_, file)| Reverse(nearness(&home.location, &file.location)));
        let candidates = files
            .into_iter()
            .flat_map(|(file, _)| functions(program, file));
        candidates
            .filter(|caller| *caller != callee && program.function(*caller).calls_any(&names))
            .take(MOST_RUNS + 1)
            .collect()
    }

    fn run(&mut self, start: FunctionRef, missing: Missing) -> Vec<Sight> {
        self.runs_left = self.runs_left.saturating_sub(1);
        let mut machine = Machine::new(self.program, self.surroundings, start);
        machine.enter(start, missing);
        self.sights(machine, start)
    }

    fn sights(&self, mut machine: Machine<'_>, start: FunctionRef) -> Vec<Sight> {
        if !machine.called.contains(&self.builder) {
            machine.call_on_instances(self.builder);
        }
        let own = machine
            .constructions
            .iter()
            .filter(|construction| construction.function == self.builder);
        let sights: Vec<_> = own
            .map(|construction| machine.sight(construction, start))
            .collect();
        if let Some(place) = &machine.derailed
            && sights.is_empty()
            && start == self.builder
        {
            self.surroundings
                .note_gap(place, "eos gave up following this code");
        }
        sights
    }
}

impl Machine<'_> {
    /// Runs `start` as if something unknown had called it, after the code that it lies in.
    fn enter(&mut self, start: FunctionRef, missing: Missing) {
        let outward = std::iter::successors(Some(start), |function| {
            let index = self.program.function(*function).parent;
            (function.index != TOP_LEVEL).then_some(FunctionRef { index, ..*function })
        });
        self.entered = outward.collect();
        self.load(start.file);
        for function in self.entered.clone().into_iter().rev().skip(1) {
            // A lambda that the code around it has called was seen with its real arguments.
            if !(self.program.function(function).name.is_empty() && self.called.contains(&function))
            {
                self.call_made_up(function, missing);
            }
        }
    }

    fn call_made_up(&mut self, function: FunctionRef, missing: Missing) -> Option<Value> {
        let definition = self.program.function(function);
        let arguments = Arguments::made_up(missing);
        let Some(class) = definition.class else {
            let closure = Closure {
                function,
                scope: *self.closures.get(&function)?,
                this: None,
            };
            self.prepare(&closure);
            return Some(self.call(&Value::Function(closure), arguments));
        };
        let class = *self.classes.get(&(function.file, class))?;
        let id = self.heap.add(Object::new(Kind::Instance(class)));
        self.shared_instances.insert((class.file, class.index), id);
        let instance = Value::Object(id);
        self.constructions.clear();
        if self.program.class(class).initializer == function.index {
            self.initialize_lineage(class, &instance, &arguments);
            return None;
        } else if &*definition.name == CONSTRUCTOR {
            self.initialize_lineage(class, &instance, &arguments);
        } else {
            self.construct(class, &instance, arguments.clone());
        }
        let closure = Closure {
            function,
            scope: class.scope,
            this: Some(instance.into()),
        };
        self.prepare(&closure);
        Some(self.call(&Value::Function(closure), arguments))
    }

    /// Runs the other functions that change a field or global variable which `start` uses, since any may have run.
    fn prepare(&mut self, start: &Closure) {
        let program = self.program;
        let own = program.function(start.function);
        let is_sibling = |function: &FunctionRef| {
            let other = program.function(*function);
            other.class == own.class
                && other.parent == own.parent
                && !other.name.is_empty()
                && &*other.name != CONSTRUCTOR
        };
        let class = own
            .class
            .map(|class| &program.module(start.function.file).classes[class.0]);
        let initializer = class.map(|class| class.initializer);
        let mut others: Vec<_> = functions(program, start.function.file)
            .filter(|function| {
                is_sibling(function)
                    && *function != start.function
                    && Some(function.index) != initializer
            })
            .collect();
        let mut used = vec![own];
        while let Some(index) = others.iter().position(|other| {
            used.iter()
                .any(|user| user.calls_any(&[called_name(program.function(*other))]))
        }) {
            used.push(program.function(others.remove(index)));
        }
        for function in others {
            let other = program.function(function);
            let is_relevant = other
                .writes
                .iter()
                .any(|name| used.iter().any(|user| user.reads.contains(name)));
            // Spring calls the setters of a class that it binds, and eos has bound its fields already.
            let is_bound = other.name.starts_with("set")
                && class.is_some_and(|class| {
                    Annotation::find(&class.annotations, &[BINDING]).is_some()
                });
            if !is_relevant || is_bound || self.called.contains(&function) {
                continue;
            }
            let closure = Value::Function(Closure {
                function,
                ..start.clone()
            });
            let call =
                |machine: &mut Self| machine.call(&closure, Arguments::made_up(Missing::Unknown));
            if other.is_annotated(&["PostConstruct"]) {
                call(self);
            } else {
                self.frame.line = other.line;
                self.perhaps(self.lost(Cause::Caller), call);
            }
        }
        self.constructions.clear();
    }

    /// Calls a method on the objects that the run has constructed, since other code will.
    fn call_on_instances(&mut self, method: FunctionRef) {
        let name = called_name(self.program.function(method));
        for id in self.heap.ids() {
            let instance = Value::Object(id);
            if !name.is_empty()
                && !self.shared_instances.values().any(|shared| *shared == id)
                && let Some(Value::Function(closure)) = self.method(&instance, name, None)
                && closure.function == method
            {
                self.call(
                    &Value::Function(closure),
                    Arguments::made_up(Missing::Unknown),
                );
            }
        }
    }

    fn sight(&self, construction: &Construction, start: FunctionRef) -> Sight {
        let config = self.heap.get(construction.config);
        let file = self.program.file(construction.function.file);
        let mut slots = Vec::new();
        self.flatten(config, "", 0, &mut slots);
        slots.retain(|slot| construction.library.is_about_delivery(&slot.key));
        let losses = slots
            .iter()
            .filter_map(|slot| slot.value.lost())
            .chain(&config.lost);
        // Whoever is handed a factory can still make it transactional.
        let is_handed_on = construction.api == Api::SpringFactory
            && !self.program.function(start).is_annotated(&["Bean"]);
        let depends_on_caller =
            is_handed_on || losses.into_iter().any(|lost| lost.depends_on_caller());
        let mut built = Built {
            api: construction.api,
            library: construction.library,
            name: self.name_of(construction.function),
            file: file.path.clone(),
            line: construction.line,
            project: file.project.clone(),
            entries: slots
                .iter()
                .filter_map(|slot| self.entry(slot, file.ecosystem()))
                .collect(),
            lost_at: config.lost.as_ref().map(|lost| lost.place.clone()),
        };
        if let Some(place) = &self.derailed {
            built.entries.clear();
            built.lost_at = Some(place.clone());
        }
        Sight {
            built,
            depends_on_caller,
            is_dormant: construction.is_dormant,
        }
    }

    /// The file's stem, with the function that builds the producer.
    fn name_of(&self, mut function: FunctionRef) -> String {
        let stem = self
            .program
            .file(function.file)
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        while self.program.function(function).name.is_empty() && function.index != TOP_LEVEL {
            function.index = self.program.function(function).parent;
        }
        match called_name(self.program.function(function)) {
            name if name.is_empty() || name == CONSTRUCTOR || name == stem => stem.into(),
            name => format!("{stem}.{name}"),
        }
    }

    fn flatten(&self, object: &Object, prefix: &str, depth: usize, flat: &mut Vec<Slot>) {
        for slot in &object.slots {
            let key = format!("{prefix}{}", slot.key);
            let mut value = slot.value.clone();
            if depth < DEEPEST_NESTING
                && let Some(inner) = self.contents(&slot.value)
            {
                if let Some(lost) = &inner.lost {
                    flat.push(Slot {
                        key: key.as_str().into(),
                        value: Value::Unknown(lost.clone()),
                        ..slot.clone()
                    });
                }
                self.flatten(&inner, &format!("{key}."), depth + 1, flat);
                if inner.lost.is_some()
                    || !inner.slots.is_empty()
                    || !matches!(value, Value::Part { .. })
                {
                    continue;
                }
                // A struct's field that nothing has set is its type's zero value.
                let is_number =
                    key::meant(&key, &[key::IDEMPOTENCE]).is_none() && !key.ends_with("ID");
                value = if is_number {
                    Value::Number(0)
                } else {
                    Value::Null
                };
            }
            flat.push(Slot {
                key: key.into(),
                value,
                place: slot.place.clone(),
            });
        }
    }

    /// A setting as a line of a config file. What is unknown becomes a placeholder.
    fn entry(&self, slot: &Slot, ecosystem: Ecosystem) -> Option<Entry> {
        let new = |value: &str, place: &Place| {
            Entry::new(
                &slot.key,
                value,
                &format!("{} = ", slot.key),
                &place.file,
                place.line,
            )
        };
        Some(match &slot.value {
            Value::Null => return None,
            Value::Configured(entry) => entry.at(&slot.key),
            Value::Number(acks)
                if ecosystem == Ecosystem::Jvm && last_word(&slot.key) == key::ACKS =>
            {
                new(&format!("{acks}{NOT_A_STRING}"), &slot.place)
            }
            Value::Unknown(lost) => {
                // Java's maps of settings take no null, so a value that is put is there.
                let is_present = lost.presence == Presence::Certain
                    || (lost.presence == Presence::Open && ecosystem == Ecosystem::Jvm);
                let is_id = key::fold(&slot.key).contains("transaction");
                let placeholder = match &lost.cause {
                    _ if is_id && !is_present => MAYBE_UNSET.into(),
                    Cause::Variable(name) => format!("${{{name}}}"),
                    _ => "${unknown}".into(),
                };
                new(&placeholder, &lost.place)
            }
            value => new(
                self.spelled(value).as_deref().unwrap_or("${unknown}"),
                &slot.place,
            ),
        })
    }
}
