//! Good and bad edits of toxic texts. People's own edits are the good ones, and near misses of them the bad.

use evenkeel_language::LanguageChoice;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::Labelled;
use super::damage::{Damager, is_attribute};
use crate::detox::align::local_changes;
use crate::detox::edit::apply;
use crate::detox::mend::{Change, mend};
use crate::detox::passage::Passage;
use crate::train::pairs::Pair;

/// People leave some rewrites broken, and some near misses read well.
const BY_PERSON: f32 = 0.92;
const NEAR_MISS: f32 = 0.12;

pub fn learn(damager: &mut Damager, pair: &Pair) {
    let classes = LanguageChoice::Auto.resolve(&pair.toxic).word_classes();
    for rewrite in &pair.neutral {
        damager.learn(rewrite);
        let replacements = local_changes(&pair.toxic, rewrite).into_iter().flatten().map(|change| change.replacement);
        replacements
            .filter(|text| classes.carries_meaning(text) && !text.is_empty())
            .for_each(|text| damager.learn_replacement(text));
    }
}

/// A natural text and, where one can be made, a damaged one.
pub fn examples(damager: &Damager, pair: &Pair, random: &mut StdRng) -> Vec<Labelled> {
    let classes = LanguageChoice::Auto.resolve(&pair.toxic).word_classes();
    let edited = |changes: &[Change]| apply(&pair.toxic, &mend(&pair.toxic, changes, &[], classes));
    let all = pair.neutral.iter().filter_map(|rewrite| local_changes(&pair.toxic, rewrite));
    let all = all.filter(|changes| !changes.is_empty()).collect_vec();
    let chosen = all.choose(random);
    let missed = chosen.and_then(|changes| near_miss(damager, &pair.toxic, changes, &all, random));
    // The toxic texts themselves teach that rudeness is no damage.
    let natural = match chosen {
        Some(changes) if missed.is_some() || random.random_bool(0.6) => (edited(changes), BY_PERSON),
        _ => (pair.toxic.clone(), 1.0),
    };
    let damaged = missed.map(|changes| (edited(&changes), NEAR_MISS)).or_else(|| damager.damage(&natural.0, random));
    [natural].into_iter().chain(damaged).collect()
}

fn near_miss(
    damager: &Damager,
    toxic: &str,
    changes: &[Change],
    all: &[Vec<Change>],
    random: &mut StdRng,
) -> Option<Vec<Change>> {
    let passage = Passage::unscored(toxic);
    let replaced = changes.iter().positions(|change| !change.replacement.is_empty()).collect_vec();
    let index = replaced.choose(random).copied().unwrap_or_else(|| random.random_range(0..changes.len()));
    let Change { range, replacement } = &changes[index];
    let words = passage.within(range);
    let (first, last) = (&passage.words[words.start], &passage.words[words.end - 1]);

    let missed = if replacement.is_empty() {
        // `what the hell is it` as `what the is it`.
        (words.len() > 1 && passage.classes.needs_next(&first.form))
            .then(|| Change::new(passage.bytes(&(words.start + 1..words.end)), ""))?
    } else {
        let someone_deleted =
            all.iter().flatten().any(|other| other.replacement.is_empty() && other.range.contains(&last.range.start));
        let (left, right) = (passage.word_before(words.start), passage.word_after(words.end));
        let needed = !someone_deleted
            && !left.is_empty()
            && !passage.classes.is_impersonal(left)
            && !is_attribute(&last.form, right, passage.classes);
        let (start, end) = replacement.rsplit_once(' ').unwrap_or(("", replacement));
        let wrong = match random.random_range(0..10) {
            0..6 if needed => String::new(),
            _ if left.is_empty() && right.is_empty() => return None,
            0..8 if !replacement.is_ascii() => format!("{start} {}", damager.wrong_form(end, random)?),
            _ => damager.misplaced_replacement(replacement, random)?.to_owned(),
        };
        Change::new(range.clone(), wrong.trim())
    };
    Some([&changes[..index], &[missed], &changes[index + 1..]].concat())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_person_s_edit_is_natural_and_half_of_it_is_not() {
        let pair = Pair { toxic: "what the hell is it".into(), neutral: vec!["What is it?".into()] };
        let examples = examples(&Damager::default(), &pair, &mut StdRng::seed_from_u64(1));
        assert_eq!(examples, [("what is it".to_owned(), BY_PERSON), ("what the is it".to_owned(), NEAR_MISS)]);
    }
}
