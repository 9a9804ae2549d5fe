//! The groups, and what reached settlement's table.

use super::*;

impl Aftermath {
    pub fn check_groups(&self, triage: &Value) -> Result<()> {
        let having = |column: &'static str| {
            rows(&triage["groups"])
                .iter()
                .filter(move |row| !row[column].is_null())
        };
        let expected = self.cluster("groups").iter().map(|row| {
            let (partition, offset) =
                (partition_of(row), row["committed_offset"].as_i64().unwrap());
            let behind = self.records(|record| {
                record.partition == partition && record.offset >= offset && record.is_delivered()
            });
            json!([
                row["group"],
                row["partition"],
                self.log(&partition, "high_watermark") - offset,
                behind.count()
            ])
            .to_string()
        });
        agree(
            "lag",
            &project(
                having("committed_offset"),
                &["group", "partition", "lag", "records_behind"],
            ),
            &expected.collect(),
        )?;
        let pending = self
            .facts
            .pending
            .iter()
            .map(|(partition, (offset, ..))| json!([partition.partition, offset]).to_string());
        agree(
            "pending offsets",
            &project(having("pending_offset"), &["partition", "pending_offset"]),
            &pending.collect(),
        )?;
        let rewinds: u64 = findings(triage, "group-rewound")
            .filter_map(|finding| finding["count"].as_u64())
            .sum();
        ensure!(
            rewinds == self.facts.rewinds,
            "{rewinds} rewinds are reported, of {}",
            self.facts.rewinds
        );
        Ok(())
    }

    /// Audits settlement's table, if it has one.
    pub fn check_audit(&self, inspection: &mut Inspection) -> Result<Value> {
        let commits = self
            .cluster("groups")
            .iter()
            .filter(|row| row["group"] == SETTLEMENT);
        let commits: BTreeMap<_, _> = commits
            .map(|row| (partition_of(row), row["committed_offset"].as_i64().unwrap()))
            .collect();
        let events = self.history.copies(PAYMENTS, Written::is_delivered);
        if commits.is_empty() || events.is_empty() || self.facts.table.is_empty() {
            return Ok(Value::Null);
        }
        let path = self.data.with_file_name("table.csv");
        std::fs::write(
            &path,
            format!("order_id\n{}\n", self.facts.table.join("\n")),
        )?;
        let source = audit::Input::Topic {
            name: PAYMENTS.into(),
            key: by_order().key.unwrap(),
        };
        let sink = audit::Input::File {
            path,
            key: "order_id".into(),
        };
        let query = audit::Query::new(source, sink, Some(SETTLEMENT.into()));
        let report = as_json(crate::checks::audit::check(inspection, None, query)?.0)?;

        let orders = events
            .keys()
            .copied()
            .chain(self.facts.table.iter().map(String::as_str));
        let expected = orders.filter_map(|order| {
            let is_consumed = |copy: &&Written| commits.get(&copy.partition) > Some(&copy.offset);
            let status = match (
                events.get(order),
                self.facts.table.iter().filter(|row| *row == order).count(),
            ) {
                (_, 2..) => "duplicated",
                (Some(_), 1) => return None,
                (None, 1) => "unexpected",
                (Some(copies), _) if copies.iter().any(is_consumed) => "lost",
                _ => "pending",
            };
            Some(json!([order, status]).to_string())
        });
        agree(
            "the audit",
            &project(rows(&report["keys"]), &["key", "status"]),
            &expected.collect(),
        )?;
        Ok(report)
    }
}
