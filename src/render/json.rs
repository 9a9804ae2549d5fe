//! One JSON object, with each finding and each table row on a line of its own.

use std::io::{self, Write};

use serde::Serialize;

use crate::report::{Emit, Report, Value};

const VERSION: u32 = 1;

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{{\"version\":{VERSION}")?;
    list(out, "findings", &report.findings)?;
    list(out, "not_covered", &report.not_covered)?;
    list(
        out,
        "summary",
        report.all_clear.iter().chain(&report.summary),
    )?;
    for table in &report.tables {
        write!(out, ",\n\"{}\":", table.name)?;
        rows(out, table.columns, &table.rows, b"\n ")?;
    }
    out.write_all(b"}\n")
}

fn list(
    out: &mut impl Write,
    name: &str,
    items: impl IntoIterator<Item: Serialize>,
) -> io::Result<()> {
    write!(out, ",\n\"{name}\":[")?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_all(if index == 0 { b"\n " } else { b",\n " })?;
        serde_json::to_writer(&mut *out, &item)?;
    }
    out.write_all(b"]")
}

fn rows<W: Write>(
    out: &mut W,
    columns: &[&str],
    rows: &dyn Fn(Emit<'_>) -> io::Result<()>,
    indent: &[u8],
) -> io::Result<()> {
    out.write_all(b"[")?;
    let mut comma: &[u8] = b"";
    rows(&mut |row| {
        out.write_all(std::mem::replace(&mut comma, b","))?;
        out.write_all(indent)?;
        object(out, columns, row)
    })?;
    out.write_all(b"]")
}

/// One row. Column names are eos's own, and need no escaping.
pub fn object<W: Write>(out: &mut W, columns: &[&str], row: &[Value<'_>]) -> io::Result<()> {
    for (index, (column, cell)) in columns.iter().zip(row).enumerate() {
        out.write_all(if index == 0 { b"{\"" } else { b",\"" })?;
        out.write_all(column.as_bytes())?;
        out.write_all(b"\":")?;
        value(out, cell)?;
    }
    out.write_all(b"}")
}

fn value<W: Write>(out: &mut W, cell: &Value<'_>) -> io::Result<()> {
    match cell {
        Value::Null => out.write_all(b"null"),
        Value::Bool(flag) => Ok(serde_json::to_writer(out, flag)?),
        Value::Int(number) | Value::Time(number) => {
            out.write_all(itoa::Buffer::new().format(*number).as_bytes())
        }
        Value::Float(number) => Ok(serde_json::to_writer(out, number)?),
        Value::Text(text) => Ok(serde_json::to_writer(out, text)?),
        Value::Rows(columns, source) => rows(out, columns, source, b""),
        Value::List(items) => {
            out.write_all(b"[")?;
            for (index, item) in items.iter().enumerate() {
                out.write_all(if index == 0 { b"" } else { b"," })?;
                value(out, item)?;
            }
            out.write_all(b"]")
        }
    }
}
