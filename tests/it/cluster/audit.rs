//! An audit whose sink topic is in a second cluster.

use super::*;

const AUDIT: &[&str] = &[
    "audit",
    "--key=order_id",
    "--source-topic=orders",
    "--sink-topic=orders",
];

fn cluster_with(orders: impl IntoIterator<Item = usize>) -> Front {
    let mut lab = empty_lab();
    send_orders(&mut lab, orders);
    Front::start(lab)
}

#[test]
fn a_live_mirror_is_held_against_its_live_source() {
    let source = cluster_with(0..20);
    let audit =
        |sink: &Front| source.json(&[AUDIT, &["--sink-bootstrap-server", &sink.address]].concat());

    let run = audit(&cluster_with((0..7).chain(9..20).chain([19])));
    assert_eq!(column(&run, "keys", "key"), ["ORD-7", "ORD-8", "ORD-19"]);
    assert_eq!(
        column(&run, "keys", "status"),
        ["lost", "lost", "duplicated"]
    );
    assert_eq!(column(&run, "findings", "certainty"), ["proven", "proven"]);

    // The source's ends are taken first, so a mirror that keeps up is ahead of them.
    let run = audit(&cluster_with(0..22));
    assert_eq!(run.code, 0, "{}", run.stdout);
    assert_eq!(column(&run, "keys", "status"), ["unexpected"; 2]);
}

#[test]
fn each_cluster_has_a_config_of_its_own() {
    let source = cluster_with(0..5);
    let sink = cluster_with(0..5);
    let directory = tempfile::tempdir().unwrap();
    let config = write_config(directory.path(), "security.protocol=PIGEON\n");
    let arguments = [
        "--sink-bootstrap-server",
        &sink.address,
        "--sink-command-config",
        config.to_str().unwrap(),
    ];
    assert_eq!(source.json(&[AUDIT, &arguments[..2]].concat()).code, 0);
    assert_refused(
        &source.json(&[AUDIT, &arguments].concat()),
        "in the sink's cluster",
    );
}
