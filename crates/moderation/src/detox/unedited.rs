//! The actions of a policy that edit nothing.

use evenkeel_common::Result;
use itertools::Itertools;

use super::{Context, Message, Outcome, Reason, abuse, piece};

/// A policy that passes insults still blocks the hatred that only the rules about groups find.
pub(super) fn pass(context: Context, messages: &[Message]) -> Result<Vec<Outcome>> {
    let mut outcomes = messages.iter().copied().map(Outcome::unchanged).collect_vec();
    if !context.request.criteria.actions().pass_everything() {
        for piece in piece::toxic_pieces(context, messages)? {
            if let Some(reason) = piece.grave_reason {
                outcomes[piece.message] = Outcome::untried(messages[piece.message].verdict, reason);
            }
        }
    }
    Ok(outcomes)
}

pub(super) fn block(context: Context, messages: &[Message]) -> Vec<Outcome> {
    let reason = |verdict| abuse::by_label(verdict, &context.request.criteria).unwrap_or(Reason::Policy);
    messages.iter().map(|message| Outcome::untried(message.verdict, reason(message.verdict))).collect()
}
