//! The rewrites of one piece, what the models said of them, and the choice among them.

use evenkeel_common::text::{fold, words};
use evenkeel_similarity::entities::Entity;
use itertools::Itertools;

use super::planner::{Leaning, Planner};
use crate::detox::edit::{Edit, apply};
use crate::detox::editor::{Editor, Plan};
use crate::detox::judge::Judgement;
use crate::detox::mend::mend;
use crate::detox::outcome::{Draft, Reason, ReportedCandidate};
use crate::detox::passage::Passage;
use crate::detox::piece::Piece;
use crate::detox::{Method, Request, abuse};
use crate::toxicity::Verdict;

/// The name tagger takes capitalized abuse for a name, so a word this toxic is edited even inside an entity.
const ABUSE_NOT_NAME: f32 = 0.8;
/// Each plan that is weighed costs a pass of the classifier and one of the judge.
const FIRST_PLANS: [(Leaning, usize); 3] = [(Leaning::None, 2), (Leaning::Replacing, 1), (Leaning::Deleting, 1)];
const RETRY_PLANS: [(Leaning, usize); 1] = [(Leaning::None, 2)];

pub struct Candidate {
    /// `None` for the generator's.
    plan: Option<Plan>,
    pub edits: Vec<Edit>,
    pub text: String,
    pub verdict: Option<Verdict>,
    pub is_faithful: bool,
    pub judgement: Option<Judgement>,
}

impl Candidate {
    fn is_clean(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| !verdict.toxic)
    }

    pub fn is_eligible(&self) -> bool {
        self.is_clean() && self.is_faithful && words(&self.text).next().is_some()
    }

    pub fn toxicity(&self) -> f32 {
        self.verdict.as_ref().map_or(1.0, |verdict| verdict.toxicity)
    }

    fn confidence(&self) -> f32 {
        self.judgement.map_or(0.0, |judgement| judgement.confidence)
    }
}

pub struct Search<'a> {
    pub piece: &'a Piece<'a>,
    planner: Planner<'a>,
    refusal: Option<Reason>,
    /// In the order in which they are preferred.
    pub candidates: Vec<Candidate>,
}

impl<'a> Search<'a> {
    pub fn new(piece: &'a Piece<'a>, mut passage: Passage<'a>, editor: &'a Editor, entities: &[Entity]) -> Self {
        piece.protected.iter().for_each(|range| passage.lock(range));
        let bare = piece.whole && abuse::is_bare_insult(&passage.words, &piece.verdict);
        let refusal = piece.grave_reason.or(bare.then_some(Reason::Insult));
        for word in entities.iter().flat_map(|entity| passage.within(&entity.range)).collect_vec() {
            passage.words[word].locked |= passage.words[word].score < ABUSE_NOT_NAME;
        }
        let mut planner = Planner::new(editor, passage);
        if refusal.is_none() {
            abuse::bare_sentences(&planner.passage, &piece.verdict)
                .into_iter()
                .for_each(|words| planner.require_deletion(words));
        }
        let mut search = Self { piece, planner, refusal, candidates: Vec::new() };
        search.plan(if search.is_settled() { &[(Leaning::None, 1)] } else { &FIRST_PLANS });
        search
    }

    /// Whether there is nothing to choose: the piece is refused, or all of it is deleted.
    pub fn is_settled(&self) -> bool {
        self.refusal.is_some() || self.planner.must_delete_all()
    }

    fn plan(&mut self, wanted: &[(Leaning, usize)]) {
        let Piece { text, protected, language, .. } = self.piece;
        for plan in self.planner.plans(wanted) {
            self.add(mend(text, &plan.changes, protected, language.word_classes()), Some(plan));
        }
    }

    fn add(&mut self, edits: Vec<Edit>, plan: Option<Plan>) {
        let text = apply(self.piece.text, &edits);
        if self.candidates.iter().all(|candidate| candidate.text != text) {
            self.candidates.push(Candidate { plan, edits, text, verdict: None, is_faithful: false, judgement: None });
        }
    }

    /// Adds the generator's rewrite if it keeps names, emoji and line breaks.
    pub fn add_generated(&mut self, edits: Vec<Edit>) {
        let text = fold(&apply(self.piece.text, &edits));
        let mut locked = self.planner.passage.words.iter().filter(|word| word.locked);
        let signs = |text: &str| text.chars().filter(|sign| *sign == '\n' || *sign >= '☀').collect_vec();
        if locked.all(|word| text.contains(&fold(&self.piece.text[word.range.clone()])))
            && signs(&text) == signs(self.piece.text)
        {
            self.add(edits, None);
        }
    }

    fn best_planned(&self) -> Option<(&Plan, &Candidate)> {
        self.candidates.iter().find_map(|candidate| Some((candidate.plan.as_ref()?, candidate)))
    }

    /// If no rewrite is clean, the text to edit further: the editor's best, or the piece itself if it has had no plan.
    pub fn still_toxic(&self) -> Option<&str> {
        (!self.candidates.iter().any(Candidate::is_clean))
            .then(|| self.best_planned().map_or(self.piece.text, |(_, candidate)| &candidate.text))
    }

    /// Plans again without the words to blame in `still_toxic`, whose verdict this is.
    pub fn retry(&mut self, verdict: &Verdict) {
        let best = self.best_planned().map(|(plan, candidate)| (plan.changes.clone(), candidate.edits.clone()));
        let (changes, edits) = best.unwrap_or_default();
        self.planner.blame(&changes, &edits, &verdict.words);
        self.plan(&RETRY_PLANS);
    }

    pub fn is_sure(&self, min_confidence: f32) -> bool {
        self.candidates.iter().any(|candidate| candidate.is_eligible() && candidate.confidence() >= min_confidence)
    }

    pub fn finish(self, request: &Request) -> Draft {
        // A threat that swearing hid from the classifier shows once the swearing is gone.
        let verdict = self.candidates.first().and_then(|first| first.verdict.as_ref());
        let grave = verdict.and_then(|verdict| abuse::by_label(verdict, &request.criteria));
        let chosen = choose(&self.candidates, request.min_confidence);
        let weighed = self.candidates.iter().filter(|candidate| request.explain && candidate.verdict.is_some());
        let reported = weighed.map(|candidate| ReportedCandidate {
            text: candidate.text.clone(),
            method: if candidate.plan.is_some() { Method::Auto } else { Method::Generate },
            toxicity: candidate.toxicity(),
            faithful: candidate.is_faithful,
            judgement: candidate.judgement,
        });
        let known = chosen.filter(|_| self.piece.whole);
        Draft {
            edits: chosen.map(|candidate| candidate.edits.clone()).unwrap_or_default(),
            refusal: self.refusal.or(grave),
            verdict: known.and_then(|candidate| candidate.verdict.clone()),
            judgement: known.and_then(|candidate| candidate.judgement),
            candidates: reported.collect(),
        }
    }
}

/// The first eligible candidate that is sure enough. With none, the first eligible one, or else the first.
fn choose(candidates: &[Candidate], min_confidence: f32) -> Option<&Candidate> {
    let eligible = || candidates.iter().filter(|candidate| candidate.is_eligible());
    eligible().find_or_first(|candidate| candidate.confidence() >= min_confidence).or(candidates.first())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(text: &str, toxic: bool, is_faithful: bool, confidence: f32) -> Candidate {
        Candidate {
            plan: None,
            edits: Vec::new(),
            text: text.into(),
            verdict: Some(Verdict { toxic, ..Verdict::toxic_with([].into(), Vec::new()) }),
            is_faithful,
            judgement: Some(Judgement { confidence, inoffensive: 1.0, grammatical: 1.0, truthful: 1.0 }),
        }
    }

    #[test]
    fn the_first_clean_and_faithful_candidate_that_is_sure_enough_is_chosen() {
        let candidates = [
            candidate("toxic", true, true, 0.99),
            candidate("negated", false, false, 0.99),
            candidate("!", false, true, 0.99),
            candidate("doubtful", false, true, 0.4),
            candidate("good", false, true, 0.85),
            candidate("best", false, true, 0.95),
        ];
        let chosen = |candidates, least| choose(candidates, least).unwrap().text.as_str();
        assert_eq!(
            [0.0, 0.8, 0.9, 1.0].map(|least| chosen(&candidates, least)),
            ["doubtful", "good", "best", "doubtful"]
        );
        assert_eq!(chosen(&candidates[..2], 0.0), "toxic");
    }
}
