//! The checks that every method's draft passes before anyone sees it.

use evenkeel_common::Result;
use evenkeel_common::text::{fold, words};
use itertools::{Itertools, izip};

use super::judge::{Rewrite, judge};
use super::outcome::{Draft, Outcome, Reason};
use super::tagger::Tagger;
use super::{Context, Message, Method, abuse, edit};

pub(super) fn review(
    context: Context,
    messages: &[Message],
    method: Method,
    mut drafts: Vec<Draft>,
) -> Result<Vec<Outcome>> {
    let edited = izip!(messages, &drafts).map(|(message, draft)| edit::apply(message.text, &draft.edits)).collect_vec();
    let unscored = drafts.iter().positions(|draft| draft.verdict.is_none()).collect_vec();
    for (&at, verdict) in izip!(&unscored, context.score(&unscored.iter().map(|&at| &*edited[at]).collect_vec())?) {
        drafts[at].verdict = Some(verdict);
    }
    // A masked text shows where words were taken out, so it can't mislead.
    if method != Method::Mask {
        for (message, draft, text) in izip!(messages, &mut drafts, &edited) {
            if draft.refusal.is_none() {
                draft.refusal = plain_fault(context, message, draft, text)?;
            }
        }
        refuse_the_doubtful(context, messages, &mut drafts, &edited)?;
    }
    context
        .job
        .map(izip!(messages, drafts, edited), |(message, draft, text)| Outcome::tried(*message, method, draft, text))
}

fn plain_fault(context: Context, message: &Message, draft: &Draft, text: &str) -> Result<Option<Reason>> {
    if let Some(verdict) = draft.verdict.as_ref().filter(|verdict| verdict.toxic) {
        return Ok(abuse::by_label(verdict, &context.request.criteria).or(Some(Reason::NoRewrite)));
    }
    if words(text).next().is_none() {
        return Ok(Some(Reason::Insult));
    }
    Ok((!context.is_faithful(message.text, &draft.edits, message.verdict.language)?).then_some(Reason::NoRewrite))
}

/// With no judge nothing is sure, so only a `min_confidence` of 0 lets a rewrite through.
fn refuse_the_doubtful(context: Context, messages: &[Message], drafts: &mut [Draft], edited: &[String]) -> Result<()> {
    let unjudged = drafts.iter().positions(|draft| draft.refusal.is_none() && draft.judgement.is_none()).collect_vec();
    let rewrites = unjudged.iter().map(|&at| Rewrite {
        source: messages[at].text,
        text: &edited[at],
        language: messages[at].verdict.language,
        toxicity: drafts[at].verdict.as_ref().map_or(1.0, |verdict| verdict.toxicity),
    });
    for (&at, judgement) in izip!(&unjudged, judge(context.job, &rewrites.collect_vec(), &mut Tagger::default())?) {
        drafts[at].judgement = judgement;
    }
    for (message, draft) in izip!(messages, drafts) {
        // If the original was harmless after all, a word put in for one of its own is a false one.
        if let Some(judgement) = &mut draft.judgement
            && draft.edits.iter().any(|edit| puts_in_words(&message.text[edit.range.clone()], &edit.replacement))
        {
            judgement.confidence = judgement.confidence.min(message.verdict.toxicity);
        }
        if draft.judgement.map_or(0.0, |judgement| judgement.confidence) < context.request.min_confidence {
            draft.refusal.get_or_insert(Reason::NoRewrite);
        }
    }
    Ok(())
}

/// A deletion may also give the next word a capital, which is no new word.
fn puts_in_words(original: &str, replacement: &str) -> bool {
    let original = fold(original);
    words(replacement).any(|word| !original.contains(&*fold(&replacement[word])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_capital_is_no_new_word() {
        assert!(puts_in_words("idiot", "person") && !puts_in_words("Damn, the", "The") && !puts_in_words("damn", ""));
    }
}
