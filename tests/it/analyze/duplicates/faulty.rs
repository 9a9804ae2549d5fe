//! Streams from many trades that hold re-sends.

use serde_json::{Value, json};

use super::stream::{Message, Stream, keyed, keyless};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// German names, a fresh message id, and local time without a zone.
pub fn insurance_claims(s: &mut Stream) {
    s.with_replay(
        700,
        31,
        |s, number| json!({"schadennummer": format!("S-{}", 40_000 + number), "betrag": s.below(90_000), "sparte": s.pick(&["kfz", "haus"])}),
        |s, claim| {
            let local = jiff::Timestamp::from_millisecond(s.now + 3_600_000).unwrap();
            let local = local.strftime("%Y-%m-%d %H:%M:%S").to_string();
            keyed(text(&claim["schadennummer"]), json!({"kennung": s.uuid(), "gesendet": local, "inhalt": claim}))
        },
    );
}

/// Each parcel has several steps, so only parcel and step together name an event.
pub fn parcel_steps(s: &mut Stream) {
    let parcels = s.uuids(200);
    s.with_replay(
        800,
        40,
        |_, number| {
            let step = ["접수", "이동", "배송", "완료"][number / 10 % 4];
            json!({"소포": parcels[number / 40 * 10 + number % 10], "단계": step})
        },
        |s, step| {
            keyed(
                text(&step["소포"]),
                json!({"번호": s.uuid(), "시각": s.now, "내용": step}),
            )
        },
    );
}

/// No id at all: the time of the measurement stays while the send time moves on.
pub fn meter_readings(s: &mut Stream) {
    s.producer = None;
    s.with_replay(
        900,
        25,
        |s, _| json!({"meter": s.below(12), "kw": s.below(8), "read": s.now - 900}),
        |s, reading| keyed(&reading["meter"], json!({"r": reading, "up": s.iso()})),
    );
}

pub fn mysql_binlog(s: &mut Stream) {
    s.producer = None;
    s.with_replay(
        600,
        44,
        |s, number| {
            let source = json!({"connector": "mysql", "ts_ms": s.now / 1000 * 1000, "snapshot": "false", "table": "seats", "server_id": 1,
                "file": "binlog.000007", "pos": 400 + number / 4 * 312, "row": number % 4});
            json!({"after": {"seat": s.below(9), "free": s.one_in(2)}, "source": source, "op": "u"})
        },
        |s, change| {
            let mut change = change.clone();
            change["ts_ms"] = s.now.into();
            keyed(json!({"seat": change["after"]["seat"]}), change)
        },
    );
}

pub fn mongodb_oplog(s: &mut Stream) {
    s.producer = None;
    s.with_replay(
        500,
        17,
        |s, number| {
            let source = json!({"connector": "mongodb", "ts_ms": s.now / 1000 * 1000, "snapshot": "false", "collection": "carts", "ord": number % 50 + 1});
            let cart = s.below(30);
            json!({"cart": cart, "after": json!({"_id": cart, "items": s.below(3)}).to_string(), "source": source})
        },
        |s, change| {
            let value = json!({"after": change["after"], "source": change["source"], "op": "u", "ts_ms": s.now});
            keyed(json!({"id": change["cart"].to_string()}), value)
        },
    );
}

/// The event's id is a header, and many different events have equal values.
pub fn outbox_router(s: &mut Stream) {
    s.producer = None;
    s.with_replay(
        600,
        22,
        |s, _| json!({"id": s.uuid(), "member": s.below(15), "points": s.pick(&[10, 50])}),
        |_, row| {
            keyed(&row["member"], json!({"points": row["points"]})).header("id", text(&row["id"]))
        },
    );
}

pub fn tab_separated_calls(s: &mut Stream) {
    s.with_replay(
        600,
        19,
        |s, _| {
            format!(
                "{}\t{}\t{}",
                s.hex(16),
                s.below(3000),
                s.pick(&["voice", "sms"])
            )
            .into()
        },
        |s, call| keyless(format!("switch\t{}\t{}", s.iso(), text(call))),
    );
}

pub fn xml_transfers(s: &mut Stream) {
    s.with_replay(
        500,
        12,
        |s, number| {
            format!(
                "<Ref>E2E{:07}</Ref><Amt>{}</Amt>",
                91_000 + number,
                s.below(70_000)
            )
            .into()
        },
        |s, body| {
            keyless(format!(
                "<Doc><Hdr><Id>{}</Id><Cre>{}</Cre></Hdr><Tx>{}</Tx></Doc>",
                s.hex(24),
                s.iso(),
                text(body)
            ))
        },
    );
}

/// The record key is the fresh message id, and a queue's delivery tag counts the sends.
pub fn bridged_prescriptions(s: &mut Stream) {
    let mut tag = 5000;
    s.with_replay(
        700,
        27,
        |s, _| json!({"receta": s.uuid(), "dosis": s.below(500)}),
        |s, body| {
            tag += 1;
            keyed(s.uuid(), json!({"etiqueta": tag, "cuerpo": body}))
        },
    );
}

/// Each run of the job names itself, and has no producer id.
pub fn payroll_run(s: &mut Stream) {
    s.producer = None;
    let runs = s.uuids(2);
    let mut sends = 0;
    s.with_replay(
        600,
        50,
        |s, number| json!({"bulletin": 7_000_000 + number * 3, "net": s.below(400_000)}),
        |s, slip| {
            sends += 1;
            let run = &runs[usize::from(sends > 400)];
            keyed(
                &slip["bulletin"],
                json!({"lot": run, "t": s.now as f64 / 1e3, "paie": slip}),
            )
        },
    );
}

/// One row is never marked as sent.
pub fn stuck_booking(s: &mut Stream) {
    let mut stuck = None;
    for number in 0..600 {
        s.wait(480..520);
        let booking = json!({"prenotazione": s.hex(12), "notti": s.below(14), "creata": s.iso()});
        let send = |s: &mut Stream, booking: &Value| {
            keyed(text(&booking["prenotazione"]), booking).header("invio", s.uuid())
        };
        let message = send(s, &booking);
        s.send(message);
        if number == 300 {
            stuck = Some(booking);
        } else if let Some(stuck) = &stuck
            && number % 10 == 0
        {
            let message = send(s, stuck);
            s.resend(message);
        }
    }
}

/// Two leaders of one job are active for a while.
pub fn split_brain_trades(s: &mut Stream) {
    for number in 0..700 {
        s.wait(50..300);
        let trade = json!({"deal": format!("T{}", 880_000 + number), "qty": s.below(5000)});
        let send = |s: &mut Stream, node| {
            s.producer = Some(node);
            keyed(
                text(&trade["deal"]),
                json!({"n": format!("10.0.0.{node}"), "at": s.now * 1000, "trade": trade}),
            )
        };
        if number < 450 {
            let message = send(s, 1);
            s.send(message);
        }
        if number >= 400 {
            s.wait(5..30);
            let message = send(s, 2);
            if number < 450 {
                s.resend(message);
            } else {
                s.send(message);
            }
        }
    }
}

/// A caller gives up waiting now and then, and tries again with a higher count.
pub fn webhook_retries(s: &mut Stream) {
    for _ in 0..900 {
        s.wait(100..900);
        let (id, sum) = (s.hex(20), s.below(80_000));
        let attempt = |s: &Stream, count| {
            keyed(
                &id,
                json!({"zahlung": id, "summe": sum, "versuch": count, "um": s.iso()}),
            )
        };
        s.send(attempt(s, 1));
        if s.one_in(70) {
            s.wait(900..2000);
            s.resend(attempt(s, 2));
        }
    }
}

/// Bytes that eos cannot decode, without keys.
pub fn opaque_frames(s: &mut Stream) {
    s.with_replay(
        600,
        30,
        |s, _| s.random.u64(..).into(),
        |_, frame| Message {
            key: Some("line-1".into()),
            value: [&[0xfe, 0x01][..], &frame.as_u64().unwrap().to_le_bytes()].concat(),
            headers: Vec::new(),
        },
    );
}

/// Few different records and no id: only their order shows the replay.
pub fn warehouse_moves(s: &mut Stream) {
    s.with_replay(
        900,
        120,
        |s, _| json!({"bin": s.below(18), "move": s.pick(&["in", "out", "count"]), "units": s.below(4)}),
        |s, row| keyed(&row["bin"], json!({"row": row, "ts": s.now})),
    );
}

fn log_of(s: &mut Stream, connector: &str, position: impl Fn(usize) -> Value) {
    s.producer = None;
    s.with_replay(
        300,
        15,
        |s, number| {
            let mut source = position(number);
            source["connector"] = connector.into();
            json!({"after": {"id": s.below(4), "open": s.one_in(2)}, "source": source, "op": "u"})
        },
        |s, change| {
            let mut change = change.clone();
            change["ts_ms"] = s.now.into();
            keyed(json!({"id": change["after"]["id"]}), change)
        },
    );
}

pub fn sql_server_log(s: &mut Stream) {
    let lsn = |number: usize| format!("00000027:{:08x}:0003", 0x758 + number);
    log_of(
        s,
        "sqlserver",
        |number| json!({"commit_lsn": lsn(number / 5 * 5 + 4), "change_lsn": lsn(number), "event_serial_no": 2}),
    );
}

pub fn oracle_log(s: &mut Stream) {
    log_of(
        s,
        "oracle",
        |number| json!({"scn": (2_122_185 + number / 3).to_string(), "rs_id": format!("001234.{number:08x}.0124"), "ssn": 0}),
    );
}

/// Debezium's rows, unwrapped with `add.fields=op,lsn,ts_ms`.
pub fn unwrapped_with_position(s: &mut Stream) {
    s.with_replay(
        300,
        9,
        |s, number| json!({"id": s.below(4), "open": s.one_in(2), "__op": "u", "__lsn": 9000 + number * 8}),
        |s, row| {
            let mut row = row.clone();
            row["__ts_ms"] = s.now.into();
            keyed(json!({"id": row["id"]}), row)
        },
    );
}

/// Both the id and the time are fresh, and the rest recurs by chance.
pub fn game_moves(s: &mut Stream) {
    s.with_replay(
        900,
        90,
        |s, _| json!({"table": s.below(12), "card": s.below(13)}),
        |s, play| {
            keyed(
                &play["table"],
                json!({"id": s.uuid(), "play": play, "at": s.now}),
            )
        },
    );
}

/// Most sales have two ids. One at the counter has no order, and one on account has no receipt yet.
pub fn sales_with_either_id(s: &mut Stream) {
    s.with_replay(
        600,
        40,
        |s, number| {
            let mut event = json!({"order": format!("ORD-{}", 90_000 + number), "receipt": format!("RCP-{}", s.hex(8)), "sum": s.below(90_000)});
            match number % 40 { 10 => event["order"] = Value::Null, 20 => event["receipt"] = Value::Null, _ => {} }
            event
        },
        |s, event| keyless(json!({"sent": s.now, "event": event})),
    );
}

/// The id is fresh, and only the lines of a basket tell it from another.
pub fn baskets(s: &mut Stream) {
    s.with_replay(
        600,
        30,
        |s, _| {
            let line =
                |_| json!({"article": format!("A{}", s.below(9000)), "price": f64::from(s.below(5000)) / 100.0});
            json!({"lines": (0..3).map(line).collect::<Vec<_>>()})
        },
        |s, basket| keyed("till-1", json!({"id": s.uuid(), "basket": basket})),
    );
}
