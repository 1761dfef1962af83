//! detox
