//! What the languages share as they turn nodes into a [`Module`].

use tree_sitter::Node;

use super::Language;
use crate::lint::code::tree::*;

/// Deeper nodes count as damaged, so that no input exhausts the stack. Long chains of calls reach about 100.
const DEEPEST_NODE: usize = 160;

/// The static methods that stand in for a constructor of their class.
const FACTORY_METHODS: &[&str] = &["create", "createShared", "builder"];

pub struct Lowering<'t> {
    language: &'static Language,
    source: &'t str,
    pub module: Module,
    /// The function whose body is being read.
    current: FunctionIdx,
    /// The names that it has declared so far.
    locals: Vec<Name>,
    /// What was imported under another name: that name, and the original one.
    aliases: Vec<(Name, Name)>,
    depth: usize,
}

/// A function before it has its place in the module.
#[derive(Default)]
pub struct Definition {
    pub annotations: Vec<Annotation>,
    pub parameters: Vec<Parameter>,
    pub body: Expr,
}

/// A branch of a `switch`. Without values it is the default.
pub struct Case {
    pub values: Vec<Expr>,
    pub body: Expr,
}

/// The named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let is_code = |child: &Node<'_>| !child.is_extra() || child.is_error();
    node.named_children(&mut node.walk())
        .filter(is_code)
        .collect()
}

pub fn children_of_kind<'n>(node: Node<'n>, kind: &str) -> Vec<Node<'n>> {
    children(node)
        .into_iter()
        .filter(|child| child.kind() == kind)
        .collect()
}

pub fn child_of_kind<'n>(node: Node<'n>, kind: &str) -> Option<Node<'n>> {
    children(node)
        .into_iter()
        .find(|child| child.kind() == kind)
}

pub fn fields<'n>(node: Node<'n>, field: &str) -> Vec<Node<'n>> {
    node.children_by_field_name(field, &mut node.walk())
        .filter(Node::is_named)
        .collect()
}

/// The children of the node in `field`.
pub fn inside<'n>(node: Node<'n>, field: &str) -> Vec<Node<'n>> {
    node.child_by_field_name(field)
        .map(children)
        .unwrap_or_default()
}

pub fn has_token(node: Node<'_>, token: &str) -> bool {
    node.children(&mut node.walk())
        .any(|child| child.kind() == token)
}

pub fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// `Map` of `java.util.Map<K, V>`.
pub fn simple_type(text: &str) -> &str {
    let bare = text.split(['<', '[', '?']).next().unwrap_or(text);
    bare.rsplit(['.', ':']).next().unwrap_or(bare).trim()
}

impl<'t> Lowering<'t> {
    pub fn module(language: &'static Language, source: &'t str, root: Node<'_>) -> Module {
        let mut lowering = Self {
            language,
            source,
            module: Module {
                functions: vec![Function::default()],
                ..Module::default()
            },
            current: TOP_LEVEL,
            locals: Vec::new(),
            aliases: Vec::new(),
            depth: 0,
        };
        lowering.module.functions[TOP_LEVEL.0].body = lowering.block(root);
        if root.has_error() {
            lowering.module.damaged_line = Some(first_error(root));
        }
        lowering.module
    }

    pub fn expr(&mut self, node: Node<'_>) -> Expr {
        if self.depth >= DEEPEST_NODE || node.is_error() {
            self.module.damaged_line.get_or_insert(line(node));
            return Expr::AtLine(line(node), Expr::Damaged.into());
        }
        self.depth += 1;
        let expr = (self.language.lower)(self, node);
        self.depth -= 1;
        if let Some(word) = expr.last_word() {
            note(&mut self.function_mut().reads, word);
        }
        expr
    }

    pub fn optional(&mut self, node: Option<Node<'_>>) -> Expr {
        node.map_or(Expr::Null, |node| self.expr(node))
    }

    pub fn field(&mut self, node: Node<'_>, field: &str) -> Expr {
        self.optional(node.child_by_field_name(field))
    }

    pub fn first(&mut self, node: Node<'_>) -> Expr {
        self.optional(children(node).first().copied())
    }

    pub fn last(&mut self, node: Node<'_>) -> Expr {
        self.optional(children(node).last().copied())
    }

    pub fn all(&mut self, nodes: Vec<Node<'_>>) -> Vec<Expr> {
        nodes.into_iter().map(|node| self.expr(node)).collect()
    }

    pub fn statements(&mut self, nodes: Vec<Node<'_>>) -> Expr {
        let at_line = |node| Expr::AtLine(line(node), self.expr(node).into());
        Expr::Block(nodes.into_iter().map(at_line).collect())
    }

    pub fn block(&mut self, node: Node<'_>) -> Expr {
        self.statements(children(node))
    }

    pub fn opaque(&mut self, node: Node<'_>) -> Expr {
        Expr::Opaque(self.all(children(node)))
    }

    pub fn text(&self, node: Node<'_>) -> &'t str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn text_of(&self, node: Node<'_>, field: &str) -> &'t str {
        node.child_by_field_name(field)
            .map_or("", |child| self.text(child))
    }

    pub fn number(&self, node: Node<'_>) -> Expr {
        let digits = self
            .text(node)
            .trim_end_matches(['L', 'l'])
            .replace('_', "");
        digits.parse().map_or(Expr::unknown(), Expr::Number)
    }

    /// A string literal of any of the languages. An escape stands for the character after its backslash.
    pub fn string(&mut self, node: Node<'_>) -> Expr {
        let mut parts = Vec::new();
        let mut text = String::new();
        for child in children(node) {
            match child.kind() {
                "string_start" | "string_end" => {}
                "escape_sequence" => text.push_str(self.text(child).get(1..).unwrap_or_default()),
                "interpolation" | "template_substitution" => {
                    parts.push(Expr::Text(std::mem::take(&mut text).into()));
                    parts.push(self.first(child));
                }
                _ => text.push_str(self.text(child)),
            }
        }
        if parts.is_empty() {
            return Expr::Text(text.into());
        }
        parts.push(Expr::Text(text.into()));
        Expr::Template(parts)
    }

    /// A node with the fields `left`, `operator` and `right`.
    pub fn binary(&mut self, node: Node<'_>) -> Expr {
        Expr::binary(
            self.text_of(node, "operator"),
            self.field(node, "left"),
            self.field(node, "right"),
        )
    }

    /// A node with the fields `condition`, `consequence` and `alternative`.
    pub fn conditional(&mut self, node: Node<'_>) -> Expr {
        Expr::either(
            self.field(node, "condition"),
            self.field(node, "consequence"),
            self.field(node, "alternative"),
        )
    }

    pub fn keyed(&mut self, key: Expr, value: Option<Node<'_>>, pair: Node<'_>) -> Item {
        Item::Keyed {
            key,
            value: self.optional(value),
            line: line(pair),
        }
    }

    /// The call counts as being on the line where `place` starts.
    pub fn call(&mut self, callee: Expr, arguments: Vec<Item>, place: Node<'_>) -> Expr {
        if let Some(word) = callee.last_word() {
            self.note_call(word);
        }
        if let Expr::Member(receiver, method) = &callee {
            if MUTATORS.contains(&&**method) {
                self.note_write(receiver);
            }
            if FACTORY_METHODS.contains(&&**method)
                && let Some(class) = receiver.last_word()
            {
                self.note_call(class);
            }
        }
        Expr::AtLine(line(place), Expr::Call(callee.into(), arguments).into())
    }

    pub fn note_call(&mut self, name: &Name) {
        let alias = self.aliases.iter().find(|(alias, _)| alias == name);
        let original = alias.map_or(name, |(_, original)| original).clone();
        note(&mut self.function_mut().calls, &original);
    }

    /// Calls the constructor of the base class, which may be a client.
    pub fn call_super(&mut self, arguments: Vec<Item>, place: Node<'_>) -> Expr {
        let class = self.function_mut().class;
        let base = class.and_then(|class| {
            self.module.classes[class.0]
                .base
                .as_ref()?
                .last_word()
                .cloned()
        });
        if let Some(base) = base {
            self.note_call(&base);
        }
        self.call(Expr::name(SUPER).member(CONSTRUCTOR), arguments, place)
    }

    pub fn declare(&mut self, name: &str, value: Expr) -> Expr {
        if let Expr::Function(function) = value
            && self.module.functions[function.0].name.is_empty()
        {
            self.module.functions[function.0].name = name.into();
        }
        if let Expr::Import(import) = &value
            && let Some(original) = import
                .members
                .last()
                .filter(|original| ***original != *name)
        {
            self.aliases.push((name.into(), original.clone()));
        }
        self.locals.push(name.into());
        value.declared_as(name)
    }

    /// `operator` is `=`, or one such as `+=`.
    pub fn assign(&mut self, target: Expr, operator: &str, value: Expr) -> Expr {
        self.note_write(&target);
        let value = match operator.strip_suffix('=').unwrap_or_default() {
            "" => value,
            // A map grows in place, so that every holder sees the new keys.
            "+" | "|" => Expr::Call(
                target.clone().member("plusAssign").into(),
                vec![Item::Plain(value)],
            ),
            operator => Expr::binary(operator, target.clone(), value),
        };
        Expr::Assign(target.into(), value.into())
    }

    fn note_write(&mut self, target: &Expr) {
        let name = match target {
            Expr::Name(name) if !self.locals.contains(name) => name,
            Expr::Member(owner, name) if is_own_object(owner) => name,
            Expr::Member(owner, _) | Expr::Index(owner, _) => return self.note_write(owner),
            _ => return,
        };
        note(&mut self.function_mut().writes, name);
    }

    /// Whether the current function has said that it changes this outer variable.
    pub fn is_written(&self, name: &str) -> bool {
        self.module.functions[self.current.0]
            .writes
            .iter()
            .any(|written| &**written == name)
    }

    pub fn mark_written(&mut self, name: &str) {
        note(&mut self.function_mut().writes, &name.into());
    }

    pub fn is_top_level(&self) -> bool {
        self.current == TOP_LEVEL
    }

    /// A `switch` without a subject has conditions for values.
    pub fn switch(&mut self, subject: Option<Expr>, mut cases: Vec<Case>) -> Expr {
        const SUBJECT: &str = "<subject>";
        cases.sort_by_key(|case| case.values.is_empty());
        let mut branches = Vec::new();
        for Case { mut values, body } in cases {
            let condition = match values.pop() {
                None => Expr::Bool(true),
                Some(_) if !values.is_empty() => Expr::Opaque(vec![Expr::name(SUBJECT)]),
                Some(value) if subject.is_some() => Expr::binary("==", Expr::name(SUBJECT), value),
                Some(condition) => condition,
            };
            branches.push(Branch { condition, body });
        }
        Expr::Block(vec![
            subject.unwrap_or_default().declared_as(SUBJECT),
            Expr::Choice(branches),
        ])
    }

    /// Runs `body` any number of times, with `names` bound to what `over` holds.
    pub fn repeat(&mut self, names: Vec<Node<'_>>, over: Expr, body: Option<Node<'_>>) -> Expr {
        let names: Vec<Name> = names
            .into_iter()
            .map(|name| self.text(name).into())
            .collect();
        self.locals.extend(names.iter().cloned());
        Expr::Loop {
            names,
            over: over.into(),
            body: self.optional(body).into(),
        }
    }

    /// A `try` whose handlers are the children of `handler_kind`.
    pub fn attempt(&mut self, node: Node<'_>, handler_kind: &str) -> Expr {
        let (handlers, steps): (Vec<_>, Vec<_>) = children(node)
            .into_iter()
            .partition(|child| child.kind() == handler_kind);
        let on_error = |handler| Expr::OnError(self.last(handler).into());
        let mut parts: Vec<_> = handlers.into_iter().map(on_error).collect();
        parts.push(self.statements(steps));
        Expr::Block(parts)
    }

    pub fn parameter(&mut self, name: &str, node: Node<'_>) -> Parameter {
        self.locals.push(name.into());
        Parameter {
            name: name.into(),
            line: line(node),
            ..Parameter::default()
        }
    }

    pub fn function(
        &mut self,
        name: &str,
        node: Node<'_>,
        define: impl FnOnce(&mut Self) -> Definition,
    ) -> Expr {
        let index = self.add_function(name, node, self.current, None);
        self.define(index, define);
        Expr::Function(index)
    }

    /// The class whose body is being read.
    pub fn class_in_definition(&self) -> Option<ClassIdx> {
        let class = self.module.functions[self.current.0].class?;
        (self.module.classes[class.0].initializer == self.current).then_some(class)
    }

    /// Defines a method inside a class's body, and a plain function anywhere else.
    pub fn named_function(
        &mut self,
        name: &str,
        node: Node<'_>,
        define: impl FnOnce(&mut Self) -> Definition,
    ) -> Expr {
        let Some(class) = self.class_in_definition() else {
            return self.function(name, node, define).declared_as(name);
        };
        let parent = self.module.functions[self.current.0].parent;
        let index = self.add_function(name, node, parent, Some(class));
        self.module.classes[class.0].methods.push(index);
        self.define(index, define);
        Expr::Null
    }

    /// `define` gives the class's annotations, the parameters of a primary constructor, and its body.
    pub fn class(
        &mut self,
        name: &str,
        base: Option<Expr>,
        node: Node<'_>,
        define: impl FnOnce(&mut Self) -> Definition,
    ) -> Expr {
        let class = ClassIdx(self.module.classes.len());
        let initializer = self.add_function(name, node, self.current, Some(class));
        self.module.classes.push(Class {
            name: name.into(),
            base,
            annotations: Vec::new(),
            initializer,
            fields: Vec::new(),
            methods: Vec::new(),
        });
        self.define(initializer, define);
        self.module.classes[class.0].annotations =
            std::mem::take(&mut self.module.functions[initializer.0].annotations);
        Expr::Class(class).declared_as(name)
    }

    /// Declares a field inside a class's body, and a variable anywhere else.
    pub fn variable(&mut self, variable: Parameter) -> Expr {
        let Some(class) = self.class_in_definition() else {
            return self.declare(&variable.name, variable.default.unwrap_or(Expr::Unset));
        };
        let fields = &mut self.module.classes[class.0].fields;
        fields.push(variable);
        Expr::Field(class, fields.len() - 1)
    }

    fn add_function(
        &mut self,
        name: &str,
        node: Node<'_>,
        parent: FunctionIdx,
        class: Option<ClassIdx>,
    ) -> FunctionIdx {
        self.module.functions.push(Function {
            name: name.into(),
            line: line(node),
            parent,
            class,
            ..Function::default()
        });
        FunctionIdx(self.module.functions.len() - 1)
    }

    fn define(&mut self, index: FunctionIdx, define: impl FnOnce(&mut Self) -> Definition) {
        let outer = std::mem::replace(&mut self.current, index);
        let outer_locals = std::mem::take(&mut self.locals);
        let definition = define(self);
        let function = self.function_mut();
        function.annotations = definition.annotations;
        function.parameters = definition.parameters;
        function.body = definition.body;
        self.current = outer;
        self.locals = outer_locals;
    }

    fn function_mut(&mut self) -> &mut Function {
        &mut self.module.functions[self.current.0]
    }
}

fn is_own_object(expr: &Expr) -> bool {
    matches!(expr, Expr::Name(name) if [THIS, "self", "cls"].contains(&&**name))
}

fn note(names: &mut Vec<Name>, name: &Name) {
    if names.last() != Some(name) {
        names.push(name.clone());
    }
}

fn first_error(mut node: Node<'_>) -> usize {
    while !node.is_error()
        && let Some(child) = node.children(&mut node.walk()).find(Node::has_error)
    {
        node = child;
    }
    line(node)
}
