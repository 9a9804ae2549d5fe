//! Java.

use tree_sitter::Node;

use super::Language;
use super::lowering::*;
use crate::lint::code::tree::*;
use crate::lint::project::Ecosystem;

pub static JAVA: Language = Language {
    ecosystem: Ecosystem::Jvm,
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    lower,
};

fn lower(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    match node.kind() {
        "identifier" | "type_identifier" | "this" | "super" => Expr::name(code.text(node)),
        "true" | "false" => Expr::Bool(node.kind() == "true"),
        "null_literal" | "package_declaration" => Expr::Null,
        "decimal_integer_literal" => code.number(node),
        "string_literal" => code.string(node),
        "field_access" => code
            .field(node, "object")
            .member(code.text_of(node, "field")),
        "scoped_type_identifier" => code.first(node).member(simple_type(code.text(node))),
        "generic_type"
        | "parenthesized_expression"
        | "expression_statement"
        | "superclass"
        | "yield_statement" => code.first(node),
        "cast_expression" => code.field(node, "value"),
        "binary_expression" => code.binary(node),
        "unary_expression" => {
            Expr::unary(code.text_of(node, "operator"), code.field(node, "operand"))
        }
        "assignment_expression" => {
            let target = code.field(node, "left");
            let value = code.field(node, "right");
            code.assign(target, code.text_of(node, "operator"), value)
        }
        "method_invocation" => invocation(code, node),
        "method_reference" => code.first(node).member(simple_type(code.text(node))),
        "object_creation_expression" => creation(code, node),
        "explicit_constructor_invocation" => {
            let arguments = arguments(code, node);
            match code.text_of(node, "constructor") {
                SUPER => code.call_super(arguments, node),
                _ => code.call(Expr::name(THIS).member(CONSTRUCTOR), arguments, node),
            }
        }
        "lambda_expression" => code.function("", node, |code| {
            let mut definition = definition(code, node);
            definition.body = definition.body.returned();
            definition
        }),
        "method_declaration" => code.named_function(code.text_of(node, "name"), node, |code| {
            definition(code, node)
        }),
        "constructor_declaration" => {
            code.named_function(CONSTRUCTOR, node, |code| definition(code, node))
        }
        "class_declaration"
        | "interface_declaration"
        | "record_declaration"
        | "enum_declaration" => {
            let base = node
                .child_by_field_name("superclass")
                .map(|base| code.expr(base));
            code.class(code.text_of(node, "name"), base, node, |code| {
                definition(code, node)
            })
        }
        "enum_constant" => {
            let value = Expr::Call(Expr::name(THIS).into(), arguments(code, node));
            value.declared_as(code.text_of(node, "name"))
        }
        "field_declaration" | "constant_declaration" | "local_variable_declaration" => {
            let declare = |declarator| variable(code, node, declarator);
            Expr::Block(
                fields(node, "declarator")
                    .into_iter()
                    .map(declare)
                    .collect(),
            )
        }
        "resource" if node.child_by_field_name("name").is_some() => variable(code, node, node),
        "import_declaration" => {
            let path = children(node).first().map_or("", |path| code.text(*path));
            import(code, path, None, has_token(node, "asterisk"))
        }
        "if_statement" | "ternary_expression" => code.conditional(node),
        "switch_expression" => switch(code, node),
        "enhanced_for_statement" => {
            let over = code.field(node, "value");
            code.repeat(fields(node, "name"), over, node.child_by_field_name("body"))
        }
        "for_statement" | "while_statement" | "do_statement" => code.repeat(
            Vec::new(),
            Expr::unknown(),
            node.child_by_field_name("body"),
        ),
        "try_statement" | "try_with_resources_statement" => code.attempt(node, "catch_clause"),
        "return_statement" => code.first(node).returned(),
        "throw_statement" => Expr::Throw,
        "block"
        | "class_body"
        | "interface_body"
        | "enum_body"
        | "enum_body_declarations"
        | "constructor_body"
        | "static_initializer"
        | "resource_specification"
        | "finally_clause"
        | "synchronized_statement" => code.block(node),
        _ => code.opaque(node),
    }
}

/// An import of Java or Kotlin.
pub fn import(code: &mut Lowering<'_>, path: &str, alias: Option<&str>, is_wildcard: bool) -> Expr {
    let words: Vec<_> = path.split('.').collect();
    let import = Import::new(words[0], &words[1..]);
    if is_wildcard {
        code.module.wildcards.push(import);
        return Expr::Null;
    }
    code.declare(
        alias.unwrap_or(simple_type(path)),
        Expr::Import(import.into()),
    )
}

fn arguments(code: &mut Lowering<'_>, node: Node<'_>) -> Vec<Item> {
    let argument = |argument: Node<'_>| match argument.kind() {
        "element_value_pair" => {
            let key = Expr::Text(code.text_of(argument, "key").into());
            code.keyed(key, argument.child_by_field_name("value"), argument)
        }
        _ => Item::Plain(code.expr(argument)),
    };
    inside(node, "arguments")
        .into_iter()
        .map(argument)
        .collect()
}

fn invocation(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let name = code.text_of(node, "name");
    let callee = match node.child_by_field_name("object") {
        Some(receiver) => code.expr(receiver).member(name),
        None => Expr::name(name),
    };
    let arguments = arguments(code, node);
    code.call(
        callee,
        arguments,
        node.child_by_field_name("name").unwrap_or(node),
    )
}

fn creation(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let class = code.field(node, "type");
    let arguments = arguments(code, node);
    let object = code.call(class, arguments, node);
    let Some(body) = child_of_kind(node, "class_body") else {
        return object;
    };
    // The body of `new Properties() {{ put(...); }}` runs as Kotlin's `apply` does.
    let initializer = code.function("", body, |code| Definition {
        body: code.block(body),
        ..Definition::default()
    });
    Expr::Call(
        object.member("apply").into(),
        vec![Item::Plain(initializer)],
    )
}

fn annotations(code: &mut Lowering<'_>, node: Node<'_>) -> Vec<Annotation> {
    let modifiers = child_of_kind(node, "modifiers")
        .map(children)
        .unwrap_or_default();
    let annotation = |node| Annotation {
        name: simple_type(code.text_of(node, "name")).into(),
        arguments: arguments(code, node),
    };
    modifiers.into_iter().map(annotation).collect()
}

/// `declaration` has the type and the annotations, and `declarator` the name and the value.
fn typed(code: &mut Lowering<'_>, declaration: Node<'_>, declarator: Node<'_>) -> Parameter {
    let name = declarator.child_by_field_name("name").unwrap_or(declarator);
    Parameter {
        type_name: simple_type(code.text_of(declaration, "type")).into(),
        annotations: annotations(code, declaration),
        default: declarator
            .child_by_field_name("value")
            .map(|value| code.expr(value)),
        ..code.parameter(code.text(name), declarator)
    }
}

fn variable(code: &mut Lowering<'_>, declaration: Node<'_>, declarator: Node<'_>) -> Expr {
    let variable = typed(code, declaration, declarator);
    code.variable(variable)
}

fn definition(code: &mut Lowering<'_>, node: Node<'_>) -> Definition {
    let parameters = match node.child_by_field_name("parameters") {
        Some(only) if only.kind() == "identifier" => vec![only],
        _ => inside(node, "parameters"),
    };
    let parameter = |node| match child_of_kind(node, "variable_declarator") {
        Some(declarator) => Parameter {
            gathers: Some(Gathers::Positional),
            ..typed(code, node, declarator)
        },
        None => typed(code, node, node),
    };
    let parameters = parameters.into_iter().map(parameter).collect();

    let body = node
        .child_by_field_name("body")
        .map_or(Expr::Abstract, |body| code.expr(body));
    Definition {
        annotations: annotations(code, node),
        parameters,
        body,
    }
}

fn switch(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let subject = code.field(node, "condition");
    let mut cases = Vec::new();
    let mut values = Vec::new();
    for group in inside(node, "body") {
        let (labels, statements): (Vec<_>, Vec<_>) = children(group)
            .into_iter()
            .partition(|child| child.kind() == "switch_label");
        values.extend(code.all(labels.into_iter().flat_map(children).collect()));
        if !statements.is_empty() {
            cases.push(Case {
                values: std::mem::take(&mut values),
                body: code.statements(statements),
            });
        }
    }
    code.switch(Some(subject), cases)
}
