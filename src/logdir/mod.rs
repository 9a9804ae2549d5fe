//! Finds and opens what a broker keeps on disk.
