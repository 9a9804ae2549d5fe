//! Source code of any language, cut down to what can carry a setting to a client.

use std::sync::Arc;

pub type Name = Arc<str>;

/// The name that every language's constructors get.
pub const CONSTRUCTOR: &str = "<init>";
/// The methods by which code changes a map.
pub const MUTATORS: &[&str] = &["put", "putAll", "setProperty", "load", "update", "SetKey"];
pub const THIS: &str = "this";
pub const SUPER: &str = "super";

/// A place in [`Module::functions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionIdx(pub usize);

/// A place in [`Module::classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassIdx(pub usize);

/// The function that holds a file's own statements.
pub const TOP_LEVEL: FunctionIdx = FunctionIdx(0);

/// One source file.
#[derive(Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    /// The imports that bring in every name of another module.
    pub wildcards: Vec<Import>,
    /// The first line that the grammar could not parse.
    pub damaged_line: Option<usize>,
}

#[derive(Default)]
pub struct Function {
    /// Empty for a lambda.
    pub name: Name,
    pub line: usize,
    /// The function in which this one, or its class, is defined.
    pub parent: FunctionIdx,
    pub class: Option<ClassIdx>,
    pub annotations: Vec<Annotation>,
    pub parameters: Vec<Parameter>,
    pub body: Expr,
    /// The last word of everything that it calls.
    pub calls: Vec<Name>,
    /// The variables and fields that it names.
    pub reads: Vec<Name>,
    /// The fields and outer variables that it changes.
    pub writes: Vec<Name>,
}

pub struct Class {
    pub name: Name,
    pub base: Option<Expr>,
    pub annotations: Vec<Annotation>,
    /// Gives the fields their first values. Static and instance fields are not told apart.
    pub initializer: FunctionIdx,
    pub fields: Vec<Parameter>,
    pub methods: Vec<FunctionIdx>,
}

/// A parameter or a field: a name whose value may come from a caller or a framework.
#[derive(Clone, Default)]
pub struct Parameter {
    pub name: Name,
    pub line: usize,
    /// Without its package and its type arguments.
    pub type_name: Name,
    pub annotations: Vec<Annotation>,
    pub default: Option<Expr>,
    pub gathers: Option<Gathers>,
}

/// Which of the remaining arguments a parameter takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gathers {
    Positional,
    Named,
}

#[derive(Clone)]
pub struct Annotation {
    pub name: Name,
    pub arguments: Vec<Item>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Import {
    pub module: Name,
    /// The path from the module to what is imported.
    pub members: Vec<Name>,
}

/// An argument, or an element of a list or map.
#[derive(Clone)]
pub enum Item {
    Plain(Expr),
    Keyed {
        key: Expr,
        value: Expr,
        line: usize,
    },
    /// The keys of another map: `**other` or `...other`.
    Spread(Expr),
}

#[derive(Clone)]
pub struct Branch {
    pub condition: Expr,
    pub body: Expr,
}

/// An expression or a statement.
#[derive(Clone, Default)]
pub enum Expr {
    #[default]
    Null,
    Bool(bool),
    Number(i64),
    Text(Name),
    /// A string with expressions in it.
    Template(Vec<Expr>),
    Name(Name),
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Item>),
    Map(Vec<Item>),
    List(Vec<Item>),
    /// A Go composite literal, with its type.
    Struct(Box<Expr>, Vec<Item>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Function(FunctionIdx),
    Class(ClassIdx),
    /// Gives a field of the class its first value.
    Field(ClassIdx, usize),
    Import(Arc<Import>),
    Declare(Name, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// A variable that has no value yet.
    Unset,
    /// Runs the first branch whose condition holds.
    Choice(Vec<Branch>),
    Loop {
        names: Vec<Name>,
        over: Box<Expr>,
        body: Box<Expr>,
    },
    /// Code that runs only after an error, and so does not decide a working client's settings.
    OnError(Box<Expr>),
    /// Has the value of its last expression.
    Block(Vec<Expr>),
    Return(Box<Expr>),
    Throw,
    /// Has a value that eos does not work out. Its parts still run.
    Opaque(Vec<Expr>),
    /// The body of a method that only subclasses define.
    Abstract,
    /// Text that could not be parsed, and so may do anything.
    Damaged,
    AtLine(usize, Box<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Multiply,
    Equal,
    NotEqual,
    Less,
    Greater,
    And,
    Or,
    /// The right side stands in for a missing left one.
    OrIfNull,
}

impl Expr {
    pub fn name(name: &str) -> Self {
        Self::Name(name.into())
    }

    pub fn member(self, name: &str) -> Self {
        Self::Member(self.into(), name.into())
    }

    pub fn declared_as(self, name: &str) -> Self {
        Self::Declare(name.into(), self.into())
    }

    pub fn returned(self) -> Self {
        Self::Return(self.into())
    }

    pub fn import(module: &str, members: &[&str]) -> Self {
        Self::Import(Import::new(module, members).into())
    }

    /// `left` and `right`, joined by an operator as any of the languages spells it.
    pub fn binary(operator: &str, left: Self, right: Self) -> Self {
        let operator = match operator {
            // Python joins dicts with a bar, and Kotlin with a plus.
            "+" | "|" => Operator::Add,
            "*" => Operator::Multiply,
            "==" | "===" | "is" => Operator::Equal,
            "!=" | "!==" | "is not" => Operator::NotEqual,
            "<" => Operator::Less,
            ">" => Operator::Greater,
            "&&" | "and" => Operator::And,
            "||" | "or" => Operator::Or,
            "??" | "?:" => Operator::OrIfNull,
            _ => return Self::Opaque(vec![left, right]),
        };
        Self::Binary(operator, left.into(), right.into())
    }

    pub fn unary(operator: &str, operand: Self) -> Self {
        match operator {
            "!" | "not" => Self::Not(operand.into()),
            "-" => Self::binary("*", Self::Number(-1), operand),
            "&" | "*" | "+" | "!!" => operand,
            _ => Self::Opaque(vec![operand]),
        }
    }

    pub fn either(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::Choice(vec![
            Branch {
                condition,
                body: then,
            },
            Branch::otherwise(otherwise),
        ])
    }

    pub fn unknown() -> Self {
        Self::Opaque(Vec::new())
    }

    /// The last word of a name or of a path to a member.
    pub fn last_word(&self) -> Option<&Name> {
        match self {
            Self::Name(name) | Self::Member(_, name) => Some(name),
            _ => None,
        }
    }
}

impl Branch {
    pub fn otherwise(body: Expr) -> Self {
        Self {
            condition: Expr::Bool(true),
            body,
        }
    }
}

impl Import {
    pub fn new(module: &str, members: &[&str]) -> Self {
        Self {
            module: module.into(),
            members: members.iter().map(|&member| member.into()).collect(),
        }
    }
}

impl Annotation {
    pub fn find<'a>(annotations: &'a [Self], names: &[&str]) -> Option<&'a Self> {
        annotations
            .iter()
            .find(|annotation| names.contains(&&*annotation.name))
    }

    /// The argument with one of these names. `value` also stands for one that has no name.
    pub fn argument(&self, names: &[&str]) -> Option<&Expr> {
        self.arguments.iter().find_map(|item| match item {
            Item::Plain(value) if names.contains(&"value") => Some(value),
            Item::Keyed {
                key: Expr::Text(key),
                value,
                ..
            } if names.contains(&&**key) => Some(value),
            _ => None,
        })
    }
}

impl Function {
    pub fn is_annotated(&self, names: &[&str]) -> bool {
        Annotation::find(&self.annotations, names).is_some()
    }

    pub fn calls_any(&self, names: &[&str]) -> bool {
        self.calls.iter().any(|called| names.contains(&&**called))
    }
}
