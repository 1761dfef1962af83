//! PopNudge's draws: for a target, less popular items in proportion to their counts.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Catalog, Item, Ties};

pub struct PopNudge<'a> {
    catalog: &'a Catalog,
    /// The sum of the counts from each place to the end. Summed that way, small counts keep their precision.
    tails: Vec<f64>,
    ties: Ties,
    random: Xoshiro256PlusPlus,
}

impl<'a> PopNudge<'a> {
    pub fn new(catalog: &'a Catalog, ties: Ties, seed: u64) -> Self {
        let mut tails = vec![0.0; catalog.items().len() + 1];
        for (place, item) in catalog.items().iter().enumerate().rev() {
            tails[place] = tails[place + 1] + item.count;
        }
        Self { catalog, tails, ties, random: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    /// `k` items drawn with replacement, or none if no mentioned item ranks below the target.
    pub fn draw(&mut self, target: &str, k: usize) -> Vec<&'a Item> {
        let Some(place) = self.catalog.place(target) else { return Vec::new() };
        let first = self.catalog.rank_places(place, self.ties).end;
        let below = &self.tails[first..];
        let draws = if below[0] > 0.0 { k } else { 0 };
        let points = (0..draws).map(|_| self.random.random::<f64>() * below[0]);
        points.map(|point| &self.catalog.items()[first + below[1..].partition_point(|&tail| tail > point)]).collect()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    const COUNTS: [(&str, f64); 8] =
        [("top", 90.0), ("target", 20.0), ("tied", 20.0), ("a", 10.0), ("b", 6.0), ("c", 3.0), ("d", 1.0), ("e", 0.0)];

    #[test]
    fn draws_follow_the_counts_of_the_items_below_the_target() {
        let catalog = Catalog::of(&COUNTS);
        for (ties, places, total) in [(Ties::Shared, 3..7, 20.0), (Ties::Order, 2..7, 40.0)] {
            let drawn = PopNudge::new(&catalog, ties, 7).draw("target", 100_000);
            let drawn = drawn.into_iter().map(|item| catalog.place(&item.id).unwrap()).counts();
            assert_eq!(drawn.keys().copied().sorted().collect_vec(), places.clone().collect_vec());
            let expected = |place: usize| 100_000.0 * COUNTS[place].1 / total;
            let chi_squared = places.clone().map(|at| (drawn[&at] as f64 - expected(at)).powi(2) / expected(at)).sum();
            assert!(ChiSquared::new(places.len() as f64 - 1.0).unwrap().sf(chi_squared) > 0.01);
        }
    }

    #[test]
    fn a_target_with_nothing_below_it_draws_nothing() {
        let catalog = Catalog::of(&COUNTS);
        for target in ["d", "e", "unknown"] {
            assert!(PopNudge::new(&catalog, Ties::Shared, 7).draw(target, 5).is_empty());
        }
    }
}
