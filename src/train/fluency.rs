//! train/fluency
