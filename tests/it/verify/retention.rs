//! Timestamps in the wrong unit, and a stalled cleaner.

use eos::internals::format::checkpoint;

use super::log::{Log, NOW};
use super::{assert_clean, only};

#[test]
fn microseconds_pin_their_segment_and_all_later_ones() {
    for factor in [1000, 1_000_000] {
        let log = Log::timed(|index| if index == 5 { NOW * factor } else { NOW });
        let finding = only(log.root(), "warning[timestamp-unit]?");
        assert!(finding.message.contains("from offset 12 on"), "{finding:?}");
        assert_eq!(finding.evidence[0].offset, Some(15));
    }
}

#[test]
fn seconds_matter_where_a_segment_has_nothing_later() {
    let log = Log::timed(|index| NOW / 1000 + index);
    assert_eq!(only(log.root(), "warning[timestamp-unit]?").count, 4);
    log.checkpoint(checkpoint::CLEANER_OFFSETS, 36);
    only(log.root(), "note[timestamp-unit]?");
    assert_clean(Log::timed(|index| if index == 5 { NOW / 1000 } else { NOW }).root());
    assert_clean(Log::timed(|index| index - 1).root());
}

#[test]
fn a_cleaner_has_stalled_once_a_backlog_has_waited_a_day() {
    let (days, minutes) = (
        Log::timed(|index| NOW + index * 86_400_000),
        Log::timed(|index| NOW + index * 60_000),
    );
    assert_clean(days.root());
    [&days, &minutes]
        .into_iter()
        .for_each(|log| log.checkpoint(checkpoint::CLEANER_OFFSETS, 12));
    assert_eq!(
        only(days.root(), "note[stalled-cleaner]?").evidence[0].offset,
        Some(12)
    );
    assert_clean(minutes.root());
    // One dirty segment in three is below min.cleanable.dirty.ratio.
    days.checkpoint(checkpoint::CLEANER_OFFSETS, 24);
    assert_clean(days.root());
}
