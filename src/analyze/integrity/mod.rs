//! Are the files sound?

pub mod damage;
