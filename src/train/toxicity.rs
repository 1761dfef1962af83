//! train/toxicity
