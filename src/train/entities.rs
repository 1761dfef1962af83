//! train/entities
