//! Kotlin. Its grammar names few fields, so most parts are found by kind or by position.

use tree_sitter::Node;

use super::lowering::*;
use super::{Language, java};
use crate::lint::code::tree::*;
use crate::lint::project::Ecosystem;

pub static KOTLIN: Language = Language {
    ecosystem: Ecosystem::Jvm,
    extensions: &["kt"],
    grammar: || tree_sitter_kotlin_ng::LANGUAGE.into(),
    lower,
};

fn lower(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let parts = children(node);
    match node.kind() {
        "identifier" => match code.text(node) {
            "null" => Expr::Null,
            word @ ("true" | "false") => Expr::Bool(word == "true"),
            name => Expr::name(name),
        },
        "this_expression" => Expr::name(THIS),
        "super_expression" => Expr::name(SUPER),
        "package_header" => Expr::Null,
        "number_literal" => code.number(node),
        "string_literal" | "multiline_string_literal" => string(code, node),
        "navigation_expression" => {
            let name = parts.last().map_or("", |name| code.text(*name));
            code.first(node).member(name)
        }
        "index_expression" => Expr::Index(code.first(node).into(), code.last(node).into()),
        "parenthesized_expression"
        | "as_expression"
        | "spread_expression"
        | "property_delegate"
        | "when_subject" => code.first(node),
        "annotated_lambda" | "annotated_expression" | "labeled_expression" => code.last(node),
        "binary_expression" => generic_call(code, node).unwrap_or_else(|| code.binary(node)),
        "unary_expression" => {
            Expr::unary(code.text_of(node, "operator"), code.field(node, "argument"))
        }
        "infix_expression" if parts.len() == 3 => {
            let callee = code.expr(parts[0]).member(code.text(parts[1]));
            let argument = Item::Plain(code.expr(parts[2]));
            code.call(callee, vec![argument], node)
        }
        "assignment" => {
            let target = code.field(node, "left");
            let value = code.field(node, "right");
            code.assign(target, code.text_of(node, "operator"), value)
        }
        "call_expression" => call(code, node),
        "lambda_literal" => code.function("", node, |code| lambda(code, node)),
        "function_declaration" => code.named_function(code.text_of(node, "name"), node, |code| {
            definition(code, node)
        }),
        "secondary_constructor" => {
            code.named_function(CONSTRUCTOR, node, |code| definition(code, node))
        }
        "constructor_delegation_call" => {
            let arguments = arguments(code, node);
            let owner = if has_token(node, SUPER) { SUPER } else { THIS };
            code.call(Expr::name(owner).member(CONSTRUCTOR), arguments, node)
        }
        "function_body" if has_token(node, "=") => code.first(node).returned(),
        "class_declaration" | "object_declaration" | "object_literal" => class(code, node),
        "companion_object" => code.optional(child_of_kind(node, "class_body")),
        "property_declaration" => property(code, node),
        "import" => {
            let path = parts.first().map_or("", |path| code.text(*path));
            let alias = parts.get(1).map(|alias| code.text(*alias));
            java::import(code, path, alias, has_token(node, "*"))
        }
        "if_expression" => Expr::either(
            code.first(node),
            code.optional(parts.get(1).copied()),
            code.optional(parts.get(2).copied()),
        ),
        "when_expression" => {
            let subject = child_of_kind(node, "when_subject").map(|subject| code.expr(subject));
            let case = |entry| Case {
                values: code.all(fields(entry, "condition")),
                body: code.last(entry),
            };
            let cases = children_of_kind(node, "when_entry")
                .into_iter()
                .map(case)
                .collect();
            code.switch(subject, cases)
        }
        "for_statement" if parts.len() >= 3 => {
            let over = code.expr(parts[parts.len() - 2]);
            let names = match parts[0].kind() {
                "multi_variable_declaration" => children(parts[0]),
                _ => vec![parts[0]],
            };
            code.repeat(names, over, parts.last().copied())
        }
        "while_statement" | "do_while_statement" => {
            code.repeat(Vec::new(), Expr::unknown(), child_of_kind(node, "block"))
        }
        "try_expression" => code.attempt(node, "catch_block"),
        "return_expression" => code.last(node).returned(),
        "throw_expression" => Expr::Throw,
        "block"
        | "function_body"
        | "class_body"
        | "enum_class_body"
        | "anonymous_initializer"
        | "finally_block" => code.block(node),
        _ => code.opaque(node),
    }
}

/// The grammar leaves `$name` as plain text.
fn string(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let text = code.text(node).trim_matches('"');
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if let Some(name) = text.strip_prefix('$').filter(|name| is_name(name)) {
        return Expr::Template(vec![Expr::name(name)]);
    }
    let string = code.string(node);
    if children(node).iter().any(|part| code.text(*part) == "$") {
        return Expr::Template(vec![string, Expr::unknown()]);
    }
    string
}

/// The grammar reads `Factory<Any>(config)` as two comparisons.
fn generic_call(code: &mut Lowering<'_>, node: Node<'_>) -> Option<Expr> {
    let left = node.child_by_field_name("left")?;
    let right = node.child_by_field_name("right")?;
    if code.text_of(node, "operator") != ">"
        || code.text_of(left, "operator") != "<"
        || right.kind() != "parenthesized_expression"
    {
        return None;
    }
    let callee = code.field(left, "left");
    let argument = Item::Plain(code.expr(right));
    Some(code.call(callee, vec![argument], right))
}

fn arguments(code: &mut Lowering<'_>, node: Node<'_>) -> Vec<Item> {
    let list = child_of_kind(node, "value_arguments")
        .map(children)
        .unwrap_or_default();
    let argument = |argument| match children(argument)[..] {
        [name, value] if has_token(argument, "=") => {
            code.keyed(Expr::Text(code.text(name).into()), Some(value), argument)
        }
        _ => Item::Plain(code.last(argument)),
    };
    list.into_iter().map(argument).collect()
}

fn call(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let lambda = child_of_kind(node, "annotated_lambda");
    // The grammar reads `f(a) { ... }` as a call of what `f(a)` returns.
    let inner = children(node)
        .first()
        .copied()
        .filter(|first| first.kind() == "call_expression" && lambda.is_some());
    let call = inner.unwrap_or(node);
    let callee = code.first(call);
    let mut arguments = arguments(code, call);
    arguments.extend(lambda.map(|lambda| Item::Plain(code.expr(lambda))));
    code.call(
        callee,
        arguments,
        child_of_kind(call, "value_arguments").unwrap_or(node),
    )
}

fn lambda(code: &mut Lowering<'_>, node: Node<'_>) -> Definition {
    let (lists, statements): (Vec<_>, Vec<_>) = children(node)
        .into_iter()
        .partition(|child| child.kind() == "lambda_parameters");
    let declared = lists
        .into_iter()
        .flat_map(children)
        .flat_map(|declaration| match declaration.kind() {
            "multi_variable_declaration" => children(declaration),
            _ => vec![declaration],
        });
    let mut parameters: Vec<_> = declared
        .map(|declaration| typed(code, declaration, None))
        .collect();
    if parameters.is_empty() {
        parameters.push(code.parameter("it", node));
    }
    Definition {
        parameters,
        body: code.statements(statements).returned(),
        ..Definition::default()
    }
}

fn annotations(code: &mut Lowering<'_>, modifiers: Option<Node<'_>>) -> Vec<Annotation> {
    let annotation = |node| {
        let invocation = child_of_kind(node, "constructor_invocation").unwrap_or(node);
        let name = child_of_kind(invocation, "user_type").map_or("", |name| code.text(name));
        Annotation {
            name: simple_type(name).into(),
            arguments: arguments(code, invocation),
        }
    };
    modifiers
        .into_iter()
        .flat_map(|modifiers| children_of_kind(modifiers, "annotation"))
        .map(annotation)
        .collect()
}

/// A node that holds a name and perhaps a type.
fn typed(code: &mut Lowering<'_>, node: Node<'_>, modifiers: Option<Node<'_>>) -> Parameter {
    let name = child_of_kind(node, "identifier").map_or("", |name| code.text(name));
    let type_node = child_of_kind(node, "user_type").or(child_of_kind(node, "nullable_type"));
    Parameter {
        type_name: type_node
            .map_or("", |node| simple_type(code.text(node)))
            .into(),
        annotations: annotations(code, modifiers),
        ..code.parameter(name, node)
    }
}

/// What follows the `=` among a node's children.
fn assigned(node: Node<'_>) -> Option<Node<'_>> {
    let mut cursor = node.walk();
    let mut rest = node
        .children(&mut cursor)
        .skip_while(|child| child.kind() != "=");
    rest.find(|child| child.is_named() && !child.is_extra())
}

fn property(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let Some(declaration) = child_of_kind(node, "variable_declaration") else {
        return code.opaque(node);
    };
    let mut default = assigned(node)
        .or(child_of_kind(node, "property_delegate"))
        .map(|value| code.expr(value));
    if default.is_none()
        && let Some(getter) = child_of_kind(node, "getter")
    {
        let getter = code.function("", getter, |code| definition(code, getter));
        default = Some(Expr::Call(getter.into(), Vec::new()));
    }
    let variable = Parameter {
        default,
        ..typed(code, declaration, child_of_kind(node, "modifiers"))
    };
    code.variable(variable)
}

fn definition(code: &mut Lowering<'_>, node: Node<'_>) -> Definition {
    let mut parameters = Vec::<Parameter>::new();
    let mut modifiers = None;
    // Modifiers and defaults stand beside their parameter, not inside it.
    for part in child_of_kind(node, "function_value_parameters")
        .map(children)
        .unwrap_or_default()
    {
        match part.kind() {
            "parameter_modifiers" => modifiers = Some(part),
            "parameter" => {
                let is_vararg =
                    modifiers.is_some_and(|modifiers| code.text(modifiers).ends_with("vararg"));
                let gathers = is_vararg.then_some(Gathers::Positional);
                parameters.push(Parameter {
                    gathers,
                    ..typed(code, part, modifiers.take())
                });
            }
            _ => {
                if let Some(parameter) = parameters.last_mut() {
                    parameter.default = Some(code.expr(part));
                }
            }
        }
    }
    let is_body = |part: &Node<'_>| {
        ["constructor_delegation_call", "function_body", "block"].contains(&part.kind())
    };
    let steps: Vec<_> = children(node).into_iter().filter(is_body).collect();

    let body = if steps.is_empty() {
        Expr::Abstract
    } else {
        code.statements(steps)
    };
    Definition {
        annotations: annotations(code, child_of_kind(node, "modifiers")),
        parameters,
        body,
    }
}

fn class(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let supertypes = child_of_kind(node, "delegation_specifiers")
        .map(children)
        .unwrap_or_default();
    let invocation = supertypes
        .into_iter()
        .find_map(|supertype| child_of_kind(supertype, "constructor_invocation"));
    let base = invocation.and_then(|invocation| child_of_kind(invocation, "user_type"));
    let base = base.map(|base| Expr::name(simple_type(code.text(base))));
    code.class(code.text_of(node, "name"), base, node, |code| {
        let list = child_of_kind(node, "primary_constructor")
            .and_then(|primary| child_of_kind(primary, "class_parameters"));
        let parameter = |node| Parameter {
            default: assigned(node).map(|value| code.expr(value)),
            ..typed(code, node, child_of_kind(node, "modifiers"))
        };
        let parameters = list.into_iter().flat_map(children).map(parameter).collect();
        let mut steps = Vec::new();
        if let Some(invocation) = invocation {
            let arguments = arguments(code, invocation);
            steps.push(code.call_super(arguments, invocation));
        }
        let mut members = child_of_kind(node, "class_body")
            .map(children)
            .unwrap_or_default();
        members.sort_by_key(|member| member.kind() != "companion_object");
        steps.push(code.statements(members));
        Definition {
            annotations: annotations(code, child_of_kind(node, "modifiers")),
            parameters,
            body: Expr::Block(steps),
        }
    })
}
