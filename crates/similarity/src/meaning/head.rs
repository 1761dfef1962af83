//! The questions that the meaning model answers, and its answers for a pair.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

/// Each has a label of this name in the model, and a column in the tables that it is trained on.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    EnumCount,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Head {
    /// How much of the content is kept, as people would grade it.
    Kept,
    /// The source entails the rewrite, so nothing was added.
    Forward,
    /// The rewrite entails the source, so nothing was omitted.
    Backward,
    Contradicted,
    /// This and the rest judge the rewrite of a toxic text.
    Inoffensive,
    Grammatical,
    /// It says what the source says, but for the rudeness.
    True,
}

/// A probability for each head that the model has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement(pub(super) Logits);

impl Judgement {
    pub fn get(&self, head: Head) -> Option<f32> {
        self.0.get(head)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Logits([Option<f32>; Head::COUNT]);

impl Logits {
    pub fn get(&self, head: Head) -> Option<f32> {
        self.0[head as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Head, f32)> {
        Head::VARIANTS.iter().filter_map(|&head| Some((head, self.get(head)?)))
    }

    /// Of two parts of one text.
    pub fn worst(self, other: Self) -> Self {
        let worse = |(head, value): (Head, f32)| {
            let pick = if head == Head::Contradicted { f32::max } else { f32::min };
            (head, self.get(head).map_or(value, |own| pick(own, value)))
        };
        other.iter().map(worse).collect()
    }
}

impl FromIterator<(Head, f32)> for Logits {
    fn from_iter<I: IntoIterator<Item = (Head, f32)>>(values: I) -> Self {
        let mut all = Self::default();
        values.into_iter().for_each(|(head, value)| all.0[head as usize] = Some(value));
        all
    }
}

/// Where a natural language inference classifier has its classes.
#[derive(Clone, Copy)]
pub struct Nli {
    pub entailment: usize,
    pub contradiction: Option<usize>,
}

impl Nli {
    /// What two passes of it can tell.
    pub const HEADS: [Head; 4] = [Head::Kept, Head::Forward, Head::Backward, Head::Contradicted];

    pub fn of(labels: &[String]) -> Option<Self> {
        let class = |name: &str| labels.iter().position(|label| label.eq_ignore_ascii_case(name));
        Some(Self { entailment: class("entailment")?, contradiction: class("contradiction") })
    }
}
