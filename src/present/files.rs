//! The files that a question needs, as tables.

use crate::analyze::files::Needed;
use crate::log::Catalog;
use crate::report::{NotCovered, Report, Table, words};
use crate::row;

pub fn report(catalog: &Catalog, needed: &Needed<'_>) -> Report {
    let mut report = Report::default();
    for (replica, start) in &needed.cuts {
        let message = format!(
            "{} below offset {start}, where a first copy of a duplicate may lie",
            replica.name()
        );
        let partition = replica.partition;
        let line = NotCovered::new(message).at(&partition.topic, partition.index);
        report.not_covered.push(line);
    }
    for (path, error) in &catalog.unreadable {
        let message = format!("{} ({error})", path.display());
        report.not_covered.push(NotCovered::new(message));
    }

    let files = &needed.files;
    let bytes = files.iter().map(|(_, size)| size).sum::<u64>();
    let count = words::count(files.len() as u64, "file");
    report
        .summary
        .push(format!("{count}, {}.", words::bytes(bytes)));
    let rows = files
        .iter()
        .map(|(path, size)| row![path.display().to_string(), *size]);
    report.tables = vec![
        Table::listed("files", &["path", "bytes"], rows),
        Table::listed("total", &["files", "bytes"], [row![files.len(), bytes]]),
    ];
    report
}
