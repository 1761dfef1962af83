//! Counting shared n-grams without a table for each order.
//!
//! The longest n-gram at each position is packed into one integer, first symbol highest. One sort then puts the
//! n-grams of every order in order, and counting the shared ones is a merge.

use foldhash::{HashMap, HashMapExt};

/// Numbers the distinct words of the texts that are being compared, from 0.
pub struct Vocabulary<'a>(HashMap<&'a str, u32>);

impl<'a> Vocabulary<'a> {
    pub fn new() -> Self {
        Self(HashMap::with_capacity(48))
    }

    pub fn id(&mut self, word: &'a str) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(word).or_insert(next)
    }

    /// `size` for any word that has no id.
    pub fn find(&self, word: &str) -> u32 {
        self.0.get(word).copied().unwrap_or(self.0.len() as u32)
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
        let mut shared = 0;
        self.merge(other, order, |_, is_shared| shared += usize::from(is_shared));
        shared
    }

    /// The same for each order against several texts, where an n-gram counts as often as it stands in the one that
    /// has it most.
    pub fn shared_with_any(&self, others: impl IntoIterator<Item = Self>) -> [usize; MAX] {
        // A merge pairs off the first of equal n-grams, so those marked by any text are as many as the best text has.
        let mut marks = vec![[false; MAX]; self.0.len()];
        for other in others {
            for order in 1..=MAX {
                self.merge(&other, order, |index, is_shared| marks[index][order - 1] |= is_shared);
            }
        }
        std::array::from_fn(|order| marks.iter().filter(|marks| marks[order]).count())
    }

    /// Calls `step` with places in this text's order, and whether the n-gram there has just found a partner.
    fn merge(&self, other: &Self, order: usize, mut step: impl FnMut(usize, bool)) {
        let mask = u128::MAX << (128 - Self::BITS * order);
        let last_symbol = mask ^ mask << Self::BITS;
        let (left, right, mut i, mut j) = (&self.0, &other.0, 0, 0);
        // No branch depends on the data, since it could not be predicted.
        while i < left.len() && j < right.len() {
            let (a, b) = (left[i] & mask, right[j] & mask);
            step(i, (a == b) & (a & last_symbol != 0));
            i += usize::from(a <= b);
            j += usize::from(b <= a);
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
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
            let others = others.iter().map(|other| Ngrams::new(other));
            prop_assert_eq!(Ngrams::<6>::new(&text).shared_with_any(others)[order - 1], expected);
        }
    }
}
