//! Counting shared n-grams without a table for each order.
//!
//! The longest n-gram at each position is packed into one integer, first symbol highest. One sort then puts the
//! n-grams of every order in order, and counting the shared ones is a merge.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;

/// Numbers the distinct words of the texts that are being compared, from 0.
pub struct Vocabulary<W>(HashMap<W, u32>);

impl<W: Eq + Hash> Vocabulary<W> {
    pub fn new() -> Self {
        Self(HashMap::with_capacity(48))
    }

    pub fn id(&mut self, word: W) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(word).or_insert(next)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

/// A text's n-grams of 1 to `MAX` symbols. With a `MAX` of 6 a symbol has 21 bits, which holds any character.
pub struct Ngrams<const MAX: usize>(Vec<u128>);

impl<const MAX: usize> Ngrams<MAX> {
    const BITS: usize = 128 / MAX;

    pub fn new(symbols: &[u32]) -> Self {
        let mut key = 0;
        let mut keys = Vec::with_capacity(symbols.len());
        for &symbol in symbols.iter().rev() {
            // 0 is left to stand for the end of the text.
            key = key >> Self::BITS | (u128::from(symbol) + 1) << (128 - Self::BITS);
            keys.push(key);
        }
        keys.sort_unstable();
        Self(keys)
    }

    pub fn count(&self, order: usize) -> usize {
        (self.0.len() + 1).saturating_sub(order)
    }

    /// How many n-grams of this order the other text has too, each counted at most as often as it stands there.
    pub fn shared(&self, other: &Self, order: usize) -> usize {
        Self::intersect(&self.0, &other.0, order)
    }

    /// The same against several texts, where an n-gram counts as often as it stands in the one that has it most.
    pub fn shared_with_any(&self, others: &[Self], order: usize) -> usize {
        if let [other] = others {
            return self.shared(other, order);
        }
        let mask = Self::mask(order);
        let runs = others.iter().map(|other| other.0.iter().map(|key| key & mask).dedup_with_count());
        let union = runs.kmerge_by(|a, b| (a.1, b.0) < (b.1, a.0)).dedup_by(|most, next| most.1 == next.1);
        Self::intersect(&self.0, &union.flat_map(|(count, key)| std::iter::repeat_n(key, count)).collect_vec(), order)
    }

    fn mask(order: usize) -> u128 {
        u128::MAX << (128 - Self::BITS * order)
    }

    fn intersect(left: &[u128], right: &[u128], order: usize) -> usize {
        let mask = Self::mask(order);
        let last_symbol = mask ^ mask << Self::BITS;
        let (mut i, mut j, mut shared) = (0, 0, 0);
        // No branch depends on the data, since it could not be predicted.
        while i < left.len() && j < right.len() {
            let (a, b) = (left[i] & mask, right[j] & mask);
            shared += usize::from((a == b) & (a & last_symbol != 0));
            i += usize::from(a <= b);
            j += usize::from(b <= a);
        }
        shared
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn equals_counting_in_tables(text in vec(0u32..3, 0..20), others in vec(vec(0u32..3, 0..20), 1..4), order in 1usize..=6) {
            let most = |ngram| others.iter().map(|other| other.windows(order).filter(|it| *it == ngram).count()).max();
            let counts = text.windows(order).counts();
            let expected: usize = counts.into_iter().map(|(ngram, count)| count.min(most(ngram).unwrap())).sum();
            let others = others.iter().map(|other| Ngrams::new(other)).collect_vec();
            prop_assert_eq!(Ngrams::<6>::new(&text).shared_with_any(&others, order), expected);
        }
    }
}
