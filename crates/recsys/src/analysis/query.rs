//! Which turns to look at, and how to score them.

use evenkeel_common::{Error, Result};
use serde::Serialize;

use crate::time::Micros;
use crate::{Ties, input, time};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub scoring: Scoring,
    pub range: TimeRange,
    pub model: Option<String>,
    pub user: Option<String>,
    /// A turn must have one of the values given for each name.
    pub segments: Vec<SegmentFilter>,
}

#[derive(Clone, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = BiasSegmentFilter)]
pub struct SegmentFilter {
    pub name: String,
    /// Empty for the turns that lack the segment.
    pub value: String,
}

impl Query {
    /// Selects by a user's id, and by segments written like `country=de`.
    pub fn select(&mut self, user: Option<&str>, segments: &[String]) -> Result<()> {
        let id = |user| input::id(user).map(Into::into).map_err(|cause| Error::Invalid(format!("user_id: {cause}")));
        self.user = user.map(id).transpose()?;
        self.segments = segments.iter().map(|text| SegmentFilter::parse(text)).collect::<Result<_>>()?;
        Ok(())
    }
}

impl SegmentFilter {
    /// `country=de` or `country:de`.
    pub fn parse(text: &str) -> Result<Self> {
        let wrong = |cause| Error::Invalid(format!("segment: {cause}"));
        let pair = text.split_once('=').or_else(|| text.split_once(':')).filter(|(name, _)| !name.trim().is_empty());
        let (name, value) =
            pair.ok_or_else(|| wrong(format!("{text:.40} is not a name and a value, like country=de")))?;
        let name = name.trim().trim_start_matches("segments.").to_owned();
        Ok(Self { name, value: input::id(value).map_err(wrong)?.into() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = BiasScoring)]
pub struct Scoring {
    /// Lists are cut after this many items.
    pub k: usize,
    /// The share of the catalog, by count, that is popular.
    pub popular: f64,
    pub ties: Ties,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { k: 50, popular: 0.1, ties: Ties::Shared }
    }
}

/// Half-open. A turn with no time lies only in the range that has no bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeRange {
    pub from: Option<Micros>,
    pub to: Option<Micros>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::VariantArray,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Dimension {
    Turn,
    Time,
    Model,
    #[strum(to_string = "user", serialize = "user_id")]
    User,
    Conversation,
    Item,
}

impl Scoring {
    /// Fills in the defaults.
    pub fn new(k: Option<usize>, popular: Option<f64>, ties: Option<Ties>) -> Result<Self> {
        let default = Self::default();
        let scoring = Self {
            k: k.unwrap_or(default.k),
            popular: popular.unwrap_or(default.popular),
            ties: ties.unwrap_or_default(),
        };
        if scoring.k == 0 {
            return Err(Error::Invalid("k is 0; lists are cut after k items, so it should be at least 1".into()));
        }
        if !(scoring.popular > 0.0 && scoring.popular <= 1.0) {
            let cause = format!("popular is {}; it is a share above 0 and at most 1, such as 0.1", scoring.popular);
            return Err(Error::Invalid(cause));
        }
        Ok(scoring)
    }
}

impl TimeRange {
    pub fn parse(from: Option<&str>, to: Option<&str>) -> Result<Self> {
        let now = time::now();
        let bound = |name, text: Option<&str>| text.map(|text| time::parse_bound(name, text, now)).transpose();
        let range = Self { from: bound("from", from)?, to: bound("to", to)? };
        if range.from.zip(range.to).is_some_and(|(from, to)| from > to) {
            return Err(Error::Invalid("from is later than to; swap them".into()));
        }
        Ok(range)
    }

    pub fn contains(self, time: Option<Micros>) -> bool {
        self.may_hold(time.map(|time| (time, time)))
    }

    /// Whether the range may hold any of a set of turns, given their earliest and latest time.
    pub fn may_hold(self, span: Option<(Micros, Micros)>) -> bool {
        self.from.is_none_or(|from| span.is_some_and(|(_, last)| last >= from))
            && self.to.is_none_or(|to| span.is_some_and(|(first, _)| first < to))
    }

    /// Whether moving sums from one range to the other is likely to be cheaper than starting anew.
    pub(super) fn is_near(self, other: Self) -> bool {
        let width = self.to.unwrap_or_else(time::now).abs_diff(self.from.unwrap_or(0));
        let near =
            |a: Option<Micros>, b: Option<Micros>| a == b || a.zip(b).is_some_and(|(a, b)| a.abs_diff(b) < width / 4);
        near(self.from, other.from) && near(self.to, other.to)
    }

    /// The time ranges whose turns enter or leave when this range becomes `other`.
    pub(super) fn moves_to(self, other: Self) -> Vec<Self> {
        let moved = [(self.from, other.from), (self.to, other.to)].into_iter().filter(|(a, b)| a != b);
        moved.map(|(a, b)| Self { from: a.min(b), to: a.max(b) }).collect()
    }
}
