//! Tight limits on memory and open files change no result.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::eos;
use crate::support::{Run, data};

fn under(limit: &str, path: &std::path::Path) -> Run {
    let script = format!("ulimit {limit} && exec \"$0\" triage \"$1\" --threads 16");
    Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_eos")])
        .arg(path)
        .output()
        .unwrap()
        .into()
}

#[test]
fn few_files_and_little_memory_give_the_same_report() {
    let expected = eos!["triage", data("cluster")].stdout;
    for limit in ["-n 10", "-d 40000"] {
        assert_eq!(under(limit, &data("cluster")).stdout, expected, "{limit}");
    }
}

#[test]
fn running_out_of_memory_is_a_clear_failure() {
    let (mut disk, mut batch) = (
        super::disk::Disk::new(),
        eos::internals::format::BatchBuilder::default().codec(eos::internals::format::Codec::Zstd),
    );
    batch.push(0, None, Some(&vec![0; 48 << 20]), &[]);
    disk.append("orders-0", batch.build());
    let run = under("-d 40000", disk.path());
    assert!(
        run.code == 2 && run.stderr.contains("out of memory"),
        "{}",
        run.stderr
    );
}
