//! Kept or not, and why.

use std::ops::Range;

use evenkeel_common::Result;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::comparison::{Compared, Part};
use super::passage::{Passage, wording};
use super::{Head, Meaning, spans};

#[derive(Clone, Debug)]
pub struct Verdict {
    pub kept: bool,
    /// The chance that `kept` is right.
    pub confidence: f64,
    /// None when the meaning is kept, and otherwise at least one.
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub kind: ReasonKind,
    /// In bytes.
    pub source: Option<Range<usize>>,
    pub rewrite: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReasonKind {
    Contradicted,
    Added,
    Omitted,
    Value,
}

/// A fault of one part, before it is narrowed to words.
struct Fault {
    pair: usize,
    kind: ReasonKind,
    /// Both sides of the part.
    texts: [String; 2],
    /// The same without the sentences that both sides have, and with each shared value as the other side spells it.
    changed: [String; 2],
    /// The sentences that may hold it, each with its side and how likely it is to.
    suspects: Vec<(usize, Range<usize>, f32)>,
}

impl Reason {
    /// As a table's cell shows it: `value: 5 mg -> 5 g`.
    pub fn describe(&self, source: &str, rewrite: &str) -> String {
        let spans = [self.source.clone().map(|span| &source[span]), self.rewrite.clone().map(|span| &rewrite[span])];
        format!("{}: {}", self.kind, spans.into_iter().flatten().join(" -> "))
    }
}

impl Meaning {
    /// `compared` is what `compare` gave for the same pairs.
    pub fn verdicts(&self, pairs: &[(&str, &str)], compared: &[&Compared]) -> Result<Vec<Verdict>> {
        self.require(&[Head::Forward, Head::Backward], "a verdict")?;
        let (mut verdicts, mut faults) = (Vec::new(), Vec::new());
        for (pair, (&texts, compared)) in pairs.iter().zip(compared).enumerate() {
            let mut reasons = Vec::new();
            for part in compared.parts.iter().filter(|part| part.fails()) {
                let [lost, added] = part.values.clone();
                if lost.is_empty() || added.is_empty() {
                    faults.extend(kinds(part).into_iter().map(|kind| Fault::new(pair, kind, part, texts.into())));
                    continue;
                }
                let changes = lost.into_iter().zip_longest(added).map(|change| change.left_and_right());
                reasons.extend(changes.map(|(source, rewrite)| Reason { kind: ReasonKind::Value, source, rewrite }));
            }
            let chance = f64::from(compared.parts.iter().map(|part| part.chance).fold(1.0, f32::min));
            verdicts.push(Verdict { kept: chance >= 0.5, confidence: chance.max(1.0 - chance), reasons });
        }
        self.weigh_suspects(pairs, &mut faults)?;
        for fault in faults {
            self.job.check()?;
            verdicts[fault.pair].reasons.extend(fault.reasons(pairs[fault.pair].into()));
        }
        let start = |span: &Option<Range<usize>>| span.as_ref().map_or(usize::MAX, |span| span.start);
        verdicts.iter_mut().for_each(|it| it.reasons.sort_by_key(|it| (start(&it.source), start(&it.rewrite))));
        Ok(verdicts)
    }

    /// Where a side has several suspects, each is read alone against the whole other side.
    fn weigh_suspects(&self, pairs: &[(&str, &str)], faults: &mut [Fault]) -> Result<()> {
        let (mut questions, mut answers) = (Vec::new(), Vec::new());
        for Fault { pair, kind, texts, suspects, .. } in faults {
            let (counts, (source, rewrite)) = (suspects.iter().counts_by(|(side, ..)| *side), pairs[*pair]);
            let is_open = |side: usize| counts[&side] > 1 && !texts[1 - side].is_empty();
            for (side, sentence, weight) in suspects.iter_mut().filter(|(side, ..)| is_open(*side)) {
                let sentence = sentence.clone();
                questions.push(if *side == 0 {
                    (&source[sentence], &*texts[1])
                } else {
                    (&*texts[0], &rewrite[sentence])
                });
                answers.push((*kind, weight));
            }
        }
        for ((kind, weight), judgement) in answers.into_iter().zip(self.judge(&questions)?) {
            let chance = |head| judgement.get(head).unwrap_or_default();
            *weight = match kind {
                ReasonKind::Added => 1.0 - chance(Head::Forward),
                ReasonKind::Omitted => 1.0 - chance(Head::Backward),
                _ => chance(Head::Contradicted),
            };
        }
        Ok(())
    }
}

/// What is wrong with a part that fails.
fn kinds(part: &Part) -> Vec<ReasonKind> {
    let [forward, backward] = [Head::Forward, Head::Backward].map(|head| part.judgement.get(head).unwrap_or_default());
    match (forward < 0.5, backward < 0.5) {
        _ if part.is_contradicted() => vec![ReasonKind::Contradicted],
        (true, true) => vec![ReasonKind::Omitted, ReasonKind::Added],
        _ if forward < backward => vec![ReasonKind::Added],
        _ => vec![ReasonKind::Omitted],
    }
}

impl Fault {
    fn new(pair: usize, kind: ReasonKind, part: &Part, texts: [&str; 2]) -> Self {
        let sides: &[usize] = match kind {
            ReasonKind::Omitted => &[0],
            ReasonKind::Added => &[1],
            _ => &[0, 1],
        };
        let sentences =
            |side: usize| part.passage.sides[side].iter().map(move |it| (it, wording(&texts[side][it.clone()])));
        let changed = [0, 1].map(|side| {
            let others = sentences(1 - side).map(|(_, wording)| wording).collect_vec();
            sentences(side).filter(|(_, own)| !others.contains(own)).map(|(it, _)| it.clone()).collect_vec()
        });
        let suspects = sides.iter().flat_map(|&side| {
            let suspects = if changed[side].is_empty() { &part.passage.sides[side] } else { &changed[side] };
            suspects.iter().map(move |sentence| (side, sentence.clone(), 1.0))
        });
        let suspects = suspects.collect();
        let [source, rewrite] = Passage { sides: changed, tokens: 0 }.texts(texts);
        let changed = [source + " " + &part.shared_values[1], rewrite + " " + &part.shared_values[0]];
        Self { pair, kind, texts: part.passage.texts(texts), changed, suspects }
    }

    fn reasons(&self, texts: [&str; 2]) -> Vec<Reason> {
        let likeliest = |side: usize| {
            let suspects = self.suspects.iter().filter(|(own, ..)| *own == side);
            suspects.max_by(|a, b| a.2.total_cmp(&b.2)).map(|(_, sentence, _)| sentence.clone())
        };
        if let (Some(source), Some(rewrite)) = (likeliest(0), likeliest(1)) {
            let [source, rewrite] = spans::differing(texts, [source, rewrite]).map(Some);
            return vec![Reason { kind: self.kind, source, rewrite }];
        }
        let least = self.suspects.iter().map(|(.., weight)| *weight).fold(0.0, f32::max).min(0.5);
        let guilty = self.suspects.iter().filter(|(.., weight)| *weight >= least);
        let reason = |(side, sentence, _): &(usize, Range<usize>, f32)| {
            let span = Some(spans::unmatched(texts[*side], sentence.clone(), &self.changed[1 - side]));
            let (source, rewrite) = if *side == 0 { (span, None) } else { (None, span) };
            Reason { kind: self.kind, source, rewrite }
        };
        guilty.map(reason).collect()
    }
}
