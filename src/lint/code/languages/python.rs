//! Python.

use tree_sitter::Node;

use super::Language;
use super::lowering::*;
use crate::lint::code::tree::*;
use crate::lint::project::Ecosystem;

pub static PYTHON: Language = Language {
    ecosystem: Ecosystem::Python,
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    lower,
};

fn lower(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let parts = children(node);
    match node.kind() {
        "identifier" => Expr::name(code.text(node)),
        "true" | "false" => Expr::Bool(node.kind() == "true"),
        "none" => Expr::Null,
        "integer" => code.number(node),
        "string" => code.string(node),
        "attribute" => code
            .field(node, "object")
            .member(code.text_of(node, "attribute")),
        "subscript" => Expr::Index(
            code.field(node, "value").into(),
            code.field(node, "subscript").into(),
        ),
        "parenthesized_expression" | "await" | "list_splat" => code.first(node),
        "dictionary" => Expr::Map(items(code, parts)),
        "binary_operator" | "boolean_operator" => code.binary(node),
        "comparison_operator" if parts.len() == 2 => comparison(code, node),
        "not_operator" => Expr::Not(code.first(node).into()),
        "unary_operator" => Expr::unary(code.text_of(node, "operator"), code.first(node)),
        "conditional_expression" if parts.len() == 3 => Expr::either(
            code.expr(parts[1]),
            code.expr(parts[0]),
            code.expr(parts[2]),
        ),
        "assignment" | "named_expression" => {
            let value = node
                .child_by_field_name("right")
                .or(node.child_by_field_name("value"));
            let value = value.map_or(Expr::Unset, |value| code.expr(value));
            bind(code, parts.first().copied().unwrap_or(node), value)
        }
        "augmented_assignment" => {
            let target = code.field(node, "left");
            let value = code.field(node, "right");
            code.assign(target, code.text_of(node, "operator"), value)
        }
        "as_pattern" => {
            let value = code.first(node);
            code.declare(code.text_of(node, "alias"), value)
        }
        "global_statement" | "nonlocal_statement" => {
            for name in parts {
                code.mark_written(code.text(name));
            }
            Expr::Null
        }
        "delete_statement" => match code.first(node) {
            Expr::Index(map, key) => Expr::Call(map.member("pop").into(), vec![Item::Plain(*key)]),
            _ => Expr::Null,
        },
        "call" => call(code, node),
        "lambda" => code.function("", node, |code| Definition {
            parameters: parameters(code, node),
            body: code.field(node, "body").returned(),
            ..Definition::default()
        }),
        "function_definition" | "class_definition" => definition(code, node, Vec::new()),
        "decorated_definition" => {
            let annotation = |decorator| {
                let name = code
                    .text(decorator)
                    .trim_start_matches('@')
                    .split('(')
                    .next()
                    .unwrap_or_default();
                Annotation {
                    name: simple_type(name).into(),
                    arguments: Vec::new(),
                }
            };
            let annotations = children_of_kind(node, "decorator")
                .into_iter()
                .map(annotation)
                .collect();
            definition(
                code,
                node.child_by_field_name("definition").unwrap_or(node),
                annotations,
            )
        }
        "import_statement" | "import_from_statement" => import(code, node),
        "if_statement" => {
            let branch = |clause: Node<'_>| match clause.kind() {
                "else_clause" => Branch::otherwise(code.field(clause, "body")),
                _ => Branch {
                    condition: code.field(clause, "condition"),
                    body: code.field(clause, "consequence"),
                },
            };
            Expr::Choice(
                [node]
                    .into_iter()
                    .chain(fields(node, "alternative"))
                    .map(branch)
                    .collect(),
            )
        }
        "for_statement" => {
            let over = code.field(node, "right");
            let names = inside(node, "left");
            let names = if names.is_empty() {
                fields(node, "left")
            } else {
                names
            };
            code.repeat(names, over, node.child_by_field_name("body"))
        }
        "while_statement" => code.repeat(
            Vec::new(),
            Expr::unknown(),
            node.child_by_field_name("body"),
        ),
        "case_clause" => code.repeat(
            Vec::new(),
            Expr::unknown(),
            node.child_by_field_name("consequence"),
        ),
        "try_statement" => code.attempt(node, "except_clause"),
        "return_statement" => code.first(node).returned(),
        "raise_statement" => Expr::Throw,
        "block" | "expression_statement" | "with_statement" | "else_clause" | "finally_clause" => {
            code.block(node)
        }
        _ => code.opaque(node),
    }
}

fn comparison(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let left = code.first(node);
    let right = code.last(node);
    match code.text_of(node, "operators") {
        "in" => Expr::Call(right.member("containsKey").into(), vec![Item::Plain(left)]),
        "not in" => Expr::Not(
            Expr::Call(right.member("containsKey").into(), vec![Item::Plain(left)]).into(),
        ),
        operator => Expr::binary(operator, left, right),
    }
}

fn bind(code: &mut Lowering<'_>, target: Node<'_>, value: Expr) -> Expr {
    let name = code.text(target);
    match target.kind() {
        "identifier" if !code.is_written(name) => code.declare(name, value),
        "pattern_list" | "tuple_pattern" => {
            let mut steps = vec![value];
            steps.extend(
                children(target)
                    .into_iter()
                    .map(|part| code.declare(code.text(part), Expr::unknown())),
            );
            Expr::Block(steps)
        }
        _ => {
            let target = code.expr(target);
            code.assign(target, "=", value)
        }
    }
}

fn items(code: &mut Lowering<'_>, nodes: Vec<Node<'_>>) -> Vec<Item> {
    let item = |node: Node<'_>| match node.kind() {
        "dictionary_splat" => Item::Spread(code.first(node)),
        "pair" => {
            let key = code.field(node, "key");
            code.keyed(key, node.child_by_field_name("value"), node)
        }
        "keyword_argument" => code.keyed(
            Expr::Text(code.text_of(node, "name").into()),
            node.child_by_field_name("value"),
            node,
        ),
        _ => Item::Plain(code.expr(node)),
    };
    nodes.into_iter().map(item).collect()
}

fn call(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let function = code.text_of(node, "function");
    if function == "super" {
        return Expr::name(SUPER);
    }
    let arguments = items(code, inside(node, "arguments"));
    if function.starts_with("super(") && function.ends_with(".__init__") {
        return code.call_super(arguments, node);
    }
    let callee = code.field(node, "function");
    code.call(
        callee,
        arguments,
        node.child_by_field_name("arguments").unwrap_or(node),
    )
}

fn parameters(code: &mut Lowering<'_>, node: Node<'_>) -> Vec<Parameter> {
    let parameter = |node: Node<'_>| {
        let spelled = code
            .text(node)
            .split([':', '='])
            .next()
            .unwrap_or_default()
            .trim();
        let name = spelled.trim_start_matches('*');
        let gathers = match spelled.len() - name.len() {
            0 => None,
            1 => Some(Gathers::Positional),
            _ => Some(Gathers::Named),
        };
        let default = node
            .child_by_field_name("value")
            .map(|value| code.expr(value));
        Parameter {
            gathers,
            default,
            ..code.parameter(name, node)
        }
    };
    inside(node, "parameters")
        .into_iter()
        .filter(|node| node.kind() != "positional_separator")
        .map(parameter)
        .collect()
}

fn definition(code: &mut Lowering<'_>, node: Node<'_>, annotations: Vec<Annotation>) -> Expr {
    let name = code.text_of(node, "name");
    if node.kind() == "class_definition" {
        let base = inside(node, "superclasses")
            .first()
            .map(|base| code.expr(*base));
        return code.class(name, base, node, |code| Definition {
            body: code.field(node, "body"),
            ..Definition::default()
        });
    }
    let takes_self = code.class_in_definition().is_some()
        && Annotation::find(&annotations, &["staticmethod"]).is_none();
    let name = if name == "__init__" {
        CONSTRUCTOR
    } else {
        name
    };
    code.named_function(name, node, |code| {
        let mut parameters = parameters(code, node);
        let mut steps = Vec::new();
        if takes_self && !parameters.is_empty() {
            steps.push(Expr::name(THIS).declared_as(&parameters.remove(0).name));
        }
        steps.push(code.field(node, "body"));
        Definition {
            annotations,
            parameters,
            body: Expr::Block(steps),
        }
    })
}

fn import(code: &mut Lowering<'_>, node: Node<'_>) -> Expr {
    let module = code.text_of(node, "module_name");
    if child_of_kind(node, "wildcard_import").is_some() {
        code.module.wildcards.push(Import::new(module, &[]));
    }
    let declare = |imported: Node<'_>| {
        let path = code.text(imported.child_by_field_name("name").unwrap_or(imported));
        let first_word = path.split('.').next().unwrap_or(path);
        match (module, code.text_of(imported, "alias")) {
            ("", "") => code.declare(first_word, Expr::import(first_word, &[])),
            ("", alias) => code.declare(alias, Expr::import(path, &[])),
            (_, "") => code.declare(path, Expr::import(module, &[path])),
            (_, alias) => code.declare(alias, Expr::import(module, &[path])),
        }
    };
    Expr::Block(fields(node, "name").into_iter().map(declare).collect())
}
