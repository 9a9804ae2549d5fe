//! Tables of typed values. Rows are produced on demand, so a table may be larger than memory.

use std::borrow::Cow;
use std::io;

use crate::format::ProducerId;

#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    /// Milliseconds since 1970: a number in JSON, a date for people.
    Time(i64),
    List(Vec<Value<'a>>),
    /// A table inside a cell: its columns, and a function that emits its rows.
    Rows(
        &'static [&'static str],
        &'a dyn Fn(Emit<'_>) -> io::Result<()>,
    ),
}

impl Value<'_> {
    /// Kafka's -1 becomes null.
    pub fn unless_negative(number: impl Into<i64>) -> Self {
        Some(number.into()).filter(|number| *number >= 0).into()
    }

    /// Kafka's -1 becomes null.
    pub fn time(timestamp: impl Into<Option<i64>>) -> Self {
        timestamp
            .into()
            .filter(|timestamp| *timestamp >= 0)
            .map_or(Self::Null, Self::Time)
    }
}

macro_rules! value_from {
    ($($source:ty => |$name:ident| $value:expr;)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    bool => |flag| Self::Bool(flag);
    i16 => |number| Self::Int(number.into());
    i32 => |number| Self::Int(number.into());
    i64 => |number| Self::Int(number);
    ProducerId => |id| Self::Int(id.0);
    u64 => |number| Self::Int(number as i64);
    usize => |number| Self::Int(number as i64);
    f64 => |number| Self::Float(number);
    &'a str => |text| Self::Text(text.into());
    &'a String => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
    Cow<'a, str> => |text| Self::Text(text);
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<'a, T: Into<Value<'a>>> FromIterator<T> for Value<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// An array of [`Value`]s, converting each cell.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { [$($crate::report::Value::from($cell)),*] };
}
pub(crate) use row;

/// Takes one row. An error stops the table: the reader has seen enough, or is gone.
pub type Emit<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> io::Result<()>;

type Rows = Box<dyn Fn(Emit<'_>) -> io::Result<()>>;

pub struct Table {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    /// The columns that a terminal shows, each as `column` or `column:HEADING`. With none, the table is for JSON and HTML.
    pub shown: &'static [&'static str],
    /// How many rows a terminal shows.
    pub rows_shown: u64,
    pub len: u64,
    pub rows: Rows,
}

impl Table {
    /// What a terminal shows, unless the table says otherwise.
    pub const ROWS_SHOWN: u64 = 40;

    /// `rows` emits `len` rows each time it is called.
    pub fn streamed(
        name: &'static str,
        columns: &'static [&'static str],
        len: u64,
        rows: impl Fn(Emit<'_>) -> io::Result<()> + 'static,
    ) -> Self {
        Self {
            name,
            columns,
            shown: &[],
            rows_shown: Self::ROWS_SHOWN,
            len,
            rows: Box::new(rows),
        }
    }

    /// One row for each item.
    pub fn of<T: 'static, const N: usize>(
        name: &'static str,
        columns: &'static [&'static str; N],
        items: Vec<T>,
        row: impl Fn(&T) -> [Value<'_>; N] + 'static,
    ) -> Self {
        Self::streamed(name, columns, items.len() as u64, move |emit| {
            items.iter().try_for_each(|item| emit(&row(item)))
        })
    }

    /// For a table that is small enough to hold as it is.
    pub fn listed<const N: usize>(
        name: &'static str,
        columns: &'static [&'static str; N],
        rows: impl IntoIterator<Item = [Value<'static>; N]>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        Self::streamed(name, columns, rows.len() as u64, move |emit| {
            rows.iter().try_for_each(|row| emit(row))
        })
    }

    pub fn showing(self, shown: &'static [&'static str]) -> Self {
        Self { shown, ..self }
    }
}
