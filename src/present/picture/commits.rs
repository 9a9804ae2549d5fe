//! Marks where each group stands.

use super::not_shown;
use crate::analyze::groups::{GroupOffsets, Groups};
use crate::report::picture::{Mark, MarkKind, Picture};

const MAX_GROUPS: usize = 8;

/// Of many groups, those that went back or lie furthest behind.
pub fn mark(picture: &mut Picture, groups: &Groups) {
    let mut positions: Vec<_> = groups.on(&picture.topic, picture.partition).collect();
    positions.sort_by_key(|position| {
        (
            position.rewinds().is_empty(),
            position.committed.map(|commit| commit.offset),
        )
    });
    for view in &mut picture.views {
        view.marks.extend(
            positions
                .iter()
                .take(MAX_GROUPS)
                .flat_map(|position| marks(position)),
        );
    }
    picture.views[0].notes.extend(not_shown(
        positions.len().saturating_sub(MAX_GROUPS),
        "more group",
    ));
}

fn marks(position: &GroupOffsets) -> impl Iterator<Item = Mark> {
    let offsets = [
        (
            MarkKind::Group,
            "",
            position.committed.map(|commit| commit.offset),
        ),
        (
            MarkKind::GroupElsewhere,
            ", pending",
            position.pending().last().map(|it| it.commit.offset),
        ),
        (
            MarkKind::GroupElsewhere,
            ", before it went back",
            position.rewinds().last().map(|rewind| rewind.from),
        ),
    ];
    offsets.into_iter().filter_map(|(kind, state, offset)| {
        Some(Mark {
            kind,
            label: format!("group {}{state}", position.group),
            offset: offset.filter(|offset| *offset >= 0)?,
        })
    })
}
