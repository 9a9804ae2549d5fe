//! Open, hanging, late and split transactions.

use super::*;

impl Aftermath {
    pub fn check_open_transactions(&self, triage: &Value) -> Result<()> {
        let mut firsts = BTreeMap::new();
        for (index, record) in self
            .history
            .written
            .iter()
            .enumerate()
            .filter(|(_, record)| record.outcome == Outcome::Open)
        {
            firsts
                .entry((&record.partition, record.session.producer_id))
                .or_insert((index, record));
        }
        let expected = |hangs: bool, landed_by: usize| -> Rows {
            let firsts = firsts.values().filter(|(index, record)| {
                self.history.hangs(record) == hangs && *index < landed_by
            });
            firsts.map(|(_, record)| place(record)).collect()
        };
        let found = |verdicts: &[&str]| {
            let open = rows(&triage["open_transactions"])
                .iter()
                .filter(|row| row["topic"] != "__consumer_offsets");
            project(
                open.filter(|row| verdicts.iter().any(|verdict| row["verdict"] == *verdict)),
                &["topic", "partition", "first_offset"],
            )
        };
        agree(
            "open transactions",
            &found(&["open"]),
            &expected(false, usize::MAX),
        )?;
        agree(
            "transactions without an owner",
            &found(&["hanging", "unconfirmed"]),
            &expected(true, usize::MAX),
        )?;
        between(
            "hanging transactions",
            &found(&["hanging"]),
            &expected(true, self.facts.settled),
            &expected(true, usize::MAX),
        )
    }

    /// Those that the producer's next transaction took over, unless it aborted too.
    pub fn swallowed(&self) -> impl Iterator<Item = &Written> {
        self.records(|record| {
            record.is_late && record.outcome != Outcome::Aborted && !self.history.hangs(record)
        })
    }

    pub fn check_late_writes(&self, triage: &Value) -> Result<()> {
        let found = findings(triage, "late-write").flat_map(|finding| {
            rows(&finding["evidence"])
                .iter()
                .map(|it| json!([finding["topic"], finding["partition"], it["offset"]]).to_string())
        });
        // The ABORT marker lies just before it.
        let provable = self.swallowed().filter(
            |Written {
                 partition, offset, ..
             }| {
                self.facts.stamped.contains(&(partition.clone(), *offset))
                    && *offset > self.log(partition, "log_start_offset")
            },
        );
        between(
            "late writes",
            &found.collect(),
            &provable.map(place).collect(),
            &self.swallowed().map(place).collect(),
        )
    }

    /// The first records of those that were aborted by hand in one partition, and then committed.
    pub fn split(&self) -> impl Iterator<Item = &Written> {
        let has_committed = |id, nth: usize| {
            self.history.ends.get(id).and_then(|ends| ends.get(nth)) == Some(&End::Commit)
        };
        self.facts
            .usurped
            .iter()
            .filter(move |(_, id, nth)| has_committed(id, *nth))
            .map(|(first, ..)| first)
    }

    pub fn check_split_transactions(&self, triage: &Value) -> Result<()> {
        let partition =
            |first: &Written| json!([first.partition.topic, first.partition.partition]).to_string();
        let provable = self.split().filter(|first| {
            !first.is_late && first.offset >= self.log(&first.partition, "log_start_offset")
        });
        let found = project(
            findings(triage, "split-transaction"),
            &["topic", "partition"],
        );
        between(
            "split transactions",
            &found,
            &provable.map(partition).collect(),
            &self.split().map(partition).collect(),
        )
    }
}
