//! train/preservation
