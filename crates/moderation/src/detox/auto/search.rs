//! The rewrites of one piece, what the judges said of them, and the choice among them.

use std::ops::Range;

use evenkeel_common::stats::cosine;
use evenkeel_common::text::{fold, words};
use evenkeel_language::Language;
use evenkeel_similarity::entities::Entity;
use itertools::Itertools;

use super::planner::{Leaning, Planner};
use crate::detox::abuse;
use crate::detox::edit::{Edit, apply};
use crate::detox::editor::{Editor, Plan};
use crate::detox::mend::mend;
use crate::detox::mlm::Blank;
use crate::detox::outcome::{Draft, Reason};
use crate::detox::passage::Passage;
use crate::detox::piece::Piece;
use crate::toxicity::Verdict;
use crate::toxicity::thresholds::CERTAIN;

/// The name tagger takes capitalized abuse for a name, so a word this toxic is edited even inside an entity.
const ABUSE_NOT_NAME: f32 = 0.8;
/// Each plan costs a pass of the classifier and one of the corruption detector.
const FIRST_PLANS: [(Leaning, usize); 3] = [(Leaning::None, 4), (Leaning::Replacing, 1), (Leaning::Deleting, 1)];
const RETRY_PLANS: [(Leaning, usize); 2] = [(Leaning::None, 2), (Leaning::Replacing, 1)];
/// How many of the masked model's words are tried in a hole.
const FILLERS: usize = 2;
/// Above this fluency the corruption detector's scores differ only by style.
const FLUENT: f32 = 0.85;

// The judges' weights against the editor's score, and the limits, were chosen on pairs held out of its training.
const FLUENCY_WEIGHT: f32 = 8.0;
const CLOSENESS_WEIGHT: f32 = 5.0;
const TOXICITY_WEIGHT: f32 = 5.0;
/// A penalty for the masked model's word, which always reads well and often means something else.
const FILLER_COST: f32 = 3.0;
/// Below this share of the original's fluency, a deletion may have left a hole for the masked model to fill.
const HOLE_SUSPECTED: f32 = 0.7;
const TOXICITY_DOUBT: f32 = 2.5;

// A text is blocked if its best rewrite is beyond one of these limits.
const LEAST_FLUENCY_KEPT: f32 = 0.5;
const MOST_DOUBT: f32 = 3.6;
const LEAST_CLOSENESS: f32 = 0.4;

#[derive(Clone, Debug)]
pub struct Candidate {
    plan: Plan,
    edits: Vec<Edit>,
    pub text: String,
    pub verdict: Option<Verdict>,
    quality: Option<Quality>,
}

#[derive(Clone, Copy, Debug)]
struct Quality {
    fluency: f32,
    /// The cosine of its embedding and the original's.
    closeness: f32,
}

/// A text's fluency and its embedding.
pub type Measurement = (f32, Vec<f32>);

impl Candidate {
    fn is_clean(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| !verdict.toxic)
    }
}

/// A candidate with one of its deletions undone, for the masked model to fill.
pub struct Hole {
    plan: Plan,
    change: usize,
    text: String,
    range: Range<usize>,
    language: Language,
}

impl Hole {
    pub fn blank(&self) -> Blank<'_> {
        Blank {
            text: &self.text,
            range: self.range.clone(),
            original: &self.text[self.range.clone()],
            language: self.language,
        }
    }
}

pub struct Search<'a> {
    pub piece: &'a Piece<'a>,
    planner: Planner<'a>,
    refusal: Option<Reason>,
    /// The piece with its abuse in plain spelling, so that a disguise costs a rewrite no closeness.
    undisguised: String,
    original: Option<Measurement>,
    pub candidates: Vec<Candidate>,
    /// The first candidate of the latest round of planning.
    latest: usize,
}

impl<'a> Search<'a> {
    pub fn new(piece: &'a Piece<'a>, mut passage: Passage<'a>, editor: &'a Editor, entities: &[Entity]) -> Self {
        piece.protected.iter().for_each(|range| passage.lock(range));
        let bare = piece.whole && abuse::is_bare_insult(&passage.words, &piece.verdict);
        let refusal = piece.grave_reason.or(bare.then_some(Reason::Insult));
        for word in entities.iter().flat_map(|entity| passage.within(&entity.range)).collect_vec() {
            passage.words[word].locked |= passage.words[word].score < ABUSE_NOT_NAME;
        }
        let disguised = passage
            .words
            .iter()
            .filter(|word| word.score >= CERTAIN && word.form != fold(&piece.text[word.range.clone()]));
        let undisguised =
            apply(piece.text, &disguised.map(|word| Edit::new(word.range.clone(), &word.form)).collect_vec());
        let mut planner = Planner::new(editor, passage);
        if refusal.is_none() {
            abuse::bare_sentences(&planner.passage, &piece.verdict)
                .into_iter()
                .for_each(|words| planner.require_deletion(words));
        }
        let mut search =
            Self { piece, planner, refusal, undisguised, original: None, candidates: Vec::new(), latest: 0 };
        search.plan(if search.is_settled() { &[(Leaning::None, 1)] } else { &FIRST_PLANS });
        search
    }

    /// Whether there is nothing to choose: the piece is refused, or all of it is deleted.
    pub fn is_settled(&self) -> bool {
        self.refusal.is_some() || self.planner.must_delete_all()
    }

    fn plan(&mut self, wanted: &[(Leaning, usize)]) {
        self.latest = self.candidates.len();
        self.planner.plans(wanted).into_iter().for_each(|plan| self.add_plan(plan));
    }

    fn add_plan(&mut self, plan: Plan) {
        self.add(mend(self.piece.text, &plan.changes, &self.piece.protected, self.piece.language.word_classes()), plan);
    }

    fn add(&mut self, edits: Vec<Edit>, plan: Plan) {
        let text = apply(self.piece.text, &edits);
        if self.candidates.iter().all(|candidate| candidate.text != text) {
            self.candidates.push(Candidate { plan, edits, text, verdict: None, quality: None });
        }
    }

    /// Adds the generator's rewrite if it keeps names, emoji and line breaks. It gets the score of the editor's best plan.
    pub fn add_generated(&mut self, edits: Vec<Edit>) {
        let text = fold(&apply(self.piece.text, &edits));
        let mut locked = self.planner.passage.words.iter().filter(|word| word.locked);
        let signs = |text: &str| text.chars().filter(|sign| *sign == '\n' || *sign >= '☀').collect_vec();
        if locked.all(|word| text.contains(&fold(&self.piece.text[word.range.clone()])))
            && signs(&text) == signs(self.piece.text)
        {
            let score = self.candidates.first().map_or(0.0, |best| best.plan.score);
            self.add(edits, Plan { changes: Vec::new(), score });
        }
    }

    /// The best of the latest round, unless it is the generator's.
    fn latest_planned(&self) -> Option<&Candidate> {
        self.candidates.get(self.latest).filter(|candidate| !candidate.plan.changes.is_empty())
    }

    /// If no rewrite is clean, the text to edit further: the latest best, or the piece itself if it has had no plan.
    pub fn still_toxic(&self) -> Option<&str> {
        (!self.candidates.iter().any(Candidate::is_clean))
            .then(|| self.latest_planned().map_or(self.piece.text, |candidate| &candidate.text))
    }

    /// Plans again without the words to blame in `still_toxic`, whose verdict this is.
    pub fn retry(&mut self, verdict: &Verdict) {
        match self.latest_planned().cloned() {
            Some(Candidate { plan, edits, .. }) => self.planner.blame(&plan.changes, &edits, &verdict.words),
            None => self.planner.blame(&[], &[], &verdict.words),
        }
        self.plan(&RETRY_PLANS);
    }

    fn unmeasured(&self) -> impl Iterator<Item = usize> {
        self.candidates.iter().positions(|candidate| candidate.is_clean() && candidate.quality.is_none())
    }

    /// The texts whose measurements `record` takes, in order.
    pub fn texts_to_measure(&self) -> Vec<&str> {
        let mut texts = self.unmeasured().map(|index| self.candidates[index].text.as_str()).collect_vec();
        texts.extend((self.original.is_none() && !texts.is_empty()).then_some(self.undisguised.as_str()));
        texts
    }

    pub fn record(&mut self, measurements: &mut impl Iterator<Item = Measurement>) {
        let measured = self.unmeasured().zip(measurements.by_ref()).collect_vec();
        let (_, original) = self.original.get_or_insert_with(|| measurements.next().unwrap_or_default());
        for (index, (fluency, embedding)) in measured {
            self.candidates[index].quality = Some(Quality { fluency, closeness: cosine(&embedding, original) as f32 });
        }
    }

    fn merit(&self, candidate: &Candidate) -> Option<f32> {
        let (closeness, toxicity) = (candidate.quality?.closeness, candidate.verdict.as_ref()?.toxicity);
        // More fluency than the original's earns nothing, since it would reward cutting whatever is hard to read.
        let fluency = self.fluency_kept(candidate).clamp(0.01, 1.0).ln();
        Some(
            candidate.plan.score + FLUENCY_WEIGHT * fluency + CLOSENESS_WEIGHT * closeness - TOXICITY_WEIGHT * toxicity,
        )
    }

    fn best(&self) -> Option<&Candidate> {
        let judged = self.candidates.iter().filter_map(|candidate| Some((candidate, self.merit(candidate)?)));
        judged.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(candidate, _)| candidate)
    }

    /// The share of the original's fluency that it keeps.
    fn fluency_kept(&self, candidate: &Candidate) -> f32 {
        let both = candidate.quality.zip(self.original.as_ref());
        both.map_or(0.0, |(quality, (original, _))| quality.fluency / original.clamp(0.01, FLUENT))
    }

    /// The sum of a rewrite's faults, so that several slight ones can block it together.
    fn doubt(&self, candidate: &Candidate) -> f32 {
        let toxicity = candidate.verdict.as_ref().map_or(1.0, |verdict| verdict.toxicity);
        self.planner.doubt(&candidate.plan) + TOXICITY_DOUBT * toxicity
            - self.fluency_kept(candidate).clamp(0.01, 1.0).ln()
    }

    fn is_acceptable(&self, candidate: &Candidate) -> bool {
        words(&candidate.text).next().is_some()
            && self.doubt(candidate) <= MOST_DOUBT
            && self.fluency_kept(candidate) >= LEAST_FLUENCY_KEPT
            && candidate.quality.is_some_and(|quality| quality.closeness >= LEAST_CLOSENESS)
    }

    pub fn hole_to_fill(&self) -> Option<Hole> {
        let plan = self.best().filter(|best| self.fluency_kept(best) < HOLE_SUSPECTED)?.plan.clone();
        let change = self.planner.likeliest_hole(&plan)?;
        let mut others = plan.changes.clone();
        let undone = others.remove(change).range;
        let edits = mend(self.piece.text, &others, std::slice::from_ref(&undone), self.piece.language.word_classes());
        let before = edits.iter().take_while(|edit| edit.range.end <= undone.start);
        let start = before.fold(undone.start, |start, edit| start + edit.replacement.len() - edit.range.len());
        let (text, range) = (apply(self.piece.text, &edits), start..start + undone.len());
        Some(Hole { plan, change, text, range, language: self.piece.language })
    }

    pub fn add_fillers(&mut self, hole: &Hole, fillers: &[String]) {
        let words = fillers.iter().filter(|word| word.chars().count() > 2);
        for word in words.take(FILLERS) {
            let mut plan = hole.plan.clone();
            plan.changes[hole.change].replacement = word.to_lowercase();
            plan.score -= FILLER_COST;
            self.add_plan(plan);
        }
    }

    pub fn finish(self) -> Draft {
        let chosen = self.best();
        let edits = chosen.or(self.candidates.first()).map(|candidate| candidate.edits.clone()).unwrap_or_default();
        let failed = !self.is_settled() && !chosen.is_some_and(|candidate| self.is_acceptable(candidate));
        Draft { edits, refusal: self.refusal.or(failed.then_some(Reason::NoRewrite)) }
    }
}
