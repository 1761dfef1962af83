//! How natural a text is.
