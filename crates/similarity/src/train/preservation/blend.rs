//! Fitting a blend's weights.

use itertools::Itertools;

use crate::blend::{Blend, Signals};
use crate::train::logistic::regress;

/// How many made-up examples a judged one is worth.
const JUDGED_WEIGHT: usize = 6;
const FOLDS: u64 = 5;

/// A held-out pair.
#[derive(Clone, Copy)]
pub struct Row {
    pub signals: Signals,
    pub target: f64,
    /// Shared by the pairs of one source.
    pub group: u64,
    /// `None` for a made-up example.
    pub judged_weight: Option<usize>,
}

pub fn fit(rows: &[Row]) -> Blend {
    let copies = |row: &Row| row.judged_weight.map_or(1, |weight| weight * JUDGED_WEIGHT);
    let weighted = rows.iter().flat_map(|row| std::iter::repeat_n((row.signals, row.target), copies(row)));
    // A made-up loss follows the rewrite that it was made from, and has to score below it.
    let losses = rows.iter().tuple_windows().filter(|(whole, damaged): &(&Row, &Row)| {
        damaged.judged_weight.is_none() && whole.group == damaged.group && whole.target > damaged.target
    });
    let contrasts = losses.map(|(whole, damaged)| (contrast(&whole.signals, &damaged.signals), 1.0));
    let (signals, targets): (Vec<_>, Vec<_>) = weighted.chain(contrasts).unzip();
    Blend { weights: regress(&signals, &targets) }
}

/// Each row's score by a blend that was fitted without its source.
pub fn cross_validated(rows: &[Row]) -> Vec<f64> {
    let without = |fold| fit(&rows.iter().filter(|row| row.group % FOLDS != fold).copied().collect_vec());
    let blends = (0..FOLDS).map(without).collect_vec();
    rows.iter().map(|row| blends[(row.group % FOLDS) as usize].score(&row.signals)).collect()
}

/// A row whose score is high when `better` scores above `worse`, even slightly.
fn contrast(better: &Signals, worse: &Signals) -> Signals {
    const SHARPNESS: f64 = 10.0;
    std::array::from_fn(|index| SHARPNESS * (better[index] - worse[index]))
}
