//! The shell commands of each remedy. They need only a POSIX shell and BusyBox's tools.
//!
//! Each is one chain, which stops if SAVE is unset or if it has run before.

use std::path::Path;

use crate::analyze::integrity::{Owner, Piece, Remedy, SegmentRewrite};
use crate::format::checkpoint;
use crate::log::ReplicaRef;
use crate::report::words;

pub(super) fn of(owner: Owner<'_>, remedy: &Remedy) -> Vec<String> {
    let mut commands = Vec::new();
    if let Owner::Replica(replica) = owner
        && matches!(
            remedy,
            Remedy::Export(_)
                | Remedy::Rewrite {
                    may_drop_marker: true,
                    ..
                }
        )
    {
        let directory = word(&replica.files.directory);
        commands.push(format!("eos dump {directory} --records --format jsonl"));
    }
    commands.extend(changes(owner, remedy));
    commands
}

fn changes(owner: Owner<'_>, remedy: &Remedy) -> Vec<String> {
    match (remedy, owner) {
        (Remedy::Refetch, Owner::Replica(replica)) => {
            vec![format!(
                "{} && {}",
                check_leader(replica),
                move_away(&replica.files.directory)
            )]
        }
        (Remedy::Rewrite { segments, .. }, Owner::Replica(replica)) => segments
            .iter()
            .map(|segment| rewrite(replica, segment))
            .collect(),
        (Remedy::RebuildIndexes(segments), Owner::Replica(replica)) => segments
            .iter()
            .map(|segment| move_indexes(replica, segment))
            .collect(),
        (Remedy::WriteTopicId { path, id }, _) => {
            let id = words::quoted(id);
            vec![format!(
                r"printf 'version: 0\ntopic_id: %s\n' {id} > {}",
                word(path)
            )]
        }
        (Remedy::WriteLeaderEpochs { path, epochs }, _) => {
            let text = checkpoint::encode(epochs).replace('\n', r"\n");
            vec![format!("printf '{text}' > {}", word(path))]
        }
        (Remedy::MoveAway(paths), _) => paths.iter().map(|path| move_away(path)).collect(),
        _ => Vec::new(),
    }
}

fn move_away(path: &Path) -> String {
    format!(r#"mv {} "${{SAVE:?}}/""#, word(path))
}

/// Fails unless another node leads. A broker that came back empty as the leader would make the
/// followers truncate their sound logs.
fn check_leader(replica: ReplicaRef<'_>) -> String {
    let mut check = if replica.partition.is_metadata() {
        r#"kafka-metadata-quorum.sh --bootstrap-server "$BOOTSTRAP" describe --status"#.to_owned()
            + " | grep -E '^LeaderId:[[:space:]]+[0-9]'"
    } else {
        format!(
            r#"kafka-topics.sh --bootstrap-server "$BOOTSTRAP" --describe --topic {}"#,
            words::quoted(&replica.topic)
        ) + &format!(
            " | grep -E 'Partition: {}.Leader: [0-9]'",
            replica.partition_number
        )
    };
    if let Some(node_id) = replica.node_id {
        check += &format!(" | grep -vE 'Leader(Id)?:[[:space:]]+{node_id}([^0-9]|$)'");
    }
    check
}

/// Makes a new folder for a segment's files, and names it `$s`.
fn make_folder(replica: ReplicaRef<'_>, segment: &Path, purpose: &str) -> String {
    let base = segment.file_stem().unwrap_or_default().to_string_lossy();
    let name = format!("{}.{base}.{purpose}", replica.partition);
    format!(r#"s="${{SAVE:?}}"/{} && mkdir "$s""#, words::quoted(&name))
}

fn move_indexes(replica: ReplicaRef<'_>, segment: &Path) -> String {
    let folder = make_folder(replica, segment, "indexes");
    format!(
        r#"{folder} && mv {}.*index "$s""#,
        word(&segment.with_extension(""))
    )
}

fn rewrite(replica: ReplicaRef<'_>, SegmentRewrite { path, pieces }: &SegmentRewrite) -> String {
    const SAVED: &str = r#""$s"/*.log"#;
    let write = |piece: &Piece| match piece {
        Piece::Keep(bytes) if bytes.start == 0 => format!("head -c {} {SAVED}", bytes.end),
        Piece::Keep(bytes) => {
            format!(
                "head -c {} {SAVED} | tail -c +{}",
                bytes.end,
                bytes.start + 1
            )
        }
        Piece::KeepFrom(position) => format!("tail -c +{} {SAVED}", position + 1),
        Piece::Field(bytes) => {
            let escapes: String = bytes.iter().map(|byte| format!(r"\{byte:03o}")).collect();
            format!("printf '{escapes}'")
        }
    };
    let pieces: Vec<_> = pieces.iter().map(write).collect();
    let stem = word(&path.with_extension(""));
    format!(
        r#"{} && cp {stem}.* "$s" && rm -f {stem}.*index && {{ {}; }} > {stem}.log"#,
        make_folder(replica, path, "segment"),
        pieces.join(" && ")
    )
}

/// A path as one word, which no tool takes for an option.
fn word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let prefix = if text.starts_with('-') { "./" } else { "" };
    format!("{prefix}{}", words::quoted(&text))
}
