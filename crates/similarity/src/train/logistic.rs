//! Logistic regression on a few signals.

use statrs::function::logistic::logistic;

const SWEEPS: usize = 2000;
/// Keeps the weights finite when a few examples can be told apart perfectly.
const RIDGE: f64 = 0.1;

/// By coordinate descent. The targets may lie anywhere from 0 to 1.
pub fn regress<const N: usize>(signals: &[[f64; N]], targets: &[f64]) -> [f64; N] {
    let (mut weights, mut logits) = ([0.0; N], vec![0.0; signals.len()]);
    for index in (0..N).cycle().take(SWEEPS * N) {
        let (mut slope, mut curvature) = (RIDGE * weights[index], RIDGE);
        for ((signals, target), logit) in signals.iter().zip(targets).zip(&logits) {
            slope += (logistic(*logit) - target) * signals[index];
            // The logistic's slope is at most a quarter, so this step never overshoots.
            curvature += signals[index].powi(2) / 4.0;
        }
        let step = slope / curvature;
        weights[index] -= step;
        logits.iter_mut().zip(signals).for_each(|(logit, signals)| *logit -= step * signals[index]);
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_that_made_the_targets_are_found() {
        let signals: Vec<_> =
            (0..100).map(f64::from).map(|at| [1.0, at.sin(), at.cos(), (at * 0.3).sin(), 0.0]).collect();
        let targets: Vec<f64> = signals.iter().map(|it| logistic(-it[0] + 0.5 * it[1] + 2.0 * it[2])).collect();
        let found = regress(&signals, &targets);
        assert!(found.iter().zip([-1.0, 0.5, 2.0, 0.0, 0.0]).all(|(a, b)| (a - b).abs() < 0.1), "{found:?}");
    }
}
