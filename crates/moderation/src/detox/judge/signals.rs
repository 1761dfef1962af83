//! What the models say of a rewrite, each as a number that the judge can weigh.

use std::collections::BTreeMap;

use evenkeel_common::Result;
use evenkeel_common::stats::logit;
use evenkeel_common::text::words;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use evenkeel_similarity::meaning::{Head, Meaning};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::Rewrite;
use crate::detox::align;
use crate::detox::passage::Passage;
use crate::detox::tagger::{self, Tagger};

const LEAST_CHANCE: f32 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// Always 1.
    Bias,
    // The logits of the meaning model's heads.
    Inoffensive,
    Grammatical,
    True,
    Contradicted,
    /// The logit of the rewrite's toxicity.
    Toxicity,
    // The logarithms of counts of words.
    WordsTakenOut,
    WordsPutIn,
    /// The log chance that the edit tagger would keep, delete and replace the same words.
    SameActions,
    /// The log chance that it would choose the same replacements.
    SameReplacements,
    /// Its chance that the original has nothing to save.
    NothingToSave,
}

pub type Signals = BTreeMap<Signal, f32>;

impl Signal {
    /// The role of a model that a language may lack.
    pub fn optional_role(self) -> Option<Role> {
        match self {
            Self::SameActions | Self::SameReplacements | Self::NothingToSave => Some(Role::Edits),
            _ => None,
        }
    }

    pub fn is_available(self, job: &Job, language: Language) -> bool {
        self.optional_role().is_none_or(|role| job.has(role, language))
    }
}

pub fn has_judge(job: &Job, language: Language) -> Result<bool> {
    Ok(job.has(Role::Meaning, language) && {
        let meaning = Meaning::new(job, language)?;
        [Head::Inoffensive, Head::Grammatical, Head::True].into_iter().all(|head| meaning.has(head))
    })
}

/// The signals that every language has, and those of the others that are wanted.
pub fn measure(
    job: &Job,
    rewrites: &[Rewrite],
    language: Language,
    tagger: &mut Tagger,
    is_wanted: impl Fn(Signal) -> bool,
) -> Result<Vec<Signals>> {
    let pairs = rewrites.iter().map(|rewrite| (rewrite.source, rewrite.text)).collect_vec();
    let changes = job.map(&pairs, |(source, text)| align::changes(source, text))?;
    let heads = Meaning::new(job, language)?.judge(&pairs)?;
    let mut all = izip!(rewrites, &changes, heads)
        .map(|(rewrite, changes, heads)| {
            let head = |head| heads.get(head).map_or(0.0, logit);
            let count = |runs: &mut dyn Iterator<Item = &str>| (runs.flat_map(words).count() as f32).ln_1p();
            Signals::from([
                (Signal::Bias, 1.0),
                (Signal::Inoffensive, head(Head::Inoffensive)),
                (Signal::Grammatical, head(Head::Grammatical)),
                (Signal::True, head(Head::True)),
                (Signal::Contradicted, head(Head::Contradicted)),
                (Signal::Toxicity, logit(rewrite.toxicity)),
                (Signal::WordsTakenOut, count(&mut changes.iter().map(|it| &rewrite.source[it.source.clone()]))),
                (Signal::WordsPutIn, count(&mut changes.iter().map(|it| &rewrite.text[it.rewrite.clone()]))),
            ])
        })
        .collect_vec();
    if [Signal::SameActions, Signal::SameReplacements, Signal::NothingToSave].into_iter().any(is_wanted) {
        let mut passages = job.map(&pairs, |(source, _)| Passage::unscored(source))?;
        tagger.advise(job, language, &mut passages)?;
        for (signals, rewrite, passage, changes) in izip!(&mut all, rewrites, passages, changes) {
            signals.extend(agreement(&passage, rewrite.text, &changes));
        }
    }
    Ok(all)
}

/// How far the rewrite is what the edit tagger would have done.
fn agreement(passage: &Passage, rewrite: &str, changes: &[align::Change]) -> [(Signal, f32); 3] {
    let (mut actions, mut replacements) = (tagger::keeping_chance(&passage.words), 0.0);
    for change in changes {
        let (words, text) =
            (&passage.words[passage.within(&change.source)], rewrite[change.rewrite.clone()].to_lowercase());
        actions += tagger::action_odds(words, &text);
        replacements += tagger::text_chance(words, &text);
    }
    // A free paraphrase is unlike any edit of the tagger's, and no worse for being very unlike one.
    let bounded = |log_chance: f32| (log_chance.exp() + LEAST_CHANCE).ln();
    [
        (Signal::SameActions, bounded(actions)),
        (Signal::SameReplacements, bounded(replacements)),
        (Signal::NothingToSave, tagger::refusal(&passage.words)),
    ]
}
