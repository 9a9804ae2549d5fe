//! Go. A method is a function named `Type.Method`, and of several results only the first is followed.

use tree_sitter::Node;

use super::Language;
use super::lowering::*;
use crate::lint::code::tree::*;
use crate::lint::project::Ecosystem;

pub static GO: Language = Language {
    ecosystem: Ecosystem::Go,
    extensions: &["go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    lower,
};

fn lower(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    match node.kind() {
        "identifier" | "type_identifier" => Expr::name(code.text(node)),
        "true" | "false" => Expr::Bool(node.kind() == "true"),
        "nil" | "package_clause" | "map_type" => Expr::Null,
        "int_literal" => code.number(node),
        "interpreted_string_literal" | "raw_string_literal" => code.string(node),
        "selector_expression" => code
            .field(node, "operand")
            .member(code.text_of(node, "field")),
        "qualified_type" => {
            Expr::name(code.text_of(node, "package")).member(code.text_of(node, "name"))
        }
        "index_expression" => Expr::Index(
            code.field(node, "operand").into(),
            code.field(node, "index").into(),
        ),
        "parenthesized_expression"
        | "expression_statement"
        | "literal_element"
        | "variadic_argument"
        | "type_assertion_expression"
        | "go_statement" => code.first(node),
        "binary_expression" => code.binary(node),
        "unary_expression" => {
            Expr::unary(code.text_of(node, "operator"), code.field(node, "operand"))
        }
        "composite_literal" => {
            let items = items(code, inside(node, "body"));
            literal(
                code,
                node.child_by_field_name("type").unwrap_or(node),
                items,
            )
        }
        "literal_value" => Expr::Map(items(code, children(node))),
        "call_expression" => {
            let callee = code.field(node, "function");
            let arguments = inside(node, "arguments");
            if matches!(code.text_of(node, "function"), "make" | "new") {
                return literal(code, arguments.first().copied().unwrap_or(node), Vec::new());
            }
            let arguments = items(code, arguments);
            code.call(
                callee,
                arguments,
                node.child_by_field_name("arguments").unwrap_or(node),
            )
        }
        "short_var_declaration" | "assignment_statement" => {
            assignments(code, node, inside(node, "left"), inside(node, "right"))
        }
        "var_spec" | "const_spec" => {
            assignments(code, node, fields(node, "name"), inside(node, "value"))
        }
        "func_literal" => code.function("", node, |code| definition(code, node)),
        "function_declaration" => code.named_function(code.text_of(node, "name"), node, |code| {
            definition(code, node)
        }),
        "method_declaration" => {
            let receiver = inside(node, "receiver")
                .first()
                .map_or("", |receiver| code.text_of(*receiver, "type"));
            let name = format!(
                "{}.{}",
                simple_type(receiver.trim_start_matches('*')),
                code.text_of(node, "name")
            );
            code.named_function(&name, node, |code| definition(code, node))
        }
        "type_spec" => code.class(code.text_of(node, "name"), None, node, |_| {
            Definition::default()
        }),
        "import_spec" => {
            let path = code.text_of(node, "path").trim_matches(['"', '`']);
            let alias = code.text_of(node, "name");
            code.declare(
                if alias.is_empty() {
                    package_name(path)
                } else {
                    alias
                },
                Expr::import(path, &[]),
            )
        }
        "if_statement" => conditional(code, node),
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
            switch(code, node)
        }
        "for_statement" => {
            let range = child_of_kind(node, "range_clause");
            let over = range.map_or(Expr::unknown(), |range| code.field(range, "right"));
            let names = range.map(|range| inside(range, "left")).unwrap_or_default();
            code.repeat(names, over, node.child_by_field_name("body"))
        }
        "return_statement" => result(code, node),
        "block" | "statement_list" | "labeled_statement" => code.block(node),
        _ => code.opaque(node),
    }
}

/// The name that a package usually gives itself: `kafka` for `github.com/segmentio/kafka-go`.
fn package_name(path: &str) -> &str {
    let is_version = |word: &str| {
        word.strip_prefix('v')
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let last = path
        .rsplit(['/', '.'])
        .find(|word| !is_version(word))
        .unwrap_or(path);
    last.trim_start_matches("go-").trim_end_matches("-go")
}

fn literal(code: &mut Lowering<'_>, type_node: Node<'_>, items: Vec<Item>) -> Expr {
    match type_node.kind() {
        "slice_type" | "array_type" => Expr::List(items),
        "map_type" => Expr::Map(items),
        _ => {
            let type_name = code.expr(type_node);
            if let Some(word) = type_name.last_word() {
                code.note_call(word);
            }
            Expr::AtLine(
                line(type_node),
                Expr::Struct(type_name.into(), items).into(),
            )
        }
    }
}

fn items(code: &mut Lowering<'_>, nodes: Vec<Node<'_>>) -> Vec<Item> {
    let item = |node: Node<'_>| match node.kind() {
        "keyed_element" => {
            let key = code.field(node, "key");
            code.keyed(key, node.child_by_field_name("value"), node)
        }
        _ => Item::Plain(code.expr(node)),
    };
    nodes.into_iter().map(item).collect()
}

fn assignments(
    code: &mut Lowering<'_>,
    node: Node<'_>,
    targets: Vec<Node<'_>>,
    values: Vec<Node<'_>>,
) -> Expr {
    let mut steps = Vec::new();
    for (index, target) in targets.into_iter().enumerate() {
        let value = match (values.get(index), node.child_by_field_name("type")) {
            (Some(value), _) => code.expr(*value),
            (None, Some(type_node)) => zero_value(code, type_node),
            (None, None) => Expr::unknown(),
        };
        if node.kind() == "assignment_statement" {
            let target = code.expr(target);
            steps.push(code.assign(target, code.text_of(node, "operator"), value));
        } else {
            steps.push(code.declare(code.text(target), value));
        }
    }
    Expr::Block(steps)
}

fn zero_value(code: &mut Lowering<'_>, type_node: Node<'_>) -> Expr {
    match code.text(type_node) {
        // Any file of the package may fill a variable at its top level.
        _ if code.is_top_level() => Expr::Unset,
        "bool" => Expr::Bool(false),
        "string" => Expr::Text("".into()),
        name if name.starts_with("int") => Expr::Number(0),
        name if name.starts_with('*') || name == "error" => Expr::Unset,
        _ => literal(code, type_node, Vec::new()),
    }
}

fn definition(code: &mut Lowering<'_>, node: Node<'_>) -> Definition {
    let mut parameters = Vec::new();
    for declaration in inside(node, "receiver")
        .into_iter()
        .chain(inside(node, "parameters"))
    {
        let is_variadic = declaration.kind() == "variadic_parameter_declaration";
        let names = fields(declaration, "name");
        for name in if names.is_empty() {
            vec![declaration]
        } else {
            names
        } {
            let gathers = is_variadic.then_some(Gathers::Positional);
            parameters.push(Parameter {
                gathers,
                ..code.parameter(code.text(name), name)
            });
        }
    }
    Definition {
        parameters,
        body: code.field(node, "body"),
        ..Definition::default()
    }
}

fn result(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let values: Vec<_> = children(node).into_iter().flat_map(children).collect();
    match values[..] {
        [] => Expr::unknown().returned(),
        [first, .., last] if first.kind() == "nil" && last.kind() != "nil" => Expr::Throw,
        [first, ..] => {
            let rest = Expr::Opaque(code.all(values[1..].to_vec()));
            Expr::Block(vec![rest, code.expr(first).returned()])
        }
    }
}

fn conditional(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let initializer = code.field(node, "initializer");
    let condition = code.text_of(node, "condition").to_lowercase();
    if !condition
        .strip_suffix(" != nil")
        .is_some_and(|name| name.ends_with("err") && !name.contains(' '))
    {
        return Expr::Block(vec![initializer, code.conditional(node)]);
    }
    let on_error = Expr::OnError(code.field(node, "consequence").into());
    Expr::Block(vec![initializer, on_error, code.field(node, "alternative")])
}

fn switch(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let initializer = code.field(node, "initializer");
    let subject = node
        .child_by_field_name("value")
        .map(|subject| code.expr(subject));
    let case = |case: Node<'_>| Case {
        values: match case.kind() {
            "expression_case" => code.all(inside(case, "value")),
            "default_case" => Vec::new(),
            _ => vec![Expr::unknown()],
        },
        body: code.optional(child_of_kind(case, "statement_list")),
    };
    let cases = children(node)
        .into_iter()
        .filter(|child| child.kind().ends_with("_case"))
        .map(case)
        .collect();
    Expr::Block(vec![initializer, code.switch(subject, cases)])
}
