//! word2vec and FastText files.

use std::path::Path;

use crate::Result;

pub struct WordVectors {}

impl WordVectors {
    pub fn open(_path: &Path) -> Result<Self> { unimplemented!() }
    pub fn vector(&self, _word: &str) -> Option<Vec<f32>> { unimplemented!() }
}
