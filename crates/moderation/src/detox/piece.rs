//! The parts of messages that need rewriting. A chat message is one piece, and a long one is cut at its sentences.

use std::ops::Range;

use evenkeel_common::Result;
use evenkeel_common::text::sentences;
use evenkeel_language::Language;
use evenkeel_language::disguise::Reading;
use itertools::Itertools;

use super::edit::Edit;
use super::outcome::{Draft, Reason};
use super::{Context, Message, abuse};
use crate::toxicity::Verdict;

/// Every rewrite of a piece is read whole by the models, so this bound is what keeps time linear in a message's length.
pub(super) const MOST_WORDS: usize = 40;

pub(super) struct Piece<'a> {
    /// The index of its message, and its offset there.
    pub message: usize,
    start: usize,
    pub text: &'a str,
    /// Whether it is all of its message.
    pub whole: bool,
    /// With a score for each word.
    pub verdict: Verdict,
    /// Its own if that has an editor, and otherwise its message's.
    pub language: Language,
    pub protected: Vec<Range<usize>>,
    /// Set if it, or its message as a whole, is a threat, hatred or sexual abuse. Then no method may deliver the message.
    pub grave_reason: Option<Reason>,
}

/// The toxic pieces of each message, in order. If no piece is toxic alone, the worst one.
pub(super) fn toxic_pieces<'a>(context: Context, messages: &[Message<'a>]) -> Result<Vec<Piece<'a>>> {
    let check = &|| context.job.check();
    let cuts = messages.iter().map(|message| Ok(cut(&context.request.criteria.read(message.text, check)?)));
    let cuts = cuts.collect::<Result<Vec<_>>>()?;
    let parts = messages
        .iter()
        .zip(&cuts)
        .flat_map(|(message, cuts)| cuts.iter().map(move |cut| (message, &message.text[cut.clone()])));
    let mut verdicts = context.score_words_of(&parts.collect_vec())?.into_iter();

    let mut pieces = Vec::new();
    for (index, (message, cuts)) in messages.iter().zip(cuts).enumerate() {
        let whole = cuts.len() == 1;
        let scored = cuts.into_iter().zip(verdicts.by_ref()).collect_vec();
        let worst = scored.iter().map(|(_, verdict)| verdict.toxicity).position_max_by(f32::total_cmp);
        let spared = context.protected(message.text)?;
        for (_, (cut, verdict)) in
            scored.into_iter().enumerate().filter(|(at, (_, verdict))| verdict.toxic || Some(*at) == worst)
        {
            let inside = spared[spared.partition_point(|range| range.end <= cut.start)..].iter();
            let inside = inside.take_while(|range| range.start < cut.end);
            let protected = inside
                .map(|range| range.start.saturating_sub(cut.start)..range.end.min(cut.end) - cut.start)
                .collect_vec();
            let text = &message.text[cut.clone()];
            pieces.push(Piece {
                message: index,
                start: cut.start,
                text,
                grave_reason: abuse::grave_reason(text, &verdict, &protected, &context.request.criteria, check)?
                    .or(abuse::by_label(message.verdict, &context.request.criteria)),
                whole,
                language: if context.editors.has(verdict.language) {
                    verdict.language
                } else {
                    message.verdict.language
                },
                verdict,
                protected,
            });
        }
    }
    Ok(pieces)
}

/// Joins the pieces' drafts into one for each message. A piece's refusal is its message's.
pub(super) fn assemble(messages: &[Message], pieces: &[Piece], drafts: impl IntoIterator<Item = Draft>) -> Vec<Draft> {
    let mut joined = vec![Draft::default(); messages.len()];
    for (piece, draft) in pieces.iter().zip(drafts) {
        let Draft { edits, refusal, verdict, judgement, candidates } = &mut joined[piece.message];
        (*verdict, *judgement) = (draft.verdict, draft.judgement);
        candidates.extend(draft.candidates);
        edits.extend(draft.edits.into_iter().map(|edit: Edit| edit.shifted(piece.start)));
        *refusal = draft.refusal.or(*refusal);
    }
    for (draft, message) in joined.iter_mut().zip(messages) {
        let last = draft.edits.last().cloned();
        trim_end(message.text, &mut draft.edits);
        // What is shown must be the very text that was scored.
        draft.verdict.take_if(|_| draft.edits.last() != last.as_ref());
    }
    joined
}

/// When a message's last sentences are deleted, so is the space before them.
fn trim_end(text: &str, edits: &mut Vec<Edit>) {
    let mut start = text.len();
    while let Some(last) = edits.pop_if(|last| last.replacement.is_empty() && last.range.end == start) {
        start = last.range.start;
    }
    if start < text.len() {
        let floor = edits.last().map_or(0, |edit| edit.range.end);
        edits.push(Edit::new(text[..start].trim_end_matches(' ').len().max(floor)..text.len(), ""));
    }
}

/// Counts the words that the classifier reads, so that no disguise makes a piece longer.
fn cut(&Reading { text, ref words, .. }: &Reading) -> Vec<Range<usize>> {
    if words.len() <= MOST_WORDS {
        return std::iter::once(0..text.len()).collect();
    }
    let words_before = |byte: usize| words.partition_point(|word| word.source.start < byte);
    let starts = sentences(text).flat_map(|sentence| {
        let inside = &words[words_before(sentence.start)..words_before(sentence.end)];
        [sentence.start].into_iter().chain(inside.iter().step_by(MOST_WORDS).skip(1).map(|word| word.source.start))
    });
    starts.chain([text.len()]).tuple_windows().map(|(start, end)| start..end).collect()
}

#[cfg(test)]
mod tests {
    use evenkeel_language::disguise::Expected;

    use super::*;

    fn read(text: &str) -> Reading<'_> {
        Reading::new(text, &Expected::default())
    }

    #[test]
    fn a_chat_message_is_one_piece() {
        assert_eq!(cut(&read("Hello. How are you?")).len(), 1);
    }

    #[test]
    fn pieces_cover_a_long_text_however_its_words_are_written() {
        for word in ["word ", "ⓦⓞⓡⓓ ", "🆆🅾🆁🅳 ", "idiot"] {
            let text = format!("First one. Then {}", word.repeat(99));
            let pieces = cut(&read(&text)).into_iter().map(|piece| &text[piece]).collect_vec();
            assert_eq!(pieces.concat(), text);
            assert_eq!(pieces.iter().map(|piece| read(piece).words.len()).collect_vec(), [2, 40, 40, 20], "{word}");
        }
    }
}
