//! train/replacements
