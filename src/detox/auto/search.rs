//! The rewrites of one piece: which to try, and which to take.

use std::ops::Range;

use itertools::Itertools;

use crate::detox::edit::{Edit, Origin, apply, origin};
use crate::detox::editor::{Editor, Plan, ScoredEdit};
use crate::detox::mend::{Change, mend};
use crate::detox::mlm::Blank;
use crate::detox::outcome::{Draft, Reason};
use crate::detox::passage::Passage;
use crate::detox::piece::Piece;
use crate::detox::{abuse, lexicon};
use crate::similarity::entities::Entity;
use crate::text::{fold, words};
use crate::toxicity::{Criteria, Verdict};

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().map_or(default, |v| v.parse().unwrap())
}

/// The name tagger takes capitalized abuse for a name, so a word this toxic is edited even inside an entity.
const ABUSE_NOT_NAME: f32 = 0.8;
/// What removing a word that must go adds to an edit's score: more than the editor's preferences.
const MUST_GO: f32 = 20.0;
/// The words that the masked model adds to the rewrites.
const FILLERS: usize = 2;

#[derive(Clone, Debug)]
pub struct Candidate {
    plan: Plan,
    edits: Vec<Edit>,
    pub text: String,
    pub verdict: Option<Verdict>,
    quality: Option<Quality>,
    kind: u8,
}

#[derive(Clone, Copy, Debug)]
struct Quality {
    fluency: f32,
    /// The cosine of its embedding and the original's.
    closeness: f32,
}

impl Candidate {
    fn is_clean(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| !verdict.toxic)
    }

    fn toxicity(&self) -> f32 {
        self.verdict.as_ref().map_or(1.0, |verdict| verdict.toxicity)
    }

    fn merit(&self) -> Option<f32> {
        let Quality { fluency, closeness } = self.quality?;
        Some(
            self.plan.score + knob("WF", 2.0) * fluency.max(0.01).ln() + knob("WS", 4.0) * closeness
                - knob("WT", 2.0) * self.toxicity(),
        )
    }
}

pub struct Search<'a> {
    pub piece: &'a Piece<'a>,
    editor: &'a Editor,
    passage: Passage<'a>,
    /// For each word, whether every further rewrite must remove it.
    must_go: Vec<bool>,
    /// Words that may be deleted but not replaced, because their whole sentence is abuse.
    condemned: Vec<bool>,
    /// Replacements that turned out to be toxic here.
    banned: Vec<String>,
    refusal: Option<Reason>,
    /// The fluency and the embedding of the piece as it came.
    original: Option<(f32, Vec<f32>)>,
    pub candidates: Vec<Candidate>,
    retries: u8,
}

/// A candidate with one of its deletions undone, for the masked model to fill.
pub struct Gap {
    plan: Plan,
    change: usize,
    text: String,
    range: Range<usize>,
    language: crate::text::Language,
}

impl Gap {
    pub fn blank(&self) -> Blank<'_> {
        Blank {
            text: &self.text,
            range: self.range.clone(),
            original: &self.text[self.range.clone()],
            language: self.language,
        }
    }
}

impl<'a> Search<'a> {
    pub fn new(piece: &'a Piece<'a>, editor: &'a Editor, entities: &[Entity], criteria: &Criteria) -> Self {
        let mut passage = Passage::new(piece.text, &piece.verdict.words);
        piece.protected.iter().for_each(|range| passage.lock(range));
        let mut refusal = abuse::grave(&passage, &piece.verdict, criteria);
        if piece.whole && abuse::is_bare_insult(&passage.words, &piece.verdict) {
            refusal.get_or_insert(Reason::Insult);
        }
        for word in entities.iter().flat_map(|entity| passage.within(&entity.range)).collect_vec() {
            passage.words[word].locked |= passage.words[word].score < ABUSE_NOT_NAME;
        }
        let (must_go, condemned) = (vec![false; passage.words.len()], vec![false; passage.words.len()]);
        let (banned, candidates) = (Vec::new(), Vec::new());
        let mut search = Self {
            piece,
            editor,
            passage,
            must_go,
            condemned,
            banned,
            refusal,
            original: None,
            candidates,
            retries: 0,
        };

        for term in criteria.blocked(piece.text) {
            search.passage.within(&term).for_each(|word| search.doom(word));
        }
        if refusal.is_none() {
            for word in abuse::bare_sentences(&search.passage, &piece.verdict).into_iter().flatten() {
                search.doom(word);
                search.condemned[word] = true;
            }
        }
        search.propose(if search.is_settled() {
            [1, 0, 0]
        } else {
            [knob("K1", 3.0) as usize, knob("K2", 2.0) as usize, knob("K3", 1.0) as usize]
        });
        search
    }

    /// Whether there is nothing to choose: the piece is refused, or goes whole.
    pub fn is_settled(&self) -> bool {
        self.refusal.is_some() || self.condemned.iter().all(|condemned| *condemned)
    }

    fn doom(&mut self, word: usize) {
        self.must_go[word] = true;
        self.passage.words[word].score = self.passage.words[word].score.max(0.9);
    }

    /// Adds the editor's best rewrites, its best that lean to replacing, and its best that only delete.
    fn propose(&mut self, counts: [usize; 3]) {
        let options = self.editor.options(&self.passage);
        let press = knob("PRESS", 2.0);
        for (kind, (count, for_replacing)) in
            counts.into_iter().zip([0.0, knob("LEAN", 3.0), -MUST_GO / 2.0]).enumerate()
        {
            let bonus = |edit: &ScoredEdit| {
                let replaces = !edit.replacement.is_empty();
                let barred = self.condemned[edit.words.clone()].contains(&true)
                    || self.banned.iter().any(|banned| banned == edit.replacement);
                let words = &self.passage.words[edit.words.clone()];
                // Spelling and style are the writer's business.
                let idle = words.iter().all(|word| word.score < knob("IDLE", 0.1));
                if idle || (replaces && barred) {
                    return f32::NEG_INFINITY;
                }
                let doomed = self.must_go[edit.words.clone()].iter().filter(|must_go| **must_go).count() as f32;
                let abuse: f32 = words.iter().map(|word| (2.0 * word.score - 1.0).max(0.0)).sum();
                MUST_GO * doomed
                    + press * abuse
                    + if replaces {
                        for_replacing * words.iter().map(|word| word.score).fold(0.0, f32::max)
                    } else {
                        0.0
                    }
            };
            let plans = options.best(&self.passage, count + self.candidates.len() + 1, bonus);
            let goal = self.candidates.len() + count;
            for mut plan in plans {
                let edited = |word: usize| {
                    plan.changes.iter().any(|change| change.range.contains(&self.passage.words[word].range.start))
                };
                if self.candidates.len() < goal
                    && self
                        .must_go
                        .iter()
                        .positions(|must_go| *must_go)
                        .all(|word| edited(word) || self.passage.words[word].locked)
                {
                    let left: f32 = (0..self.must_go.len())
                        .filter(|word| !edited(*word))
                        .map(|word| (2.0 * self.passage.words[word].score - 1.0).max(0.0))
                        .sum();
                    plan.score -= press * left;
                    self.add(
                        mend(self.piece.text, &plan.changes, &self.piece.protected),
                        plan,
                        kind as u8 + 10 * self.retries,
                    );
                }
            }
        }
    }

    fn add(&mut self, edits: Vec<Edit>, plan: Plan, kind: u8) {
        let text = apply(self.piece.text, &edits);
        if text != self.piece.text && self.candidates.iter().all(|candidate| candidate.text != text) {
            self.candidates.push(Candidate { plan, edits, text, verdict: None, quality: None, kind });
        }
    }

    /// The generator's rewrite starts level with the editor's best, so the judges decide between them.
    pub fn add_generated(&mut self, edits: Vec<Edit>) {
        let text = apply(self.piece.text, &edits);
        let mut kept =
            self.passage.words.iter().filter(|word| word.locked).map(|word| &self.piece.text[word.range.clone()]);
        let folded = fold(&text);
        let signs = |text: &str| text.chars().filter(|sign| *sign == '\n' || u32::from(*sign) >= 0x2600).collect_vec();
        if kept.all(|word| folded.contains(&fold(word))) && signs(&text) == signs(self.piece.text) {
            let score = self.candidates.first().map_or(0.0, |best| best.plan.score);
            self.add(edits, Plan { changes: Vec::new(), score }, 4);
        }
    }

    /// If no rewrite is clean, the one to edit further.
    pub fn still_toxic(&self) -> Option<&Candidate> {
        let edited = self.candidates.iter().filter(|candidate| !candidate.plan.changes.is_empty());
        let latest = edited.filter(|candidate| candidate.kind / 10 == self.retries);
        latest
            .max_by(|a, b| a.plan.score.total_cmp(&b.plan.score))
            .filter(|_| !self.candidates.iter().any(Candidate::is_clean))
    }

    /// Proposes rewrites without the words that keep `candidate` toxic.
    pub fn blame(&mut self, candidate: &Candidate, verdict: &Verdict) {
        let source = |byte| match origin(&candidate.edits, byte) {
            Origin::Original(byte) => Ok(self.passage.within(&(byte..byte + 1)).start),
            Origin::Edit(edit) => Err(&candidate.edits[edit].range),
        };
        let editable = |word: &Result<usize, _>| {
            word.is_err() || word.is_ok_and(|word| self.passage.words.get(word).is_some_and(|word| !word.locked))
        };
        let remaining = verdict
            .words
            .iter()
            .map(|word| (source(word.range.start), word.score))
            .filter(|(word, _)| editable(word))
            .collect_vec();
        let worst = remaining.iter().map(|(_, score)| *score).fold(f32::MIN_POSITIVE, f32::max);
        for (word, _) in remaining.into_iter().filter(|(_, score)| *score >= worst.min(0.5)) {
            match word {
                Ok(word) => self.doom(word),
                Err(edit) => {
                    let inside = candidate.plan.changes.iter().filter(|change| edit.contains(&change.range.start));
                    self.banned.extend(inside.map(|change| change.replacement.clone()));
                }
            }
        }
        for change in &candidate.plan.changes {
            for word in self.passage.within(&change.range) {
                self.must_go[word] |= self.passage.words[word].score >= 0.5;
            }
        }
        self.retries += 1;
        self.propose([2, 1, 0]);
    }

    fn unjudged(&self) -> impl Iterator<Item = usize> {
        self.candidates.iter().positions(|candidate| candidate.is_clean() && candidate.quality.is_none())
    }

    /// The texts whose fluency and embedding `record_quality` needs.
    pub fn awaiting_quality(&self) -> Vec<&str> {
        let mut texts = self.unjudged().map(|index| self.candidates[index].text.as_str()).collect_vec();
        texts.extend((self.original.is_none() && !texts.is_empty()).then_some(self.piece.text));
        texts
    }

    pub fn record_quality(
        &mut self,
        readings: &mut impl Iterator<Item = (f32, Vec<f32>)>,
        cosine: fn(&[f32], &[f32]) -> f64,
    ) {
        let judged = self.unjudged().collect_vec().into_iter().zip(readings.by_ref()).collect_vec();
        let (_, original) = self.original.get_or_insert_with(|| readings.next().unwrap_or_default());
        for (index, (fluency, embedding)) in judged {
            self.candidates[index].quality = Some(Quality { fluency, closeness: cosine(&embedding, original) as f32 });
        }
    }

    fn best(&self) -> Option<&Candidate> {
        let judged = self
            .candidates
            .iter()
            .filter_map(|candidate| Some((candidate, self.is_acceptable(candidate), candidate.merit()?)));
        judged.max_by(|a, b| a.1.cmp(&b.1).then(a.2.total_cmp(&b.2))).map(|(candidate, ..)| candidate)
    }

    /// The share of the original's fluency that it keeps.
    fn fluency_kept(&self, candidate: &Candidate) -> f32 {
        candidate
            .quality
            .zip(self.original.as_ref())
            .map_or(0.0, |(quality, (original, _))| quality.fluency / original.max(0.01))
    }

    fn is_acceptable(&self, candidate: &Candidate) -> bool {
        let says_something = words(&candidate.text).next().is_some();
        says_something
            && self.fluency_kept(candidate) >= knob("MINF", 0.15)
            && candidate.quality.is_some_and(|quality| quality.closeness >= knob("MINS", 0.2))
    }

    pub fn gap_to_fill(&self) -> Option<Gap> {
        let best = self.best().filter(|best| self.fluency_kept(best) < knob("FILL", 0.4))?;
        let deletions = best.plan.changes.iter().enumerate().filter(|(_, change)| change.replacement.is_empty());
        // A word that stood between others, not set off by commas, is the likeliest to be missed.
        let ties = |change: &Change| {
            let words = self.passage.within(&change.range);
            [words.start, words.end]
                .into_iter()
                .filter(|at| self.passage.gap(*at) == crate::detox::passage::Gap::Space)
                .count()
        };
        let (change, undone) =
            deletions.filter(|(_, change)| ties(change) > 0).max_by_key(|(_, change)| ties(change))?;
        let mut others = best.plan.changes.clone();
        others.remove(change);
        let edits = mend(self.piece.text, &others, std::slice::from_ref(&undone.range));
        let before = edits.iter().take_while(|edit| edit.range.end <= undone.range.start);
        let start = before.fold(undone.range.start, |start, edit| start + edit.replacement.len() - edit.range.len());
        let (text, range) = (apply(self.piece.text, &edits), start..start + undone.range.len());
        Some(Gap { plan: best.plan.clone(), change, text, range, language: self.piece.language })
    }

    pub fn add_fillers(&mut self, gap: &Gap, fillers: &[String]) {
        let words = fillers.iter().filter(|word| word.chars().count() > 2 && !lexicon::is_negation(&fold(word)));
        for word in words.take(FILLERS) {
            let mut plan = gap.plan.clone();
            plan.changes[gap.change].replacement = word.to_lowercase();
            plan.score -= knob("FILLCOST", 2.0);
            self.add(mend(self.piece.text, &plan.changes, &self.piece.protected), plan, 3);
        }
    }

    pub fn finish(self) -> Draft {
        if let Ok(path) = std::env::var("DUMP") {
            use std::io::Write;
            let c = self.candidates.iter().map(|c| serde_json::json!({"text": c.text, "score": c.plan.score, "tox": c.toxicity(), "kind": c.kind, "fl": c.quality.map(|q| q.fluency), "sim": c.quality.map(|q| q.closeness)})).collect_vec();
            let line = serde_json::json!({"text": self.piece.text, "labels": self.piece.verdict.labels, "refusal": self.refusal, "fl": self.original.as_ref().map(|o| o.0), "c": c, "w": self.piece.verdict.words.iter().map(|w| (&self.piece.text[w.range.clone()], w.score)).collect_vec()});
            writeln!(std::fs::OpenOptions::new().append(true).create(true).open(path).unwrap(), "{line}").unwrap();
        }
        let chosen = self.best();
        let edits = chosen.or(self.candidates.first()).map(|candidate| candidate.edits.clone()).unwrap_or_default();
        let failed = !self.is_settled() && !chosen.is_some_and(|candidate| self.is_acceptable(candidate));
        Draft { edits, refusal: self.refusal.or(failed.then_some(Reason::NoRewrite)) }
    }
}
