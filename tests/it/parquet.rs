//! The export. `interop/checks/parquet.py` runs DuckDB and Spark on it.

use std::path::{Path, PathBuf};

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use serde_json::{Value, json};

use crate::eos;
use crate::support::{data, scratch_copy};

fn files(directory: &Path) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.is_file()).collect()
}

/// In the form of `--format jsonl`.
fn plain(field: &Field) -> Value {
    use base64::Engine;
    match field {
        Field::Null => Value::Null,
        Field::Int(number) => json!(number),
        Field::Long(number) => json!(number),
        Field::Str(text) => json!(text),
        Field::Bytes(bytes) => match str::from_utf8(bytes.data()) {
            Ok(text) => json!(text),
            Err(_) => json!({"base64": base64::prelude::BASE64_STANDARD.encode(bytes.data())}),
        },
        Field::Group(row) => row
            .get_column_iter()
            .map(|(name, field)| (name.clone(), plain(field)))
            .collect(),
        Field::ListInternal(list) => list.elements().iter().map(plain).collect(),
        other => panic!("{other}"),
    }
}

pub fn rows(out: &Path) -> Vec<Value> {
    let read = |path: PathBuf| {
        let reader = SerializedFileReader::new(std::fs::File::open(path).unwrap()).unwrap();
        let version = &reader
            .metadata()
            .file_metadata()
            .key_value_metadata()
            .unwrap()[0];
        assert_eq!(
            (&*version.key, version.value.as_deref()),
            ("eos.format_version", Some("1"))
        );
        reader
            .into_iter()
            .map(|row| plain(&Field::Group(row.unwrap())))
    };
    files(&out.join("records"))
        .into_iter()
        .flat_map(read)
        .collect()
}

#[test]
fn holds_what_jsonl_prints() {
    for (case, topic) in [
        ("formats", "[a-z]*"),
        ("hanging", "payments"),
        ("legacy", "*"),
    ] {
        let (data, out) = (data(case), tempfile::tempdir().unwrap());
        let run = eos!(
            "dump",
            data,
            "--topic",
            topic,
            "--format",
            "parquet",
            "--payloads",
            "--out",
            out.path()
        );
        assert_eq!((run.code, &*run.stdout), (0, ""), "{}", run.stderr);
        let printed = eos!(
            "dump",
            data,
            "--topic",
            topic,
            "--records",
            "--format",
            "jsonl"
        )
        .stdout;
        let place = |row: &Value| {
            (
                row["topic"].to_string(),
                row["partition"].as_i64(),
                row["offset"].as_i64(),
            )
        };
        let mut rows = rows(out.path());
        rows.sort_by_key(place);
        assert_eq!(rows.len(), printed.lines().count());
        for (row, line) in rows.iter().zip(printed.lines()) {
            let line: Value = serde_json::from_str(line).unwrap();
            for (column, value) in line
                .as_object()
                .unwrap()
                .iter()
                .filter(|(_, value)| value.get("decoded").is_none())
            {
                assert_eq!(&row[column], value, "{column} of {:?}", place(row));
            }
        }
    }
}

#[test]
fn brokers_share_a_directory_and_nothing_is_overwritten() {
    let out = tempfile::tempdir().unwrap();
    let export = |broker: &str, key: &str| {
        eos!(
            "dump",
            data("cluster").join(broker),
            "--key",
            key,
            "--format",
            "parquet",
            "--out",
            out.path()
        )
    };
    assert_eq!(
        (
            export("broker-1", "no_such_field").code,
            files(out.path()).len()
        ),
        (2, 0)
    );
    assert_eq!(
        [
            export("broker-1", "order_id").code,
            export("broker-2", "order_id").code
        ],
        [0, 0]
    );
    let (names, before) = (files(out.path()), rows(out.path()));
    assert!(
        before
            .iter()
            .all(|row| row.get("value").is_none()
                && !row["topic"].as_str().unwrap().starts_with("__"))
    );
    assert_eq!(files(&out.path().join("replicas")).len(), 2);

    let again = export("broker-1", "@key");
    assert!(
        again.code == 2 && again.stderr.contains("never overwrites"),
        "{}",
        again.stderr
    );
    assert_eq!((files(out.path()), rows(out.path())), (names, before));
}

#[test]
fn never_writes_where_it_reads() {
    let copy = scratch_copy(&data("resend"));
    let before = files(copy.path());
    for (path, out) in [
        ("", "new/export"),
        ("payments-0", "payments-0"),
        ("payments-0", "beside"),
    ] {
        let run = eos!(
            "dump",
            copy.path().join(path),
            "--format",
            "parquet",
            "--out",
            copy.path().join(out)
        );
        assert!(
            run.code == 2 && run.stderr.contains("never writes"),
            "{}",
            run.stderr
        );
    }
    assert_eq!(files(copy.path()), before);
}

#[cfg(unix)]
#[test]
fn an_interrupted_export_leaves_nothing_and_one_under_nohup_goes_on() {
    use std::process::{Command, Stdio};

    // Each damaged batch is told on stderr, which nobody reads: so the export stands still, with files begun.
    let (log, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let batches = (0..10_000).flat_map(|offset| {
        let mut builder = eos::internals::format::BatchBuilder::default();
        builder.push(0, None, Some(b"paid"), &[]);
        let mut batch = builder.build();
        eos::internals::format::assign_offset(&mut batch, offset, 0);
        *batch.last_mut().unwrap() ^= (offset % 2) as u8;
        batch
    });
    std::fs::create_dir(log.path().join("orders-0")).unwrap();
    std::fs::write(
        log.path().join("orders-0/00000000000000000000.log"),
        Vec::from_iter(batches),
    )
    .unwrap();
    for (signal, code, entries) in [("INT", 2, 0), ("HUP", 1, 2)] {
        let mut export = Command::new("nohup");
        export
            .args([
                env!("CARGO_BIN_EXE_eos"),
                "dump",
                "--format",
                "parquet",
                "--out",
            ])
            .args([out.path(), log.path()]);
        let mut export = export
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut told = export.stderr.take().unwrap();
        while files(out.path()).is_empty() {
            assert_eq!(export.try_wait().unwrap(), None);
            std::thread::yield_now();
        }
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", export.id())])
                .status()
                .unwrap()
                .success()
        );
        if signal == "HUP" {
            std::io::copy(&mut told, &mut std::io::sink()).unwrap();
        }
        assert_eq!(
            (
                export.wait().unwrap().code(),
                out.path().read_dir().unwrap().count()
            ),
            (Some(code), entries)
        );
    }
}

/// The sample is what the first release wrote. Its files and today's must read as one dataset.
#[test]
fn an_export_of_format_version_1_is_still_what_eos_writes() {
    let stored = crate::support::testdata("stored/parquet-1");
    let out = tempfile::tempdir().unwrap();
    eos![
        "dump",
        data("retry"),
        "--topic",
        "plain",
        "--key",
        "order_id",
        "--payloads",
        "--format",
        "parquet",
        "--out",
        out.path()
    ];
    assert_eq!(rows(&stored).len(), 6);
    assert_eq!(rows(out.path()), rows(&stored));
    let manifest =
        |export: &Path| std::fs::read_to_string(&files(&export.join("replicas"))[0]).unwrap();
    assert_eq!(manifest(out.path()), manifest(&stored));
}
