//! An editor's two files: `LANGUAGE.json.gz` with the counts and `LANGUAGE.safetensors.gz` with the numbers.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use evenkeel_common::{Error, Result};
use evenkeel_language::Language;
use evenkeel_models::builtin;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::ranker::Ranker;
use super::table::Counts;
use super::usage::Usage;

#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    pub counts: Counts,
    pub usage: Usage,
    pub ranker: Ranker,
}

fn file_names(language: Language) -> [String; 2] {
    [format!("{language}.json.gz"), format!("{language}.safetensors.gz")]
}

impl Saved {
    fn tensors(&mut self) -> [(&'static str, &mut Vec<f32>); 4] {
        let Ranker { hidden, output, cues } = &mut self.ranker;
        [("hidden", hidden), ("output", output), ("cues", cues), ("usage", &mut self.usage.cells)]
    }

    pub fn is_built_in(language: Language) -> bool {
        builtin::file(&format!("replacements/{}", file_names(language)[0])).is_some()
    }

    pub fn built_in(language: Language) -> Result<Self> {
        let [counts, ranker] = file_names(language).map(|name| {
            builtin::file(&format!("replacements/{name}"))
                .ok_or_else(|| Error::Internal(format!("this binary was built without models/replacements/{name}")))
        });
        Self::parse(&counts?, &ranker?).map_err(Error::internal)
    }

    /// `None` if the folder has nothing for this language.
    pub fn read(folder: &Path, language: Language) -> Result<Option<Self>> {
        let paths = file_names(language).map(|name| folder.join(name));
        if !paths.iter().any(|path| path.exists()) {
            return Ok(None);
        }
        let [counts, ranker] = paths.map(|path| fs::read(&path).map_err(Error::file(&path)));
        Self::parse(&counts?, &ranker?).map(Some).map_err(|cause| {
            Error::Invalid(format!(
                "the {language} replacements in {} can't be read ({cause}); make them again with `evenkeel train replacements`",
                folder.display()
            ))
        })
    }

    fn parse(counts: &[u8], weights: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let (counts, weights) = (serde_json::from_slice(&unpacked(counts)?)?, unpacked(weights)?);
        let file = SafeTensors::deserialize(&weights)?;
        let mut saved = Self { counts, usage: Usage::empty(), ranker: Ranker::zeros() };
        for (name, values) in saved.tensors() {
            let tensor = file.tensor(name)?;
            if tensor.dtype() != Dtype::F16 || tensor.shape() != [values.len()] {
                return Err(format!("`{name}` is not {} f16 numbers", values.len()).into());
            }
            *values = tensor.data().as_chunks().0.iter().map(|bytes| f16::from_le_bytes(*bytes).to_f32()).collect();
        }
        Ok(saved)
    }

    pub fn write(mut self, folder: &Path, language: Language) -> Result<()> {
        let counts = serde_json::to_vec(&self.counts).map_err(Error::internal)?;
        let halves = self.tensors().map(|(name, values)| {
            (
                name,
                values
                    .iter()
                    .flat_map(|value| f16::from_f32(value.min(f16::MAX.to_f32())).to_le_bytes())
                    .collect::<Vec<u8>>(),
            )
        });
        let views =
            halves.iter().map(|(name, bytes)| Ok((*name, TensorView::new(Dtype::F16, vec![bytes.len() / 2], bytes)?)));
        let weights = views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));

        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let contents = [counts, weights.map_err(Error::internal)?];
        file_names(language).into_iter().zip(contents).try_for_each(|(name, bytes)| {
            let path = folder.join(name);
            packed(&bytes).and_then(|bytes| fs::write(&path, bytes)).map_err(Error::file(&path))
        })
    }
}

fn packed(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn unpacked(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    GzDecoder::new(bytes).read_to_end(&mut unpacked)?;
    Ok(unpacked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back_and_damage_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let mut saved = Saved { counts: Counts::default(), usage: Usage::empty(), ranker: Ranker::zeros() };
        saved.counts.words.entry("crap".into()).or_default().seen = 3;
        saved.ranker.output[1] = 0.5;
        saved.clone().write(folder.path(), Language::english()).unwrap();
        assert_eq!(Saved::read(folder.path(), Language::english()).unwrap(), Some(saved));
        assert_eq!(Saved::read(folder.path(), Language::russian()).unwrap(), None);

        fs::write(folder.path().join("en.safetensors.gz"), "cut").unwrap();
        let error = Saved::read(folder.path(), Language::english()).unwrap_err();
        assert!(error.to_string().contains("evenkeel train replacements"), "{error}");
    }
}
