//! Batches whose CRC holds and whose fields are absurd reach every analyzer, and none may panic.

use std::fs;

use eos::internals::analyze::Inspection;
use eos::internals::analyze::duplicates::Query;
use eos::internals::checks::{groups, producers, triage, txns};
use eos::internals::format::{Batch, ProducerId};
use eos::internals::log::Catalog;
use eos::internals::report::Report;

use crate::support::{data, scratch_copy};

/// The position and size of each header field but the length, the magic and the CRC.
const FIELDS: [(usize, usize); 10] = [
    (0, 8),
    (12, 4),
    (21, 2),
    (23, 4),
    (27, 8),
    (35, 8),
    (43, 8),
    (51, 2),
    (53, 4),
    (57, 4),
];

fn distort(segment: &mut [u8], random: &mut fastrand::Rng) {
    let mut rest = segment;
    while let Ok(size) = Batch::parse(rest).map(|batch| batch.bytes.len()) {
        let batch = rest.split_off_mut(..size).unwrap();
        if random.u8(..8) == 0 {
            let in_records = (random.usize(61..size.max(69) - 7), 8);
            let (at, width) = if random.u8(..3) == 0 && size > 69 {
                in_records
            } else {
                FIELDS[random.usize(..FIELDS.len())]
            };
            let number = [i64::MAX, i64::MIN, -1, 0, 1, random.i64(..)][random.usize(..6)];
            batch[at..at + width].copy_from_slice(
                &if (0..2).contains(&number) {
                    number << (64 - 8 * width)
                } else {
                    number
                }
                .to_be_bytes()[..width],
            );
            let crc = Batch::parse(batch).unwrap().computed_crc();
            batch[17..21].copy_from_slice(&crc.to_be_bytes());
        }
    }
}

#[test]
fn absurd_fields_give_a_report_in_every_format() {
    for seed in 0..15 {
        let case =
            ["hanging", "transactions", "diverged", "resend", "consumers"][seed as usize % 5];
        let (copy, mut random) = (scratch_copy(&data(case)), fastrand::Rng::with_seed(seed));
        let files = walkdir::WalkDir::new(copy.path())
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        for path in
            files.filter(|path| path.extension().is_some_and(|extension| extension == "log"))
        {
            let mut bytes = fs::read(&path).unwrap();
            distort(&mut bytes, &mut random);
            fs::write(path, bytes).unwrap();
        }
        let checks: [fn(&mut Inspection) -> anyhow::Result<Report>; 5] = [
            |inspection| Ok(triage::check(inspection, Query::default())?.report),
            |inspection| {
                Ok(triage::check(
                    inspection,
                    Query {
                        key: "order_id".parse().ok(),
                        ..Query::default()
                    },
                )?
                .report)
            },
            |inspection| txns::check(inspection, None),
            |inspection| producers::check(inspection, Some(ProducerId(0))),
            |inspection| groups::check(inspection, None),
        ];
        let mut reports = 0;
        for check in checks {
            let Ok(catalog) = Catalog::open(&[copy.path().into()], Default::default(), 1) else {
                continue;
            };
            let Ok(mut report) = check(&mut Inspection {
                catalog,
                is_illustrated: true,
                ..Default::default()
            }) else {
                continue;
            };
            report.rank();
            eos::internals::render::json::write(&report, &mut Vec::new()).unwrap();
            eos::internals::render::terminal::write(&report, 80, &mut Vec::new()).unwrap();
            eos::internals::render::html::write(&report, "triage", &mut Vec::new()).unwrap();
            reports += 1;
        }
        assert!(reports >= 2, "seed {seed}");
    }
}
