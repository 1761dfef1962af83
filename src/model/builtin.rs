//! The files of `models/`, embedded in the binary.

use std::borrow::Cow;

#[derive(rust_embed::Embed)]
#[folder = "models"]
struct Files;

/// A file by its path under `models/`.
pub fn file(path: &str) -> Option<Cow<'static, [u8]>> {
    Files::get(path).map(|file| file.data)
}

/// The paths under a folder of `models/`, each with its SHA-256.
pub(super) fn digests(folder: &str) -> impl Iterator<Item = (Cow<'static, str>, [u8; 32])> {
    let inside = Files::iter().filter(move |path| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')));
    inside.filter_map(|path| Some((path.clone(), Files::get(&path)?.metadata.sha256_hash())))
}
