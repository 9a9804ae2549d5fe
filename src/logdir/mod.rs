//! Finds and reads what a broker keeps on disk. Nothing is ever opened for writing.

mod damage;
mod discover;
mod reader;
mod replica;
mod root;
mod window;

pub use damage::{Damage, Flaw};
pub use discover::{Discovery, discover};
pub use reader::{Item, MAX_BATCH_BYTES, Reader};
pub use replica::{Replica, Segment};
pub use root::{Checkpointed, LogDir};
pub use window::Window;
