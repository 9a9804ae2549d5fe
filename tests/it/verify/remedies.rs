//! Each damaged file has its own remedy, and each segment one. `interop/checks/remedies*.py` follow
//! them on real Kafka.

use std::fs;
use std::path::Path;

use eos::internals::analyze::Inspection;
use eos::internals::checks;
use eos::internals::format::checkpoint::{LEADER_EPOCHS, LOG_START_OFFSETS, PARTITION_METADATA};
use eos::internals::format::{Batch, assign_offset};
use eos::internals::log::Catalog;
use eos::internals::source::{Scope, directory};

use super::log::{LEADER_EPOCH, Log, NOW, Placed};
use super::{Edit, assert_clean, numbered, only, verdicts, verify};
use crate::eos;
use crate::support::{data, scratch_copy, testdata};

fn flip(placed: &Placed, byte: usize) -> Edit {
    Edit::new(&placed.file, |bytes| {
        bytes[placed.bytes.start + byte] ^= 0x40
    })
}

fn commands(path: &Path) -> Vec<String> {
    let findings = verify(path).findings.into_iter();
    findings.flat_map(|finding| finding.commands).collect()
}

/// Returns whether the command succeeded.
#[cfg(unix)]
fn follow(command: &str, save: Option<&Path>) -> bool {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", command]).env_remove("SAVE");
    shell.envs(save.map(|folder| ("SAVE", folder)));
    shell.output().unwrap().status.success()
}

#[cfg(unix)]
#[test]
fn one_command_keeps_every_sound_batch_of_a_segment_and_runs_once() {
    let log = Log::stopped();
    let segment = log.file(12, "log");
    let sound = fs::read(&segment).unwrap();
    let _damage = [
        flip(&log.batches[4], 70),
        flip(&log.batches[6], 6),
        Edit::new(&log.file(12, "index"), |bytes| bytes.truncate(11)),
    ];
    let damaged = fs::read(&segment).unwrap();
    assert_eq!(
        verdicts(&verify(log.root())),
        [
            "warning[corrupt-index]",
            "error[corrupt-batch]",
            "error[offset-regression]"
        ]
    );
    let [command] = &commands(log.root())[..] else {
        panic!("{:#?}", commands(log.root()))
    };
    let save = tempfile::tempdir().unwrap();
    assert!(!follow(command, None));
    assert_eq!(fs::read(&segment).unwrap(), damaged);
    assert!(follow(command, Some(save.path())));
    assert!(!follow(command, Some(save.path())));
    assert_eq!(
        fs::read(&segment).unwrap(),
        sound[log.batches[5].bytes.start..]
    );
    assert!(!log.file(12, "index").exists());
    let saved = save
        .path()
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert_eq!(fs::read(numbered(&saved, 12, "log")).unwrap(), damaged);
}

#[test]
fn a_suspected_fault_gets_no_command() {
    let log = Log::live();
    let _cut = Edit::new(&log.file(24, "log"), |bytes| {
        bytes.truncate(bytes.len() - 9)
    });
    assert!(
        only(log.root(), "warning[corrupt-batch]?")
            .commands
            .is_empty()
    );
}

#[test]
fn an_index_is_rebuilt_only_where_the_broker_would_replay_no_damage() {
    let log = Log::stopped();
    let _index = Edit::new(&log.file(0, "index"), |bytes| bytes.truncate(11));
    assert!(commands(log.root())[0].contains("*index"));
    let _reused_offsets = Edit::new(&log.file(36, "log"), |bytes| {
        for placed in &log.batches[14..] {
            let offset = placed.offsets.start - 2;
            assign_offset(&mut bytes[placed.bytes.clone()], offset, LEADER_EPOCH);
        }
    });
    assert!(
        commands(log.root())
            .iter()
            .all(|command| command.starts_with("eos dump"))
    );
}

#[test]
fn damage_that_may_hold_a_marker_is_only_exported() {
    let copy = scratch_copy(&data("hanging"));
    let directory = copy.path().join("payments-0");
    let file = numbered(&directory, 47, "log");
    let mut end = 0;
    let mut markers = 0;
    for batch in Batch::all(&fs::read(&file).unwrap()) {
        end += batch.bytes.len();
        let _flip = Edit::new(&file, |bytes| bytes[end - 2] ^= 1);
        let finding = only(&directory, "error[corrupt-batch]");
        assert_eq!(
            finding.commands[0].starts_with("eos dump"),
            batch.header.is_control()
        );
        markers += usize::from(batch.header.is_control());
    }
    assert!(markers > 0);
}

#[test]
fn a_replica_is_fetched_again_only_if_another_broker_has_it_whole() {
    let [damaged, other] = [Log::stopped(), Log::stopped()];
    let _flip = flip(&damaged.batches[5], 70);
    let first_command = |command: &str, other_node: i32| {
        fs::write(damaged.root().join("meta.properties"), "node.id=1\n").unwrap();
        fs::write(
            other.root().join("meta.properties"),
            format!("node.id={other_node}\n"),
        )
        .unwrap();
        let run = eos!(command, damaged.root(), other.root(), "--format", "json");
        let findings = run.findings("corrupt-batch");
        findings[0]["commands"][0]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    };
    assert!(first_command("verify", 2).starts_with("kafka-topics.sh"));
    assert!(first_command("verify", 1).contains("head -c"));
    let _elsewhere = flip(&other.batches[9], 70);
    assert!(first_command("verify", 2).contains("head -c"));
}

#[test]
fn a_torn_batch_after_a_clean_stop_is_an_error() {
    for (log, verdict) in [
        (Log::live(), "note[torn-tail]"),
        (Log::stopped(), "error[torn-tail]"),
    ] {
        let keep = log.batches[13].bytes.start + 70;
        let _cut = Edit::new(&log.file(36, "log"), |bytes| bytes.truncate(keep));
        let finding = only(log.root(), verdict);
        let is_error = verdict.starts_with("error");
        assert_eq!(finding.message.contains("offsets 39-47"), is_error);
        assert_eq!(finding.commands.len(), usize::from(is_error));
    }
}

#[cfg(unix)]
#[test]
fn the_topic_id_and_the_leader_epochs_are_written_again_as_kafka_wrote_them() {
    let copy = scratch_copy(&data("resend"));
    let metadata = copy.path().join("payments-0").join(PARTITION_METADATA);
    let epochs = copy.path().join("payments-0").join(LEADER_EPOCHS);
    let other_character =
        |bytes: &mut Vec<u8>| bytes[25] = if bytes[25] == b'A' { b'B' } else { b'A' };
    let damages: [(&Path, &dyn Fn() -> Edit, &str); 4] = [
        (
            &metadata,
            &|| Edit::replace(&metadata, "\0\0"),
            "error[corrupt-checkpoint]",
        ),
        (
            &metadata,
            &|| Edit::new(&metadata, other_character),
            "error[corrupt-checkpoint]",
        ),
        (
            &metadata,
            &|| Edit::remove(&metadata),
            "error[corrupt-checkpoint]?",
        ),
        (
            &epochs,
            &|| Edit::replace(&epochs, "\0\0"),
            "error[corrupt-checkpoint]",
        ),
    ];
    for (file, damage, verdict) in damages {
        let written = fs::read_to_string(file).unwrap();
        let _edit = damage();
        assert!(follow(&only(copy.path(), verdict).commands[0], None));
        assert_eq!(fs::read_to_string(file).unwrap().trim(), written.trim());
    }
    let _small_files_left_out = [Edit::remove(&metadata), Edit::remove(&epochs)];
    assert_clean(copy.path());
}

#[test]
fn a_tiered_partition_never_loses_its_leader_epochs() {
    let copy = scratch_copy(&testdata("damaged/tiered"));
    assert_clean(copy.path());
    let file = copy.path().join("tiered-0").join(LEADER_EPOCHS);
    for (text, verdict) in [
        ("\0", "error[corrupt-checkpoint]"),
        ("", "error[corrupt-checkpoint]?"),
    ] {
        let _edit = Edit::replace(&file, text);
        let finding = only(copy.path(), verdict);
        assert!(
            finding.commands[0].starts_with(r"printf '0\n1\n0 0\n'"),
            "{finding:?}"
        );
    }
    // These batches have a later epoch, and nothing says what lies before them.
    let log = Log::stopped();
    log.delete_segment(0);
    let _edit = Edit::replace(&log.directory.join(LEADER_EPOCHS), "\0");
    let finding = only(log.root(), "error[corrupt-checkpoint]");
    assert!(finding.commands.is_empty() && finding.next_step.contains("from a replica"));
}

#[test]
fn says_what_a_lost_log_start_and_a_damaged_kraft_log_cost() {
    let copy = scratch_copy(&data("resend"));
    let starts = Edit::replace(&copy.path().join(LOG_START_OFFSETS), "\0");
    assert!(
        only(copy.path(), "error[corrupt-checkpoint]")
            .next_step
            .contains("served again")
    );
    drop(starts);
    let file = numbered(&copy.path().join("__cluster_metadata-0"), 0, "log");
    let _flip = Edit::new(&file, |bytes| bytes[70] ^= 1);
    let finding = only(copy.path(), "error[corrupt-batch]");
    assert!(
        finding
            .next_step
            .contains("even after a clean stop, truncates")
    );
    assert!(
        finding
            .commands
            .iter()
            .all(|command| command.starts_with("eos dump"))
    );
}

#[test]
fn a_command_that_skips_old_batches_judges_no_index_and_prints_no_repair() {
    let log = Log::stopped();
    let report = || {
        let paths = vec![log.root().to_owned()];
        let mut listing =
            directory::open(&Default::default(), &paths, &Scope::default(), 1).unwrap();
        directory::skip_older(&mut listing.replicas, NOW + 7, true, 1);
        let catalog = Catalog::new(listing, Scope::default(), 1).unwrap();
        checks::verify::check(&mut Inspection {
            catalog,
            paths,
            ..Default::default()
        })
        .unwrap()
    };
    assert_eq!(verdicts(&report()), [""; 0]);
    let _flip = flip(&log.batches[13], 70);
    assert!(report().findings[0].commands.is_empty());
}
