//! Streams from many trades that repeat themselves and hold no re-send.

use serde_json::json;

use super::stream::{Message, Stream, keyed, keyless};

/// An order now and then has several tickets, which differ only in their own id.
pub fn tickets(s: &mut Stream) {
    for _ in 0..800 {
        s.wait(100..900);
        let (order, price) = (s.uuid(), s.below(200));
        for _ in 0..if s.one_in(25) { 2 + s.below(4) } else { 1 } {
            let ticket = json!({"ticket": s.uuid(), "order": order, "price": price, "at": s.iso()});
            s.send(keyed(&order, ticket));
        }
    }
}

/// A few orders are cancelled, by another service, with the same amount.
pub fn rare_cancellations(s: &mut Stream) {
    for number in 0..900 {
        s.wait(100..900);
        let (id, total) = (format!("A-{}", 5000 + number), s.below(50_000));
        let event = |s: &Stream, state| {
            keyed(
                &id,
                json!({"auftrag": id, "summe": total, "stand": state, "um": s.now}),
            )
        };
        s.producer = Some(1);
        s.send(event(s, "offen"));
        if s.one_in(50) {
            s.wait(500..3000);
            s.producer = Some(2);
            s.send(event(s, "storniert"));
        }
    }
}

/// Each loan is paid in equal parts, which a counter tells apart.
pub fn instalments(s: &mut Stream) {
    let loans: Vec<_> = (0..250).map(|_| (s.uuid(), s.below(90_000))).collect();
    for part in 1..=3 {
        for (loan, sum) in &loans {
            s.wait(1..20);
            s.send(keyed(
                loan,
                json!({"loan": loan, "n": part, "sum": sum, "at": s.iso()}),
            ));
        }
        s.wait(3_000_000..9_000_000);
        s.restart();
    }
}

/// The same subscriptions are billed in the same order by a new process, for the next month.
pub fn monthly_billing(s: &mut Stream) {
    let plans: Vec<_> = (0..400).map(|_| (s.hex(16), s.below(5000))).collect();
    for (month, share) in [("2027-01", 400), ("2027-02", 150)] {
        for (plan, fee) in &plans[..share] {
            s.wait(1..9);
            s.send(keyed(
                plan,
                json!({"abo": plan, "fee": fee, "mois": month, "le": s.now}),
            ));
        }
        s.now += 31 * 86_400_000;
        s.restart();
    }
}

/// Most users sign in once, and a few do so again later.
pub fn sign_ins(s: &mut Stream) {
    let users: Vec<_> = (0..15_000).map(|_| (s.uuid(), s.below(60))).collect();
    for _ in 0..900 {
        s.wait(500..20_000);
        let (user, country) = s.pick(&users);
        let event = json!({"id": s.uuid(), "user": user, "country": country, "at": s.iso()});
        s.send(keyed(user, event));
    }
}

/// A monitor sends the same made-up order each minute, between real ones.
pub fn canary(s: &mut Stream) {
    for number in 0..800 {
        s.wait(2990..3010);
        let (order, total) = match number % 20 {
            0 => ("probe".into(), 1),
            _ => (s.uuid(), s.below(9000)),
        };
        s.send(keyed(
            &order,
            json!({"order": order, "total": total, "at": s.now}),
        ));
    }
}

/// A poller reports every pump in the same order, changed or not, with the time of its last change.
pub fn polled_pumps(s: &mut Stream) {
    s.producer = None;
    let mut pumps: Vec<_> = (0..30).map(|_| (s.uuid(), false, s.now)).collect();
    for _ in 0..30 {
        s.wait(9900..10_100);
        for (pump, is_on, since) in &mut pumps {
            if s.one_in(12) {
                (*is_on, *since) = (!*is_on, s.now - 200);
            }
            s.send(keyed(
                &pump,
                json!({"pump": pump, "on": is_on, "since": since}),
            ));
        }
    }
}

/// A rack goes down and comes back, so that its servers repeat their first report in order.
pub fn rack_outage(s: &mut Stream) {
    let servers: Vec<_> = (0..500).map(|_| (s.uuid(), s.below(4000))).collect();
    for (state, rack) in [("up", 0..500), ("down", 440..480), ("up", 440..480)] {
        for (server, ram) in &servers[rack] {
            s.wait(1..50);
            s.send(keyed(
                server,
                json!({"server": server, "ram": ram, "state": state, "t": s.now}),
            ));
        }
        s.restart();
    }
}

/// Rows that one COPY wrote share their LSN, and a row is often updated to what it was.
pub fn postgres_copy(s: &mut Stream) {
    s.producer = None;
    for number in 0..800 {
        s.wait(0..40);
        let (row, op, lsn) = match number {
            ..400 => (number, "c", 9000 + number / 50),
            _ => (s.below(5), "u", 9000 + number),
        };
        let source = json!({"connector": "postgresql", "ts_ms": s.now - 300, "snapshot": "false", "table": "t", "txId": lsn, "lsn": lsn});
        let change = json!({"before": null, "after": {"id": row, "v": 1}, "source": source, "op": op, "ts_ms": s.now});
        s.send(keyed(json!({"id": row}), change));
    }
}

/// People tap twice within the second that the gate's clock shows.
pub fn turnstiles(s: &mut Stream) {
    s.producer = None;
    let cards = s.uuids(60);
    for _ in 0..800 {
        s.wait(200..3000);
        let (card, gate) = (s.pick(&cards), s.below(6));
        for _ in 0..1 + u32::from(s.one_in(30)) {
            s.wait(50..400);
            s.send(keyed(
                &card,
                json!({"card": card, "gate": gate, "time": s.now / 1000}),
            ));
        }
    }
}

/// A rare amendment changes only the quantity, and may reach either gateway.
pub fn amended_orders(s: &mut Stream) {
    for _ in 0..900 {
        s.wait(100..900);
        let (id, price, quantity) = (s.hex(18), s.below(90_000), 1 + s.below(5));
        for quantity in quantity..=quantity + u32::from(s.one_in(60)) {
            s.wait(300..4000);
            s.producer = Some(s.below(2).into());
            let trace = format!("00-{}-{}-01", s.hex(32), s.hex(16));
            let order = json!({"order": id, "price": price, "quantity": quantity, "at": s.iso()});
            s.send(keyed(&id, order).header("traceparent", trace));
        }
    }
}

/// The body names the document, and only a header says what happened to it.
pub fn typed_by_header(s: &mut Stream) {
    for _ in 0..800 {
        s.wait(100..900);
        let document = json!({"document": s.uuid(), "bytes": s.below(900_000)});
        s.send(keyless(&document).header("art", "angelegt"));
        if s.one_in(40) {
            s.wait(200..2000);
            s.send(keyless(&document).header("art", "entfernt"));
        }
    }
}

/// Each start of a service logs the same lines in the same order.
pub fn startup_logs(s: &mut Stream) {
    for _ in 0..4 {
        for line in 0..25 {
            s.wait(1..90);
            s.send(keyed(
                "api",
                json!({"msg": format!("loaded module {line}"), "t": s.iso()}),
            ));
        }
        for _ in 0..100 + s.below(150) {
            s.wait(50..900);
            let line = format!("GET /item/{} took {} ms", s.below(90_000), s.below(300));
            s.send(keyed("api", json!({"msg": line, "t": s.iso()})));
        }
        s.restart();
    }
}

/// Two buses drive the same route again and again, with a rest at its end.
pub fn bus_route(s: &mut Stream) {
    s.producer = None;
    for _ in 0..12 {
        for stop in 0..30 {
            for bus in ["7a", "7b"] {
                s.wait(20_000..70_000);
                s.send(keyed(bus, json!({"bus": bus, "stop": stop, "at": s.now})));
            }
        }
        s.wait(600_000..1_800_000);
    }
}

/// A source's counter starts again at each boot, so that ids come back with other data.
pub fn rebooting_scanner(s: &mut Stream) {
    for count in [400, 60, 300] {
        for id in 1..=count {
            s.wait(50..700);
            let data = json!({"crate": s.below(100_000)});
            let event = json!({"specversion": "1.0", "type": "scanned", "source": "/dock", "id": id.to_string(), "time": s.iso(), "data": data});
            s.send(keyed("/dock", event));
        }
        s.restart();
    }
}

/// The log holds only two rounds of an hourly export.
pub fn two_exports(s: &mut Stream) {
    let rooms: Vec<_> = (0..400).map(|_| (s.uuid(), s.below(300))).collect();
    for _ in 0..2 {
        for (room, rate) in &rooms {
            s.wait(1..9);
            s.send(keyed(
                room,
                json!({"room": room, "rate": rate, "exported": s.iso()}),
            ));
        }
        s.now += 3_600_000;
        s.restart();
    }
}

/// Each hour, the same overdue accounts are listed in the same order, between other events.
pub fn hourly_reminders(s: &mut Stream) {
    let overdue: Vec<_> = (0..40).map(|_| (s.uuid(), s.below(90_000))).collect();
    for _ in 0..4 {
        let new: Vec<_> = (0..200).map(|_| (s.uuid(), s.below(90_000))).collect();
        for (accounts, pause) in [(&overdue, 1..9), (&new, 17_000..19_000)] {
            for (account, owed) in accounts {
                s.wait(pause.clone());
                s.send(keyed(
                    account,
                    json!({"account": account, "owed": owed, "at": s.now}),
                ));
            }
        }
    }
}

/// A refund repeats its payment's fields and adds one, under a schema of its own. Payments go on.
pub fn refunds_with_own_schema(s: &mut Stream) {
    let framed = |schema_id: u8, value: serde_json::Value| Message {
        value: [&[0, 0, 0, 0, schema_id], value.to_string().as_bytes()].concat(),
        ..Message::default()
    };
    for number in 0..480 {
        s.wait(100..900);
        let mut payment =
            json!({"zahlung": format!("Z-{}", 7000 + number), "summe": s.below(50_000)});
        s.producer = Some(1);
        s.send(framed(1, payment.clone()));
        if number % 20 == 0 {
            s.wait(500..3000);
            s.producer = Some(2);
            payment["grund"] = s.pick(&["defekt", "zu spät"]).into();
            s.send(framed(2, payment));
        }
    }
}

/// Now and then a basket begins like the one before it.
pub fn similar_baskets(s: &mut Stream) {
    let line =
        |s: &mut Stream| json!({"article": format!("A{}", s.below(9000)), "price": s.below(5000)});
    let mut lines = Vec::new();
    for _ in 0..600 {
        s.wait(20..600);
        let kept = if s.one_in(30) { 2 } else { 0 };
        lines.truncate(kept);
        lines.resize_with(3, || line(s));
        let basket = json!({"id": s.uuid(), "basket": {"lines": lines}});
        s.send(keyed("till-1", basket));
    }
}
