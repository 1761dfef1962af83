//! A community's rules.

use std::collections::BTreeMap;
use std::fmt;

use evenkeel_common::text::fold;
use evenkeel_common::{Check, Error, Result};
use evenkeel_language::LanguageChoice;
use evenkeel_language::disguise::Expected;
use itertools::Itertools;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Serialize, de};
use utoipa::ToSchema;

use super::Actions;
use super::terms::Terms;

pub(super) const MOST_TERMS: usize = 10_000;
const LONGEST_TERM: usize = 200;

/// A community's rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The name of a policy that this one adds to. Where the two differ, this one holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<String>,
    /// Words and phrases that are never toxic and never edited.
    #[schema(value_type = Vec<Term>)]
    pub allow: Vec<String>,
    /// Words and phrases that are always toxic, in any form or disguise.
    #[schema(value_type = Vec<Term>)]
    pub block: Vec<String>,
    /// A threshold from 0 to 1 for each label that should not follow the general one.
    #[schema(value_type = BTreeMap<String, Threshold>)]
    pub thresholds: BTreeMap<String, f32>,
    #[serde(skip_serializing_if = "Actions::is_empty")]
    pub actions: Actions,
}

/// A word or phrase.
#[derive(ToSchema)]
#[schema(min_length = 1, max_length = 200, pattern = r"\S")]
pub struct Term(pub String);

/// The score from which a label counts.
#[derive(ToSchema)]
#[schema(minimum = 0, maximum = 1)]
pub struct Threshold(pub f32);

impl Policy {
    pub(super) fn extended(mut self, more: Self) -> Self {
        self.allow.extend(more.allow);
        self.block.extend(more.block);
        self.thresholds.extend(more.thresholds);
        self.actions.0.extend(more.actions.0);
        self
    }

    /// This policy on top of `parent`. It may block a term that its parent allows, and the reverse.
    pub(super) fn over(self, mut parent: Self, check: Check) -> Result<Self> {
        for (inherited, own) in [(&mut parent.allow, &self.block), (&mut parent.block, &self.allow)] {
            let own: foldhash::HashSet<String> = own.iter().map(|term| folded(term, check)).try_collect()?;
            inherited.retain(|term| own.is_empty() || !own.contains(&fold(term.trim())));
        }
        Ok(parent.extended(self))
    }

    /// Each label that it names, after the field that does.
    pub(super) fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let thresholds = self.thresholds.keys().map(|label| ("thresholds", label.as_str()));
        thresholds.chain(self.actions.0.keys().map(|label| ("actions", label.as_str())))
    }

    pub(super) fn to_json(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(Error::internal)
    }
}

/// The name of a built-in or configured policy, or a policy itself.
#[derive(Clone, Debug, ToSchema)]
#[serde(untagged)]
pub enum PolicyChoice {
    Named(String),
    Inline(Policy),
}

// The derived form would report a misspelt field only as "no variant matched".
impl<'de> Deserialize<'de> for PolicyChoice {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrPolicy;

        impl<'de> de::Visitor<'de> for NameOrPolicy {
            type Value = PolicyChoice;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a policy's name, or an object with extends, allow, block, thresholds and actions")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<PolicyChoice, E> {
                Ok(PolicyChoice::Named(name.to_owned()))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<PolicyChoice, A::Error> {
                Policy::deserialize(MapAccessDeserializer::new(map)).map(PolicyChoice::Inline)
            }
        }
        deserializer.deserialize_any(NameOrPolicy)
    }
}

/// What a request or a command line says. `own` holds the rules given beside `policy`.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub language: LanguageChoice,
    pub threshold: Option<f32>,
    pub policy: Option<PolicyChoice>,
    pub own: Policy,
}

/// A valid policy, which is ready to match once all its terms are compiled.
#[derive(Clone, Debug)]
pub(super) struct Rules {
    pub policy: Policy,
    /// How many terms of `allow`, and then of `block`, are compiled.
    compiled: usize,
    pub allow: Terms,
    pub block: Terms,
    pub expected: Expected,
    pub digest: u64,
}

impl Rules {
    /// Checks the policy, and compiles none of its terms yet.
    pub fn new(policy: Policy, check: Check) -> Result<Self> {
        for (label, &threshold) in &policy.thresholds {
            check_threshold(&format!("thresholds.{label}"), threshold)?;
        }
        check_terms("allow", &policy.allow)?;
        check_terms("block", &policy.block)?;
        let allowed: foldhash::HashSet<String> = policy.allow.iter().map(|term| folded(term, check)).try_collect()?;
        for (index, term) in policy.block.iter().enumerate() {
            if allowed.contains(&folded(term, check)?) {
                return Err(Error::Invalid(format!("block[{index}] is also in allow; keep it in one of them")));
            }
        }
        let digest = xxhash_rust::xxh3::xxh3_64(&policy.to_json()?);
        let (allow, block, expected) = Default::default();
        Ok(Self { policy, compiled: 0, allow, block, expected, digest })
    }

    pub fn is_compiled(&self) -> bool {
        self.compiled == self.policy.allow.len() + self.policy.block.len()
    }

    /// One term takes a millisecond or so, and the longest policy many seconds.
    pub fn compile_next_term(&mut self) {
        match self.compiled.checked_sub(self.policy.allow.len()) {
            None => self.allow.add(&self.policy.allow[self.compiled], &mut self.expected),
            Some(index) => self.block.add(&self.policy.block[index], &mut self.expected),
        }
        self.compiled += 1;
    }
}

fn folded(term: &str, check: Check) -> Result<String> {
    check().map(|()| fold(term.trim()))
}

pub(super) fn check_threshold(field: &str, threshold: f32) -> Result<()> {
    if (0.0..=1.0).contains(&threshold) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{field} is {threshold}; give a number from 0 to 1")))
}

fn check_terms(field: &str, terms: &[String]) -> Result<()> {
    if terms.len() > MOST_TERMS {
        return Err(Error::TooLarge(format!("{field} has {} terms; give at most {MOST_TERMS}", terms.len())));
    }
    match terms.iter().position(|term| term.trim().is_empty() || term.chars().count() > LONGEST_TERM) {
        Some(index) => Err(Error::Invalid(format!(
            "{field}[{index}] is blank or too long; give a word or phrase of 1 to {LONGEST_TERM} characters"
        ))),
        None => Ok(()),
    }
}
