//! The default method: build several whole rewrites, judge them, and take the best that is clean and fluent.
//!
//! Cheap judges go first. The editor ranks thousands of rewrites on one pass of the edit tagger, the toxicity classifier
//! sees a handful, and the corruption detector and the embedding model see only those that it passed.

mod planner;
mod search;

use evenkeel_common::Result;
use evenkeel_common::text::by_group;
use evenkeel_models::{Job, Role};
use evenkeel_similarity::entities;
use itertools::{Itertools, izip};
use search::{Hole, Search};

use super::generate::{self, Prompt};
use super::mlm::closest_fillers;
use super::outcome::Draft;
use super::passage::Passage;
use super::piece::{Piece, assemble};
use super::tagger::advise;
use super::{Judge, Message};
use crate::toxicity::fluency;

/// How many times a piece is edited further after all its rewrites were still toxic.
const RETRIES: usize = 2;

pub(super) fn draft(judge: Judge, prompt: &Prompt, messages: &[Message], pieces: &[Piece]) -> Result<Vec<Draft>> {
    let mut searches: Vec<Search> = Vec::with_capacity(pieces.len());
    for (piece, passage, entities) in izip!(pieces, advised(judge.job, pieces)?, find_entities(judge.job, pieces)?) {
        judge.job.check()?;
        searches.push(Search::new(piece, passage, judge.editors.of(piece.language)?, &entities));
    }
    let mut open = searches.iter_mut().filter(|search| !search.is_settled()).collect_vec();

    let generated = generate::rewrites(judge.job, prompt, &open.iter().map(|search| search.piece).collect_vec())?;
    for (search, edits) in open.iter_mut().zip(generated) {
        judge.job.check()?;
        edits.into_iter().for_each(|edits| search.add_generated(edits));
    }
    score_toxicity(judge, &mut open)?;
    for _ in 0..RETRIES {
        edit_further(judge, &mut open)?;
        score_toxicity(judge, &mut open)?;
    }
    score_quality(judge.job, &mut open)?;

    fill_holes(judge.job, &mut open)?;
    score_toxicity(judge, &mut open)?;
    score_quality(judge.job, &mut open)?;
    Ok(assemble(messages, pieces, judge.job.map(searches, Search::finish)?))
}

fn advised<'a>(job: &Job, pieces: &'a [Piece]) -> Result<Vec<Passage<'a>>> {
    let languages = pieces.iter().map(|piece| piece.language).collect_vec();
    by_group(&languages, &pieces.iter().collect_vec(), |language, pieces| {
        let passages =
            pieces.iter().map(|piece| Passage::new(piece.text, &piece.verdict.words, language, &|| job.check()));
        let mut passages: Vec<Passage> = passages.try_collect()?;
        advise(job, language, &mut passages).map(|()| passages)
    })
}

fn find_entities(job: &Job, pieces: &[Piece]) -> Result<Vec<Vec<entities::Entity>>> {
    let (languages, texts): (Vec<_>, Vec<_>) = pieces.iter().map(|piece| (piece.language, piece.text)).unzip();
    by_group(&languages, &texts, |language, texts| entities::find(job, texts, language))
}

fn score_toxicity(judge: Judge, searches: &mut [&mut Search]) -> Result<()> {
    let unscored =
        searches.iter_mut().flat_map(|search| &mut search.candidates).filter(|c| c.verdict.is_none()).collect_vec();
    let verdicts = judge.score(&unscored.iter().map(|candidate| candidate.text.as_str()).collect_vec())?;
    unscored.into_iter().zip(verdicts).for_each(|(candidate, verdict)| candidate.verdict = Some(verdict));
    Ok(())
}

/// Where every rewrite is still toxic, asks which of the remaining words are to blame, and edits those too.
fn edit_further(judge: Judge, searches: &mut [&mut Search]) -> Result<()> {
    let (stuck, texts): (Vec<_>, Vec<_>) =
        searches.iter().enumerate().filter_map(|(index, search)| Some((index, search.still_toxic()?))).unzip();
    for (index, verdict) in stuck.into_iter().zip(judge.score_words(&texts)?) {
        judge.job.check()?;
        searches[index].retry(&verdict);
    }
    Ok(())
}

fn score_quality(job: &Job, searches: &mut [&mut Search]) -> Result<()> {
    for language in searches.iter().map(|search| search.piece.language).unique().collect_vec() {
        let mut waiting = searches.iter_mut().filter(|search| search.piece.language == language).collect_vec();
        waiting.retain(|search| !search.texts_to_measure().is_empty());
        if waiting.is_empty() {
            continue;
        }
        let texts = waiting.iter().flat_map(|search| search.texts_to_measure()).collect_vec();
        let fluencies = fluency::score(job, &texts, language)?;
        let embeddings = job.model(Role::Embedding, language)?.embed(&texts)?;
        let mut measurements = fluencies.into_iter().zip(embeddings);
        job.map(waiting, |search| search.record(&mut measurements))?;
    }
    Ok(())
}

/// Where the best rewrite reads badly for want of a word, lets the masked model supply one.
fn fill_holes(job: &Job, searches: &mut [&mut Search]) -> Result<()> {
    let holes = job.map(searches.iter().enumerate(), |(index, search)| Some((index, search.hole_to_fill()?)))?;
    let (lacking, holes): (Vec<_>, Vec<_>) = holes.into_iter().flatten().unzip();
    let fillers = closest_fillers(job, &holes.iter().map(Hole::blank).collect_vec())?;
    for (index, hole, fillers) in izip!(lacking, holes, fillers) {
        job.check()?;
        searches[index].add_fillers(&hole, &fillers);
    }
    Ok(())
}
