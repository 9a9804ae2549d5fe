use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::analyze::files;
use crate::cli::output::Plain;
use crate::cli::selection::Selection;
use crate::cli::{Exit, output};
use crate::report::Report;
use crate::{present, render};

/// What do I need to copy?
///
/// Lists the files that a question about a topic needs: its segments with their indexes and snapshots, the internal topics
/// that explain it, and the checkpoints. It reads no segment whole, so it is safe and quick on a running broker. --since
/// leaves out older segments, unless a transaction reaches back into them. --until leaves out nothing, since a later marker
/// decides an outcome.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos files /var/lib/kafka/data --topic payments
  eos files --topic payments --since 2027-01-02 | tar -czhf /tmp/payments.tgz -T -")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// A path on each line for tar -T, with the total on stderr; or JSON
    #[arg(long, value_enum, default_value_t = Plain::Table, ignore_case = true, help_heading = "Output")]
    format: Plain,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (catalog, _) = self.selection.open()?;
        let needed = files::needed(&catalog);
        let report = present::files::report(&catalog, &needed);
        match self.format {
            Plain::Json => output::print(output::Format::Json, &report)?,
            Plain::Table => {
                output::plain(|out| {
                    needed
                        .files
                        .iter()
                        .try_for_each(|(path, _)| writeln!(out, "{}", for_tar(path)))
                })?;
                let totals = Report {
                    tables: Vec::new(),
                    ..report
                };
                _ = render::terminal::write(&totals, output::width(), &mut io::stderr());
            }
        }
        Ok(if catalog.unreadable.is_empty() {
            Exit::Clean
        } else {
            Exit::Failed
        })
    }
}

/// tar takes a line that starts with a dash for an option, and undoes C's escapes. Those also carry
/// the bytes of a name that is not UTF-8.
fn for_tar(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut line = String::from(if matches!(bytes, [b'-' | b' ', ..]) {
        "./"
    } else {
        ""
    });
    let escaped = |byte: u8| format!("\\{byte:03o}");
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                std::path::MAIN_SEPARATOR => line.push('/'),
                _ if c == '\\' || c.is_ascii_control() => line += &escaped(c as u8),
                _ => line.push(c),
            }
        }
        line.extend(chunk.invalid().iter().map(|&byte| escaped(byte)));
    }
    line
}
