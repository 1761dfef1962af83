//! Two reports side by side.

use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::bootstrap;
use super::metric::Metric;
use super::report::{Report, Settings};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasComparison)]
pub struct Comparison {
    pub logs: Vec<Side>,
    #[schema(value_type = HashMap<String, Difference>)]
    pub metrics: IndexMap<Metric, Difference>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ComparedLog)]
pub struct Side {
    pub name: String,
    pub turns: i32,
    pub conversations: i32,
    pub warnings: Vec<String>,
    pub settings: Settings,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasDifference)]
pub struct Difference {
    pub values: Vec<Option<f64>>,
    /// The second value less the first.
    pub difference: Option<f64>,
    /// The difference's 95% confidence interval. A conversation with the same id on both sides is resampled as a pair.
    /// Null for `coverage`, `gini`, `entropy` and `iic`, which resampling would distort.
    pub interval: Option<[f64; 2]>,
}

impl Comparison {
    pub fn new(sides: [(String, Report); 2]) -> Self {
        let difference = |metric: &Metric| {
            let [first, second] = [&sides[0].1.metrics[metric], &sides[1].1.metrics[metric]];
            Difference {
                values: vec![first.value, second.value],
                difference: first.value.zip(second.value).map(|(first, second)| second - first),
                interval: bootstrap::interval(first.resampled.iter().zip(&second.resampled).map(|(a, b)| b - a)),
            }
        };
        let metrics = Metric::ALL.iter().map(|metric| (*metric, difference(metric))).collect();
        let side = |(name, Report { turns, conversations, warnings, settings, .. })| Side {
            name,
            turns,
            conversations,
            warnings,
            settings,
        };
        Self { logs: sides.map(side).into(), metrics }
    }
}
