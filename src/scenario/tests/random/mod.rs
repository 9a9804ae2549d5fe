//! Seeded random runs, in which the analyzers must report exactly what happened.
//!
//! `EOS_SEEDS=1000..5000 cargo test random::` tries others. A run that differs leaves its files and its story.

mod judge;
mod world;

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;

use crate::broker::{Settings, TopicPartition};
use crate::scenario::{Ending, Guarantee, Producer, Stage};
use anyhow::Result;
use judge::Aftermath;
use world::World;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("EOS_SEEDS") else {
        return usual;
    };
    let (from, to) = range.split_once("..").expect("EOS_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// `between` is called after each step.
fn play(out: &Path, seed: u64, is_clean: bool, mut between: impl FnMut()) -> Result<Aftermath> {
    let mut world = World::open(out, seed, is_clean)?;
    let (steps, last_steps) = (world.stage.random.u8(20..70), world.stage.random.u8(..15));
    for step in 0..steps + last_steps {
        if step == steps && world.stage.random.u8(..4) > 0 {
            world.settle()?;
        }
        world = world.step(step < steps)?;
        between();
    }
    let World {
        mut stage, facts, ..
    } = world;
    let (history, now) = (stage.history.clone(), stage.now);
    let ending = if stage.random.bool() {
        Ending::Stop
    } else {
        Ending::Kill
    };
    let steps = stage.finish(ending)?.steps;
    let story = steps
        .iter()
        .map(|step| format!("{:>9} {} {}\n", step.elapsed_ms, step.actor, step.action));
    fs::write(out.join("story.txt"), story.collect::<String>())?;
    let data = out.join("data");
    Ok(Aftermath {
        seed,
        truth: serde_json::from_slice(&fs::read(data.with_file_name("truth.json"))?)?,
        data,
        history,
        facts,
        now,
    })
}

/// Fails with every seed that differs.
fn for_each_seed(usual: Range<u64>, mut run: impl FnMut(&Path, u64) -> Result<()>) {
    let differences = seeds(usual).filter_map(|seed| {
        let out = tempfile::tempdir().unwrap();
        let difference = run(out.path(), seed).err()?;
        Some(format!(
            "seed {seed} in {}: {difference:#}",
            out.keep().display()
        ))
    });
    let differences: Vec<_> = differences.collect();
    assert!(
        differences.is_empty(),
        "{} runs differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
}

/// Each of `wanted` must happen in some run, or the runs would prove nothing about it.
fn judge_all(usual: Range<u64>, is_clean: bool, wanted: &[&str]) {
    let mut happened = BTreeSet::new();
    for_each_seed(usual, |out, seed| {
        let aftermath = play(out, seed, is_clean, || ())?;
        happened.extend(aftermath.judge(is_clean)?);
        Ok(())
    });
    let missing: Vec<_> = wanted
        .iter()
        .filter(|event| !happened.contains(**event))
        .collect();
    assert!(missing.is_empty(), "in no run: {missing:?}");
}

#[test]
fn clean_runs_raise_nothing() {
    judge_all(
        0..100,
        true,
        &[
            "open",
            "aborted-copy-visible",
            "pending-offset-commit",
            "pending",
            "fencings",
            "timeouts",
        ],
    );
}

#[test]
fn faulty_runs_raise_exactly_what_happened() {
    let causes = [
        "retry",
        "no-producer-id",
        "new-producer-id",
        "epoch-bump",
        "same-session",
    ];
    let alarms = [
        "hanging-transaction",
        "late-write",
        "split-transaction",
        "group-rewound",
        "commit-below-log-start",
    ];
    judge_all(
        100..260,
        false,
        &[&causes[..], &alarms, &["lost", "duplicated"]].concat(),
    );
}

/// Each file and directory of a running broker is copied at a moment of its own.
#[test]
fn a_slow_copy_of_a_clean_run_shows_no_error() {
    for_each_seed(260..300, |out, seed| {
        let (data, copy, mut random) = (
            out.join("data"),
            out.join("copy"),
            fastrand::Rng::with_seed(seed),
        );
        let copy_some = |random: &mut fastrand::Rng, one_in: u8| {
            for entry in fs::read_dir(&data).unwrap().map(Result::unwrap) {
                let to = copy.join(entry.file_name());
                if random.u8(..one_in) == 0 && !to.exists() {
                    copy_entry(&entry.path(), &to);
                }
            }
        };
        fs::create_dir(&copy)?;
        play(out, seed, true, || copy_some(&mut random, 50))?;
        copy_some(&mut random, 1);
        judge::no_error(&copy)
    });
}

#[test]
fn a_write_is_not_late_for_transactions_that_follow_the_copy_of_its_partition() -> Result<()> {
    let out = tempfile::tempdir()?;
    let (live, early) = (
        out.path().join("data/payments-0"),
        out.path().join("payments-0"),
    );
    let mut stage = Stage::open(
        out.path().into(),
        "data",
        1,
        Settings {
            transaction_version: 1,
            ..Settings::default()
        },
    )?;
    stage.create_topic(
        "payments",
        1,
        &[("message.timestamp.type", "LogAppendTime")],
    )?;
    let mut producer = Producer::start(&mut stage, "billing", Guarantee::Transactional)?;
    for (round, pause) in [0, 120_000, 0].into_iter().enumerate() {
        let payments = stage.payments(1);
        producer.send(&mut stage, &TopicPartition::new("payments", 0), &payments)?;
        if round == 1 {
            copy_entry(&live, &early);
        }
        producer.abort(&mut stage)?;
        stage.wait(pause)?;
    }
    fs::remove_dir_all(&live)?;
    fs::rename(early, live)?;
    judge::no_error(&out.path().join("data"))
}

fn copy_entry(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir(to).unwrap();
        fs::read_dir(from)
            .unwrap()
            .map(Result::unwrap)
            .for_each(|file| copy_entry(&file.path(), &to.join(file.file_name())));
    } else {
        fs::copy(from, to).unwrap();
    }
}
