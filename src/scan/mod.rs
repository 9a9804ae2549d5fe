//! The one parallel pass over the segments.
