//! The next step for each remedy.

use super::commands;
use crate::analyze::integrity::{Obstacle, Owner, Remedy};
use crate::report::Finding;

/// The commands name the very files that eos judged, so those must be the broker's own.
const ON_THE_BROKER: &str = "stop the broker. If eos read a copy or a running broker, do not run \
    the commands below: run `eos verify` on the stopped broker's own log directory instead.";
const SET_SAVE: &str = "Otherwise set SAVE to a folder outside it, and run them.";

pub(super) fn apply(finding: Finding, owner: Owner<'_>, remedy: &Remedy) -> Finding {
    let is_metadata = matches!(owner, Owner::Replica(replica) if replica.partition.is_metadata());
    let finding = match next_step(remedy, is_metadata) {
        Some(step) => finding.next(step),
        None => finding,
    };
    finding.commands(commands::of(owner, remedy))
}

/// This is `None` where the usual step for the finding's kind is right.
fn next_step(remedy: &Remedy, is_metadata: bool) -> Option<String> {
    let saving = |effect: &str| format!("{ON_THE_BROKER} {SET_SAVE} {effect}");
    let writing = |what: &str| format!("{ON_THE_BROKER} Otherwise run them: they write {what}.");
    Some(match remedy {
        Remedy::Nothing => return None,
        Remedy::CopyAgain => "change nothing on the broker yet. Copy the whole partition again, \
            with the files in its log directory's root and best from a stopped broker, and run \
            `eos verify` on that."
            .into(),
        Remedy::RunVerify => "change nothing on the broker yet. Run `eos verify` on the same \
            paths: it reads all of every replica, and prints the repair."
            .into(),
        Remedy::VerifyLeader => "read it again, to rule out the transfer. If it stays, do not \
            restart the partition's leader, and run `eos verify` on every replica's log directory."
            .into(),
        Remedy::Shared => "follow the commands of the other finding about this partition \
            directory. They repair this too."
            .into(),
        Remedy::Refetch if is_metadata => saving(
            "With BOOTSTRAP set to another broker, they check that the controllers still have a \
             leader, and move this log away. The node fetches it again when it starts.",
        ),
        Remedy::Refetch => saving(
            "With BOOTSTRAP set to another broker, they check that the partition still has a \
             leader, and move this replica away. The broker fetches it again when it starts.",
        ),
        Remedy::Rewrite {
            may_drop_marker, ..
        } => {
            let mut step =
                saving("They save the segment, and write it again with every sound batch.");
            if *may_drop_marker {
                step += " If that was a marker, its transaction opens again and holds committed \
                         records back, so export them first.";
            }
            step
        }
        Remedy::Export(obstacle) => format!(
            "no repair of this copy alone is safe: {} Before any start, copy the whole log \
             directory, and export what survives.",
            obstacle_reason(*obstacle)
        ),
        Remedy::SendAgain => "check that the copy has every file that the broker has. If the \
            broker lacks these offsets too, consumers skip them, and they must be sent again."
            .into(),
        Remedy::RebuildIndexes(_) => saving(
            "They move the segment's indexes away, and the broker rebuilds them when it starts. \
             Repair every other finding of the partition before that.",
        ),
        Remedy::KeepIndexes => "do not delete it. To rebuild it the broker replays the log, which \
            is damaged or lacks a marker, and that can lose sound records. Name a sound replica's \
            copy too, or export the records with `eos dump`."
            .into(),
        Remedy::WriteTopicId { .. } => writing("the file with the topic's id"),
        Remedy::FindTopicId => "run `eos verify` again with __cluster_metadata-0 or another \
            partition of the topic. It then prints the command that writes the file with the \
            topic's id."
            .into(),
        Remedy::WriteLeaderEpochs { .. } => {
            writing("the file again, from the batches or another replica")
        }
        Remedy::FindLeaderEpochs => "restore it from a replica: run `eos verify` again with \
            another replica's copy and __cluster_metadata-0, and it prints the command. Without \
            one, back up the remote segments before any start."
            .into(),
        Remedy::WriteMetaProperties => "write the file again with three lines: version=1, this \
            node's node.id, and the cluster.id that the other nodes have. Do not empty the \
            directory."
            .into(),
        Remedy::MoveAway(_) => saving("They move it out of the log directory."),
        Remedy::CompareCopies => "delete neither: each may hold records that the other lacks. \
            Compare them with `eos diff`, and export both with `eos dump`."
            .into(),
    })
}

fn obstacle_reason(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Metadata => {
            "later metadata builds on what is lost. With another node's copy, eos prints one."
        }
        Obstacle::MayHideMarker => {
            "the damage may hold a transaction marker, without which the broker hides committed \
             records or serves aborted ones. With a sound replica's copy, eos prints one."
        }
        Obstacle::Unsure => {
            "eos cannot tell which bytes to keep. With a sound replica's copy, it prints one."
        }
    }
}
