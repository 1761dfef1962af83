//! The files of `models/`, embedded in the binary.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use bytes::Bytes;
use evenkeel_engine::model::Library;
use xxhash_rust::xxh3::Xxh3;

#[derive(rust_embed::Embed)]
#[folder = "../../models"]
struct Files;

/// A file by its path under `models/`.
pub fn file(path: &str) -> Option<Cow<'static, [u8]>> {
    Files::get(path).map(|file| file.data)
}

#[derive(Debug)]
pub struct BuiltIn;

impl Library for BuiltIn {
    fn file(&self, model: &str, name: &str) -> Option<Bytes> {
        file(&format!("{model}/{name}")).map(Bytes::from_owner)
    }

    fn fingerprint(&self, model: &str) -> u64 {
        let mut hasher = Xxh3::new();
        let inside = Files::iter().filter(|path| path.strip_prefix(model).is_some_and(|rest| rest.starts_with('/')));
        for path in inside.filter(|path| !path.ends_with(".md")) {
            if let Some(file) = Files::get(&path) {
                (&path, file.metadata.sha256_hash()).hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
