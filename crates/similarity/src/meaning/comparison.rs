//! Comparing a source with its rewrite passage by passage, so that one false sentence counts and length alone does not.

use std::ops::Range;

use evenkeel_common::Result;
use evenkeel_language::Language;
use evenkeel_models::Role;
use itertools::Itertools;

use super::calibration::Signals;
use super::passage::{self, Passage, wording};
use super::{Head, Judgement, Meaning};
use crate::cross_encoder;
use crate::entities::{self, Entity};

/// A passage that fails only for what it seems to add or omit is read again with its context, in at most this many tokens.
const WIDEST: usize = 160;

/// What the model made of a pair. There is at least one part.
#[derive(Clone, Debug)]
pub struct Compared {
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub passage: Passage,
    pub judgement: Judgement,
    /// `None` where the texts are equal or one is empty, which takes no model.
    pub signals: Option<Signals>,
    /// That both sides say the same.
    pub chance: f32,
    /// How much content is kept by a second model, if one was asked.
    pub grade: Option<f64>,
    /// The dates and amounts of each side that the other lacks.
    pub values: [Vec<Range<usize>>; 2],
    /// Those that the other has too, in each side's own spelling.
    pub shared_values: [String; 2],
}

impl Part {
    pub fn fails(&self) -> bool {
        self.chance < 0.5
    }

    pub fn is_contradicted(&self) -> bool {
        self.judgement.get(Head::Contradicted) >= Some(0.5)
    }

    fn may_lack_context(&self) -> bool {
        self.fails() && !self.is_contradicted() && self.values.iter().any(Vec::is_empty)
    }
}

impl Compared {
    /// Halfway between the passages' mean by length and the worst of them.
    pub fn preservation(&self) -> f64 {
        let weighted = self.parts.iter().map(|part| (kept(part), part.passage.tokens.max(1) as f64));
        let (sum, tokens) = weighted.fold((0.0, 0.0), |(sum, all), (kept, tokens)| (sum + kept * tokens, all + tokens));
        f64::midpoint(sum / tokens, self.parts.iter().map(kept).fold(1.0, f64::min))
    }

    /// The lower of the two directions' probabilities, in the worst passage.
    pub fn entailment(&self) -> f64 {
        let both = self.parts.iter().flat_map(|part| [Head::Forward, Head::Backward].map(|it| part.judgement.get(it)));
        both.flatten().fold(1.0, f32::min).into()
    }

    /// Those of the passage that decides the verdict.
    pub(crate) fn signals(&self) -> Option<Signals> {
        self.parts.iter().min_by(|a, b| a.chance.total_cmp(&b.chance))?.signals
    }

    /// Each run of the parts that may be wrong only because they stand alone, with the part before it. A pronoun needs
    /// that one, and a clause that has moved fails in two parts.
    fn wider(&self) -> Vec<(Vec<usize>, Passage)> {
        let mut groups: Vec<(Vec<usize>, Passage)> = Vec::new();
        let mut taken = None;
        for at in self.parts.iter().positions(Part::may_lack_context) {
            let before = at.checked_sub(1).filter(|&before| Some(before) > taken && !self.parts[before].fails());
            let members = before.into_iter().chain([at]).collect_vec();
            let tokens: usize = members.iter().map(|&member| self.parts[member].passage.tokens).sum();
            if groups.last().is_none_or(|(_, passage)| passage.tokens + tokens > WIDEST) {
                groups.push(Default::default());
            }
            let (all, passage) = groups.last_mut().expect("one was just added");
            members.iter().for_each(|&member| passage.join(&self.parts[member].passage));
            all.extend(members);
            taken = Some(at);
        }
        groups.retain(|(members, passage)| members.len() > 1 && passage.tokens <= WIDEST);
        groups
    }
}

fn kept(part: &Part) -> f64 {
    let own = f64::from(part.judgement.get(Head::Kept).unwrap_or_default());
    part.grade.map_or(own, |grade| (own * grade).sqrt())
}

impl Meaning {
    /// `language` is that of the words for dates and amounts.
    pub fn compare(&self, pairs: &[(&str, &str)], language: Language) -> Result<Vec<Compared>> {
        let has_embedder = self.job.has(Role::Embedding, language);
        let embed = |texts: &[&str]| match has_embedder {
            true => self.job.model(Role::Embedding, language)?.embed(texts),
            false => Ok(vec![Vec::new(); texts.len()]),
        };
        let cut = pairs.iter().map(|&pair| passage::cut(&self.job, &self.model, embed, pair.into()));
        let mut compared = self.read_passages(pairs, cut.try_collect()?, language)?;

        let (members, wider): (Vec<Vec<_>>, Vec<Vec<_>>) =
            compared.iter().map(|it| it.wider().into_iter().unzip()).unzip();
        let again = self.read_passages(pairs, wider, language)?;
        for (compared, members, again) in itertools::izip!(&mut compared, members, again) {
            let mut parts = std::mem::take(&mut compared.parts).into_iter().map(Some).collect_vec();
            for (members, wide) in members.iter().zip(again.parts).filter(|(_, wide)| !wide.fails()) {
                members.iter().for_each(|&member| parts[member] = None);
                parts[members[0]] = Some(wide);
            }
            compared.parts = parts.into_iter().flatten().collect();
        }
        Ok(compared)
    }

    /// Gives the language's `grader`, if it has one, half the say in `preservation`. The meaning model tells best whether
    /// something changed, and a model of similarity how much.
    pub(crate) fn grade(&self, pairs: &[(&str, &str)], compared: &mut [Compared], language: Language) -> Result<()> {
        if !self.job.has(Role::Grader, language) {
            return Ok(());
        }
        let parts =
            pairs.iter().zip(compared).flat_map(|(&pair, it)| it.parts.iter_mut().map(move |part| (pair, part)));
        let read = parts.filter(|(_, part)| part.signals.is_some());
        let (texts, parts): (Vec<_>, Vec<_>) = read.map(|(pair, part)| (part.passage.texts(pair.into()), part)).unzip();
        let texts = texts.iter().map(|[source, rewrite]| (&**source, &**rewrite)).collect_vec();
        let grades = cross_encoder::grade(&self.job, self.job.model(Role::Grader, language)?, &texts, language)?;
        parts.into_iter().zip(grades).for_each(|(part, grade)| part.grade = Some(grade));
        Ok(())
    }

    fn read_passages(
        &self,
        pairs: &[(&str, &str)],
        passages: Vec<Vec<Passage>>,
        language: Language,
    ) -> Result<Vec<Compared>> {
        let (mut questions, mut compared) = (Vec::new(), Vec::new());
        for (&pair, passages) in pairs.iter().zip(passages) {
            let parts = self.job.map(passages.into_iter().enumerate(), |(at, passage)| {
                let [source, mut rewrite] = passage.texts(pair.into());
                let (mut values, mut shared_values): ([Vec<_>; 2], [String; 2]) = Default::default();
                if wording(&source) != wording(&rewrite) {
                    let found = entities::compare_by_rules(&source, &rewrite, language);
                    for (side, missing) in [found.lost(), found.added()].into_iter().enumerate() {
                        values[side].extend(missing.iter().filter_map(|it| passage.locate(side, it.range.clone())));
                        let (text, all) = [(&source, &found.source), (&rewrite, &found.rewrite)][side];
                        let shared = all.iter().filter(|it| missing.iter().all(|other| other.range != it.range));
                        shared_values[side] = shared.map(|it| &text[it.range.clone()]).join(" ");
                    }
                    // A plain NLI model is given the texts as they are, so that its scores are those that it has elsewhere.
                    if self.nli.is_none() {
                        rewrite = respelled(&rewrite, &found.rewrite, &source, &found.source);
                    }
                }
                let [has_source, has_rewrite] = passage.sides.each_ref().map(|side| !side.is_empty());
                let same = wording(&source) == wording(&rewrite);
                if !same && has_source && has_rewrite {
                    questions.push(((compared.len(), at), source, rewrite));
                }
                let certain =
                    [(Head::Kept, same), (Head::Forward, same || !has_rewrite), (Head::Backward, same || !has_source)];
                let judgement = Judgement(certain.into_iter().map(|(head, yes)| (head, f32::from(yes))).collect());
                Part { passage, judgement, signals: None, chance: same.into(), grade: None, values, shared_values }
            })?;
            compared.push(Compared { parts });
        }
        let logits =
            self.logits(&questions.iter().map(|(_, source, rewrite)| (&**source, &**rewrite)).collect_vec())?;
        for (((pair, at), ..), logits) in questions.into_iter().zip(logits) {
            let part = &mut compared[pair].parts[at];
            let signals = Signals::new(&logits, part.values.each_ref().map(|side| !side.is_empty()));
            (part.judgement, part.chance) = (self.calibration.apply(&logits), self.calibration.chance(&signals));
            part.signals = Some(signals);
        }
        Ok(compared)
    }
}

/// The rewrite with each value written as the source writes it. The rules know that `19:00` is `7 pm`, and the model may not.
fn respelled(rewrite: &str, its_values: &[Entity], source: &str, values: &[Entity]) -> String {
    let spellings = values.iter().map(|value| (&value.normalized, &source[value.range.clone()])).into_group_map();
    let (mut text, mut end) = (String::new(), 0);
    for value in its_values {
        let own = &rewrite[value.range.clone()];
        if let Some(spellings) =
            spellings.get(&value.normalized).filter(|it| value.range.start >= end && !it.contains(&own))
        {
            text.extend([&rewrite[end..value.range.start], spellings[0]]);
            end = value.range.end;
        }
    }
    text + &rewrite[end..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_values_are_respelled() {
        let (source, rewrite) = ("Send 3 boxes at 7 pm on March 4", "On the fourth of March at 19:00, send five boxes");
        let found = entities::compare_by_rules(source, rewrite, Language::english());
        let text = respelled(rewrite, &found.rewrite, source, &found.source);
        assert!(text.ends_with("March 4 at 7 pm, send five boxes"), "{text}");
    }

    #[test]
    fn a_part_that_only_adds_or_omits_is_read_again_with_the_one_before() {
        let part = |(at, (chance, contradicted)): (usize, (f32, f32))| Part {
            passage: Passage { sides: [(); 2].map(|()| std::iter::once(at..at + 1).collect()), tokens: 50 },
            judgement: Judgement([(Head::Contradicted, contradicted)].into_iter().collect()),
            signals: None,
            chance,
            grade: None,
            values: Default::default(),
            shared_values: Default::default(),
        };
        let (kept, lacking, reversed) = ((0.9, 0.0), (0.1, 0.0), (0.1, 0.9));
        let parts = [kept, lacking, lacking, kept, reversed, kept, lacking].into_iter().enumerate().map(part).collect();
        let groups = Compared { parts }.wider().into_iter().map(|(members, _)| members).collect_vec();
        assert_eq!(groups, [vec![0, 1, 2], vec![5, 6]]);
    }
}
