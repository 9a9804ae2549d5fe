//! What eos knows of a value while it follows code, and the objects that values point at.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::program::FileIdx;
use super::tree::{ClassIdx, FunctionIdx, Import, Name};
use crate::lint::document::Entry;

/// Objects nest deeper only through a cycle.
pub const DEEPEST_NESTING: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
}

/// Where and why eos lost the trail of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Lost {
    pub place: Place,
    pub cause: Cause,
    pub presence: Presence,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The function's callers decide it.
    Caller,
    /// Nothing has been assigned yet, so any assignment replaces it.
    Unset,
    /// It is an environment variable that no file sets, so a default replaces it.
    Variable(Name),
    Other,
}

/// Whether an unknown value is there at all, which is what counts for a transactional id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    /// The code puts a string together.
    Certain,
    /// It may be null or empty.
    Open,
    /// Only some paths set it.
    Conditional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionRef {
    pub file: FileIdx,
    pub index: FunctionIdx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassRef {
    pub file: FileIdx,
    pub index: ClassIdx,
    /// The scope in which it was defined.
    pub scope: ObjectId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Closure {
    pub function: FunctionRef,
    pub scope: ObjectId,
    pub this: Option<Rc<Value>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Number(i64),
    Text(Name),
    /// A value from a config file or a variable, with the line that sets it.
    Configured(Rc<Entry>),
    Unknown(Rc<Lost>),
    /// A dotted name that is not defined in the project, or names one of its packages.
    External {
        path: Name,
        from: FileIdx,
    },
    /// An import that has not been needed yet.
    Import {
        import: Arc<Import>,
        from: FileIdx,
    },
    Object(ObjectId),
    /// The keys of an object that start with a prefix. Nested structs and config files are stored flat.
    Part {
        object: ObjectId,
        prefix: Name,
    },
    /// The application's properties below a prefix, as a framework binds them to a class.
    Bound {
        prefix: Name,
        class: Option<ClassRef>,
    },
    Function(Closure),
    Class(ClassRef),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Map,
    /// Holds the keys of the maps in it, since a list of options or pairs is a config. Its order is not kept.
    List,
    /// A Go struct, with its type if the project defines it.
    Struct(Option<ClassRef>),
    Instance(ClassRef),
    /// A producer, or what makes one. Its keys are its config.
    Client,
    Scope(Scope),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub file: FileIdx,
    pub parent: Option<ObjectId>,
    pub this: Option<Value>,
    /// The class whose method or initializer runs in it.
    pub class: Option<ClassRef>,
    /// Whether a declaration makes a field of `this`.
    pub is_class_body: bool,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub key: Name,
    pub value: Value,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub kind: Kind,
    pub slots: Vec<Slot>,
    /// Set if code that eos could not follow may have put any key. The slots were written after that.
    pub lost: Option<Rc<Lost>>,
}

/// Every object of a run. Copies share the objects that neither has changed, so a branch is cheap to try.
#[derive(Clone, Default)]
pub struct Heap(Vec<Rc<Object>>);

impl Value {
    /// The value as a config file would spell it.
    pub fn text(&self) -> Option<Name> {
        match self {
            Self::Bool(flag) => Some(flag.to_string().into()),
            Self::Number(number) => Some(number.to_string().into()),
            Self::Text(text) => Some(text.clone()),
            Self::Configured(entry) => Some(entry.value.as_str().into()),
            _ => None,
        }
    }

    /// Whether this is a name from outside the project that ends in `suffix`.
    pub fn is_external(&self, suffix: &str) -> bool {
        matches!(self, Self::External { path, .. } if path.ends_with(suffix))
    }

    pub fn lost(&self) -> Option<&Rc<Lost>> {
        match self {
            Self::Unknown(lost) => Some(lost),
            _ => None,
        }
    }

    /// Whether code that has both this and `default` goes on with the default.
    pub fn yields_to(&self, default: &Self) -> bool {
        match self.lost().map(|lost| &lost.cause) {
            Some(Cause::Variable(_)) => true,
            // An object is made on first use. A plain value may be set from outside, as by a generated setter.
            Some(Cause::Unset) => matches!(default, Self::Object(_)),
            _ => false,
        }
    }

    fn is_unset(&self) -> bool {
        self.lost().is_some_and(|lost| lost.cause == Cause::Unset)
    }
}

impl Lost {
    pub fn depends_on_caller(&self) -> bool {
        matches!(self.cause, Cause::Caller | Cause::Unset)
    }
}

impl Object {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            slots: Vec::new(),
            lost: None,
        }
    }

    /// Whether its keys can be a client's settings.
    pub fn is_config(&self) -> bool {
        !matches!(self.kind, Kind::Instance(_) | Kind::Scope(_))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.slots
            .iter()
            .find(|slot| &*slot.key == key)
            .map(|slot| &slot.value)
    }

    pub fn set(&mut self, slot: Slot) {
        self.remove(&slot.key);
        self.slots.push(slot);
    }

    pub fn remove(&mut self, key: &str) {
        self.slots.retain(|slot| &*slot.key != key);
    }

    pub fn lose(&mut self, lost: Rc<Lost>) {
        self.slots.clear();
        self.lost = Some(lost);
    }

    /// The keys below `prefix`, without it.
    pub fn part(&self, prefix: &str) -> Self {
        let below = |slot: &Slot| {
            Some(Slot {
                key: slot.key.strip_prefix(prefix)?.strip_prefix('.')?.into(),
                ..slot.clone()
            })
        };
        Self {
            kind: Kind::Map,
            slots: self.slots.iter().filter_map(below).collect(),
            lost: self.lost.clone(),
        }
    }
}

impl Heap {
    pub fn add(&mut self, object: Object) -> ObjectId {
        self.0.push(object.into());
        ObjectId(self.0.len() - 1)
    }

    pub fn get(&self, id: ObjectId) -> &Object {
        &self.0[id.0]
    }

    pub fn get_mut(&mut self, id: ObjectId) -> &mut Object {
        Rc::make_mut(&mut self.0[id.0])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.0.len()).map(ObjectId)
    }

    /// Undoes the changes since `earlier`. Objects that were made since then stay as they are.
    pub fn restore(&mut self, earlier: &Self) {
        self.0[..earlier.0.len()].clone_from_slice(&earlier.0);
    }

    /// Keeps what holds on this path and on `other` alike. `condition` is what chooses between them.
    pub fn join(&mut self, other: &Self, condition: &Lost) {
        for (index, theirs) in other.0.iter().enumerate() {
            let ours = self.0[index].clone();
            if !Rc::ptr_eq(&ours, theirs) {
                self.0[index] = self.join_objects(&ours, theirs, condition, 0).into();
            }
        }
    }

    pub fn join_values(
        &mut self,
        ours: &Value,
        theirs: &Value,
        condition: &Lost,
        depth: usize,
    ) -> Value {
        match (ours, theirs) {
            _ if ours == theirs || theirs.yields_to(ours) => ours.clone(),
            _ if ours.yields_to(theirs) => theirs.clone(),
            _ if ours.text().is_some() && ours.text() == theirs.text() => ours.clone(),
            // Code does not go on to use an object that is null.
            (object @ Value::Object(_), Value::Null) | (Value::Null, object @ Value::Object(_)) => {
                object.clone()
            }
            (Value::Object(ours), Value::Object(theirs))
                if depth < DEEPEST_NESTING && self.get(*ours).kind == self.get(*theirs).kind =>
            {
                let ours = self.0[ours.0].clone();
                let theirs = self.0[theirs.0].clone();
                let joined = self.join_objects(&ours, &theirs, condition, depth + 1);
                Value::Object(self.add(joined))
            }
            _ => {
                let mut lost = condition.clone();
                let sides = [ours, theirs];
                if sides
                    .iter()
                    .any(|side| side.lost().is_some_and(|lost| lost.depends_on_caller()))
                {
                    lost.cause = Cause::Caller;
                }
                let is_present = |side: &&Value| match side.lost() {
                    Some(lost) => lost.presence == Presence::Certain,
                    None => side.text().is_some_and(|text| !text.is_empty()),
                };
                lost.presence = if sides.iter().all(is_present) {
                    Presence::Certain
                } else {
                    Presence::Conditional
                };
                Value::Unknown(lost.into())
            }
        }
    }

    fn join_objects(
        &mut self,
        ours: &Object,
        theirs: &Object,
        condition: &Lost,
        depth: usize,
    ) -> Object {
        let conditional = Value::Unknown(
            Lost {
                presence: Presence::Conditional,
                ..condition.clone()
            }
            .into(),
        );
        let only_theirs = theirs
            .slots
            .iter()
            .filter(|slot| ours.get(&slot.key).is_none());
        let join = |slot: &Slot| {
            let value = match (ours.get(&slot.key), theirs.get(&slot.key)) {
                (Some(unset), Some(value)) | (Some(value), Some(unset))
                    if unset.is_unset() && !ours.is_config() =>
                {
                    value.clone()
                }
                (Some(ours), Some(theirs)) => self.join_values(ours, theirs, condition, depth),
                _ if ours.is_config() => conditional.clone(),
                // Code does not go on to use a variable that it has not declared.
                _ => slot.value.clone(),
            };
            Slot {
                value,
                ..slot.clone()
            }
        };
        Object {
            kind: ours.kind.clone(),
            slots: ours.slots.iter().chain(only_theirs).map(join).collect(),
            lost: ours.lost.clone().or(theirs.lost.clone()),
        }
    }
}
