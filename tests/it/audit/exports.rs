//! The files that people export, read through an audit against an empty table.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use flate2::write::GzEncoder;

use super::*;
use crate::support::testdata;

/// Writes the files, and audits `export`, which is one of them or their folder.
fn read_all(files: &[(&str, &[u8])], arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files.iter().chain(&[("empty.csv", &b"k,n\n"[..])]) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let sides = "--source-file export --sink-file empty.csv --sink-key k";
    run_in(folder.path(), &format!("{sides} {arguments}"))
}

fn read(key: &str, bytes: &[u8]) -> Run {
    read_all(&[("export", bytes)], &format!("--key {key}"))
}

/// Each key after its line, such as `2:A-1`.
fn listed(run: &Run) -> String {
    let key = |row: &Value| format!("{}:{}", row["line"], row["key"].as_str().unwrap());
    let keys: Vec<_> = run.table("keys").iter().map(key).collect();
    keys.join(" ")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn parquet(name: &str) -> Vec<u8> {
    fs::read(testdata("audit/parquet").join(name)).unwrap()
}

#[test]
fn files_as_people_save_them_give_the_same_keys() {
    let utf16: Vec<_> = "\u{feff}order_id\tn\r\nA-1\t1\r\nA-2\t2\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(listed(&read("order_id", &utf16)), "2:A-1 3:A-2");
    for (text, expected) in [
        ("id,order_id\n1,A-1\n2,A-2", "2:A-1 3:A-2"),
        (
            "\u{feff}Order ID;Betrag\r\nA-1;1,5\r\n;\r\n\r\n\"A-2\";\"2,5\"\r\n",
            "2:A-1 5:A-2",
        ),
        ("sep=;\nn;ORDER-ID\n1;=\"A-1\"\n2; A-2 \n", "3:A-1 4:A-2"),
        (
            "Order ID\nSettlements, January\n\nnote,orderId,n\n\"a,\n\"\"b\",A-1,1\n,A-2,2\n,Total,3\n",
            "6:A-1 7:A-2",
        ),
        ("note\torder_id\rsays \"hi\tA-1\rx\tA-2\r", "2:A-1 3:A-2"),
        (
            " note | order_id\n------+----------\n \"a,b | A-1\n c    | A-2\n(2 rows)\n\nTime: 0.4 ms\n",
            "3:A-1 4:A-2",
        ),
        (
            "n|s.order_id\n1|A-1\nn|s.order_id\n2|A-2\n(2 rows)\n",
            "2:A-1 4:A-2",
        ),
        (
            "+----------+\n| order_id |\n+----------+\n| A-1      |\n| A-2      |\n+----------+\n2 rows in set (0.00 sec)\n",
            "4:A-1 5:A-2",
        ),
        (
            " order_id \n----------\n A-1\n A-2\n(2 Zeilen)\n",
            "3:A-1 4:A-2",
        ),
        ("A-1\r\n\r\nA-2\r\n", "1:A-1 3:A-2"),
        (
            "\n{\"Order ID\": \"A\\u002d1\"}\r\n\n{\"x\": {\"Order ID\": 0}, \"Order ID\": \"A-2\"}",
            "2:A-1 4:A-2",
        ),
        (
            " row_to_json\r-------\r {\"order_id\":\"A-1\"}\r(1 row)\r",
            "3:A-1",
        ),
        ("```csv\nn,order_id\n1,A-1\nTotal,\n```\n", "3:A-1"),
        ("order_id,n\n", ""),
        (
            "note\torder_id\n\"big one\tA-1\nx\tA-2\n27\"\tA-3\n",
            "2:A-1 3:A-2 4:A-3",
        ),
        ("note|order_id\n\"big one|A-1\nx|A-2\n", "2:A-1 3:A-2"),
        (
            "note\torder_id\n\"two\nlines\"\tA-1\nx\t\"A-2\"\n",
            "3:A-1 4:A-2",
        ),
        (
            " id │ order_id\n────┼──────────\n  1 │ A-1\n  2 │ A-2\n(2 rows)\n",
            "3:A-1 4:A-2",
        ),
        (
            "┌───────┬──────────┐\n│  id   │ order_id │\n│ int32 │ varchar  │\n\
             ├───────┼──────────┤\n│     1 │ A-1      │\n└───────┴──────────┘\n",
            "5:A-1",
        ),
        ("alice\nbob\n", "1:alice 2:bob"),
    ] {
        let run = read("order_id", text.as_bytes());
        assert_eq!(listed(&run), expected, "{text:?}");
        assert!(run.findings("unaudited-records").is_empty(), "{text:?}");
        assert!(run.table("not_covered").is_empty(), "{text:?}");
    }
}

#[test]
fn a_key_names_columns_by_path_number_or_several() {
    for (key, text, expected) in [
        ("payload.after.order_id", "id,order_id\n1,A-1", "2:A-1"),
        ("order.id", "id,order_id\n1,A-1", "2:A-1"),
        ("2", "1,A-1\n3,A-2", "1:A-1 2:A-2"),
        ("1", "reference\nA-1\nA-2", "2:A-1 3:A-2"),
        ("order_id,line", "line;order_id\n7;A,1", r"2:A\,1,7"),
        ("data[*].id", r#"{"data":[{"id":1},{"id":2}]}"#, "1:1 1:2"),
    ] {
        assert_eq!(listed(&read(key, text.as_bytes())), expected);
    }
}

#[test]
fn a_file_of_many_blocks_keeps_its_keys_and_lines() {
    let keys: Vec<_> = (1..=1200).map(|number| format!("{number:0500}")).collect();
    let line = |(at, key)| format!("{}:{key}", 2 * at + 1);
    let expected: Vec<_> = keys.iter().enumerate().map(line).collect();
    assert!(listed(&read("order_id", keys.join("\n\n").as_bytes())) == expected.join(" "));
}

#[test]
fn rows_without_a_key_are_counted() {
    for (key, text, keyless, malformed) in [
        (
            "order_id",
            "n,order_id\n1,\n2,NULL\n3,A-1\n4,5,A-2\n6",
            "2 rows of export without a key, the first at export line 2",
            [2, 5],
        ),
        (
            "a.b",
            "{\"a\": null}\n{\"a\": {\"b\": 1}}\n{\"a\": {\"b\"",
            "1 row of export without a key, the first at export line 1",
            [1, 3],
        ),
    ] {
        let run = read(key, text.as_bytes());
        assert_says(&run.json()["not_covered"], keyless);
        let finding = only(&run, "unaudited-records");
        assert_eq!(
            [&finding["count"], &finding["evidence"][0]["line"]],
            malformed
        );
    }
}

#[test]
fn a_folder_is_read_without_its_markers_and_unfinished_files() {
    let first = gzip(b"{\"order_id\":\"A-1\"}\n");
    let zstd = zstd::encode_all(&b"order_id\nA-3\n"[..], 1).unwrap();
    let run = read_all(
        &[
            (
                "export/_day=1/a.json.gz",
                &[&first[..], &gzip(b"{\"order_id\":\"A-2\"}")].concat(),
            ),
            ("export/_day=2/b.csv.zst", &zstd),
            ("export/_day=2/empty.json", b""),
            ("export/_SUCCESS", b"done"),
            ("export/.a.json.gz.crc", b"crc\0"),
            ("export/_temporary/a.json.gz", &first),
            ("export/+tmp/a.json.gz", &first),
        ],
        "--key order_id",
    );
    assert_eq!(listed(&run), "1:A-1 2:A-2 2:A-3");
    assert_says(&run.table("keys")[2]["file"], "b.csv.zst");
    assert!(run.table("keys").iter().all(|row| row["in_source"] == 1));

    for (name, bytes, cause) in [
        (
            "export/a.gz",
            &first[..first.len() - 9],
            "cannot use export",
        ),
        ("export/_delta_log/0.json", b"{}", "Delta Lake"),
        ("export/_SUCCESS", b"", "holds no file"),
    ] {
        let run = read_all(&[(name, bytes)], "--key order_id");
        assert_eq!(run.code, 2);
        assert_says(&run.stderr, cause);
    }
}

#[test]
fn parquet_values_are_spelled_as_keys_are() {
    let types = parquet("types.parquet");
    for (key, expected) in [
        ("orderId", "1:A-1 2:A-2 3:A-3"),
        ("small,scaled", "1:-1,0.5 2:0,1 3:1,1.5"),
        ("nested.id", "1:1 3:3"),
        ("unsigned", "3:18446744073709551615"),
        ("wide", "3:-12345678901234567890120"),
        ("uuid", "3:123e4567-e89b-12d3-a456-426614174003"),
    ] {
        let listed = listed(&read(key, &types));
        assert!(listed.ends_with(expected), "{listed}");
    }
    for (key, cause) in [
        ("id", "no column id. Its columns are order_id, small"),
        ("list.list.element", "is a list"),
        ("inexact", "cannot hold a key exactly"),
    ] {
        assert_says(&read(key, &types).stderr, cause);
    }
    assert_eq!(read("order_id", &types[..types.len() - 1]).code, 2);
    let expected: Vec<_> = (1..=5000).map(|row| format!("{row}:K{row}")).collect();
    assert!(listed(&read("order_id", &gzip(&parquet("groups.parquet")))) == expected.join(" "));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_not_named_by_its_descriptor() {
    let mut child = command()
        .args(["audit", "--key=order_id", "--source-topic=orders"])
        .args(["--sink-file=/dev/stdin".into(), data("consumers")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let table = fs::read(data("consumers").with_file_name("commit-last.csv")).unwrap();
    child.stdin.take().unwrap().write_all(&table).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_says(&run.stdout, "keys are in the sink more than once");
    assert!(!run.stdout.contains("stdin"), "{}", run.stdout);
}

#[test]
fn redaction_hides_what_may_be_a_row_and_no_header() {
    for text in [
        "ORD-1,First Name\nORD-2,Second Name\n",
        "{\"First Name\":1}",
        "First\nORD-1",
    ] {
        let run = read_all(&[("export", text.as_bytes())], "--key order_id --redact");
        assert_eq!(run.code, 2);
        assert!(!run.stderr.contains("First"), "{}", run.stderr);
    }
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    for (text, cause) in [
        (
            &b"Report\nid;ref;amount\n1;A-1;2\n"[..],
            "no column order_id. Its columns are id, ref and amount",
        ),
        (b"order_id,n,order_id\nA-1,1,A-2\n", "columns 1 and 3"),
        (
            b"n,order_id\n1,A-1\n\"2,A-2\n3,A-3\n",
            "line 3 on opens a quote",
        ),
        (b"-[ RECORD 1 ]--\norder_id | A-1\n", "a field a line"),
        (b"PK\x03\x04\x14\0\0", "save a workbook as CSV"),
        (b"[{\"order_id\": 1}]", "JSON array"),
        (b"{\n  \"order_id\": 1\n}", "not a whole JSON object"),
        (b"{\"ref\": 1}", "The fields of the first are ref"),
        (b"reference\nA-1\nA-2\n", "Its only column is reference"),
        (b"n,order_id\n1,\n2,NULL\n", "empty or null in every row"),
        (b"invoice_id\n", "Its only column is invoice_id"),
        (b" ref\n-----\n alice\n(1 row)\n", "Its only column is ref"),
        (b"Obj\x01\x04", "Avro container"),
        (
            "┌──────────┐\n│ order_id │\n├──────────┤\n│ 90 rows (40 shown) │\n".as_bytes(),
            "left rows out",
        ),
        (b"\n", "it is empty"),
    ] {
        assert_says(&read("order_id", text).stderr, cause);
    }
}
