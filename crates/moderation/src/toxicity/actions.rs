//! What a policy does about a text, by its labels.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Verdict;
use super::labels::{self, SELF_HARM, TOXIC};
use super::thresholds::FAINT;

/// Detoxification blocks these unless a policy gives them another action by name.
const GRAVE: [&str; 3] = ["threat", "identity_hate", "sexual"];

/// From the mildest to the strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = PolicyAction)]
pub enum Action {
    Pass,
    Mask,
    Rewrite,
    Block,
}

/// What detoxification does about each label. A text gets the strictest action of its flags. The action for `toxic` also
/// serves each label that has none, but `threat`, `identity_hate` and `sexual` stay blocked unless they are named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = PolicyActions)]
pub struct Actions(pub BTreeMap<String, Action>);

impl Actions {
    pub(super) fn passing_everything() -> Self {
        Self([TOXIC].into_iter().chain(GRAVE).map(|label| (label.to_owned(), Action::Pass)).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether no text is ever changed or blocked.
    pub fn pass_everything(&self) -> bool {
        self.0.values().all(|&action| action == Action::Pass)
            && [TOXIC].into_iter().chain(GRAVE).all(|label| self.named(label).is_some())
    }

    /// Whether a grave label is still blocked.
    pub fn blocks(&self, label: &str) -> bool {
        self.named(label).is_none_or(|action| action == Action::Block)
    }

    /// `None` for a text that is clean. Any action but `Block` is subject to the search for the grave labels.
    pub fn on(&self, verdict: &Verdict) -> Option<Action> {
        let flags = || verdict.flags.iter().map(String::as_str);
        if flags().any(|flag| flag == SELF_HARM) && self.named(SELF_HARM) == Some(Action::Block) {
            return Some(Action::Block);
        }
        if !verdict.toxic {
            return None;
        }
        let general = self.named(TOXIC).unwrap_or(Action::Rewrite);
        let of = |label: &str| match self.named(label) {
            Some(action) => action,
            None if GRAVE.iter().any(|grave| labels::same(grave, label)) => general.max(Action::Mask),
            None => general,
        };
        let is_kind = |label: &&str| labels::is_abuse(label) && !labels::same(label, TOXIC);
        // With no kind flagged the likeliest one may still excuse the text, or a faint insult would fare worse than a plain one.
        let by_likeliest = || {
            let kinds = verdict.labels.iter().filter(|(label, score)| is_kind(&label.as_str()) && **score >= FAINT);
            kinds.max_by(|a, b| a.1.total_cmp(b.1)).map_or(general, |(label, _)| of(label).min(general))
        };
        let by_kinds = flags().filter(is_kind).map(of).max().unwrap_or_else(by_likeliest);
        let action = if verdict.without_blocked_terms.is_some() { by_kinds.max(general) } else { by_kinds };
        // A call for help and a report of abuse must arrive, in the writer's own words.
        Some(if verdict.shows_self_harm() || verdict.quoted { action.min(Action::Mask) } else { action })
    }

    fn named(&self, label: &str) -> Option<Action> {
        self.0.iter().filter(|(name, _)| labels::same(name, label)).map(|(_, &action)| action).max()
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    fn actions(named: &[(&str, Action)]) -> Actions {
        Actions(named.iter().map(|&(label, action)| (label.to_owned(), action)).collect())
    }

    fn verdict(kinds: &[(&str, f32)]) -> Verdict {
        let labels = [(TOXIC, 0.9)].iter().chain(kinds).map(|&(label, score)| (label.to_owned(), score));
        let flags = labels.clone().filter(|(_, score)| *score >= 0.5).map(|(label, _)| label).collect();
        Verdict { flags, ..Verdict::toxic_with(labels.collect(), Vec::new()) }
    }

    #[test]
    fn the_strictest_action_of_the_flags_holds() {
        let policy = actions(&[("obscene", Pass), ("insult", Mask), ("identity_attack", Block)]);
        assert_eq!(policy.on(&verdict(&[("obscene", 0.9), ("insult", 0.1)])), Some(Pass));
        assert_eq!(policy.on(&verdict(&[("obscene", 0.9), ("insult", 0.6)])), Some(Mask));
        assert_eq!(policy.on(&verdict(&[("obscene", 0.9), ("identity_hate", 0.6)])), Some(Block));
        assert_eq!(policy.on(&verdict(&[("obscene", 0.9), ("severe_toxic", 0.6)])), Some(Rewrite));
        assert_eq!(policy.on(&Verdict { toxic: false, ..verdict(&[("insult", 0.6)]) }), None);
    }

    #[test]
    fn passing_toxic_passes_no_threat() {
        let policy = actions(&[(TOXIC, Pass)]);
        assert_eq!(policy.on(&verdict(&[("insult", 0.9)])), Some(Pass));
        assert_eq!(policy.on(&verdict(&[("threat", 0.9)])), Some(Mask));
        assert!(policy.blocks("threat") && !policy.pass_everything());
        assert_eq!(Actions::passing_everything().on(&verdict(&[("threat", 0.9)])), Some(Pass));
    }

    #[test]
    fn a_faint_label_may_excuse_a_text_but_never_blocks_it() {
        let faint = verdict(&[("insult", 0.4), ("obscene", 0.3)]);
        assert_eq!(actions(&[("insult", Pass)]).on(&faint), Some(Pass));
        assert_eq!(actions(&[("insult", Block), ("obscene", Pass)]).on(&faint), Some(Rewrite));
        assert_eq!(actions(&[("insult", Pass)]).on(&verdict(&[("insult", 0.1)])), Some(Rewrite));
    }

    #[test]
    fn passed_swearing_does_not_carry_a_blocked_term_through() {
        let swearing = verdict(&[("obscene", 0.9)]);
        let with_term = Verdict { without_blocked_terms: Some(swearing.clone().into()), ..swearing };
        assert_eq!(actions(&[("obscene", Pass)]).on(&with_term), Some(Rewrite));
    }

    #[test]
    fn a_call_for_help_is_blocked_only_by_name() {
        let call = verdict(&[("obscene", 0.9), (SELF_HARM, 0.9)]);
        assert_eq!(actions(&[(TOXIC, Block)]).on(&call), Some(Mask));
        assert_eq!(actions(&[(SELF_HARM, Block)]).on(&Verdict { toxic: false, ..call }), Some(Block));
    }
}
