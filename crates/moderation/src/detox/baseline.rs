//! The methods that only take words out: `delete` and `mask`.

use std::ops::Range;

use evenkeel_common::Result;
use itertools::Itertools;

use super::edit::Edit;
use super::fidelity::removable_spans;
use super::outcome::Draft;
use super::protect::touches;
use super::vocabulary::Vocabulary;
use super::{Context, Message};

const STARS: &str = "***";

pub(super) fn mask(context: Context, messages: &[Message]) -> Result<Vec<Draft>> {
    let starred = |spans: Vec<Range<usize>>| spans.into_iter().map(|span| Edit::new(span, STARS)).collect_vec().into();
    Ok(marked(context, messages)?.into_iter().map(starred).collect())
}

pub(super) fn delete_marked(context: Context, messages: &[Message]) -> Result<Vec<Draft>> {
    messages
        .iter()
        .zip(marked(context, messages)?)
        .map(|(message, spans)| delete(context, message.text, spans))
        .collect()
}

pub(super) fn delete_listed(context: Context, vocabulary: &Vocabulary, messages: &[Message]) -> Result<Vec<Draft>> {
    let check = &|| context.job.check();
    let draft = |&Message { text, .. }: &Message| {
        delete(context, text, [vocabulary.find(text, check)?, context.request.criteria.blocked(text, check)?].concat())
    };
    messages.iter().map(draft).collect()
}

fn marked(context: Context, messages: &[Message]) -> Result<Vec<Vec<Range<usize>>>> {
    let wholes = messages.iter().map(|message| (message, message.text)).collect_vec();
    let verdicts = context.score_words_of(&wholes)?.into_iter().zip(wholes);
    context.job.map(verdicts, |(verdict, (_, text))| removable_spans(text, verdict))
}

fn delete(context: Context, text: &str, spans: Vec<Range<usize>>) -> Result<Draft> {
    let spared = context.protected(text)?;
    let spans = spans.into_iter().filter(|span| !touches(&spared, span)).sorted_by_key(|span| span.start);
    Ok(with_spaces(text, spans.map(|span| Edit::new(span, ""))).into())
}

/// Joins deletions that overlap or stand side by side, and lets each take a space along. Nothing else is mended.
pub(super) fn with_spaces(text: &str, edits: impl Iterator<Item = Edit>) -> Vec<Edit> {
    let joined = edits.coalesce(|a, b| {
        let beside =
            text.get(a.range.end..b.range.start).is_none_or(|between| between.bytes().all(|byte| byte == b' '));
        match beside && a.replacement.is_empty() && b.replacement.is_empty() {
            true => Ok(Edit::new(a.range.start..a.range.end.max(b.range.end), "")),
            false => Err((a, b)),
        }
    });
    let with_space = |Edit { range: Range { start, end }, replacement }: Edit| match replacement.is_empty() {
        true if text[..start].ends_with(' ') => Edit::new(start - 1..end, ""),
        true if start == 0 && text[end..].starts_with(' ') => Edit::new(start..end + 1, ""),
        _ => Edit::new(start..end, replacement),
    };
    joined.map(with_space).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detox::edit::apply;

    #[test]
    fn a_deletion_leaves_no_double_space() {
        let text = "aa bb cc dd, ee ff";
        let edits = with_spaces(text, [0..2, 3..5, 9..11, 16..18].into_iter().map(|span| Edit::new(span, "")));
        assert_eq!(apply(text, &edits), "cc, ee");
    }
}
