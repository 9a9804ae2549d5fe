//! What eos says about itself is true: the generated files, the docs' examples and the schema.

mod examples;
mod explain;
mod generated;
mod schema;

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// With the line ends of the repository, whatever the checkout made of them.
fn read(path: &Path) -> String {
    std::fs::read_to_string(path)
        .unwrap_or_default()
        .replace("\r\n", "\n")
}
