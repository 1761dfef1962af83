//! Which rewrites of a piece are worth showing to the judge.

use std::ops::Range;

use itertools::Itertools;

use crate::detox::edit::{Edit, Origin, origin};
use crate::detox::editor::{Editor, Plan, ScoredEdit};
use crate::detox::fidelity::{keeps_script, main_script};
use crate::detox::mend::Change;
use crate::detox::passage::{Gap, Passage, Word};
use crate::detox::tagger;
use crate::toxicity::Span;
use crate::toxicity::thresholds::{CERTAIN, FAINT, LIKELY, SUSPECT};

/// A bonus so large that no score of the editor's outweighs it.
const OVERRULING: f32 = 40.0;

// The editor was trained for chrF against people's rewrites, which a lost word or a broken phrase hardly lowers.
// These bonuses and penalties are added to its scores to make up for that; see `worth`.
const ABUSE_REMOVED: f32 = 1.5;
const MEANING_LOST: f32 = 0.75;
const MODIFIER_ORPHANED: f32 = 1.25;
const NEEDLESS_WORD: f32 = 1.0;
/// The bonus for a replacement under `Leaning::Replacing`.
const LEANING: f32 = 3.0;

// The edit tagger's weights. Like those above they only order the candidates: the judge decides what is shown.
const ACTION_WEIGHT: f32 = 1.5;
const TEXT_WEIGHT: f32 = 2.0;
/// A bonus for any replacement. Many texts would do, so each one's chance is low even where replacing is right.
const REPLACING: f32 = 2.0;

/// What a plan favours beside the editor's own scores.
#[derive(Clone, Copy)]
pub enum Leaning {
    None,
    /// Replacing words that stand inside a phrase, where a deletion is likely to break it.
    Replacing,
    Deleting,
}

/// What a plan has to do with a word.
#[derive(Clone, Copy, PartialEq)]
enum Constraint {
    Free,
    /// Deleted or replaced.
    MustEdit,
    /// Its whole sentence is abuse, so nothing may take its place.
    MustDelete,
}

pub struct Planner<'a> {
    editor: &'a Editor,
    pub passage: Passage<'a>,
    constraints: Vec<Constraint>,
    /// Replacements that turned out to be toxic here.
    banned: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(editor: &'a Editor, passage: Passage<'a>) -> Self {
        let constraint = |word: &Word| if word.score >= CERTAIN { Constraint::MustEdit } else { Constraint::Free };
        Self { editor, constraints: passage.words.iter().map(constraint).collect(), passage, banned: Vec::new() }
    }

    pub fn require_deletion(&mut self, words: Range<usize>) {
        words.for_each(|word| self.constrain(word, Constraint::MustDelete));
    }

    pub fn must_delete_all(&self) -> bool {
        self.constraints.iter().all(|constraint| *constraint == Constraint::MustDelete)
    }

    fn constrain(&mut self, word: usize, constraint: Constraint) {
        if self.constraints[word] != Constraint::MustDelete {
            self.constraints[word] = constraint;
        }
        self.passage.words[word].score = self.passage.words[word].score.max(CERTAIN);
    }

    /// For each leaning, up to its count of the best plans, with no plan twice.
    pub fn plans(&self, wanted: &[(Leaning, usize)]) -> Vec<Plan> {
        let options = self.editor.options(&self.passage);
        // The editor's Russian is in Cyrillic, and Russian typed in Latin letters must stay so.
        let script = main_script(self.passage.text);
        let original = |edit: &ScoredEdit| &self.passage.text[self.passage.bytes(&edit.words)];
        let mut plans: Vec<Plan> = Vec::new();
        for &(leaning, count) in wanted {
            let bonus = |edit: &ScoredEdit| match keeps_script(script, original(edit), edit.replacement) {
                true => self.bonus(edit, leaning),
                false => f32::NEG_INFINITY,
            };
            let mut best = options.best(&self.passage, plans.len() + count + 1, bonus);
            let fewest_missed = best.first().map_or(0, |plan| self.missed(plan));
            best.retain(|plan| !plan.changes.is_empty() && self.missed(plan) == fewest_missed);
            best.retain(|plan| plans.iter().all(|earlier| earlier.changes != plan.changes));
            plans.extend(best.into_iter().take(count));
        }
        plans
    }

    /// How many of the words that must be edited the plan leaves as they are.
    fn missed(&self, plan: &Plan) -> usize {
        let edited = |word: &Word| plan.changes.iter().any(|change| change.range.contains(&word.range.start));
        self.passage
            .words
            .iter()
            .zip(&self.constraints)
            .filter(|(word, constraint)| **constraint != Constraint::Free && !edited(word))
            .count()
    }

    /// What an edit is worth beyond the editor's score: abuse is better gone, and what the writer meant better kept.
    fn worth(&self, words: &Range<usize>, replacement: &str) -> f32 {
        let removed = self.passage.words[words.clone()].iter().map(|word| {
            let innocent = word.suspicion() < FAINT && self.passage.classes.carries_meaning(&word.form);
            ABUSE_REMOVED * (2.0 * word.score - 1.0).max(0.0) - MEANING_LOST * f32::from(innocent)
        });
        let (left, right) = (self.passage.word_before(words.start), self.passage.word_after(words.end));
        let noun_follows = !right.is_empty() && self.passage.classes.carries_meaning(right);
        let orphans = replacement.is_empty() && self.passage.classes.is_modifier(left) && !noun_follows;
        // Abuse between commas can simply be deleted: `hello, person, sit down` sounds odd.
        let needless = !replacement.is_empty() && self.ties(words) == 0;
        let words = &self.passage.words[words.clone()];
        let advised = ACTION_WEIGHT * tagger::action_odds(words, replacement)
            + TEXT_WEIGHT * tagger::text_chance(words, replacement)
            + REPLACING * f32::from(!replacement.is_empty() && words[0].advice.is_some());
        removed.sum::<f32>() + advised - MODIFIER_ORPHANED * f32::from(orphans) - NEEDLESS_WORD * f32::from(needless)
    }

    fn bonus(&self, edit: &ScoredEdit, leaning: Leaning) -> f32 {
        let (words, constraints) = (&self.passage.words[edit.words.clone()], &self.constraints[edit.words.clone()]);
        let replaces = !edit.replacement.is_empty();
        let barred = constraints.contains(&Constraint::MustDelete)
            || self.banned.iter().any(|banned| banned == edit.replacement);
        let worst = words.iter().map(Word::suspicion).fold(0.0, f32::max);
        if worst < SUSPECT || (replaces && barred) {
            return f32::NEG_INFINITY;
        }
        let favour = match leaning {
            Leaning::Replacing if replaces && self.ties(&edit.words) > 0 => LEANING * worst,
            Leaning::Deleting if replaces => -OVERRULING / 2.0,
            _ => 0.0,
        };
        let required = constraints.iter().filter(|constraint| **constraint != Constraint::Free).count();
        favour + OVERRULING * required as f32 + self.worth(&edit.words, edit.replacement)
    }

    /// On how many sides, from 0 to 2, the words have a neighbour with no punctuation between.
    fn ties(&self, words: &Range<usize>) -> usize {
        [words.start, words.end].into_iter().filter(|at| self.passage.gap(*at) == Gap::Space).count()
    }

    /// Makes later plans do without the words that keep a rewrite toxic. `scored` are the words of the edited text.
    pub fn blame(&mut self, changes: &[Change], edits: &[Edit], scored: &[Span]) {
        let word_at = |byte: usize| self.passage.within(&(byte..byte + 1)).next();
        let sources = scored.iter().filter_map(|word| match origin(edits, word.range.start) {
            Origin::Original(byte) => {
                word_at(byte).filter(|at| !self.passage.words[*at].locked).map(|at| (Ok(at), word.score))
            }
            Origin::Edit(edit) => Some((Err(&edits[edit].range), word.score)),
        });
        let sources = sources.collect_vec();
        // No word below `FAINT` is blamed: cutting innocent words until the text scores clean would leave nonsense.
        let worst = sources.iter().map(|(_, score)| *score).fold(FAINT, f32::max);
        for (source, _) in sources.into_iter().filter(|(_, score)| *score >= worst.min(LIKELY)) {
            match source {
                Ok(word) => self.constrain(word, Constraint::MustEdit),
                Err(edit) => {
                    let inside = changes.iter().filter(|change| edit.contains(&change.range.start));
                    self.banned.extend(inside.map(|change| change.replacement.clone()));
                }
            }
        }
        for word in self.passage.words.iter().positions(|word| word.score >= LIKELY).collect_vec() {
            self.constrain(word, Constraint::MustEdit);
        }
    }
}
