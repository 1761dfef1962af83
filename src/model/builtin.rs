//! The files of `models/`, embedded in the binary.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "models"]
struct Files;

/// A file by its path under `models/`.
pub fn file(path: &str) -> Option<Cow<'static, [u8]>> {
    Files::get(path).map(|file| file.data)
}
