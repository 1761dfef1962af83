//! Fitting a blend's weights.

use crate::similarity::blend::{Blend, Signals};

const SWEEPS: usize = 4000;
/// Keeps the weights finite when a few examples can be told apart perfectly.
const RIDGE: f64 = 0.1;

/// A row whose score is high when `better` scores above `worse`, even slightly.
pub fn contrast(better: &Signals, worse: &Signals) -> Signals {
    const SHARPNESS: f64 = 10.0;
    std::array::from_fn(|index| SHARPNESS * (better[index] - worse[index]))
}

/// Logistic regression on soft targets, by coordinate descent.
pub fn fit(signals: &[Signals], targets: &[f64]) -> Blend {
    let mut blend = Blend { weights: Signals::default() };
    for index in (0..blend.weights.len()).cycle().take(SWEEPS * blend.weights.len()) {
        let (mut slope, mut curvature) = (RIDGE * blend.weights[index], RIDGE);
        for (signals, target) in signals.iter().zip(targets) {
            slope += (blend.score(signals) - target) * signals[index];
            // The logistic's slope is at most a quarter, so this step never overshoots.
            curvature += signals[index].powi(2) / 4.0;
        }
        blend.weights[index] -= slope / curvature;
    }
    blend
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_that_made_the_targets_are_found() {
        let truth = Blend { weights: [-1.0, 0.5, 2.0, 0.0, 0.0, 0.0] };
        let signals: Vec<Signals> =
            (0..100).map(f64::from).map(|at| [1.0, at.sin(), at.cos(), (at * 0.3).sin(), 0.0, 0.0]).collect();
        let targets: Vec<f64> = signals.iter().map(|signals| truth.score(signals)).collect();
        let found = fit(&signals, &targets);
        assert!(found.weights.iter().zip(truth.weights).all(|(a, b)| (a - b).abs() < 0.1), "{found:?}");
    }
}
