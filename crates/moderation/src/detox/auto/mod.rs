//! The default method: build several whole rewrites, and take the first that is clean and that the judge is sure of.
//!
//! The editor ranks thousands of rewrites on one pass of the edit tagger. Its best is usually right, so the classifier
//! and the judge see the others only where it isn't.

mod planner;
mod search;

use evenkeel_common::Result;
use evenkeel_common::text::by_group;
use evenkeel_models::Job;
use evenkeel_similarity::entities;
use itertools::{Itertools, izip};
use search::Search;

use super::judge::{Rewrite, judge};
use super::outcome::Draft;
use super::passage::Passage;
use super::piece::{Piece, assemble};
use super::tagger::Tagger;
use super::{Context, Message, generate};

pub(super) fn draft(context: Context, messages: &[Message], pieces: &[Piece]) -> Result<Vec<Draft>> {
    let (job, tagger) = (context.job, &mut Tagger::default());
    let mut searches: Vec<Search> = Vec::with_capacity(pieces.len());
    for (piece, passage, entities) in izip!(pieces, advised(job, pieces, tagger)?, find_entities(job, pieces)?) {
        job.check()?;
        searches.push(Search::new(piece, passage, context.editors.of(piece.language)?, &entities));
    }
    let mut open = searches.iter_mut().filter(|search| !search.is_settled()).collect_vec();

    let generated = generate::rewrites(job, context.prompt, &open.iter().map(|search| search.piece).collect_vec())?;
    for (search, edits) in open.iter_mut().zip(generated) {
        job.check()?;
        edits.into_iter().for_each(|edits| search.add_generated(edits));
    }
    weigh(context, tagger, &mut open, 1)?;
    open.retain(|search| context.request.explain || !search.is_sure(context.request.min_confidence));
    weigh(context, tagger, &mut open, usize::MAX)?;
    edit_further(context, &mut open)?;
    weigh(context, tagger, &mut open, usize::MAX)?;
    Ok(assemble(messages, pieces, job.map(searches, |search| search.finish(context.request))?))
}

fn advised<'a>(job: &Job, pieces: &'a [Piece], tagger: &mut Tagger) -> Result<Vec<Passage<'a>>> {
    let languages = pieces.iter().map(|piece| piece.language).collect_vec();
    by_group(&languages, &pieces.iter().collect_vec(), |language, pieces| {
        let passages =
            pieces.iter().map(|piece| Passage::new(piece.text, &piece.verdict.words, language, &|| job.check()));
        let mut passages: Vec<Passage> = passages.try_collect()?;
        tagger.advise(job, language, &mut passages).map(|()| passages)
    })
}

fn find_entities(job: &Job, pieces: &[Piece]) -> Result<Vec<Vec<entities::Entity>>> {
    let (languages, texts): (Vec<_>, Vec<_>) = pieces.iter().map(|piece| (piece.language, piece.text)).unzip();
    by_group(&languages, &texts, |language, texts| entities::find(job, texts, language))
}

/// Shows the classifier at most so many of each search's new candidates, and the judge those that it passes.
fn weigh(context: Context, tagger: &mut Tagger, searches: &mut [&mut Search], most: usize) -> Result<()> {
    let new = searches.iter_mut().flat_map(|search| {
        let piece = search.piece;
        let unscored = search.candidates.iter_mut().filter(|candidate| candidate.verdict.is_none());
        unscored.take(most).map(move |candidate| (piece, candidate))
    });
    let mut new = new.collect_vec();
    let verdicts = context.score(&new.iter().map(|(_, candidate)| candidate.text.as_str()).collect_vec())?;
    for ((piece, candidate), verdict) in new.iter_mut().zip(verdicts) {
        candidate.is_faithful = context.is_faithful(piece.text, &candidate.edits, piece.language)?;
        candidate.verdict = Some(verdict);
    }
    new.retain(|(_, candidate)| candidate.is_eligible());
    let rewrites = new.iter().map(|(piece, candidate)| Rewrite {
        source: piece.text,
        text: &candidate.text,
        language: piece.language,
        toxicity: candidate.toxicity(),
    });
    let judgements = judge(context.job, &rewrites.collect_vec(), tagger)?;
    new.into_iter().zip(judgements).for_each(|((_, candidate), judgement)| candidate.judgement = judgement);
    Ok(())
}

/// Where every rewrite is still toxic, asks which of the remaining words are to blame, and edits those too.
fn edit_further(context: Context, searches: &mut [&mut Search]) -> Result<()> {
    let (stuck, texts): (Vec<_>, Vec<_>) =
        searches.iter().enumerate().filter_map(|(index, search)| Some((index, search.still_toxic()?))).unzip();
    for (index, verdict) in stuck.into_iter().zip(context.score_words(&texts)?) {
        context.job.check()?;
        searches[index].retry(&verdict);
    }
    Ok(())
}
