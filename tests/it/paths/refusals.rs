use tar::EntryType;

use super::*;
use crate::support::data;

const SEGMENT: &str = "data/big-0/00000000000000000000.log";

fn assert_refused(name: &str, archive: &[u8], reason: &str) {
    let run = on_archive(name, archive, &format!("verify {name}"));
    assert_eq!((run.code, &*run.stdout), (2, ""), "{reason}");
    assert!(run.stderr.contains(reason), "{reason}: {}", run.stderr);
}

fn sound() -> Vec<u8> {
    tar_of(&entries(&data("unacked")))
}

/// An entry of `mebibytes` of one byte, then a sound log. Zstd frames can simply be repeated.
fn inflating(name: &str, kind: EntryType, mebibytes: usize, byte: u8) -> Vec<u8> {
    let header = header(name, kind, (mebibytes as u64) << 20);
    [
        zstd(header.as_bytes()),
        zstd(&vec![byte; 1 << 20]).repeat(mebibytes),
        zstd(&sound()),
    ]
    .concat()
}

#[test]
fn escapes_links_and_devices() {
    for (name, kind, reason) in [
        ("../outside", EntryType::Regular, "leads out"),
        ("data/../../outside", EntryType::Regular, "leads out"),
        ("/outside", EntryType::Regular, "leads out"),
        ("data\\..\\..\\outside", EntryType::Regular, "leads out"),
        ("C:/outside", EntryType::Regular, "leads out"),
        ("data/a-0", EntryType::Symlink, "is a link"),
        (SEGMENT, EntryType::Link, "is a link"),
        (SEGMENT, EntryType::Fifo, "neither a file nor a directory"),
        ("data", EntryType::Regular, "inside a file"),
    ] {
        let archive = [header(name, kind, 0).as_bytes(), &sound()[..]].concat();
        assert_refused("a.tar", &archive, reason);
        assert_refused("-", &archive, reason);
    }
    assert_refused(
        "a.zip",
        &zip_of(&[("../outside".into(), vec![1])]),
        "leads out",
    );
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.add_symlink(
        SEGMENT,
        "elsewhere",
        zip::write::SimpleFileOptions::default(),
    )
    .unwrap();
    assert_refused("a.zip", &zip.finish().unwrap().into_inner(), "is a link");
}

#[test]
fn bombs_but_not_padding() {
    assert_refused(
        "a.zst",
        &inflating(SEGMENT, EntryType::Regular, 3000, 0),
        "limit of 2 GiB",
    );
    assert_refused(
        "a.zst",
        &inflating(SEGMENT, EntryType::Regular, 1000, 0),
        "500 times its size",
    );
    assert_refused(
        "-",
        &inflating("heap.hprof", EntryType::Regular, 9000, 0),
        "500 times its size",
    );
    assert_refused(
        "a.zst",
        &inflating("././@LongLink", EntryType::GNULongName, 1000, b'a'),
        "limit of 1 MiB",
    );
    let index = header(
        "data/old-0/00000000000000000000.index",
        EntryType::Regular,
        10 << 20,
    );
    let padding = [zstd(index.as_bytes()), zstd(&vec![0; 10 << 20])]
        .concat()
        .repeat(50);
    assert_eq!(
        on_archive("a.zst", &[padding, zstd(&sound())].concat(), "verify a.zst").code,
        0
    );
}

#[test]
fn an_archive_that_is_cut_or_damaged_is_never_all_clear() {
    let entries = entries(&data("unacked"));
    let (tar, most) = (tar_of(&entries), tar_of(&entries[..entries.len() - 1]));
    for cut in [&tar[..tar.len() - 1030], &most[..most.len() - 1024]] {
        assert_refused("a.tar", cut, "cut short");
        assert_refused("-", cut, "cut short");
    }
    for packed in [gzip(&tar), zstd(&tar)] {
        assert_refused("a", &packed[..packed.len() - 5], "cut short");
    }
    let mut flipped = gzip(&tar);
    *flipped.iter_mut().nth_back(5).unwrap() ^= 1;
    assert_refused("a.tgz", &flipped, "checksum");
}

#[test]
fn what_is_no_tar_is_named() {
    assert_refused("-", b"", "it is empty");
    assert_refused(
        "-",
        b"tar: Removing leading '/' from member names",
        "not a tar",
    );
    assert_refused("-", &zip_of(&[]), "name the file");
    assert_refused("a.gz", &gzip(b"text"), "not a tar");
    assert_refused("a.tar.xz", b"\xfd7zXZ\0", "packed with xz");
    assert_refused(
        "a.zip",
        &zip_of(&[("server.log".into(), vec![1])]),
        "no Kafka log under a.zip",
    );
}

#[test]
fn no_flipped_bit_causes_a_panic() {
    let (entries, mut random) = (
        entries(&data("unacked").join("payments-0")),
        fastrand::Rng::with_seed(9),
    );
    for archive in [tar_of(&entries), zip_of(&entries), zstd(&tar_of(&entries))] {
        for _ in 0..10 {
            let mut damaged = archive.clone();
            (0..8).for_each(|_| damaged[random.usize(..archive.len())] ^= 1 << random.u8(..8));
            assert!(on_archive("a", &damaged, "verify a").code <= 2);
        }
    }
}
