//! Logs as people bring them.

mod archives;
mod copies;
#[cfg(unix)]
mod directories;
mod files;
mod refusals;
mod since;
mod text;

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::support::{self, Run};

/// The files under `directory`, as `data/...`, each with its bytes.
fn entries(directory: &Path) -> Vec<(String, Vec<u8>)> {
    let files = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    let entry = |file: walkdir::DirEntry| {
        let name = file
            .path()
            .strip_prefix(directory)
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        (format!("data/{name}"), std::fs::read(file.path()).unwrap())
    };
    files
        .filter(|file| file.file_type().is_file())
        .map(entry)
        .collect()
}

/// Takes any name, as the tar crate does not.
fn header(name: &str, kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

fn tar_of(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in entries {
        builder
            .append_data(
                &mut header("", tar::EntryType::Regular, bytes.len() as u64),
                name,
                &bytes[..],
            )
            .unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip_of(entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// Runs eos in a directory that holds only this archive, or with it on stdin if `name` is `-`.
fn on_archive(name: &str, archive: &[u8], arguments: &str) -> Run {
    let (home, temp) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut command = support::command();
    command
        .current_dir(&home)
        .args(arguments.split(' '))
        .arg("--temp-dir")
        .arg(temp.path());
    if name != "-" {
        std::fs::write(home.path().join(name), archive).unwrap();
    }
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A refusal closes the pipe.
    _ = child
        .stdin
        .take()
        .unwrap()
        .write_all(if name == "-" { archive } else { &[] });
    let run = Run::from(child.wait_with_output().unwrap());
    let left = [&home, &temp].map(|directory| directory.path().read_dir().unwrap().count());
    assert_eq!(
        left,
        [usize::from(name != "-"), 0],
        "files were left behind"
    );
    run
}

fn inside(directory: &Path, arguments: &str) -> Run {
    support::command()
        .current_dir(directory)
        .args(arguments.split(' '))
        .output()
        .unwrap()
        .into()
}
