//! JavaScript and TypeScript, whose grammars name their nodes alike.

use tree_sitter::Node;

use super::Language;
use super::lowering::*;
use crate::lint::code::tree::*;
use crate::lint::project::Ecosystem;

pub static JAVASCRIPT: Language = Language {
    ecosystem: Ecosystem::Node,
    extensions: &["js", "mjs", "cjs", "jsx"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    lower,
};

pub static TYPESCRIPT: Language = Language {
    ecosystem: Ecosystem::Node,
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    lower,
};

pub static TSX: Language = Language {
    ecosystem: Ecosystem::Node,
    extensions: &["tsx"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    lower,
};

fn lower(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    match node.kind() {
        "identifier" | "this" | "super" => Expr::name(code.text(node)),
        "true" | "false" => Expr::Bool(node.kind() == "true"),
        "null" | "undefined" | "interface_declaration" | "type_alias_declaration" => Expr::Null,
        "number" => code.number(node),
        "string" | "template_string" => code.string(node),
        "member_expression" => {
            let name = code.text_of(node, "property");
            // NestJS builds a client from any options that name this transport.
            if name == "KAFKA" {
                code.note_call(&name.into());
            }
            code.field(node, "object").member(name)
        }
        "subscript_expression" => Expr::Index(
            code.field(node, "object").into(),
            code.field(node, "index").into(),
        ),
        "parenthesized_expression"
        | "expression_statement"
        | "await_expression"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression"
        | "else_clause"
        | "extends_clause"
        | "class_heritage"
        | "computed_property_name" => code.first(node),
        "type_assertion" | "finally_clause" => code.last(node),
        "object" => Expr::Map(
            children(node)
                .into_iter()
                .map(|member| property(code, member))
                .collect(),
        ),
        "binary_expression" => code.binary(node),
        "unary_expression" => {
            match (code.text_of(node, "operator"), code.field(node, "argument")) {
                ("delete", Expr::Member(map, key)) => Expr::Call(
                    map.member("delete").into(),
                    vec![Item::Plain(Expr::Text(key))],
                ),
                ("delete", Expr::Index(map, key)) => {
                    Expr::Call(map.member("delete").into(), vec![Item::Plain(*key)])
                }
                (operator, operand) => Expr::unary(operator, operand),
            }
        }
        "assignment_expression" | "augmented_assignment_expression" => {
            let target = code.field(node, "left");
            let value = code.field(node, "right");
            name_function(code, &value, target.last_word().map_or("", |name| name));
            code.assign(target, code.text_of(node, "operator"), value)
        }
        "variable_declarator" => {
            let value = node
                .child_by_field_name("value")
                .map_or(Expr::Unset, |value| code.expr(value));
            bind(
                code,
                node.child_by_field_name("name").unwrap_or(node),
                value,
            )
        }
        "call_expression" | "new_expression" => call(code, node),
        "arrow_function" | "function_expression" => {
            code.function("", node, |code| definition(code, node))
        }
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            let name = code.text_of(node, "name");
            code.named_function(
                if name == "constructor" {
                    CONSTRUCTOR
                } else {
                    name
                },
                node,
                |code| definition(code, node),
            )
        }
        "class" | "class_declaration" | "abstract_class_declaration" | "enum_declaration" => {
            class(code, node)
        }
        "field_definition" | "public_field_definition" | "enum_assignment" => {
            let decorators = Expr::Opaque(code.all(fields(node, "decorator")));
            let name = node
                .child_by_field_name("name")
                .or(node.child_by_field_name("property"));
            let field = typed(code, name.map_or("", |name| code.text(name)), node);
            Expr::Block(vec![decorators, code.variable(field)])
        }
        "import_statement" => import(code, node),
        "export_statement" => export(code, node),
        "if_statement" | "ternary_expression" => code.conditional(node),
        "switch_statement" => {
            let subject = code.field(node, "value");
            let mut cases = Vec::new();
            let mut values = Vec::new();
            for case in inside(node, "body") {
                values.extend(code.all(fields(case, "value")));
                if case.child_by_field_name("body").is_some() {
                    cases.push(Case {
                        values: std::mem::take(&mut values),
                        body: code.statements(fields(case, "body")),
                    });
                }
            }
            code.switch(Some(subject), cases)
        }
        "for_in_statement" => {
            let over = code.field(node, "right");
            let names = inside(node, "left");
            let names = if names.is_empty() {
                fields(node, "left")
            } else {
                names
            };
            code.repeat(names, over, node.child_by_field_name("body"))
        }
        "for_statement" | "while_statement" | "do_statement" => code.repeat(
            Vec::new(),
            Expr::unknown(),
            node.child_by_field_name("body"),
        ),
        "try_statement" => code.attempt(node, "catch_clause"),
        "return_statement" => code.first(node).returned(),
        "throw_statement" => Expr::Throw,
        "statement_block"
        | "class_body"
        | "enum_body"
        | "lexical_declaration"
        | "variable_declaration" => code.block(node),
        _ => code.opaque(node),
    }
}

/// Gives a lambda the name under which its callers know it.
fn name_function(code: &mut Lowering<'_>, value: &Expr, name: &str) {
    if let Expr::Function(function) = value {
        code.module.functions[function.0].name = name.into();
    }
}

fn key(code: &mut Lowering<'_>, node: Option<Node<'_>>) -> Expr {
    match node {
        Some(name) if name.kind() == "property_identifier" => Expr::Text(code.text(name).into()),
        _ => code.optional(node),
    }
}

fn property(code: &mut Lowering<'_>, node: Node<'_>) -> Item {
    let (key, value) = match node.kind() {
        "pair" => (
            key(code, node.child_by_field_name("key")),
            code.field(node, "value"),
        ),
        "shorthand_property_identifier" => (
            Expr::Text(code.text(node).into()),
            Expr::name(code.text(node)),
        ),
        "method_definition" => (
            key(code, node.child_by_field_name("name")),
            code.function("", node, |code| definition(code, node)),
        ),
        "spread_element" => return Item::Spread(code.first(node)),
        _ => return Item::Spread(code.expr(node)),
    };
    if let Expr::Text(name) = &key {
        name_function(code, &value, name);
    }
    Item::Keyed {
        key,
        value,
        line: line(node),
    }
}

/// Declares the names in a pattern.
fn bind(code: &mut Lowering<'_>, pattern: Node<'_>, value: Expr) -> Expr {
    match pattern.kind() {
        "assignment_pattern" | "object_assignment_pattern" => {
            let value = Expr::binary("??", value, code.field(pattern, "right"));
            code.declare(code.text_of(pattern, "left"), value)
        }
        "object_pattern" => {
            const WHOLE: &str = "<whole>";
            const REST: &str = "<rest>";
            let copy = Expr::Map(vec![Item::Spread(Expr::name(WHOLE))]);
            let mut steps = vec![value.declared_as(WHOLE), copy.declared_as(REST)];
            for part in children(pattern) {
                let name = code
                    .text(part)
                    .split([':', '='])
                    .next()
                    .unwrap_or_default()
                    .trim();
                if let Some(rest) = name.strip_prefix("...") {
                    steps.push(code.declare(rest, Expr::name(REST)));
                    continue;
                }
                steps.push(Expr::Call(
                    Expr::name(REST).member("delete").into(),
                    vec![Item::Plain(Expr::Text(name.into()))],
                ));
                let target = part.child_by_field_name("value").unwrap_or(part);
                // A nested pattern's names stay undeclared, and so unknown.
                if target.kind() != "object_pattern" {
                    steps.push(bind(code, target, Expr::name(WHOLE).member(name)));
                }
            }
            Expr::Block(steps)
        }
        _ => code.declare(code.text(pattern), value),
    }
}

fn call(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let arguments = inside(node, "arguments");
    match (code.text_of(node, "function"), &arguments[..]) {
        ("require" | "import", [path]) if path.kind() == "string" => {
            Expr::import(code.text(*path).trim_matches(['"', '\'']), &[])
        }
        (function, _) => {
            let arguments = code.all(arguments).into_iter().map(Item::Plain).collect();
            if function == SUPER {
                return code.call_super(arguments, node);
            }
            let callee = code.optional(
                node.child_by_field_name("function")
                    .or(node.child_by_field_name("constructor")),
            );
            code.call(
                callee,
                arguments,
                node.child_by_field_name("arguments").unwrap_or(node),
            )
        }
    }
}

fn typed(code: &mut Lowering<'_>, name: &str, node: Node<'_>) -> Parameter {
    let default = node
        .child_by_field_name("value")
        .or(node.child_by_field_name("right"));
    let default = default.map(|value| code.expr(value));
    if let Some(value) = &default {
        name_function(code, value, name);
    }
    Parameter {
        type_name: simple_type(code.text_of(node, "type")).into(),
        default,
        gathers: name.starts_with("...").then_some(Gathers::Positional),
        ..code.parameter(name.trim_start_matches('.'), node)
    }
}

fn definition(code: &mut Lowering<'_>, node: Node<'_>) -> Definition {
    let mut definition = Definition::default();
    let mut steps = Vec::new();
    for parameter in fields(node, "parameter")
        .into_iter()
        .chain(inside(node, "parameters"))
    {
        let pattern = parameter
            .child_by_field_name("pattern")
            .or(parameter.child_by_field_name("left"))
            .unwrap_or(parameter);
        let name = code.text(pattern);
        definition.parameters.push(typed(code, name, parameter));
        if pattern.kind() == "object_pattern" {
            steps.push(bind(code, pattern, Expr::name(name)));
        }
        if has_token(parameter, "accessibility_modifier") || has_token(parameter, "readonly") {
            steps.push(code.assign(Expr::name(THIS).member(name), "=", Expr::name(name)));
        }
    }
    if has_token(node, "get") {
        definition.annotations.push(Annotation {
            name: "property".into(),
            arguments: Vec::new(),
        });
    }
    let is_block = node
        .child_by_field_name("body")
        .is_some_and(|body| body.kind() == "statement_block");
    let body = code.field(node, "body");
    steps.push(if is_block { body } else { body.returned() });
    definition.body = Expr::Block(steps);
    definition
}

fn class(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let decorators = Expr::Opaque(code.all(fields(node, "decorator")));
    let heritage = child_of_kind(node, "class_heritage")
        .filter(|heritage| code.text(*heritage).starts_with("extends"));
    let base = heritage.map(|heritage| code.expr(heritage));
    let class = code.class(code.text_of(node, "name"), base, node, |code| Definition {
        body: code.field(node, "body"),
        ..Definition::default()
    });
    Expr::Block(vec![decorators, class])
}

fn source<'t>(code: &Lowering<'t>, node: Node<'_>) -> &'t str {
    code.text_of(node, "source").trim_matches(['"', '\''])
}

/// Declares each `a as b` of an import or an export. Without a module, `a` is a name in this file.
fn specifiers(code: &mut Lowering<'_>, list: Node<'_>, module: &str) -> Expr {
    let declare = |specifier: Node<'_>| {
        let name = code.text_of(specifier, "name");
        let alias = specifier
            .child_by_field_name("alias")
            .map_or(name, |alias| code.text(alias));
        let value = if module.is_empty() {
            Expr::name(name)
        } else {
            Expr::import(module, &[name])
        };
        code.declare(alias, value)
    };
    Expr::Block(children(list).into_iter().map(declare).collect())
}

fn import(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let clause = children(node).first().copied().unwrap_or(node);
    let is_require = clause.kind() == "import_require_clause";
    let module = source(code, if is_require { clause } else { node });
    let declare = |part: Node<'_>| match part.kind() {
        "identifier" if is_require => code.declare(code.text(part), Expr::import(module, &[])),
        "identifier" => Expr::import(module, &["default"]).declared_as(code.text(part)),
        "namespace_import" => Expr::import(module, &[])
            .declared_as(children(part).first().map_or("", |name| code.text(*name))),
        "named_imports" => specifiers(code, part, module),
        _ => Expr::Null,
    };
    Expr::Block(children(clause).into_iter().map(declare).collect())
}

fn export(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let module = source(code, node);
    if let Some(list) = child_of_kind(node, "export_clause") {
        return specifiers(code, list, module);
    }
    if !module.is_empty() {
        code.module.wildcards.push(Import::new(module, &[]));
        return Expr::Null;
    }
    let exported = code.block(node);
    if has_token(node, "default") {
        exported.declared_as("default")
    } else {
        exported
    }
}
