//! Fitting the linear parts: the n-gram model, and the scaling that turns a logit into a probability.

use std::collections::BTreeMap;

use evenkeel_common::stats::sigmoid;
use itertools::Itertools;
use rand::Rng;
use rand::seq::SliceRandom;

use super::tables::{Label, Text};
use crate::toxicity::classifier::lowercase;
use crate::toxicity::ngrams::{Gram, Ngrams, features};

const EPOCHS: usize = 6;
const FIRST_STEP: f32 = 1.0;
const BIAS_STEP: f32 = 0.02;
/// The weights' decay over one pass of the data.
const DECAY: f32 = 0.5;
/// Of the normal prior on an offset, whose deviation is then half a logit.
const OFFSET_PRECISION: f32 = 4.0;

/// Stochastic gradient descent on the logistic loss. Also gives each text's probability as it was just before the
/// model first saw it, which shows how hard the text is.
///
/// Each auxiliary source gets a bias of its own, which the model leaves out. A `start` keeps its size.
pub fn fit_ngrams(texts: &[&Text], start: Option<Ngrams>, size: usize, random: &mut impl Rng) -> (Ngrams, Vec<f32>) {
    let size = start.as_ref().map_or(size, |start| start.grams.len());
    let rows = texts.iter().map(|text| features(&lowercase(&text.text), size)).collect_vec();
    let mut source_biases = BTreeMap::new();
    let mut seen = vec![0_u32; size];
    rows.iter().flatten().for_each(|&feature| seen[feature as usize] += 1);
    let rarity = |seen: u32| ((1 + rows.len()) as f32 / (1 + seen) as f32).ln() + 1.0;
    let grams = seen.into_iter().map(|seen| Gram { weight: 0.0, rarity: rarity(seen) }).collect();
    // Decay would make a model that goes on from another forget whatever the new texts don't show.
    let decay = if start.is_some() { 0.0 } else { DECAY };
    let mut model = start.unwrap_or(Ngrams { grams, bias: 0.0 });
    let mut first_guesses = vec![0.0; rows.len()];
    let mut order = (0..rows.len()).collect_vec();
    for epoch in 0..EPOCHS {
        let step = FIRST_STEP / (1 + epoch) as f32;
        model.grams.iter_mut().for_each(|gram| gram.weight *= (-decay * step).exp());
        order.shuffle(random);
        for &row in &order {
            let source_bias = texts[row].source.map(|source| source_biases.entry(source).or_insert(0.0));
            let guess = sigmoid(model.logit(&rows[row]) + source_bias.as_deref().unwrap_or(&0.0));
            if epoch == 0 {
                first_guesses[row] = guess;
            }
            if texts[row].label == Label::Missing {
                continue;
            }
            let change = step * (texts[row].toxic - guess);
            let scaled = change / model.norm(&rows[row]);
            for &feature in &rows[row] {
                let gram = &mut model.grams[feature as usize];
                gram.weight += scaled * gram.rarity;
            }
            *source_bias.unwrap_or(&mut model.bias) += BIAS_STEP * change;
        }
    }
    (model, first_guesses)
}

/// Platt's slope and bias, by Newton's method. `None` without both classes, or if higher logits aren't more toxic.
pub fn fit_scaling(logits: &[f32], toxic: &[bool]) -> Option<(f32, f32)> {
    let positives = toxic.iter().filter(|&&toxic| toxic).count() as f32;
    let negatives = toxic.len() as f32 - positives;
    // Targets short of 0 and 1 keep the slope finite when the classes are apart.
    let target = |toxic| if toxic { (positives + 1.0) / (positives + 2.0) } else { 1.0 / (negatives + 2.0) };
    let (mut slope, mut bias) = (0.0_f32, 0.0_f32);
    for _ in 0..30 {
        let [mut by_slope, mut by_bias, mut xx, mut x, mut one] = [0.0, 0.0, 1e-3, 0.0, 1e-3];
        for (&logit, &toxic) in logits.iter().zip(toxic) {
            let guess = sigmoid(slope * logit + bias);
            let (error, curvature) = (guess - target(toxic), guess * (1.0 - guess));
            (by_slope, by_bias) = (by_slope + error * logit, by_bias + error);
            (xx, x, one) = (xx + curvature * logit * logit, x + curvature * logit, one + curvature);
        }
        let determinant = xx * one - x * x;
        slope -= (one * by_slope - x * by_bias) / determinant;
        bias -= (xx * by_bias - x * by_slope) / determinant;
    }
    (positives > 0.0 && negatives > 0.0 && slope > 0.0 && bias.is_finite()).then_some((slope, bias))
}

/// What to add to these logits so that they fit the labels. It stays near 0 unless there are many of them.
pub fn fit_offset(logits: &[f32], toxic: &[bool]) -> f32 {
    (0..30).fold(0.0, |offset, _| {
        let guesses = logits.iter().map(|logit| sigmoid(logit + offset));
        let error: f32 = guesses.clone().zip(toxic).map(|(guess, &toxic)| guess - f32::from(toxic)).sum();
        let curvature: f32 = guesses.map(|guess| guess * (1.0 - guess)).sum();
        offset - ((error + OFFSET_PRECISION * offset) / (curvature + OFFSET_PRECISION)).clamp(-1.0, 1.0)
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;
    use crate::toxicity::ngrams::FEATURES;

    #[test]
    fn ngrams_learn_a_root_and_survive_their_file() {
        let texts = [("ты дурак", 1.0), ("вот дураки", 1.0), ("ты друг", 0.0), ("вот дела", 0.0)];
        let texts = texts.map(|(text, toxic)| Text { text: text.into(), toxic, ..Text::default() });
        let (model, _) = fit_ngrams(&texts.each_ref().repeat(10), None, FEATURES, &mut StdRng::seed_from_u64(1));
        let model = Ngrams::parse(&model.to_bytes()).unwrap();
        assert!(model.score("дураком") > 0.5 && model.score("другом") < 0.0);
        assert!(Ngrams::parse(&model.to_bytes()[4..]).is_err());
    }

    #[test]
    fn an_offset_takes_many_texts_to_move() {
        let offset = |count: usize| fit_offset(&vec![0.0; count], &(0..count).map(|n| n % 4 != 0).collect_vec());
        assert!((sigmoid(offset(4000)) - 0.75).abs() < 0.01 && offset(4) < 0.25);
    }

    #[test]
    fn scaling_recovers_the_true_rates() {
        // A fifth of the texts at logit 0 are toxic, and four fifths of those at 10.
        let (logits, toxic): (Vec<_>, Vec<_>) = (0..1000).flat_map(|n| [(0.0, n % 5 == 0), (10.0, n % 5 != 0)]).unzip();
        let (slope, bias) = fit_scaling(&logits, &toxic).unwrap();
        assert!((sigmoid(bias) - 0.2).abs() < 0.01 && (sigmoid(10.0 * slope + bias) - 0.8).abs() < 0.01);
        assert_eq!(fit_scaling(&[1.0, 2.0], &[true, true]), None);
    }
}
