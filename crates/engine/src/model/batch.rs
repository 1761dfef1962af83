//! Texts' tokens end to end, with no padding.

use std::ops::Range;

use candle_core::{DType, Device, Tensor};
use evenkeel_common::Result;

use super::Sequence;

#[derive(Default)]
pub struct Batch {
    pub(super) ids: Vec<u32>,
    pub(super) segments: Vec<u32>,
    /// The rows of each text.
    pub texts: Vec<Range<usize>>,
    /// The row that a head reads of each.
    pub focus: Vec<u32>,
}

impl<'a> FromIterator<&'a Sequence> for Batch {
    fn from_iter<I: IntoIterator<Item = &'a Sequence>>(sequences: I) -> Self {
        let mut batch = Self::default();
        for sequence in sequences {
            batch.texts.push(batch.ids.len()..batch.ids.len() + sequence.ids.len());
            batch.focus.push((batch.ids.len() + sequence.focus) as u32);
            batch.ids.extend(&sequence.ids);
            batch.segments.extend((0..sequence.ids.len()).map(|token| u32::from(token >= sequence.first_segment)));
        }
        batch
    }
}

impl Batch {
    /// From a row for each token to a row for each text, in f32.
    pub fn sum_by_text(&self, rows: &Tensor) -> Result<Tensor> {
        let owners = (0u32..).zip(&self.texts).flat_map(|(owner, text)| std::iter::repeat_n(owner, text.len()));
        let sums = Tensor::zeros((self.texts.len(), rows.dim(1)?), DType::F32, rows.device())?;
        Ok(sums.index_add(&Tensor::from_iter(owners, rows.device())?, &rows.to_dtype(DType::F32)?, 0)?)
    }

    /// A column of each text's number of tokens.
    pub fn lengths(&self, device: &Device) -> Result<Tensor> {
        Ok(Tensor::from_iter(self.texts.iter().map(|text| text.len() as f32), device)?.unsqueeze(1)?)
    }
}
