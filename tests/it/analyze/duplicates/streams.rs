//! With no flags, eos lists exactly the surplus copies of each stream.

use std::collections::BTreeSet;

use serde_json::json;

use super::stream::{Stream, keyless};
use super::{faulty, healthy};
use crate::support::Run;

/// The partition and offset of each copy but the first, in the table `duplicates`.
pub fn surplus(run: &Run) -> BTreeSet<(i64, i64)> {
    let mut places = BTreeSet::new();
    for row in run.table("duplicates") {
        for copy in &row["copies"].as_array().unwrap()[1..] {
            let number = |name: &str| copy[name].as_i64().unwrap();
            places.insert((number("partition"), number("offset")));
        }
    }
    places
}

fn check(write: fn(&mut Stream), is_faulty: bool) {
    let seed = std::env::var("STREAM_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut stream = Stream::new(seed);
    write(&mut stream);
    assert_eq!(stream.surplus.is_empty(), !is_faulty);
    let run = stream.disk.eos("dupes");
    let (found, report) = (surplus(&run), run.json());
    assert!(
        found == stream.surplus && run.code == i32::from(is_faulty),
        "{} missed, {} false: {:#} {:#}",
        stream.surplus.difference(&found).count(),
        found.difference(&stream.surplus).count(),
        report["findings"],
        report["topics"],
    );
}

macro_rules! streams {
    ($module:ident, $is_faulty:literal: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            check($module::$name, $is_faulty);
        }
    )*};
}

streams! {
    faulty, true: insurance_claims parcel_steps meter_readings mysql_binlog mongodb_oplog
    outbox_router tab_separated_calls xml_transfers bridged_prescriptions payroll_run stuck_booking
    split_brain_trades webhook_retries opaque_frames warehouse_moves sql_server_log oracle_log
    unwrapped_with_position game_moves sales_with_either_id baskets
}

streams! {
    healthy, false: tickets rare_cancellations instalments monthly_billing sign_ins canary
    polled_pumps rack_outage postgres_copy turnstiles amended_orders typed_by_header startup_logs
    bus_route rebooting_scanner two_exports hourly_reminders refunds_with_own_schema
    similar_baskets
}

/// Equal numbers may be chance, so three such re-sends cannot be told from new events.
#[test]
fn a_resend_that_could_hide_behind_a_new_id_is_not_covered() {
    let caveats = |has_lasting_id: bool| {
        let mut stream = Stream::new(1);
        stream.with_replay(
            600,
            if has_lasting_id { 0 } else { 3 },
            |s, number| {
                let order = has_lasting_id.then(|| format!("ORD-{}", 70_000 + number));
                json!({"order": order, "article": s.below(9000), "price": s.below(5000)})
            },
            |s, sale| keyless(json!({"id": s.uuid(), "sale": sale})),
        );
        let not_covered = stream.disk.eos("dupes").json()["not_covered"].to_string();
        not_covered.matches("in events that got a new id").count()
    };
    assert_eq!((caveats(false), caveats(true)), (1, 0));
}
