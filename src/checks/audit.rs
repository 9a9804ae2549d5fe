//! `eos audit`.

use anyhow::Result;

use crate::analyze::Inspection;
use crate::analyze::audit::{self, Audit, Input, Query, Side};
use crate::log::Coverage;
use crate::payload::{Schemas, Unreadable};
use crate::present::{self, Scene};
use crate::report::Report;

/// `sink_cluster` holds the sink topic, if `inspection` does not.
pub fn check(
    inspection: &mut Inspection,
    mut sink_cluster: Option<&mut Inspection>,
    mut query: Query,
) -> Result<(Report, audit::Totals)> {
    let mut audit = audit::run(inspection, sink_cluster.as_deref_mut(), &mut query)?;
    let sink_cluster = sink_cluster.as_deref();
    ensure_key_occurs(&audit.source, inspection, &query.schemas)?;
    let holds_sink = sink_cluster.unwrap_or(inspection);
    ensure_key_occurs(&audit.sink, holds_sink, &query.schemas)?;
    let report = report(inspection, sink_cluster, &mut audit)?;
    Ok((report, audit.totals))
}

fn report(
    inspection: &Inspection,
    sink_cluster: Option<&Inspection>,
    audit: &mut Audit,
) -> Result<Report> {
    let rows = audit.rows.take();
    let coverage = Coverage::new(&inspection.catalog, &audit.histories);
    let sink_coverage = sink_cluster
        .zip(audit.sink_histories.as_ref())
        .map(|(cluster, histories)| Coverage::new(&cluster.catalog, histories));
    let view = present::audit::View {
        audit,
        inspection,
        coverage: &coverage,
        sink_cluster: sink_cluster.zip(sink_coverage.as_ref()),
    };
    let mut report = view.report(rows);
    if let Some((_, coverage)) = view.sink_cluster {
        report = present::audit::conclude_sink_cluster(coverage, report)?;
    }
    if inspection.catalog.partitions.is_empty() {
        return Ok(report);
    }
    let report = present::conclude(&coverage, report)?;
    let scene = Scene {
        audit: Some(audit),
        ..Scene::default()
    };
    Ok(scene.illustrate(inspection, &coverage, report))
}

/// A key that no record has is a mistake in the command, and no loss.
fn ensure_key_occurs(side: &Side, cluster: &Inspection, schemas: &Schemas) -> Result<()> {
    let Input::Topic { name, key } = &side.input else {
        return Ok(());
    };
    let mut reasons = side.keyless.keys();
    if side.has_keys || reasons.all(|reason| *reason == Unreadable::Tombstone) {
        return Ok(());
    }
    let catalog = &cluster.catalog;
    let reasons = side.keyless.keys().copied().collect();
    Err(
        present::duplicates::absent_key(catalog, schemas, key, name, reasons)
            .context(format!("in {name}")),
    )
}
