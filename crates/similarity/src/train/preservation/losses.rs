//! Made-up losses of content. Each gives the damaged text and how much of the content it keeps.

use std::ops::Range;

use evenkeel_common::text;
use evenkeel_language::LanguageChoice;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};

use crate::entities;

type Damaged = Option<(String, f32)>;

/// What people give a rewrite that has lost one detail: the middle of SGDD-TST's scale.
const DETAIL_LOST: f32 = 0.5;
const DETAIL_WRONG: f32 = 0.25;
const REVERSED: f32 = 0.1;

fn carries_content(word: &str) -> bool {
    word.chars().count() > 3 || word.contains(|letter: char| letter.is_ascii_digit()) || ["не", "not"].contains(&word)
}

/// What is kept of a text of `words` content words when `lost` of them go.
fn kept_after(lost: f32, words: usize) -> f32 {
    (1.0 - 0.3 * lost.min(1.0)) * (1.0 - lost / words.max(1) as f32).max(0.0)
}

/// Few texts have a name or a number, so those that do mostly lose that.
pub fn any(source: &str, rewrite: &str, random: &mut StdRng) -> Damaged {
    let detail = random.random_bool(0.8).then(|| lose_detail(rewrite, random)).flatten();
    detail.or_else(|| {
        let mut kinds = [0, 0, 0, 1, 1, 2];
        kinds.shuffle(random);
        kinds.into_iter().find_map(|kind| match kind {
            0 => lose_clause(rewrite, random),
            1 => lose_word(source, rewrite, random),
            _ => negate(rewrite, random),
        })
    })
}

fn lose_detail(text: &str, random: &mut StdRng) -> Damaged {
    let amounts = entities::find_by_rules(text, LanguageChoice::Auto.resolve(text)).into_iter().map(|it| it.range);
    let names = text::words(text).filter(|word| entities::is_capitalized_in_sentence(text, word.clone()));
    let numbers = text::words(text).filter(|word| text[word.clone()].parse::<u32>().is_ok());
    let detail = amounts.chain(names).chain(numbers).choose(random)?;
    if let Ok(number) = text[detail.clone()].parse::<u64>()
        && random.random_bool(0.4)
    {
        let other = number.saturating_add(random.random_range(1..=number.clamp(5, 1000)));
        return Some((replace(text, detail, &other.to_string()), DETAIL_WRONG));
    }
    Some((replace(text, detail, ""), DETAIL_LOST))
}

fn lose_clause(text: &str, random: &mut StdRng) -> Damaged {
    let count = |text: &str| text::words(text).filter(|word| carries_content(&text[word.clone()])).count();
    let clauses = text.split_inclusive([',', '.', '!', '?', ';']).scan(0, |end, clause| {
        *end += clause.len();
        Some((*end - clause.len()..*end, count(clause)))
    });
    let all = count(text);
    let (clause, words) = clauses.filter(|&(_, words)| words > 1 && words < all).choose(random)?;
    let rest = replace(text, clause, "");
    Some((rest.trim_end_matches([',', ';']).to_owned(), kept_after(words as f32, all)))
}

/// A word that the person kept is no part of the rudeness.
fn lose_word(source: &str, text: &str, random: &mut StdRng) -> Damaged {
    let words = text::words(text).filter(|word| carries_content(&text[word.clone()])).collect_vec();
    let kept = words
        .iter()
        .filter(|word| text[(*word).clone()].chars().count() > 5 && source.contains(&text[(*word).clone()]));
    let word = kept.choose(random).filter(|_| words.len() > 1)?;
    Some((replace(text, word.clone(), ""), kept_after(1.0, words.len())))
}

/// Takes a statement's negation away, or gives it one. A negated question asks much the same.
pub fn negate(text: &str, random: &mut StdRng) -> Damaged {
    const AUXILIARIES: [&str; 12] =
        ["am", "is", "are", "was", "were", "will", "would", "can", "could", "should", "must", "did"];
    const VERB_ENDINGS: [&str; 14] =
        ["ает", "яет", "ует", "ают", "яют", "уют", "аешь", "ишь", "аю", "ался", "ились", "ется", "ится", "ивал"];
    if text.contains('?') {
        return None;
    }
    let edits = text::words(text).filter_map(|range| {
        let word = &text[range.clone()];
        match word {
            "not" | "never" | "не" => Some((0, range, String::new())),
            "don't" | "doesn't" | "didn't" | "isn't" | "wasn't" => Some((0, range, word.replace("n't", ""))),
            "want" | "need" | "like" => Some((2, range, format!("do not {word}"))),
            _ if AUXILIARIES.contains(&word) => Some((1, range, format!("{word} not"))),
            _ if VERB_ENDINGS.iter().any(|ending| word.ends_with(ending)) => Some((1, range, format!("не {word}"))),
            _ => None,
        }
    });
    let best = edits.min_set_by_key(|(preference, ..)| *preference);
    let (_, range, replacement) = best.choose(random)?;
    Some((replace(text, range.clone(), replacement), REVERSED))
}

/// It leaves no double space that would give the damage away.
fn replace(text: &str, range: Range<usize>, with: &str) -> String {
    let joined = format!("{}{with}{}", &text[..range.start], &text[range.end..]);
    joined.split_whitespace().join(" ").replace(" ,", ",").replace(" .", ".")
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn each_kind_of_loss_leaves_a_tidy_text() {
        let random = &mut StdRng::seed_from_u64(1);
        assert_eq!(lose_detail("Позвони Ивану, пожалуйста", random).unwrap().0, "Позвони, пожалуйста");
        assert_eq!(lose_clause("Привет, поезд уходит рано", random).unwrap().0, "Привет");
        assert_eq!(negate("I will sign it", random).unwrap().0, "I will not sign it");
        assert_eq!(negate("Он не знает", random).unwrap().0, "Он знает");
        assert_eq!(negate("Will you sign it?", random), None);
    }
}
