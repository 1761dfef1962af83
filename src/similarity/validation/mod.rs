//! Metrics against people.
