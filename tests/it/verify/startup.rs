//! What keeps Kafka from starting, although every segment is sound.

use std::fs;

use super::{Edit, assert_clean, only, verdicts, verify};
use crate::support::{copy_tree, data, scratch_copy};

#[test]
fn a_folder_that_is_no_partition_stops_the_broker() {
    let copy = scratch_copy(&data("retry"));
    for name in [
        "remote-log-index-cache",
        ".git",
        "plain-0.0123456789abcdef0123456789abcdef-delete",
    ] {
        fs::create_dir(copy.path().join(name)).unwrap();
    }
    fs::write(copy.path().join("notes.txt"), "").unwrap();
    assert_clean(copy.path());
    for name in ["lost+found", "plain-0.bak"] {
        let folder = copy.path().join(name);
        fs::create_dir(&folder).unwrap();
        let finding = only(copy.path(), "error[will-not-start]?");
        assert_eq!(finding.evidence[0].file.as_deref(), folder.to_str());
        fs::remove_dir(folder).unwrap();
    }
}

#[test]
fn an_empty_quorum_state_or_meta_properties_stops_the_node() {
    let copy = scratch_copy(&data("retry"));
    for name in ["__cluster_metadata-0/quorum-state", "meta.properties"] {
        let file = copy.path().join(name);
        let _empty = Edit::replace(&file, "");
        let finding = only(copy.path(), "error[corrupt-checkpoint]");
        assert_eq!(finding.evidence[0].file.as_deref(), file.to_str());
        let _not_copied = Edit::remove(&file);
        assert_clean(copy.path());
    }
}

#[test]
fn a_partition_on_two_disks_is_not_a_second_copy_of_one_disk() {
    let root = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|name| root.path().join(name));
    copy_tree(&data("retry"), &first);
    for name in ["plain-0", "meta.properties", ".kafka_cleanshutdown"] {
        copy_tree(&first.join(name), &second.join(name));
    }
    assert_clean(root.path());

    let meta = fs::read_to_string(first.join("meta.properties")).unwrap();
    fs::write(
        second.join("meta.properties"),
        meta.replace("directory.id=", "directory.id=A"),
    )
    .unwrap();
    assert!(only(root.path(), "error[will-not-start]").commands[0].starts_with("mv "));

    fs::remove_file(second.join(".kafka_cleanshutdown")).unwrap();
    assert!(
        only(root.path(), "warning[will-not-start]?")
            .commands
            .is_empty()
    );

    // With a KRaft log of its own, it is the same disk after a new formatting.
    copy_tree(
        &first.join("__cluster_metadata-0"),
        &second.join("__cluster_metadata-0"),
    );
    assert_eq!(verdicts(&verify(root.path())), [""; 0]);
}
