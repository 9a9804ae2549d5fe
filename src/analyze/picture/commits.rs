//! Marks where each group stands.

use anyhow::Result;

use super::not_shown;
use crate::analyze::groups::{Coordinator, Groups, Position, Tracker};
use crate::format::CONSUMER_OFFSETS;
use crate::report::picture::{Mark, MarkKind, Picture};
use crate::scan::{Analyzer, Catalog, Chunk, History, Running, Scanned, Source};

const MAX_GROUPS: usize = 8;

/// The [`Tracker`], kept away from the data partitions.
pub struct Reader;

impl Reader {
    pub fn start(catalog: &Catalog) -> Running<Self> {
        Running::new(Self, Tracker::start(catalog, None).finish())
    }
}

impl Analyzer for Reader {
    type Digest<'a> = <Tracker as Analyzer>::Digest<'a>;
    type State = Groups;

    fn wants(&self, source: Source<'_>) -> bool {
        source.is_leading() && source.is(CONSUMER_OFFSETS)
    }

    fn digest<'a>(&'a self, source: Source<'a>) -> Option<Self::Digest<'a>> {
        Tracker.digest(source)
    }

    fn extract(&self, digest: &mut Self::Digest<'_>, batch: &Scanned<'_>) {
        Tracker.extract(digest, batch);
    }

    fn fold(
        &self,
        groups: &mut Groups,
        source: Source<'_>,
        chunk: &Chunk,
        digest: Option<Self::Digest<'_>>,
    ) -> Result<()> {
        Tracker.fold(groups, source, chunk, digest)
    }

    fn close(&self, groups: &mut Groups, source: Source<'_>, history: &History) {
        Tracker.close(groups, source, history);
    }
}

/// Of many groups, those that went back or lie furthest behind.
pub fn mark(picture: &mut Picture, coordinator: &Coordinator) {
    let mut positions: Vec<_> = coordinator.on(&picture.topic, picture.partition).collect();
    positions.sort_by_key(|position| (position.rewinds.is_empty(), position.committed.map(|commit| commit.offset)));
    for view in &mut picture.views {
        view.marks.extend(positions.iter().take(MAX_GROUPS).flat_map(|position| marks(position)));
    }
    picture.views[0].notes.extend(not_shown(positions.len().saturating_sub(MAX_GROUPS), "more group"));
}

fn marks(position: &Position) -> impl Iterator<Item = Mark> {
    let offsets = [
        (MarkKind::Group, "", position.committed.map(|commit| commit.offset)),
        (MarkKind::GroupElsewhere, ", pending", position.pending.map(|(_, commit)| commit.offset)),
        (MarkKind::GroupElsewhere, ", before it went back", position.rewinds.last().map(|rewind| rewind.from)),
    ];
    offsets.into_iter().filter_map(|(kind, state, offset)| {
        Some(Mark {
            kind,
            label: format!("group {}{state}", position.group),
            offset: offset.filter(|offset| *offset >= 0)?,
        })
    })
}
