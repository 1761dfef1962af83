//! Scores an edit against leaving its words alone: a small network over measures, plus a weight for each hashed cue.

pub const MEASURES: usize = 57 + super::usage::FIT_MEASURES;
pub const CUES: usize = 22;
pub const HIDDEN: usize = 32;
pub const BUCKETS: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Features {
    /// The last is always 1, for the bias.
    pub measures: [f32; MEASURES + 1],
    pub cues: [u16; CUES],
}

impl Features {
    pub fn new(measures: &[f32], cues: [u64; CUES]) -> Self {
        let mut padded = [1.0; MEASURES + 1];
        padded[..MEASURES].copy_from_slice(measures);
        Self { measures: padded, cues: cues.map(|hash| hash as u16) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ranker {
    /// A row of `HIDDEN` for each measure.
    pub hidden: Vec<f32>,
    pub output: Vec<f32>,
    pub cues: Vec<f32>,
}

impl Ranker {
    pub fn zeros() -> Self {
        Self { hidden: vec![0.0; (MEASURES + 1) * HIDDEN], output: vec![0.0; HIDDEN], cues: vec![0.0; BUCKETS] }
    }

    pub fn activations(&self, features: &Features) -> [f32; HIDDEN] {
        let mut sums = [0.0f32; HIDDEN];
        for (measure, row) in features.measures.iter().zip(self.hidden.as_chunks::<HIDDEN>().0) {
            sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += measure * weight);
        }
        sums.map(|sum| sum.max(0.0))
    }

    pub fn score(&self, features: &Features) -> f32 {
        let measured: f32 = self.activations(features).iter().zip(&self.output).map(|(a, weight)| a * weight).sum();
        measured + features.cues.iter().map(|cue| self.cues[usize::from(*cue)]).sum::<f32>()
    }
}
