//! Finds equal keys among more records than fit in memory.
//!
//! The pass keeps 16 bytes for each record: a hash of its key, and its place. Only the records whose hashes say that they
//! matter are read again, to get their real keys.

mod fingerprints;
mod places;

pub use fingerprints::{Fingerprint, Fingerprints, Share};
pub use places::{Found, Place, Places};

use std::ops::ControlFlow;

use crate::format::SCHEMAS;
use crate::payload::Schemas;
use crate::scan::{Catalog, read_records};

/// Binary values that happen to start like a schema id would each add a reason.
pub const MAX_REASONS: usize = 16;

/// Adds the schemas of the copy's own `_schemas` topic.
pub fn learn_schemas(catalog: &Catalog, schemas: &mut Schemas) {
    for id in catalog.topic(SCHEMAS) {
        read_records(&catalog.leading(id).replica.segments, 0, |_, record| {
            schemas.learn(record);
            ControlFlow::Continue(())
        });
    }
}
