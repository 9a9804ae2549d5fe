//! As many of a table's first rows as its share of the page holds.

use std::io;

use askama::Template;

use crate::render::table::{first_rows, text};
use crate::report::{Table, Value, words};

const MAX_ROWS: u64 = 1_000;
const MAX_CELL_CHARS: usize = 300;
/// A longer cell is wrapped.
const LONG_CELL: usize = 60;
/// A longer table starts folded, unless it is the command's answer.
const UNFOLDED_ROWS: u64 = 12;

#[derive(Template)]
#[template(path = "grid.html")]
pub struct Grid<'a> {
    table: &'a Table,
    rows: Vec<Row>,
}

#[derive(Template)]
#[template(
    source = r#"<tr>{% for cell in cells %}<td
        {%- if cell.is_number %} class="n"{% else if cell.text.len() > self::LONG_CELL %} class="long"{% endif -%}
        >{{ cell.text }}</td>{% endfor %}</tr>"#,
    ext = "html"
)]
struct Row {
    cells: Vec<Cell>,
}

struct Cell {
    text: String,
    is_number: bool,
}

/// Short tables leave what they do not need to the longer ones.
pub fn all(tables: &[Table], mut bytes: usize) -> io::Result<Vec<Grid<'_>>> {
    let mut grids = tables
        .iter()
        .filter(|table| table.len > 0)
        .map(Grid::new)
        .collect::<io::Result<Vec<_>>>()?;
    let mut shortest_first: Vec<_> = grids.iter_mut().collect();
    shortest_first.sort_by_key(|grid| grid.table.len);
    for (others, grid) in shortest_first.into_iter().rev().enumerate().rev() {
        grid.rows
            .truncate(super::fitting(grid.rows.iter(), bytes / (others + 1)));
        bytes = bytes.saturating_sub(grid.to_string().len());
    }
    Ok(grids)
}

impl<'a> Grid<'a> {
    fn new(table: &'a Table) -> io::Result<Self> {
        let cell = |value: &Value<'_>| Cell {
            text: super::clipped(&text(value), MAX_CELL_CHARS),
            is_number: matches!(value, Value::Int(_) | Value::Float(_)),
        };
        let mut rows = Vec::new();
        first_rows(&table.rows, MAX_ROWS, &mut |row| {
            rows.push(Row {
                cells: row.iter().map(cell).collect(),
            })
        })?;
        for column in 0..table.columns.len() {
            // A missing number stands where the numbers do.
            let is_number = rows.iter().any(|row| row.cells[column].is_number);
            rows.iter_mut()
                .for_each(|row| row.cells[column].is_number = is_number);
        }
        Ok(Self { table, rows })
    }

    fn is_number(&self, column: &usize) -> bool {
        self.rows
            .first()
            .is_some_and(|row| row.cells[*column].is_number)
    }

    fn is_unfolded(&self) -> bool {
        !self.table.shown.is_empty() || self.table.len <= UNFOLDED_ROWS
    }

    fn size(&self) -> String {
        let (shown, all) = (self.rows.len() as u64, words::count(self.table.len, "row"));
        if shown < self.table.len {
            format!(
                "the first {} of {all}; --format json has all",
                words::number(shown)
            )
        } else {
            all
        }
    }
}
