//! Finds and reads what a broker keeps on disk. Nothing is ever opened for writing.

mod archive;
mod damage;
mod discover;
mod reader;
mod replica;
mod root;
pub mod tree;
mod window;

pub use archive::Mounter;
pub use damage::{Damage, Flaw};
pub use discover::{Discovery, discover};
pub use reader::{Item, MAX_BATCH_BYTES, Reader};
pub use replica::{PARTITION_FILES, Replica, Segment, numbered};
pub use root::{Checkpointed, LogDir, ROOT_FILES};
pub use window::Window;
