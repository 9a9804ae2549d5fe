//! Runs each design of a consumer through each mishap, as a group of its own, and judges it by its
//! table and its charges.

mod service;

use serde_json::Map;
use service::{Counts, DESIGNS, Design, MISHAPS, Mishap, Service};

use super::*;
use crate::report::Table;
use crate::row;

pub const SCENARIO: Scenario = Scenario {
    name: "crash-matrix",
    summary: "Five designs of a consumer, each crashed at five moments",
    tuning: Tuning::None,
    play,
};

const ORDERS: &str = "orders";
/// The same orders, with one of them twice.
const RESENT: &str = "orders-resent";

struct Cell {
    design: &'static Design,
    mishap: &'static Mishap,
    service: Service,
    table: Mismatches,
    outside: Mismatches,
}

/// The orders that did not take effect exactly once.
#[derive(serde::Serialize)]
struct Mismatches {
    lost: Vec<String>,
    duplicated: Vec<String>,
    pending: u64,
}

fn play(plan: &Plan) -> Result<Story> {
    let mut stage = plan.stage(&[ORDERS, RESENT])?;
    let orders = stage.payments(6);
    let victim = stage.random.usize(1..orders.len() - 1);
    let mut shop = Producer::start(&mut stage, "shop", Guarantee::Idempotent)?;
    shop.send(&mut stage, &first(ORDERS), &orders)?;
    stage.offstage(|stage| {
        [&orders[..=victim], &orders[victim..]]
            .iter()
            .try_for_each(|part| shop.send(stage, &first(RESENT), part))
    })?;
    stage.tell(
        "shop",
        format!(
            "writes the same to {RESENT}, with {} twice",
            orders[victim].order_id
        ),
    );
    stage.tell(
        "consumer",
        "for each order, inserts a row in its table and charges a card through an outside API",
    );

    let mut cells = Vec::new();
    let mut audits = Map::new();
    let mut outside_audits = Map::new();
    for mishap in &MISHAPS {
        let (verb, topic) = if mishap.is_crash() {
            ("crashes ", ORDERS)
        } else {
            ("", RESENT)
        };
        stage.tell(
            "consumer",
            format!("({}) {verb}{}", mishap.name, mishap.description),
        );
        for design in &DESIGNS {
            let group = format!("{}-{}", design.name, mishap.name.to_lowercase());
            let service = stage.offstage(|stage| {
                Service::run(
                    stage,
                    &group,
                    &first(topic),
                    design,
                    mishap,
                    &orders[victim],
                )
            })?;
            export_orders(&stage, &format!("tables/{group}.csv"), &service.rows)?;
            export_orders(&stage, &format!("charges/{group}.csv"), &service.charges)?;
            let [table, outside] =
                [&service.rows, &service.charges].map(|effects| Mismatches::new(&orders, effects));
            audits.insert(group.clone(), json!(table));
            outside_audits.insert(group, json!(outside));
            cells.push(Cell {
                design,
                mishap,
                service,
                table,
                outside,
            });
        }
    }
    stage.note("audit", audits.into());
    stage.note("audit_outside", outside_audits.into());
    conclude(&mut stage, &cells);
    stage.finish(Ending::Stop)
}

fn conclude(stage: &mut Stage, cells: &[Cell]) {
    let is_safe = |design: &&Design| {
        of(design, cells).all(|cell| matches!(cell.outcome(), "delayed" | "exactly once"))
    };
    let safe = words::list(
        DESIGNS.iter().filter(is_safe).map(|design| design.name),
        DESIGNS.len(),
    );
    stage.explain(
        format!(
            "only {safe} never loses or repeats anything. A dash marks a moment that the \
                design does not have."
        ),
        "the offset, the table and the API commit separately, and a crash can fall \
            between any two. Committing the offset first loses, and committing it last \
            repeats. An inbox, which notes the message id in the row's own transaction, \
            protects the table. An outbox also remembers the call to make. Neither can \
            know whether a call went through.",
        "commit the offset last, keep an inbox, and give the API the message id as \
            an idempotency key (inbox-key). An outbox's relay needs that key too.",
    );
    stage.story.tables = vec![matrix(cells), totals(cells)];
    for (purpose, file, group) in [
        ("a lost row", "tables", "commit-first-d"),
        ("a repeated row", "tables", "commit-last-c"),
        ("a repeated charge", "charges", "inbox-e"),
        (
            "the same crash with a key; every cell has such files",
            "charges",
            "inbox-key-e",
        ),
    ] {
        let sink = format!("--sink-file ./{file}/{group}.csv --group {group}");
        stage.show(
            purpose,
            &format!("audit ./data --key order_id --source-topic {ORDERS} {sink}"),
        );
    }
}

impl Mismatches {
    fn new(orders: &[Payment], effects: &[Payment]) -> Self {
        let count = |order: &Payment| {
            effects
                .iter()
                .filter(|effect| effect.order_id == order.order_id)
                .count()
        };
        let those = |is_wanted: fn(usize) -> bool| {
            orders
                .iter()
                .filter(|order| is_wanted(count(order)))
                .map(|order| order.order_id.clone())
                .collect()
        };
        Self {
            lost: those(|count| count == 0),
            duplicated: those(|count| count > 1),
            pending: 0,
        }
    }
}

impl Cell {
    /// The gravest that applies.
    fn outcome(&self) -> &'static str {
        if !self.table.lost.is_empty() || !self.outside.lost.is_empty() {
            "lost"
        } else if !self.table.duplicated.is_empty() {
            "duplicated"
        } else if !self.outside.duplicated.is_empty() {
            "duplicated outside"
        } else if self.service.left_work_undone == Some(true) {
            "delayed"
        } else {
            "exactly once"
        }
    }

    fn has_happened(&self) -> bool {
        !self.mishap.is_crash() || self.service.left_work_undone.is_some()
    }
}

fn of<'a>(design: &Design, cells: &'a [Cell]) -> impl Iterator<Item = &'a Cell> {
    let name = design.name;
    cells.iter().filter(move |cell| cell.design.name == name)
}

fn matrix(cells: &[Cell]) -> Table {
    const COLUMNS: &[&str; 6] = &[
        "mishap",
        "commit_first",
        "commit_last",
        "inbox",
        "inbox_key",
        "outbox",
    ];
    let rows = cells.as_chunks::<{ DESIGNS.len() }>().0.iter().map(|row| {
        let [a, b, c, d, e] = row
            .each_ref()
            .map(|cell| cell.has_happened().then(|| cell.outcome()));
        row![row[0].mishap.name, a, b, c, d, e]
    });
    let shown = &[
        "mishap:",
        "commit_first:commit-first",
        "commit_last:commit-last",
        "inbox",
        "inbox_key:inbox-key",
        "outbox",
    ];
    Table::listed("matrix", COLUMNS, rows).showing(shown)
}

/// The five counts, summed for each design.
fn totals(cells: &[Cell]) -> Table {
    const COLUMNS: &[&str; 6] = &[
        "design",
        "duplicate_deliveries",
        "duplicate_skips",
        "ack_failures",
        "duplicate_side_effects",
        "failed_transactions",
    ];
    let rows = DESIGNS.iter().map(|design| {
        let sum = |count: fn(&Counts) -> u64| {
            of(design, cells)
                .map(|cell| count(&cell.service.counts))
                .sum::<u64>()
        };
        row![
            design.name,
            sum(|counts| counts.duplicate_deliveries),
            sum(|counts| counts.duplicate_skips),
            sum(|counts| counts.ack_failures),
            sum(|counts| counts.duplicate_side_effects),
            sum(|counts| counts.failed_transactions),
        ]
    });
    Table::listed("counts", COLUMNS, rows).showing(COLUMNS)
}
