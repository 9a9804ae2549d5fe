//! Was this record written twice, and why?
