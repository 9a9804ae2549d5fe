//! Runs code on what is known of its values. Where a condition is unknown it runs every branch, and keeps what they
//! agree on.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::Surroundings;
use super::constructors::Construction;
use super::program::{FileIdx, Program};
use super::tree::{Branch, ClassIdx, Expr, Name, Operator};
use super::value::*;
use crate::lint::project::Ecosystem;

/// The work of one run, counted in expressions and in objects copied at branches. It ends a run within
/// about a tenth of a second, and no run in the public projects that eos was tried on reached it.
const MOST_STEPS: usize = 400_000;
/// Copying an object's handle costs about this fraction of an expression.
const HANDLES_PER_STEP: usize = 16;
/// Expressions inside one another, across calls. This fits the smallest usual stack.
const DEEPEST_EXPRESSION: usize = 200;
/// No setting is this long, and a string that doubles itself would fill the memory.
const LONGEST_TEXT: usize = 1000;

pub struct Machine<'p> {
    pub program: &'p Program,
    pub surroundings: &'p Surroundings<'p>,
    pub heap: Heap,
    pub frame: Frame,
    /// The function that the run starts from, and those that it lies in.
    pub entered: Vec<FunctionRef>,
    /// The functions that are running, outermost first.
    pub stack: Vec<FunctionRef>,
    pub called: HashSet<FunctionRef>,
    /// The scope of each file that has been loaded.
    pub modules: HashMap<FileIdx, ObjectId>,
    /// The scope in which each function was last defined.
    pub closures: HashMap<FunctionRef, ObjectId>,
    pub classes: HashMap<(FileIdx, ClassIdx), ClassRef>,
    /// The object that stands for a class's static members, or for the bean that a framework makes of it.
    pub shared_instances: HashMap<(FileIdx, ClassIdx), ObjectId>,
    pub constructions: Vec<Construction>,
    /// Whether the code that runs now is skipped under the settings that eos knows.
    pub is_dormant: bool,
    /// Set once text that could not be parsed, or a limit, has made the whole run unreliable.
    pub derailed: Option<Place>,
    steps: usize,
    depth: usize,
}

/// A running function.
pub struct Frame {
    pub function: FunctionRef,
    pub scope: Option<ObjectId>,
    pub line: usize,
    /// The returns so far.
    exits: Vec<Outcome>,
    /// The last unknown condition, which is what chooses among the exits.
    condition: Option<Lost>,
    /// Whether the current path has returned or thrown.
    has_ended: bool,
}

/// How one path ends.
struct Outcome {
    value: Value,
    heap: Heap,
}

impl Frame {
    pub fn new(function: FunctionRef, scope: Option<ObjectId>, line: usize) -> Self {
        Self {
            function,
            scope,
            line,
            exits: Vec::new(),
            condition: None,
            has_ended: false,
        }
    }
}

impl<'p> Machine<'p> {
    pub fn new(
        program: &'p Program,
        surroundings: &'p Surroundings<'p>,
        start: FunctionRef,
    ) -> Self {
        Self {
            program,
            surroundings,
            heap: Heap::default(),
            frame: Frame::new(start, None, program.function(start).line),
            entered: Vec::new(),
            stack: Vec::new(),
            called: HashSet::new(),
            modules: HashMap::new(),
            closures: HashMap::new(),
            classes: HashMap::new(),
            shared_instances: HashMap::new(),
            constructions: Vec::new(),
            is_dormant: false,
            derailed: None,
            steps: 0,
            depth: 0,
        }
    }

    pub fn file(&self) -> FileIdx {
        self.frame.function.file
    }

    pub fn ecosystem(&self) -> Ecosystem {
        self.program.file(self.file()).ecosystem()
    }

    pub fn place(&self) -> Place {
        Place {
            file: self.program.file(self.file()).path.clone(),
            line: self.frame.line,
        }
    }

    pub fn lost(&self, cause: Cause) -> Lost {
        Lost {
            place: self.place(),
            cause,
            presence: Presence::Open,
        }
    }

    pub fn unknown(&self, cause: Cause) -> Value {
        Value::Unknown(self.lost(cause).into())
    }

    /// What code that eos cannot follow makes of `inputs`.
    pub fn lost_after<'v>(&self, inputs: impl IntoIterator<Item = &'v Value>) -> Lost {
        let mut losses = inputs.into_iter().filter_map(Value::lost);
        let depends_on_caller = losses.any(|lost| lost.depends_on_caller());
        self.lost(if depends_on_caller {
            Cause::Caller
        } else {
            Cause::Other
        })
    }

    pub fn unknown_after<'v>(&self, inputs: impl IntoIterator<Item = &'v Value>) -> Value {
        Value::Unknown(self.lost_after(inputs).into())
    }

    /// Runs a function's body in a frame of its own, and joins its returns.
    pub fn run(&mut self, frame: Frame, body: impl FnOnce(&mut Self)) -> Value {
        self.stack.push(frame.function);
        self.called.insert(frame.function);
        let caller = std::mem::replace(&mut self.frame, frame);
        body(self);
        if !self.frame.has_ended {
            self.exit(Value::Null);
        }
        let condition = self
            .frame
            .condition
            .take()
            .unwrap_or_else(|| self.lost(Cause::Other));
        let exits = std::mem::take(&mut self.frame.exits);
        let result = self
            .join(exits, &condition)
            .unwrap_or_else(|| self.unknown(Cause::Other));
        self.frame = caller;
        self.stack.pop();
        result
    }

    pub fn eval(&mut self, expr: &'p Expr) -> Value {
        self.deeper(|machine| machine.eval_within_limits(expr))
    }

    /// Every recursion passes through here, so that no program runs for long or exhausts the stack.
    pub fn deeper(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.depth > DEEPEST_EXPRESSION {
            return self.derail();
        }
        self.depth += 1;
        let value = step(self);
        self.depth -= 1;
        value
    }

    fn derail(&mut self) -> Value {
        if self.derailed.is_none() {
            self.derailed = Some(self.place());
        }
        self.unknown(Cause::Other)
    }

    fn eval_within_limits(&mut self, expr: &'p Expr) -> Value {
        match expr {
            Expr::Null => Value::Null,
            Expr::Bool(flag) => Value::Bool(*flag),
            Expr::Number(number) => Value::Number(*number),
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Unset => self.unknown(Cause::Unset),
            Expr::Abstract => self.unknown(Cause::Caller),
            Expr::Damaged => self.derail(),
            Expr::Template(parts) => {
                let parts = self.eval_all(parts);
                self.concatenate(&parts)
            }
            Expr::Name(name) => self.lookup(name),
            Expr::Member(owner, name) => {
                let owner = self.eval(owner);
                self.member(&owner, name)
            }
            Expr::Index(owner, key) => self.eval_index(owner, key),
            Expr::Call(callee, items) => self.eval_call(callee, items),
            Expr::Map(items) => self.eval_collection(Kind::Map, items),
            Expr::List(items) => self.eval_collection(Kind::List, items),
            Expr::Struct(type_name, items) => self.eval_struct(type_name, items),
            Expr::Binary(operator, left, right) => self.eval_binary(*operator, left, right),
            Expr::Not(operand) => {
                let operand = self.eval(operand);
                self.truth(&operand).map_or_else(
                    || self.unknown_after([&operand]),
                    |holds| Value::Bool(!holds),
                )
            }
            Expr::Function(index) => self.define_function(*index),
            Expr::Class(index) => self.define_class(*index),
            Expr::Field(class, index) => self.initialize_field(*class, *index),
            Expr::Import(import) => Value::Import {
                import: import.clone(),
                from: self.file(),
            },
            Expr::Declare(name, value) => {
                let value = self.eval(value);
                self.declare(name, value.clone());
                value
            }
            Expr::Assign(target, value) => {
                let value = self.eval(value);
                self.assign(target, value.clone());
                value
            }
            Expr::Choice(branches) => self.eval_choice(branches),
            Expr::Loop { names, over, body } => self.eval_loop(names, over, body),
            Expr::OnError(body) => self.explore(body),
            Expr::Block(steps) => self.eval_block(steps),
            Expr::Return(value) => {
                let value = self.eval(value);
                if !self.frame.has_ended {
                    self.exit(value);
                }
                Value::Null
            }
            Expr::Throw => {
                self.frame.has_ended = true;
                Value::Null
            }
            Expr::Opaque(parts) => {
                let parts = self.eval_all(parts);
                self.unknown_after(&parts)
            }
            Expr::AtLine(line, inner) => {
                let outer = std::mem::replace(&mut self.frame.line, *line);
                let value = self.eval(inner);
                self.frame.line = outer;
                value
            }
        }
    }

    fn eval_all(&mut self, parts: &'p [Expr]) -> Vec<Value> {
        parts.iter().map(|part| self.eval(part)).collect()
    }

    fn eval_block(&mut self, steps: &'p [Expr]) -> Value {
        let mut value = Value::Null;
        for (index, step) in steps.iter().enumerate() {
            if self.frame.has_ended {
                self.aside(|machine| machine.eval_block(&steps[index..]));
                break;
            }
            value = self.eval(step);
        }
        value
    }

    fn snapshot(&mut self) -> Heap {
        self.steps += self.heap.len() / HANDLES_PER_STEP;
        self.heap.clone()
    }

    fn exit(&mut self, value: Value) {
        let heap = self.snapshot();
        self.frame.exits.push(Outcome { value, heap });
        self.frame.has_ended = true;
    }

    fn join(&mut self, mut outcomes: Vec<Outcome>, condition: &Lost) -> Option<Value> {
        let last = outcomes.pop()?;
        self.heap.restore(&last.heap);
        let mut value = last.value;
        for other in outcomes {
            self.heap.join(&other.heap, condition);
            value = self.heap.join_values(&value, &other.value, condition, 0);
        }
        Some(value)
    }

    fn explore(&mut self, body: &'p Expr) -> Value {
        self.aside(|machine| machine.eval(body));
        Value::Null
    }

    /// Runs skipped code only to see the producers in it, and undoes all else that it does.
    fn aside(&mut self, body: impl FnOnce(&mut Self) -> Value) {
        if !self.entered.contains(&self.frame.function) {
            return;
        }
        let before = self.snapshot();
        let exits = self.frame.exits.len();
        let has_ended = std::mem::replace(&mut self.frame.has_ended, false);
        let was_dormant = std::mem::replace(&mut self.is_dormant, true);
        body(self);
        self.is_dormant = was_dormant;
        self.frame.has_ended = has_ended;
        self.frame.exits.truncate(exits);
        self.heap.restore(&before);
    }

    /// Runs code that may or may not run.
    pub fn perhaps(&mut self, condition: Lost, body: impl FnOnce(&mut Self) -> Value) {
        let before = self.snapshot();
        let has_ended = self.frame.has_ended;
        body(self);
        if self.frame.has_ended && !has_ended {
            self.heap.restore(&before);
            self.frame.condition = Some(condition);
        } else {
            self.heap.join(&before, &condition);
        }
        self.frame.has_ended = has_ended;
    }

    fn eval_choice(&mut self, branches: &'p [Branch]) -> Value {
        let mut outcomes = Vec::new();
        let mut open = None::<Lost>;
        let mut taken = None;
        for branch in branches {
            if taken.is_some() {
                self.explore(&branch.body);
                continue;
            }
            let condition = self.eval(&branch.condition);
            match self.truth(&condition) {
                Some(true) => taken = Some(&branch.body),
                Some(false) => drop(self.explore(&branch.body)),
                None => {
                    if !open.as_ref().is_some_and(Lost::depends_on_caller) {
                        open = Some(self.lost_after([&condition]));
                    }
                    let before = self.snapshot();
                    outcomes.extend(self.outcome(Some(&branch.body)));
                    self.heap.restore(&before);
                }
            }
        }
        let Some(condition) = open else {
            return taken.map_or(Value::Null, |body| self.eval(body));
        };
        outcomes.extend(self.outcome(taken));
        // A map that only one side gives is as good as an empty one on the other.
        if outcomes.iter().any(|outcome| self.is_map(&outcome.value)) {
            for outcome in outcomes
                .iter_mut()
                .filter(|outcome| outcome.value == Value::Null)
            {
                outcome.value = self.new_object(Object::new(Kind::Map));
            }
        }
        let value = self.join(outcomes, &condition);
        self.frame.condition = Some(condition);
        self.frame.has_ended = value.is_none();
        value.unwrap_or(Value::Null)
    }

    /// How a branch ends, unless it leaves the function.
    fn outcome(&mut self, body: Option<&'p Expr>) -> Option<Outcome> {
        let value = body.map_or(Value::Null, |body| self.eval(body));
        if std::mem::take(&mut self.frame.has_ended) {
            return None;
        }
        Some(Outcome {
            value,
            heap: self.snapshot(),
        })
    }

    fn eval_loop(&mut self, names: &[Name], over: &'p Expr, body: &'p Expr) -> Value {
        let over = self.eval(over);
        let known = self
            .contents(&over)
            .filter(|contents| contents.lost.is_none());
        match (known, names) {
            (Some(contents), _) if contents.slots.is_empty() => drop(self.explore(body)),
            (Some(contents), [key, value]) if contents.kind != Kind::List => {
                for slot in contents.slots {
                    self.declare(key, Value::Text(slot.key));
                    self.declare(value, slot.value);
                    self.eval(body);
                }
            }
            _ => {
                for name in names {
                    self.declare(name, self.unknown_after([&over]));
                }
                self.perhaps(self.lost_after([&over]), |machine| machine.eval(body));
            }
        }
        Value::Null
    }

    /// Whether a condition holds, if that is known.
    pub fn truth(&self, value: &Value) -> Option<bool> {
        match value {
            Value::Null => Some(false),
            Value::Bool(flag) => Some(*flag),
            Value::Number(number) => Some(*number != 0),
            // A file's `false` has been parsed by the time code sees it. A variable's is still a string to a script.
            Value::Configured(entry) if entry.is("false") => {
                Some(entry.is_variable && self.is_script())
            }
            Value::Text(text) if &**text == "false" => Some(self.is_script()),
            Value::Text(_) | Value::Configured(_) => Some(!value.text()?.is_empty()),
            Value::Object(_) | Value::Part { .. } => {
                let Some(contents) = self.contents(value) else {
                    return Some(true);
                };
                let is_falsy_if_empty =
                    self.ecosystem() == Ecosystem::Python || matches!(value, Value::Part { .. });
                let is_true = !contents.slots.is_empty()
                    || !is_falsy_if_empty
                    || contents.kind == Kind::Client;
                (is_true || contents.lost.is_none()).then_some(is_true)
            }
            Value::Function(_) | Value::Class(_) | Value::Bound { .. } => Some(true),
            Value::Unknown(_) | Value::External { .. } | Value::Import { .. } => None,
        }
    }

    pub fn is_script(&self) -> bool {
        matches!(self.ecosystem(), Ecosystem::Python | Ecosystem::Node)
    }

    fn eval_binary(&mut self, operator: Operator, left: &'p Expr, right: &'p Expr) -> Value {
        let left = self.eval(left);
        match (operator, self.truth(&left)) {
            (Operator::Or, Some(true)) | (Operator::And, Some(false)) => return left,
            (Operator::Or | Operator::And, Some(_)) => return self.eval(right),
            (Operator::OrIfNull, Some(_)) if left != Value::Null => return left,
            _ => {}
        }
        let right = self.eval(right);
        let numbers = number(&left).zip(number(&right));
        let known = match operator {
            Operator::OrIfNull => Some(self.or_default(left.clone(), right.clone())),
            Operator::Or if left.yields_to(&right) || right == Value::Bool(true) => {
                Some(right.clone())
            }
            Operator::And if right == Value::Bool(false) => Some(right.clone()),
            Operator::And if self.is_map(&right) => {
                let empty = self.new_object(Object::new(Kind::Map));
                let condition = self.lost_after([&left]);
                Some(self.heap.join_values(&right, &empty, &condition, 0))
            }
            Operator::Or | Operator::And => None,
            Operator::Equal => self.equal(&left, &right).map(Value::Bool),
            Operator::NotEqual => self
                .equal(&left, &right)
                .map(|is_equal| Value::Bool(!is_equal)),
            Operator::Less => numbers.map(|(left, right)| Value::Bool(left < right)),
            Operator::Greater => numbers.map(|(left, right)| Value::Bool(left > right)),
            Operator::Multiply => numbers
                .and_then(|(left, right)| left.checked_mul(right))
                .map(Value::Number),
            Operator::Add => Some(self.add(&left, &right)),
        };
        known.unwrap_or_else(|| self.unknown_after([&left, &right]))
    }

    /// `default` if `value` is missing, or is a variable that nothing sets.
    pub fn or_default(&self, value: Value, default: Value) -> Value {
        if value == Value::Null || value.yields_to(&default) {
            default
        } else {
            value
        }
    }

    pub fn add(&mut self, left: &Value, right: &Value) -> Value {
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => {
                Value::Number(left.saturating_add(*right))
            }
            _ if self.contents(left).or(self.contents(right)).is_some() => {
                self.merged([left, right])
            }
            _ => self.concatenate(&[left.clone(), right.clone()]),
        }
    }

    pub fn concatenate(&self, parts: &[Value]) -> Value {
        let texts: Vec<_> = parts.iter().map(|part| self.spelled(part)).collect();
        if let Some(text) = texts
            .iter()
            .map(Option::as_deref)
            .collect::<Option<String>>()
            && text.len() <= LONGEST_TEXT
        {
            return Value::Text(text.into());
        }
        let is_certain = |part: &Value| {
            part.lost()
                .is_some_and(|lost| lost.presence == Presence::Certain)
        };
        let mut lost = self.lost_after(parts);
        if texts.iter().flatten().any(|text| !text.is_empty()) || parts.iter().any(is_certain) {
            lost.presence = Presence::Certain;
        }
        Value::Unknown(Rc::new(lost))
    }

    pub fn equal(&self, left: &Value, right: &Value) -> Option<bool> {
        match (left, right) {
            (Value::Null, Value::Null) => Some(true),
            // A struct's field that nothing has set is its type's zero value.
            (part @ Value::Part { .. }, other) | (other, part @ Value::Part { .. }) => {
                match (self.truth(part)?, self.truth(other)?) {
                    (true, true) => None,
                    (is_set, other_is_set) => Some(is_set == other_is_set),
                }
            }
            (Value::Null, other) | (other, Value::Null) => self.truth(other).map(|_| false),
            _ => Some(left.text()? == right.text()?),
        }
    }
}

fn number(value: &Value) -> Option<i64> {
    value.text()?.parse().ok()
}
