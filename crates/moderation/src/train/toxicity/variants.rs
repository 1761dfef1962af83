//! Altered copies of texts, for a teacher to score. A small model needs far more texts near the threshold than any
//! table holds.

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::tables::{Label, Text};

const ALTERED_WORD: f64 = 0.08;
const SHORTEST_PART: usize = 8;

/// A part of a text, with toxic spans from other texts in place of its own, and a few words dropped or replaced.
pub fn make(texts: &[Text], count: usize, random: &mut impl Rng) -> Vec<Text> {
    let unlabelled = texts.iter().filter(|text| text.label != Label::Given).collect_vec();
    let spans = texts.iter().flat_map(|text| text.spans.iter().flatten().map(|span| &text.text[span.clone()]));
    let spans = spans.filter(|span| span.split_whitespace().count() <= 2).collect_vec();
    let words = unlabelled.iter().flat_map(|text| text.text.split_whitespace()).collect_vec();
    // Drawing a span and not its text would give the commonest insults nearly every time.
    let distinct_spans = spans.iter().copied().unique().collect_vec();
    let variants = (0..count).filter_map(|_| {
        let original = unlabelled.choose(random)?;
        let mut text = original.text.clone();
        let mut floor = text.len();
        for span in original.spans.iter().flatten().sorted_by_key(|span| span.start).rev() {
            let pool = if random.random_bool(0.5) { &spans } else { &distinct_spans };
            if let Some(other) = pool.choose(random).filter(|_| span.end <= floor && random.random_bool(0.7)) {
                text.replace_range(span.clone(), other);
                floor = span.start;
            }
        }
        let all = text.split_whitespace().collect_vec();
        let length = random.random_range(SHORTEST_PART.min(all.len())..=all.len() * 3 / 2).min(all.len());
        let part = all[random.random_range(0..=all.len() - length)..].iter().take(length);
        let mut altered = part.filter_map(|word| match random.random_bool(ALTERED_WORD) {
            true => words.choose(random).filter(|_| random.random_bool(0.5)),
            false => Some(word),
        });
        Some(Text { text: altered.join(" "), label: Label::Missing, group: original.group, ..Text::default() })
    });
    variants.collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn variants_trade_their_toxic_spans_and_leave_labelled_texts_alone() {
        let text = |text: &str, span| Text { text: text.into(), spans: Some(vec![span]), ..Text::default() };
        let given = Text { label: Label::Given, ..text("sorry, fool", 7..11) };
        let texts = [text("what a clown he is", 7..12), text("дурак был прав", 0..10), given];
        let variants = make(&texts, 100, &mut StdRng::seed_from_u64(1));
        assert!(variants.iter().any(|variant| variant.text == "what a дурак he is"));
        assert!(variants.iter().all(|variant| variant.spans.is_none() && !variant.text.contains("sorry")));
    }
}
