//! The published method: each toxic word gives way to the closest of a masked language model's ten words for its
//! place that is not toxic itself, or is deleted if there is none.

use std::ops::Range;

use evenkeel_common::Result;
use evenkeel_common::stats::cosine;
use evenkeel_common::text::{Script, by_group, fold};
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;

use super::baseline::with_spaces;
use super::edit::Edit;
use super::fidelity::{keeps_script, main_script, removable_spans};
use super::outcome::Draft;
use super::piece::{Piece, assemble};
use super::protect::touches;
use super::{Context, Message};

const CANDIDATES: usize = 10;

/// A place in a text for the masked model to fill.
#[derive(Clone)]
struct Blank<'a> {
    text: &'a str,
    range: Range<usize>,
    /// The word whose meaning the filler should keep.
    original: &'a str,
    language: Language,
}

pub(super) fn draft(context: Context, messages: &[Message], pieces: &[Piece]) -> Result<Vec<Draft>> {
    let blanks = context.job.map(pieces, blanks)?;
    let mut chosen = first_harmless(context, closest_fillers(context.job, &blanks.concat())?)?.into_iter();
    let drafts = pieces.iter().zip(blanks).map(|(piece, blanks)| {
        let edits = blanks.into_iter().zip(chosen.by_ref()).map(|(blank, word)| Edit::new(blank.range, word));
        with_spaces(piece.text, edits).into()
    });
    Ok(assemble(messages, pieces, drafts))
}

fn blanks<'a>(piece: &Piece<'a>) -> Vec<Blank<'a>> {
    let spans = removable_spans(piece.text, piece.verdict.clone());
    let words = piece.verdict.words.iter().map(|word| word.range.clone());
    let toxic = words.filter(|word| touches(&spans, word) && !touches(&piece.protected, word));
    toxic
        .map(|range| Blank { text: piece.text, original: &piece.text[range.clone()], range, language: piece.language })
        .collect()
}

/// The masked model's words for each blank, the closest in meaning to the original first. None is a negation or of
/// another script.
fn closest_fillers(job: &Job, blanks: &[Blank]) -> Result<Vec<Vec<String>>> {
    // A Russian word in an English message is still replaced by a Russian one.
    let language = |blank: &Blank| {
        let Blank { language, original, .. } = *blank;
        let is_foreign =
            |script: &Script| !language.is_written_in(*script) && !language.borrowed_scripts().contains(script);
        let own = original.chars().filter_map(Script::of).find(is_foreign).map(Language::of_script);
        own.filter(|&own| job.has(Role::MaskedLm, own)).unwrap_or(language)
    };
    by_group(&blanks.iter().map(language).collect_vec(), &blanks.iter().collect_vec(), |language, blanks| {
        let masks = blanks.iter().map(|blank| (blank.text, blank.range.clone())).collect_vec();
        let script = language.scripts().first().copied().unwrap_or(Script::LATIN);
        let fillers = job.model(Role::MaskedLm, language)?.fill(&masks, script, CANDIDATES)?;

        let originals = blanks.iter().map(|blank| blank.original);
        let words = originals.chain(fillers.iter().flatten().map(|filler| filler.word.as_str())).unique().collect_vec();
        let vectors: foldhash::HashMap<_, _> =
            words.iter().copied().zip(word_vectors(job, &words, language)?).collect();
        job.map(blanks.iter().zip(&fillers), |(blank, fillers)| {
            let (script, original) = (main_script(blank.text), fold(blank.original));
            let others = fillers.iter().map(|filler| filler.word.as_str()).filter(|word| {
                let word = fold(word);
                word != original
                    && !language.word_classes().is_negation(&word)
                    && keeps_script(script, &original, &word)
            });
            let closeness = others.map(|word| (word, cosine(&vectors[word], &vectors[blank.original])));
            closeness.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(word, _)| word.to_owned()).collect()
        })
    })
}

/// From the configured file, where an unknown word's is empty, or else from the embedding model.
fn word_vectors(job: &Job, words: &[&str], language: Language) -> Result<Vec<Vec<f32>>> {
    if !job.has(Role::WordVectors, language) {
        return job.model(Role::Embedding, language)?.embed(words);
    }
    let vectors = job.word_vectors(language)?;
    job.map(words, |word| vectors.vector(word).or_else(|| vectors.vector(&word.to_lowercase())).unwrap_or_default())
}

/// The first word of each list that is not toxic, or an empty one. It is nearly always the first, so the others wait.
fn first_harmless(context: Context, lists: Vec<Vec<String>>) -> Result<Vec<String>> {
    let mut chosen = vec![String::new(); lists.len()];
    for rank in 0..CANDIDATES {
        let open =
            (0..lists.len()).filter(|&index| chosen[index].is_empty() && rank < lists[index].len()).collect_vec();
        if open.is_empty() {
            break;
        }
        let verdicts = context.score(&open.iter().map(|&index| lists[index][rank].as_str()).collect_vec())?;
        for (index, _) in open.into_iter().zip(verdicts).filter(|(_, verdict)| !verdict.toxic) {
            chosen[index].clone_from(&lists[index][rank]);
        }
    }
    Ok(chosen)
}
