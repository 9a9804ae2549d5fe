//! Seeded reproductions of each failure, with their right answers.
