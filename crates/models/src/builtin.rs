//! What the engine is told of evenkeel's models: the files of `models/`, embedded in the binary, and the hub's revisions.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use bytes::Bytes;
use evenkeel_engine::model::Library;
use xxhash_rust::xxh3::Xxh3;

/// The revisions that the documented figures were measured on.
const PINNED: &[(&str, &str)] = &[
    ("FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"),
    ("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"),
    ("cross-encoder/stsb-roberta-base", "d576534b67143e2c70ee9966d7fdbf5835728d13"),
    ("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"),
    ("google-bert/bert-base-multilingual-cased", "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"),
    ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
    ("sentence-transformers/paraphrase-multilingual-mpnet-base-v2", "4328cf26390c98c5e3c738b4460a05b95f4911f5"),
    ("unitary/toxic-bert", "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94"),
];

/// What `evenkeel train` writes beside an adapter. Scores differ without these.
const ATTACHMENTS: &[&str] = &[
    "toxicity.json",
    "ngrams.bin",
    "adaptation.json",
    "adaptation.bin",
    "blend.json",
    "meaning.json",
    "judge.json",
    "training_sets.json",
    "perspective.json",
];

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

    fn pinned_revision(&self, model: &str) -> Option<&str> {
        PINNED.iter().find(|(name, _)| *name == model).map(|(_, commit)| *commit)
    }

    fn attachments(&self) -> &[&str] {
        ATTACHMENTS
    }
}
