//! The criteria by which one request's texts are judged.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use evenkeel_common::{Check, Result};
use evenkeel_language::LanguageChoice;
use evenkeel_language::disguise::Reading;
use indexmap::IndexMap;

use super::labels::{self, TOXIC};
use super::policy::{Choices, Policy, PolicyChoice, Rules, check_threshold};
use super::thresholds::{FAINT, LIKELY};
use super::{Actions, Settings};

/// Checked and compiled `Choices`. `Display` gives the settings for a signature.
#[derive(Clone, Debug)]
pub struct Criteria {
    language: LanguageChoice,
    threshold: f32,
    pub(super) window: Option<usize>,
    full_pass: bool,
    rules: Arc<Rules>,
    /// For metrics. A request can't make one up, so there are few.
    pub(super) policy_name: Arc<str>,
}

impl Criteria {
    pub(super) fn new(choices: &Choices, settings: &Settings, rules: Arc<Rules>) -> Result<Self> {
        let threshold = choices.threshold.unwrap_or(settings.threshold);
        check_threshold("threshold", threshold)?;
        let policy_name = match &choices.policy {
            Some(PolicyChoice::Named(name) | PolicyChoice::Inline(Policy { extends: Some(name), .. })) => name.as_str(),
            _ if rules.policy == Policy::default() => "none",
            _ => "inline",
        };
        let window = settings.toxicity_window.map(usize::from);
        let (language, full_pass) = (choices.language, settings.full_pass);
        Ok(Self { language, threshold, window, full_pass, policy_name: policy_name.into(), rules })
    }

    /// Early exits are fitted to lose nothing at even odds. Far below that they would lose what the caller asks for.
    pub(super) fn allows_exits(&self) -> bool {
        !self.full_pass && self.thresholds().values().chain([&self.threshold]).all(|&threshold| threshold >= FAINT)
    }

    pub fn language(&self) -> LanguageChoice {
        self.language
    }

    /// The threshold for the overall score.
    pub fn threshold(&self) -> f32 {
        self.thresholds().get(TOXIC).copied().unwrap_or(self.threshold)
    }

    /// Where the policy's `allow` terms stand in the text, in order.
    pub fn allowed(&self, text: &str, check: Check) -> Result<Vec<Range<usize>>> {
        if self.rules.policy.allow.is_empty() {
            return Ok(Vec::new());
        }
        self.rules.allow.find(&self.read(text, check)?, check)
    }

    /// Where its `block` terms stand, in any form or disguise, in order.
    pub fn blocked(&self, text: &str, check: Check) -> Result<Vec<Range<usize>>> {
        if self.rules.policy.block.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.terms_in(&self.read(text, check)?, check)?.blocked)
    }

    /// The text's words, as the classifier reads them.
    pub fn read<'a>(&self, text: &'a str, check: Check) -> Result<Reading<'a>> {
        Reading::checked(text, &self.rules.expected, check)
    }

    pub(super) fn terms_in(&self, reading: &Reading, check: Check) -> Result<Found> {
        let allowed = self.rules.allow.find(reading, check)?;
        let mut blocked = self.rules.block.find(reading, check)?;
        // An allowed phrase shelters a blocked word in it; an allowed word doesn't shelter a blocked phrase around it.
        blocked.retain(|term| !around(&allowed, term).is_some_and(|by| by.start <= term.start && term.end <= by.end));
        Ok(Found { allowed, blocked })
    }

    pub fn thresholds(&self) -> &BTreeMap<String, f32> {
        &self.rules.policy.thresholds
    }

    pub fn actions(&self) -> &Actions {
        &self.rules.policy.actions
    }

    pub(super) fn policy(&self) -> &Policy {
        &self.rules.policy
    }

    /// The labels at or over their thresholds: the policy's own for each, or else the general one.
    pub(super) fn flags(&self, labels: &IndexMap<String, f32>) -> Vec<String> {
        let threshold = |label: &str| self.thresholds().get(label).copied().unwrap_or(self.threshold());
        labels.iter().filter(|(label, score)| **score >= threshold(label)).map(|(label, _)| label.clone()).collect()
    }

    /// A label over its own threshold makes a text toxic. A text that is toxic only by labels that have higher
    /// thresholds of their own is let through.
    pub(super) fn is_toxic(&self, toxicity: f32, labels: &IndexMap<String, f32>) -> bool {
        let own = |label: &str| {
            self.thresholds().iter().filter(|(name, _)| labels::same(name, label)).map(|(_, &own)| own).reduce(f32::min)
        };
        let kinds = || labels.iter().filter(|(label, _)| *label != TOXIC && labels::is_abuse(label));
        let reasons = || kinds().filter(|(label, _)| !labels::same(label, TOXIC));
        if kinds().any(|(label, &score)| own(label).is_some_and(|threshold| score >= threshold)) {
            return true;
        }
        // Only a label of at least `LIKELY` can excuse the text. Were the general threshold the bar, lowering it would
        // let more labels excuse, and so more texts through.
        let excuses = |(label, &score): (&String, &f32)| {
            score >= LIKELY && own(label).is_some_and(|own| score >= self.threshold || toxicity < own)
        };
        let accuses = |(label, &score): (&String, &f32)| score >= self.threshold && own(label).is_none();
        let tolerated = reasons().any(excuses) && !reasons().any(accuses);
        toxicity >= self.threshold() && !(tolerated && own(TOXIC).is_none())
    }
}

impl fmt::Display for Criteria {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "threshold={}", self.threshold)?;
        if let Some(window) = self.window {
            write!(f, " window={window}")?;
        }
        if self.full_pass {
            write!(f, " full-pass")?;
        }
        if self.rules.policy != Policy::default() {
            write!(f, " policy={:016x}", self.rules.digest)?;
        }
        Ok(())
    }
}

/// Where a policy's terms stand in one text. Each list is in order, without overlaps.
pub(super) struct Found {
    pub allowed: Vec<Range<usize>>,
    pub blocked: Vec<Range<usize>>,
}

/// The first of the ordered `ranges` that overlaps `part`.
pub(super) fn around<'a>(ranges: &'a [Range<usize>], part: &Range<usize>) -> Option<&'a Range<usize>> {
    ranges.get(ranges.partition_point(|range| range.end <= part.start)).filter(|range| range.start < part.end)
}

#[cfg(test)]
mod tests {
    use evenkeel_common::NO_DEADLINE;
    use itertools::Itertools;

    use super::super::policy::MOST_TERMS;
    use super::*;

    fn criteria(own: Policy) -> Criteria {
        let settings = Settings { threshold: 0.5, toxicity_window: None, full_pass: false };
        let mut rules = Rules::new(own, NO_DEADLINE).unwrap();
        while !rules.is_compiled() {
            rules.compile_next_term();
        }
        Criteria::new(&Choices::default(), &settings, rules.into()).unwrap()
    }

    fn is_toxic(thresholds: &[(&str, f32)], [toxic, obscene, threat]: [f32; 3]) -> bool {
        let owned = |&(label, score): &(&str, f32)| (label.to_owned(), score);
        let criteria = criteria(Policy { thresholds: thresholds.iter().map(owned).collect(), ..Policy::default() });
        criteria
            .is_toxic(toxic, &[("toxic", toxic), ("obscene", obscene), ("threat", threat)].iter().map(owned).collect())
    }

    fn blocked<'a>(allow: &[&str], block: &[&str], text: &'a str) -> Vec<&'a str> {
        let owned = |terms: &[&str]| terms.iter().map(|&term| term.to_owned()).collect();
        let criteria = criteria(Policy { allow: owned(allow), block: owned(block), ..Policy::default() });
        criteria.blocked(text, NO_DEADLINE).unwrap().into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn a_threshold_holds_for_its_label_under_any_name() {
        let scores = labels::scores(&["toxicity", "identity_attack"].map(String::from), &[0.9, 0.8]);
        for (name, (threshold, toxic)) in
            itertools::iproduct!(["identity_attack", "identity_hate"], [(0.7, true), (1.0, false)])
        {
            let policy = Policy { thresholds: [(name.to_owned(), threshold)].into(), ..Policy::default() };
            assert_eq!(criteria(policy).is_toxic(0.9, &scores), toxic, "{name} = {threshold}");
        }
    }

    #[test]
    fn a_very_low_threshold_turns_early_exits_off() {
        let policy =
            |threshold| Policy { thresholds: [("self_harm".to_owned(), threshold)].into(), ..Policy::default() };
        assert_eq!([0.05, 0.5].map(|threshold| criteria(policy(threshold)).allows_exits()), [false, true]);
    }

    #[test]
    fn a_label_s_threshold_tightens_or_loosens() {
        assert!(!is_toxic(&[], [0.4, 0.0, 0.3]));
        assert!(is_toxic(&[("threat", 0.2)], [0.4, 0.0, 0.3]));
        assert!(!is_toxic(&[("obscene", 1.0)], [0.9, 0.9, 0.0]));
        assert!(is_toxic(&[("obscene", 1.0)], [0.9, 0.9, 0.6]), "the threat is still there");
        assert!(is_toxic(&[("obscene", 1.0)], [0.9, 0.1, 0.1]), "toxic for some other reason");
        assert!(is_toxic(&[("obscene", 1.0), ("toxic", 0.8)], [0.9, 0.9, 0.0]));
    }

    #[test]
    fn lowering_a_threshold_lets_no_more_through() {
        let steps = [0.1, 0.3, 0.5, 0.7, 0.9];
        for (toxic, obscene, threat, general) in itertools::iproduct!(steps, steps, steps, steps) {
            let labels = [("obscene".to_owned(), obscene), ("threat".to_owned(), threat)].into();
            let under = |threshold: f32, thresholds: &[(&str, f32)]| {
                let thresholds = thresholds.iter().map(|&(label, score)| (label.to_owned(), score)).collect();
                Criteria { threshold, ..criteria(Policy { thresholds, ..Policy::default() }) }.is_toxic(toxic, &labels)
            };
            let (swearing, lower) = (("obscene", 1.0), general - 0.2);
            assert!(under(lower, &[swearing]) >= under(general, &[swearing]));
            assert!(under(general, &[swearing, ("threat", general - 0.05)]) >= under(general, &[swearing]));
            assert!(under(general, &[("obscene", general - 0.05)]) >= under(general, &[]));
        }
    }

    #[test]
    fn a_blocked_term_is_found_in_any_form_or_disguise() {
        for form in ["Zorblax", "zorblaxes", "z0rbl4x", "z o r b l a x", "zooorblax", "zоrblаx", "zor blax", "z*rblax"]
        {
            assert_eq!(blocked(&[], &["zorblax"], &format!("buy {form} now")), [form]);
        }
        assert_eq!(blocked(&[], &["zorblax"], "buyzorblaxnow"), ["zorblax"]);
        assert_eq!(blocked(&[], &["zorblax"], &"buyzorblax".repeat(200)), ["zorblax"; 200]);
        for form in ["козла", "КОЗЛАМИ", "к0зёл", "kozel"] {
            assert_eq!(blocked(&[], &["козёл"], &format!("вижу {form} тут")), [form]);
        }
    }

    #[test]
    fn terms_match_whole_words_phrases_and_symbols() {
        assert_eq!(blocked(&[], &["cat"], "concatenate the category of cats"), ["cats"]);
        assert_eq!(blocked(&[], &["free gold"], "free time, FREE  golds"), ["FREE  golds"]);
        assert_eq!(blocked(&[], &["🖕", "c++"], "c is not C++🖕"), ["C++", "🖕"]);
    }

    #[test]
    fn a_term_matches_however_its_apostrophes_spaces_and_accents_were_typed() {
        assert_eq!(blocked(&[], &["o'brien"], "ask O’Brien"), ["O’Brien"]);
        assert_eq!(blocked(&[], &["don’t buy"], "so don't buy it"), ["don't buy"]);
        assert_eq!(blocked(&[], &["free\u{a0}gold"], "get free gold"), ["free gold"]);
        assert_eq!(blocked(&[], &["и\u{306}огурт"], "купил йогурты"), ["йогурты"]);
    }

    #[test]
    fn a_term_with_symbols_matches_no_part_of_a_word() {
        assert_eq!(blocked(&[], &["c++", "#x"], "abc++ #xy a#X c++17"), ["#X", "c++"]);
    }

    #[test]
    fn a_full_list_of_terms_may_have_symbols() {
        let terms = (0..MOST_TERMS).map(|number| format!("{number}{}", "🖕".repeat(20))).collect_vec();
        let text = format!("take {}", terms[777]);
        assert_eq!(blocked(&[], &terms.iter().map(String::as_str).collect_vec(), &text), [&terms[777]]);
    }

    #[test]
    fn a_term_with_symbols_does_not_hide_a_longer_one() {
        assert!(blocked(&["c++", "c++ gold"], &["gold"], "buy c++ gold").is_empty());
    }

    #[test]
    fn an_allowed_phrase_shelters_its_words() {
        assert_eq!(blocked(&["blue tit"], &["tit"], "a blue tit, a tit"), ["tit"]);
        assert_eq!(blocked(&["gold"], &["free gold"], "free gold"), ["free gold"]);
    }
}
