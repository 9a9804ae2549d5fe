//! A table for the terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, ContentArrangement, presets};

use super::escape;
use crate::report::{Emit, Table, Value, words};

const ITEMS_SHOWN: usize = 4;

pub fn write(table: &Table, width: usize, out: &mut impl Write) -> io::Result<()> {
    let (indexes, headings): (Vec<_>, Vec<_>) = (table.shown.iter())
        .filter_map(|shown| {
            let (column, heading) = shown.split_once(':').unwrap_or((shown, shown));
            Some((
                table.columns.iter().position(|name| *name == column)?,
                heading.replace('_', " ").to_uppercase(),
            ))
        })
        .unzip();
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic);
    grid.set_width(width.try_into().unwrap_or(u16::MAX))
        .set_header(headings);
    let mut is_numeric = vec![false; indexes.len()];
    first_rows(&table.rows, table.rows_shown, &mut |row| {
        grid.add_row(
            indexes
                .iter()
                .zip(&mut is_numeric)
                .map(|(&index, is_numeric)| {
                    *is_numeric |= matches!(row[index], Value::Int(_) | Value::Float(_));
                    escape::terminal(&text(&row[index])).into_owned()
                }),
        );
    })?;
    for (column, is_numeric) in grid.column_iter_mut().zip(is_numeric) {
        column.set_padding((0, 1));
        column.set_cell_alignment(if is_numeric {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    writeln!(out, "{}", grid.trim_fmt())?;
    if table.len > table.rows_shown {
        writeln!(
            out,
            "... {}: add --format json",
            words::count(table.len - table.rows_shown, "more row")
        )?;
    }
    Ok(())
}

/// Visits at most `limit` rows, and produces no others.
pub fn first_rows(
    rows: &dyn Fn(Emit<'_>) -> io::Result<()>,
    limit: u64,
    visit: &mut dyn FnMut(&[Value<'_>]),
) -> io::Result<()> {
    let mut seen = 0;
    let result = rows(&mut |row| {
        visit(row);
        seen += 1;
        if seen < limit {
            Ok(())
        } else {
            Err(io::ErrorKind::Interrupted.into())
        }
    });
    if seen < limit { result } else { Ok(()) }
}

/// A cell as a person reads it, not yet escaped. Of a nested table, it shows the first two columns.
pub fn text(value: &Value<'_>) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => format!("{number:.2}"),
        Value::Text(text) => text.to_string(),
        Value::Time(ms) => words::time(*ms),
        Value::List(items) if items.is_empty() => "-".into(),
        Value::List(items) => words::list(items.iter().map(text), ITEMS_SHOWN),
        Value::Rows(_, rows) => {
            let mut items = Vec::new();
            let mut add = |row: &[Value<'_>]| {
                items.push(row.iter().take(2).map(text).collect::<Vec<_>>().join("@"))
            };
            if first_rows(rows, ITEMS_SHOWN as u64 + 1, &mut add).is_err()
                || items.len() > ITEMS_SHOWN
            {
                items.truncate(ITEMS_SHOWN);
                items.push("...".into());
            }
            items.join(" ")
        }
    }
}
