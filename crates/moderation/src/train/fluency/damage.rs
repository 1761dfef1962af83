//! The damage that editing does to a sentence.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use evenkeel_language::{WordClasses, stem};
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use regex::Regex;

use super::Labelled;
use crate::detox::edit::{Edit, apply};
use crate::detox::mend::{Change, mend};
use crate::detox::passage::{Gap, Passage};

static RUSSIAN_VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^...*([аяеиыу](ть|л|ла|ли)|[еи]шь|[аяеу](ет|ют|ем|ете|ю)|ит|ят|йте)(ся|сь)?$")
        .expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    /// `sat on the chair` as `sat on the`.
    CutObject,
    /// `sat on the chair` as `sat the chair`.
    CutLink,
    CutVerb,
    /// Any word that carries meaning. The sentence often survives, so the label is less sure.
    CutAny,
    WrongForm,
    WrongWord,
    StrayWord,
    /// `on the chair` as `the on chair`.
    Swap,
    HangingComma,
}

/// Each kind, how often to choose it, and the chance that the result still reads well.
const DAMAGES: [(Damage, u32, f32); 9] = [
    (Damage::CutObject, 22, 0.0),
    (Damage::CutLink, 12, 0.05),
    (Damage::CutVerb, 22, 0.1),
    (Damage::CutAny, 9, 0.3),
    (Damage::WrongForm, 14, 0.1),
    (Damage::WrongWord, 12, 0.05),
    (Damage::StrayWord, 5, 0.05),
    (Damage::Swap, 5, 0.05),
    (Damage::HangingComma, 4, 0.05),
];

/// Knows the words of the training texts, to put in where they don't belong.
#[derive(Default)]
pub struct Damager {
    /// Every word as often as it occurs: English ones, then Russian.
    words: [Vec<String>; 2],
    /// What people put in place of toxic words, likewise.
    replacements: [Vec<String>; 2],
    /// For each stem, how often each form occurs.
    forms: BTreeMap<String, BTreeMap<String, u32>>,
}

fn side(word: &str) -> usize {
    usize::from(!word.is_ascii())
}

impl Damager {
    pub fn learn(&mut self, text: &str) {
        for word in Passage::unscored(text).words.into_iter().filter(|word| word.form.chars().all(char::is_alphabetic))
        {
            *self.forms.entry(word.stem).or_default().entry(word.form.clone()).or_default() += 1;
            self.words[side(&word.form)].push(word.form);
        }
    }

    pub fn learn_replacement(&mut self, replacement: String) {
        self.replacements[side(&replacement)].push(replacement);
    }

    /// Something that people wrote in place of another toxic word, and that ends differently from `right`.
    pub fn misplaced_replacement(&self, right: &str, random: &mut StdRng) -> Option<&str> {
        let other = self.replacements[side(right)].choose(random)?;
        (other.chars().next_back() != right.chars().next_back()).then_some(other)
    }

    /// Another form of the word, which is no mere typing mistake.
    pub fn wrong_form(&self, word: &str, random: &mut StdRng) -> Option<&str> {
        let others = self.forms.get(&stem(word))?.iter().filter(|(form, count)| *form != word && **count >= 3);
        // An English noun is usually right in either number.
        let others = others.filter(|(form, _)| form.trim_end_matches('s') != word.trim_end_matches('s'));
        others.map(|(form, _)| form.as_str()).collect_vec().choose(random).copied()
    }

    /// A damaged copy, unless the text is too short to have a grammar.
    pub fn damage(&self, text: &str, random: &mut StdRng) -> Option<Labelled> {
        let passage = Passage::unscored(text);
        if passage.words.len() < 3 {
            return None;
        }
        (0..10).find_map(|_| {
            let &(damage, _, label) = DAMAGES.choose_weighted(random, |(_, weight, _)| *weight).ok()?;
            let places = (0..passage.words.len()).filter_map(|word| place(damage, &passage, word)).collect_vec();
            let edits = self.edits(damage, &passage, places.choose(random)?, random)?;
            Some((apply(text, &edits), label)).filter(|(damaged, _)| damaged != text)
        })
    }

    fn edits(&self, damage: Damage, passage: &Passage, words: &Range<usize>, random: &mut StdRng) -> Option<Vec<Edit>> {
        let (bytes, form) = (passage.bytes(words), passage.words[words.start].form.as_str());
        let any_word = |random: &mut StdRng| self.words[side(form)].choose(random);
        let replacement = match damage {
            Damage::CutObject | Damage::CutLink | Damage::CutVerb | Damage::CutAny => String::new(),
            Damage::HangingComma => return Some(vec![Edit::new(bytes, "")]),
            Damage::WrongForm => self.wrong_form(form, random)?.to_owned(),
            Damage::WrongWord if random.random_bool(0.3) => self.misplaced_replacement(form, random)?.to_owned(),
            Damage::WrongWord => any_word(random)?.clone(),
            Damage::StrayWord => {
                let link =
                    std::iter::from_fn(|| any_word(random)).take(20).find(|word| passage.classes.needs_next(word));
                format!("{form} {}", link.filter(|_| random.random_bool(0.7)).map_or(form, String::as_str))
            }
            Damage::Swap => format!("{} {form}", passage.words[words.start + 1].form),
        };
        Some(mend(passage.text, &[Change::new(bytes, &replacement)], &[], passage.classes))
    }
}

/// The words to which the damage could be done, starting at `word`.
fn place(damage: Damage, passage: &Passage, word: usize) -> Option<Range<usize>> {
    let (form, classes) = (passage.words[word].form.as_str(), passage.classes);
    let (left, right) = (passage.word_before(word), passage.word_after(word + 1));
    if !form.chars().all(char::is_alphabetic) || passage.splits_word(word) || passage.splits_word(word + 1) {
        return None;
    }
    let meaningful = classes.carries_meaning(form) && form.chars().count() > 2;
    let fits = match damage {
        Damage::CutObject => {
            let mut ends = (word + 1..=word + 2).take_while(|end| *end == word + 1 || !right.is_empty());
            return ends.find(|end| classes.leaves_hanging(left, passage.word_after(*end))).map(|end| word..end);
        }
        Damage::Swap => return (classes.needs_next(form) && !right.is_empty()).then_some(word..word + 2),
        Damage::CutLink => {
            (classes.is_preposition(form) || classes.is_auxiliary(form)) && !right.is_empty() && !left.is_empty()
        }
        Damage::CutVerb if form.is_ascii() => {
            meaningful && classes.precedes_verb(left) && !form.ends_with("ly") && !classes.carries_meaning(right)
        }
        Damage::CutVerb => RUSSIAN_VERB.is_match(form) && !left.is_empty() && !RUSSIAN_VERB.is_match(right),
        Damage::CutAny => meaningful && !left.is_empty() && !is_attribute(form, right, classes),
        Damage::WrongForm => meaningful && !left.is_empty(),
        Damage::WrongWord | Damage::StrayWord => !left.is_empty() || !right.is_empty(),
        Damage::HangingComma => {
            passage.gap(word) != Gap::Space
                && passage.gap(word + 1) != Gap::Space
                && [word, word + 1].into_iter().any(|at| passage.gap(at) == Gap::Pause)
        }
    };
    fits.then_some(word..word + 1)
}

/// Whether the word seems only to describe the next one, so that the sentence stands without it.
pub fn is_attribute(form: &str, right: &str, classes: WordClasses) -> bool {
    !right.is_empty() && if form.is_ascii() { classes.carries_meaning(right) } else { classes.is_modifier(form) }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn places(damage: Damage, text: &str) -> Vec<String> {
        let passage = Passage::unscored(text);
        (0..passage.words.len())
            .filter_map(|word| place(damage, &passage, word))
            .map(|words| passage.phrase(words))
            .collect()
    }

    #[test]
    fn cuts_only_words_that_are_needed() {
        assert_eq!(places(Damage::CutObject, "начни со старого дома, он в саду"), ["старого дома", "саду"]);
        assert_eq!(places(Damage::CutVerb, "we missed the last train"), ["missed"]);
        assert_eq!(places(Damage::CutLink, "we sat on the floor"), ["on"]);
    }

    #[test]
    fn a_damaged_copy_differs_and_is_labelled_so() {
        let (text, mut damager, mut random) =
            ("Well, we sat on the floor and waited.", Damager::default(), StdRng::seed_from_u64(1));
        damager.learn(text);
        let copies = (0..50).filter_map(|_| damager.damage(text, &mut random)).collect_vec();
        assert!(copies.len() > 40 && copies.iter().all(|(copy, label)| copy != text && *label < 0.5));
        assert_eq!(damager.damage("thank you", &mut random), None);
    }
}
