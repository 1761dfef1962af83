//! recsys
