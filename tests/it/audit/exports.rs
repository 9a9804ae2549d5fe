use std::io::Write;

use eos::export::Export;
use eos::spill::Budget;

use super::*;

fn parse(key: &str, bytes: &[u8]) -> anyhow::Result<Export> {
    Export::parse(
        Path::new("export"),
        bytes,
        key,
        &Budget {
            directory: std::env::temp_dir(),
            bytes: 1 << 20,
        },
    )
}

/// Each key after its line, such as `2:A-1`.
fn listed(export: &Export) -> String {
    let mut keys = Vec::new();
    for block in export.keys.blocks() {
        export
            .keys
            .for_each(block, |line, key| {
                write!(keys, "{line}:{} ", String::from_utf8_lossy(key))
            })
            .unwrap();
    }
    String::from_utf8(keys).unwrap().trim_end().into()
}

#[test]
fn files_as_people_save_them_give_the_same_keys() {
    let utf16: Vec<_> = "\u{feff}order_id\tn\r\nA-1\t1\r\nA-2\t2\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(listed(&parse("order_id", &utf16).unwrap()), "2:A-1 3:A-2");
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
    ] {
        let export = parse("order_id", text.as_bytes()).unwrap();
        assert_eq!(
            (
                &*listed(&export),
                export.malformed.count,
                export.keyless.count
            ),
            (expected, 0, 0),
            "{text:?}"
        );
    }
}

#[test]
fn a_key_names_columns_by_path_number_or_several() {
    assert_eq!(
        listed(&parse("payload.after.order_id", b"id,order_id\n1,A-1").unwrap()),
        "2:A-1"
    );
    assert_eq!(
        listed(&parse("order.id", b"id,order_id\n1,A-1").unwrap()),
        "2:A-1"
    );
    assert_eq!(listed(&parse("2", b"1,A-1\n3,A-2").unwrap()), "1:A-1 2:A-2");
    assert_eq!(
        listed(&parse("order_id,line", b"line;order_id\n7;A,1").unwrap()),
        r"2:A\,1,7"
    );
}

#[test]
fn a_file_of_many_blocks_keeps_its_keys_and_lines() {
    let keys: Vec<_> = (1..=3000).map(|number| format!("{number:0500}")).collect();
    let expected: Vec<_> = keys
        .iter()
        .enumerate()
        .map(|(at, key)| format!("{}:{key}", 2 * at + 1))
        .collect();
    assert!(
        listed(&parse("order_id", keys.join("\n\n").as_bytes()).unwrap()) == expected.join(" ")
    );
}

#[test]
fn rows_without_a_key_are_counted() {
    let export = parse("order_id", b"n,order_id\n1,\n2,NULL\n3,A-1\n4,5,A-2\n6").unwrap();
    assert_eq!(
        [export.keyless, export.malformed].map(|lines| (lines.count, lines.first)),
        [(2, 2), (2, 5)]
    );
    let export = parse("a.b", b"{\"a\": null}\n{\"a\": {\"b\": 1}}\n{\"a\": {\"b\"").unwrap();
    assert_eq!(
        (
            &*listed(&export),
            export.keyless.count,
            export.malformed.first
        ),
        ("2:1", 1, 3)
    );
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
        (b"{\"ref\": 1}", "The first has ref"),
        (b"\n", "it is empty"),
    ] {
        assert_says(&parse("order_id", text).err().unwrap(), cause);
    }
}
