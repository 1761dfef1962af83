//! chrF and chrF++, as sacrebleu computes them.

use std::ops::AddAssign;

use itertools::Itertools;

use super::is_space;
use super::ngrams::{Ngrams, Vocabulary};

const CHARACTER_ORDER: usize = 6;
const WORD_ORDER: usize = 2;
/// Beta squared: recall weighs twice as much as precision.
const RECALL_WEIGHT: f64 = 4.0;

/// The counts behind a score, against the reference that gives the best. Those of several texts add up to the corpus's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ChrfCounts([Order; CHARACTER_ORDER + WORD_ORDER]);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Order {
    text: usize,
    reference: usize,
    shared: usize,
}

impl Order {
    fn new<const MAX: usize>(text: &Ngrams<MAX>, reference: &Ngrams<MAX>, order: usize) -> Self {
        match reference.count(order) {
            0 => Self::default(),
            count => Self { text: text.count(order), reference: count, shared: text.shared(reference, order) },
        }
    }
}

impl ChrfCounts {
    pub fn new<'a>(text: &'a str, references: impl IntoIterator<Item = &'a str>) -> Self {
        Self::best(text, references, false)
    }

    /// chrF++, which also counts words and pairs of words.
    pub fn with_words<'a>(text: &'a str, references: impl IntoIterator<Item = &'a str>) -> Self {
        Self::best(text, references, true)
    }

    fn best<'a>(text: &'a str, references: impl IntoIterator<Item = &'a str>, with_words: bool) -> Self {
        let mut vocabulary = with_words.then(Vocabulary::new);
        let mut symbols = Vec::with_capacity(text.len());
        let mut ngrams = |text: &'a str| {
            symbols.clear();
            symbols.extend(text.chars().filter(|&letter| !is_space(letter)).map(u32::from));
            let characters = Ngrams::<CHARACTER_ORDER>::new(&symbols);
            symbols.clear();
            if let Some(vocabulary) = &mut vocabulary {
                symbols.extend(words(text).map(|word| vocabulary.id(word)));
            }
            (characters, Ngrams::<WORD_ORDER>::new(&symbols))
        };
        let text = ngrams(text);
        let counts = references.into_iter().map(ngrams).map(|reference| {
            Self(std::array::from_fn(|index| match index.checked_sub(CHARACTER_ORDER) {
                None => Order::new(&text.0, &reference.0, index + 1),
                Some(index) => Order::new(&text.1, &reference.1, index + 1),
            }))
        });
        counts.reduce(|best, next| if next.score() > best.score() { next } else { best }).unwrap_or_default()
    }

    pub fn score(&self) -> f64 {
        let (mut precision, mut recall, mut orders) = (0.0, 0.0, 0.0);
        for order in self.0.iter().filter(|order| order.text > 0 && order.reference > 0) {
            precision += order.shared as f64 / order.text as f64;
            recall += order.shared as f64 / order.reference as f64;
            orders += 1.0;
        }
        if precision == 0.0 {
            return 0.0;
        }
        let (precision, recall) = (precision / orders, recall / orders);
        (1.0 + RECALL_WEIGHT) * precision * recall / (RECALL_WEIGHT * precision + recall)
    }
}

impl AddAssign for ChrfCounts {
    fn add_assign(&mut self, other: Self) {
        for (sum, order) in self.0.iter_mut().zip_eq(other.0) {
            sum.text += order.text;
            sum.reference += order.reference;
            sum.shared += order.shared;
        }
    }
}

/// One punctuation mark is parted from a word: its last character, or else its first.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_mark = |letter: char| letter.is_ascii_punctuation();
    let cut = move |word: &str| if word.ends_with(is_mark) { word.len() - 1 } else { word.starts_with(is_mark).into() };
    text.split(is_space).flat_map(move |word| <[_; 2]>::from(word.split_at(cut(word)))).filter(|word| !word.is_empty())
}
