//! Which words and endings follow which in ordinary writing, as a count-min sketch: it holds no text.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::table::ending;
use crate::detox::passage::Gap;

pub const CELLS: usize = 1 << 19;
/// The numbers that `Usage::fit` gives.
pub const FIT_MEASURES: usize = 10;

/// A word, or punctuation, as itself and as its grammatical shape.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    form: u64,
    shape: u64,
}

impl Token {
    pub const PUNCTUATION: Self = Self { form: 1, shape: 2 };

    pub fn new(form: &str) -> Self {
        // Short words are mostly function words, whose identity is their grammar.
        let shape = if form.chars().count() <= 4 { form } else { ending(form, 2) };
        Self {
            form: xxh3_64(form.as_bytes()),
            shape: xxh3_64_with_seed(shape.as_bytes(), shape.len() as u64 ^ u64::from(shape == form) << 8),
        }
    }

    /// The tokens of a run of words, each with the gap before it.
    pub fn sequence<'a>(words: impl Iterator<Item = (Gap, &'a str)>) -> impl Iterator<Item = Self> {
        words.flat_map(|(gap, form)| {
            (gap != Gap::Space).then_some(Self::PUNCTUATION).into_iter().chain([Self::new(form)])
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub cells: Vec<f32>,
}

fn cells(ngram: &[u64]) -> [usize; 2] {
    let hash = ngram.iter().fold(0, |seed, token| xxh3_64_with_seed(&token.to_le_bytes(), seed));
    [hash as usize % CELLS, (hash >> 32) as usize % CELLS]
}

fn pairings(a: Token, b: Token) -> [[u64; 2]; 4] {
    [[a.form, b.form], [a.form, b.shape], [a.shape, b.form], [a.shape, b.shape]]
}

impl Usage {
    pub fn empty() -> Self {
        Self { cells: vec![0.0; CELLS] }
    }

    pub fn add(&mut self, tokens: impl Iterator<Item = Token>) {
        let tokens: Vec<_> = tokens.chain([Token::PUNCTUATION]).collect();
        for (index, token) in tokens.iter().enumerate() {
            [&[][..], &[token.form], &[token.shape]].into_iter().for_each(|ngram| self.increment(ngram));
            if let [.., before] = tokens[..index] {
                pairings(before, *token).iter().for_each(|pair| self.increment(pair));
            }
            if let [.., first, second] = tokens[..index] {
                self.increment(&[first.shape, second.shape, token.shape]);
            }
        }
    }

    fn increment(&mut self, ngram: &[u64]) {
        let count = self.count(ngram) + 1.0;
        cells(ngram).into_iter().for_each(|cell| self.cells[cell] = self.cells[cell].max(count));
    }

    fn count(&self, ngram: &[u64]) -> f32 {
        let [a, b] = cells(ngram);
        self.cells[a].min(self.cells[b])
    }

    /// How much more often than by chance the n-gram occurs, as a logarithm; near 0 where too little was seen.
    fn affinity(&self, ngram: &[u64]) -> f32 {
        let last = ngram.len() - 1;
        let expected = self.count(&ngram[..last]) * self.count(&ngram[1..]) / self.count(&ngram[1..last]).max(1.0);
        ((self.count(ngram) + 1.0) / (expected + 1.0)).ln() / 2.0
    }

    /// How well `new`, which may be empty, sits between two tokens on either side.
    pub fn fit(&self, before: [Token; 2], new: &[Token], after: [Token; 2]) -> [f32; FIT_MEASURES] {
        let opening = pairings(before[1], *new.first().unwrap_or(&after[0]));
        let closing = pairings(*new.last().unwrap_or(&before[1]), after[0]);
        let shapes: Vec<u64> = before.iter().chain(new).chain(&after).map(|token| token.shape).collect();
        let triples: Vec<f32> = shapes.windows(3).map(|triple| self.affinity(triple)).collect();
        let mut measures = [0.0; FIT_MEASURES];
        measures
            .iter_mut()
            .zip(opening.iter().chain(&closing))
            .for_each(|(measure, pair)| *measure = self.affinity(pair));
        measures[8] = triples.iter().copied().fold(f32::MAX, f32::min);
        measures[9] = triples.iter().sum::<f32>() / triples.len() as f32;
        measures
    }
}
