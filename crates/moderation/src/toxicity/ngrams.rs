//! A logistic regression on hashed character 2- to 5-grams. It knows roots and spellings that an encoder's pieces miss.

use evenkeel_common::text::{is_spaceless, words};
use evenkeel_common::{Error, Result};
use half::f16;
use itertools::Itertools;

pub const FILE: &str = "ngrams.bin";
/// The usual size of the table, which is enough for one language.
pub const FEATURES: usize = 1 << 18;

const LENGTHS: std::ops::RangeInclusive<usize> = 2..=5;
const SPACELESS_LENGTHS: std::ops::RangeInclusive<usize> = 1..=3;

/// The distinct grams of a folded text's words, each word with a space at both ends, as places in a table of this size.
pub fn features(text: &str, size: usize) -> Vec<u32> {
    let mut features = Vec::with_capacity(4 * text.len());
    let mut padded = Vec::new();
    // In a script with no spaces, a gram reaches across the letters of a run, and one letter is a gram too.
    for word in words(text).coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) }) {
        padded.clear();
        padded.extend([' '].into_iter().chain(text[word].chars()).chain([' ']));
        for start in 0..padded.len() {
            let lengths = if is_spaceless(padded[start]) { SPACELESS_LENGTHS } else { LENGTHS };
            let mut hash = 0_u64;
            for (length, &letter) in (1..=*lengths.end()).zip(&padded[start..]) {
                hash = (hash.rotate_left(23) ^ u64::from(letter)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                features.extend(lengths.contains(&length).then_some((hash >> (64 - size.ilog2())) as u32));
            }
        }
    }
    features.sort_unstable();
    features.dedup();
    features
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Gram {
    pub weight: f32,
    /// The inverse document frequency.
    pub rarity: f32,
}

/// The file holds little-endian f16 pairs: each gram's weight and rarity, and last the bias.
#[derive(Clone)]
pub struct Ngrams {
    pub grams: Vec<Gram>,
    pub bias: f32,
}

impl Ngrams {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let number = |bytes| f16::from_le_bytes(bytes).to_f32();
        let pairs = bytes.as_chunks().0.iter();
        let mut grams: Vec<Gram> =
            pairs.map(|&[a, b, c, d]| Gram { weight: number([a, b]), rarity: number([c, d]) }).collect();
        let finite = grams.iter().all(|gram| gram.weight.is_finite() && gram.rarity.is_finite());
        match grams.pop() {
            Some(last) if finite && grams.len() >= FEATURES && grams.len().is_power_of_two() => {
                Ok(Self { grams, bias: last.weight })
            }
            _ => Err(Error::Invalid(format!("the model's {FILE} is cut short or damaged; train or copy it again"))),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let bias = Gram { weight: self.bias, rarity: 0.0 };
        let numbers = self.grams.iter().chain([&bias]).flat_map(|gram| [gram.weight, gram.rarity]);
        numbers.flat_map(|number| f16::from_f32(number).to_le_bytes()).collect()
    }

    pub fn score(&self, folded: &str) -> f32 {
        self.logit(&features(folded, self.grams.len()))
    }

    /// The length of the features' vector of rarities, by which it is divided.
    pub fn norm(&self, features: &[u32]) -> f32 {
        features.iter().map(|&feature| self.grams[feature as usize].rarity.powi(2)).sum::<f32>().sqrt().max(1.0)
    }

    pub fn logit(&self, features: &[u32]) -> f32 {
        let grams = features.iter().map(|&feature| self.grams[feature as usize]);
        self.bias + grams.map(|gram| gram.weight * gram.rarity).sum::<f32>() / self.norm(features)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_that_is_not_a_number_is_refused() {
        let mut ngrams = Ngrams { grams: vec![Gram::default(); FEATURES], bias: 0.0 };
        assert!(Ngrams::parse(&ngrams.to_bytes()).is_ok());
        ngrams.grams[7].weight = f32::NAN;
        assert!(Ngrams::parse(&ngrams.to_bytes()).is_err());
    }
}
