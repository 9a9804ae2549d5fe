//! Finds equal keys among more records than fit in memory.
//!
//! The pass keeps 16 bytes for each record: a hash of its key, and its place. Only the records whose hashes say that they
//! matter are read again, and their [`RealKeys`] are compared.

mod fingerprints;
mod picked;
mod places;
mod real_keys;
mod tag;

pub use fingerprints::{Fingerprint, Fingerprints, Share, Sieve};
pub use picked::{Picked, Picks, PlaceRanges};
pub use places::{Found, Place, Places};
pub use real_keys::{RealKeys, SomeKeys};
pub use tag::Tag;

use std::ops::ControlFlow;

use crate::format::SCHEMAS;
use crate::log::Catalog;
use crate::payload::Schemas;

/// Binary values that happen to start like a schema id would each add a reason.
pub const MAX_REASONS: usize = 16;

/// Adds the schemas of the copy's own `_schemas` topic.
pub fn learn_schemas(catalog: &Catalog, schemas: &mut Schemas) {
    for answer in &catalog.metadata.schemas {
        schemas.learn_json(answer.as_bytes());
    }
    for replica in catalog.partitions_of(SCHEMAS) {
        replica.read_from(0, None, |_, record| {
            schemas.learn(record);
            ControlFlow::Continue(())
        });
    }
}
