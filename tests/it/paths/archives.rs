use tar::EntryType;

use super::*;
use crate::support::data;

const INDEX_BYTES: u64 = 10 << 20;

/// The same command on the unpacked directory, as if that had the archive's name.
fn assert_as_unpacked(name: &str, archive: &[u8], entries: &[(String, Vec<u8>)], command: &str) {
    let home = tempfile::tempdir().unwrap();
    for (entry, bytes) in entries {
        let path = home.path().join("UNPACKED").join(entry);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let unpacked = inside(home.path(), &command.replace("PATH", "UNPACKED"));
    let packed = on_archive(name, archive, &command.replace("PATH", name));
    assert!(unpacked.code < 2, "{command}: {}", unpacked.stderr);
    assert_eq!(
        (packed.code, &packed.stderr),
        (unpacked.code, &unpacked.stderr),
        "{name}: {command}"
    );
    assert_eq!(
        packed.stdout,
        unpacked.stdout.replace("UNPACKED", name),
        "{name}: {command}"
    );
}

#[test]
fn every_packing_gives_what_the_directory_gives() {
    let entries = entries(&data("cluster"));
    let tar = tar_of(&entries);
    let (first, second) = tar.split_at(tar.len() / 2);
    let backslashed: Vec<_> = entries
        .iter()
        .map(|(name, bytes)| (name.replace('/', "\\"), bytes.clone()))
        .collect();
    for (name, archive) in [
        ("a.tar", tar.clone()),
        ("a.tar.gz", gzip(&tar)),
        ("members.tgz", [gzip(first), gzip(second)].concat()),
        ("a.tar.zst", zstd(&tar)),
        ("a.zip", zip_of(&entries)),
        ("windows.zip", zip_of(&backslashed)),
        ("nameless", gzip(&tar)),
        ("-", tar.clone()),
        ("-", zstd(&tar)),
    ] {
        assert_as_unpacked(
            name,
            &archive,
            &entries,
            "triage PATH --key order_id --format json",
        );
    }
}

#[test]
fn every_command_reads_an_archive_and_paths_into_it() {
    let mut entries = entries(&data("hanging"));
    let (_, segment) = entries
        .iter_mut()
        .find(|(name, _)| name == "data/slow-0/00000000000000000000.log")
        .unwrap();
    segment[70] ^= 1;
    let archive = zstd(&tar_of(&entries));
    for command in [
        "verify PATH --format json",
        "txns PATH --topic payments --format json",
        "groups PATH --format json",
        "producers PATH/data/payments-0 --format json",
        "files PATH --topic trimmed",
        "dump PATH --topic payments --format jsonl --records --tail 3",
        "dump PATH --topic merged --format kafka",
        "dump --files PATH/data/payments-0/00000000000000000000.log",
    ] {
        assert_as_unpacked("a.tar.zst", &archive, &entries, command);
    }
}

#[test]
fn an_archive_of_one_partition_is_named_after_it() {
    let entries: Vec<_> = entries(&data("resend").join("payments-1"));
    let bare: Vec<_> = entries
        .into_iter()
        .map(|(name, bytes)| (name.replace("data/", "./"), bytes))
        .collect();
    let run = on_archive(
        "payments-1.tgz",
        &gzip(&tar_of(&bare)),
        "verify payments-1.tgz --topic payments --format json",
    );
    assert_eq!(run.table("partitions")[0]["partition"], 1);
}

#[test]
fn sparse_indexes_are_read_in_both_of_tars_forms() {
    let mut entries = entries(&data("resend"));
    let mut archives = [(); 2].map(|()| tar::Builder::new(Vec::new()));
    for (name, bytes) in &mut entries {
        let (stored, [gnu, pax]) = (bytes.len() as u64, &mut archives);
        if !name.starts_with("data/payments-1") || !name.ends_with(".index") {
            let header = header(name, EntryType::Regular, stored);
            [gnu, pax]
                .into_iter()
                .for_each(|archive| archive.append(&header, &bytes[..]).unwrap());
            continue;
        }
        // An entry that points nowhere shows that the bytes arrive.
        *bytes = [&[0, 0, 0, 5, 0, 0, 0, 1][..], &[0; 504]].concat();
        let mut sparse = header(name, EntryType::GNUSparse, 512);
        let fields = sparse.as_gnu_mut().unwrap();
        for (part, (offset, length)) in fields.sparse.iter_mut().zip([(0, 512), (INDEX_BYTES, 0)]) {
            part.set_offset(offset);
            part.set_length(length);
        }
        fields.set_real_size(INDEX_BYTES);
        sparse.set_cksum();
        gnu.append(&sparse, &bytes[..]).unwrap();

        let size = INDEX_BYTES.to_string();
        pax.append_pax_extensions([
            ("GNU.sparse.name", name.as_bytes()),
            ("GNU.sparse.realsize", size.as_bytes()),
        ])
        .unwrap();
        let map = format!("{:\0<512}", format!("2\n0\n512\n{size}\n0\n"));
        pax.append(
            &header("GNUSparseFile.0/x", EntryType::Regular, 1024),
            &[map.as_bytes(), bytes].concat()[..],
        )
        .unwrap();
        bytes.resize(INDEX_BYTES as usize, 0);
    }
    for archive in archives.map(|archive| archive.into_inner().unwrap()) {
        assert_eq!(
            on_archive("-", &archive, "verify - --format json").alarms(),
            ["corrupt-index"]
        );
        assert_as_unpacked("a.tar", &archive, &entries, "verify PATH --format json");
        assert_as_unpacked("a.tar", &archive, &entries, "files PATH --format json");
    }
}

#[test]
fn other_topics_and_foreign_files_stay_packed() {
    let mut entries = entries(&data("resend"));
    let poison = b"no checksum holds once this is changed";
    entries.extend(
        ["data/other-0/00000000000000000000.log", "heap.hprof"]
            .map(|name| (name.into(), poison.into())),
    );
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in &entries {
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        zip.start_file(name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    let mut zip = zip.finish().unwrap().into_inner();
    for at in memchr::memmem::find_iter(&zip.clone(), poison) {
        zip[at] ^= 1;
    }
    assert_eq!(
        on_archive("a.zip", &zip, "verify a.zip --topic payments").code,
        0
    );
    assert!(
        on_archive("a.zip", &zip, "verify a.zip")
            .stderr
            .contains("other-0/00000000000000000000.log")
    );
    assert!(
        on_archive("a.zip", &zip, "verify a.zip --topic othr")
            .stderr
            .contains("did you mean other")
    );
}

#[test]
fn nothing_is_left_when_eos_is_killed_while_it_unpacks() {
    let temp = tempfile::tempdir().unwrap();
    let mut command = support::command();
    let mut child = command
        .args(["verify", "-", "--temp-dir"])
        .arg(temp.path())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let header = header(
        "a-0/00000000000000000000.log",
        EntryType::Regular,
        100 << 20,
    );
    // A pipe holds far less, so eos is in the middle of the entry when this returns.
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&[header.as_bytes(), &vec![1; 4 << 20][..]].concat())
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(temp.path().read_dir().unwrap().count(), 0);
}
