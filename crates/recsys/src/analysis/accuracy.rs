//! A list's accuracy against all of its turn's targets, as ranx defines it for binary relevance.

use super::metric::Metric;

/// Gathers one turn's targets at a time.
#[derive(Default)]
pub struct ListAccuracy {
    /// Each target's position from 0, if it is listed, and its item.
    targets: Vec<(Option<u32>, u32)>,
    /// `1 / log2(position + 2)`, as far as it has been needed.
    gains: Vec<f64>,
}

impl ListAccuracy {
    pub fn add_target(&mut self, item: u32, position: Option<u32>) {
        self.targets.push((position, item));
    }

    /// Adds the turn's values, unless it has no target, and starts the next turn.
    pub fn finish(&mut self, k: usize, values: &mut Vec<(Metric, f64)>) {
        let Self { targets, gains } = self;
        targets.sort_unstable();
        targets.dedup();
        let Some(&(last, _)) = targets.last() else { return };
        let needed = targets.len().max(last.map_or(0, |position| position as usize + 1));
        gains.extend((gains.len()..needed).map(|position| 1.0 / (position as f64 + 2.0).log2()));

        let (mut hits, mut precisions, mut gain) = (0.0, 0.0, 0.0);
        for position in targets.iter().filter_map(|&(position, _)| position) {
            hits += 1.0;
            precisions += hits / f64::from(position + 1);
            gain += gains[position as usize];
        }
        let (count, best_gain) = (targets.len() as f64, gains[..targets.len().min(k)].iter().sum::<f64>());
        values.extend([
            (Metric::Recall, hits / count),
            (Metric::Precision, hits / k as f64),
            (Metric::Map, precisions / count),
            (Metric::NdcgList, gain / best_gain),
        ]);
        targets.clear();
    }
}
