//! Messages that have nothing to keep: threats, hatred of a group, sexual abuse and bare insults.

use std::ops::Range;

use evenkeel_common::{Check, Result};
use itertools::Itertools;

use super::outcome::Reason;
use super::passage::{Gap, Passage, Word};
use crate::toxicity::thresholds::LIKELY;
use crate::toxicity::{Criteria, Verdict};

/// Abuse this many words from the name of a group, in one clause, is aimed at it.
const AIMED_WITHIN: usize = 2;
/// A slur with at most this many meaningful words beside it is hatred. With more, the group's own name may replace it.
const LITTLE_SAID: usize = 3;

/// Whether the text is hatred, a threat or sexual abuse, which the policy blocks, and no report of one.
/// Words in `protected` name no group.
pub(super) fn grave_reason(
    text: &str,
    verdict: &Verdict,
    protected: &[Range<usize>],
    criteria: &Criteria,
    check: Check,
) -> Result<Option<Reason>> {
    // A blocked term is one word in the verdict, and may cover a group's name. So the models' own words are tried too.
    let by_models = verdict.without_blocked_terms.as_deref().filter(|verdict| verdict.toxic);
    for verdict in [verdict].into_iter().chain(by_models) {
        let mut passage = Passage::new(text, &verdict.words, verdict.language, check)?;
        protected.iter().for_each(|range| passage.lock(range));
        if !verdict.quoted && criteria.actions().blocks("identity_hate") && targets_group(&passage, verdict) {
            return Ok(Some(Reason::Hate));
        }
    }
    Ok(by_label(verdict, criteria))
}

/// The same by the verdict's labels alone.
pub(super) fn by_label(verdict: &Verdict, criteria: &Criteria) -> Option<Reason> {
    let threshold = |label: &str| criteria.thresholds().get(label).copied().unwrap_or(LIKELY);
    let holds = |label: &str| verdict.label(label) >= threshold(label) && criteria.actions().blocks(label);
    let reasons = [("identity_hate", Reason::Hate), ("threat", Reason::Threat), ("sexual", Reason::Sexual)];
    reasons.into_iter().find(|(label, _)| !verdict.quoted && holds(label)).map(|(_, reason)| reason)
}

/// Whether the abuse is aimed at a named group. Some models have no label for hatred, and the others miss some of it.
fn targets_group(passage: &Passage, verdict: &Verdict) -> bool {
    let Passage { words, classes, .. } = passage;
    let only_swears =
        verdict.labels.contains_key("insult") && verdict.label("insult") < LIKELY && verdict.label("obscene") >= LIKELY;
    let names_group = |word: &Word| !word.locked && (classes.is_group(&word.form) || classes.is_slur(&word.form));
    let said = words.iter().filter(|word| word.score < LIKELY && classes.carries_meaning(&word.form)).count();
    let aimed = |group: usize| {
        let near = group.saturating_sub(AIMED_WITHIN)..words.len().min(group + AIMED_WITHIN + 1);
        // `Damn, women won` only exclaims, but abuse after the comma is what the group is being called.
        let joins = |other: usize, gap: Gap| gap == Gap::Space || (gap == Gap::Pause && other > group);
        let same_clause =
            |other: usize| (group.min(other) + 1..=group.max(other)).all(|index| joins(other, passage.gap(index)));
        // If no one word is abusive, the text is toxic for what it says about the group.
        near.into_iter().any(|other| other != group && words[other].score >= LIKELY && same_clause(other))
            || (classes.is_slur(&words[group].form) && said <= LITTLE_SAID)
            || words.iter().all(|word| word.score < LIKELY)
    };
    !only_swears && words.iter().positions(names_group).any(aimed)
}

/// Whether these words say nothing but that someone is something abusive.
pub(super) fn is_bare_insult(words: &[Word], verdict: &Verdict) -> bool {
    let classes = verdict.language.word_classes();
    let (abusive, others): (Vec<_>, Vec<_>) = words.iter().partition(|word| word.score >= LIKELY);
    let personal = others.iter().any(|word| classes.is_person(&word.form));
    let insulting = !verdict.labels.contains_key("insult") || verdict.label("insult") >= LIKELY;
    let addressed = others.iter().any(|word| classes.is_second_person(&word.form));
    let aimed = addressed || (insulting && (personal || !others.iter().any(|word| classes.is_impersonal(&word.form))));
    // `Don't you do that` says something, though none of its words does alone.
    let negates = |word: &str| classes.is_negation(word) || classes.is_negative_concord(word);
    let says_more = others.iter().any(|word| classes.carries_meaning(&word.form) || negates(&word.form));
    !abusive.is_empty() && aimed && !says_more
}

/// The sentences, as runs of words, that are bare insults.
pub(super) fn bare_sentences(passage: &Passage, verdict: &Verdict) -> Vec<Range<usize>> {
    let starts = (0..=passage.words.len()).filter(|&index| passage.starts_sentence(index));
    let sentences = starts.tuple_windows().map(|(start, end)| start..end);
    sentences.filter(|sentence| is_bare_insult(&passage.words[sentence.clone()], verdict)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(insult: f32, obscene: f32) -> Verdict {
        let labels = [("insult".to_owned(), insult), ("obscene".to_owned(), obscene)].into();
        Verdict::toxic_with(labels, Vec::new())
    }

    #[test]
    fn an_insult_is_bare_when_nothing_else_is_said() {
        let bare =
            |text| is_bare_insult(&Passage::flagging(text, &["idiot", "дурак", "crap"]).words, &verdict(0.9, 0.0));
        assert!(bare("you are such an idiot!") && bare("ну ты и дурак") && bare("idiot"));
        assert!(!bare("the train left, idiot") && !bare("this is crap") && !bare("you are"));
        assert!(!bare("don't you do that, idiot"));
    }

    #[test]
    fn only_the_end_of_a_sentence_parts_off_a_bare_insult() {
        let bare = |text| bare_sentences(&Passage::flagging(text, &["damn", "idiot"]), &verdict(0.9, 0.0));
        assert_eq!(bare("Trains run late! You idiot. Trains run"), std::slice::from_ref(&(3..5)));
        assert!(bare("you are damn $50 short").is_empty() && bare("you damn \"borrowed\" it").is_empty());
    }

    #[test]
    fn abuse_beside_a_group_is_hatred_and_swearing_near_one_is_not() {
        let hateful = |text, verdict| targets_group(&Passage::flagging(text, &["scum", "твари", "damn"]), &verdict);
        assert!(hateful("all immigrants are scum", verdict(0.9, 0.1)));
        assert!(hateful("цыгане - твари", verdict(0.9, 0.1)));
        assert!(hateful("хачи, вон отсюда", verdict(0.9, 0.1)));
        assert!(!hateful("damn, women won the cup", verdict(0.1, 0.9)));
        assert!(!hateful("the refugees got no help from those scum", verdict(0.9, 0.1)));
    }
}
