//! Two reports side by side.

use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::interval::{self, Contrast, ERROR_RATE};
use super::metric::Metric;
use super::report::{Report, Settings};

const FEW_CONVERSATIONS: i32 = 20;
/// `pop_bias` grows with a list's length, so sides whose lists differ by more than this factor aren't comparable.
const MAX_LENGTH_RATIO: f64 = 1.1;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = BiasComparison)]
pub struct Comparison {
    pub logs: Vec<Side>,
    /// Both sides' warnings, each after its side's name, and those about comparing the two.
    pub warnings: Vec<String>,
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
    /// The difference's confidence interval. The intervals of all the metrics hold together with 95% confidence. A
    /// conversation with the same id on both sides counts as a pair. Null with fewer than two conversations on a side,
    /// and for `coverage`, `gini`, `entropy` and `iic`, which are not means.
    pub interval: Option<[f64; 2]>,
    /// Whether the difference is more than chance: its interval leaves out 0.
    pub significant: bool,
    /// Two-sided, and for this metric alone. Go by it only for a metric that was chosen beforehand.
    pub p_value: Option<f64>,
}

impl Comparison {
    pub fn new(sides: [(String, Report); 2]) -> Self {
        let [(_, first), (_, second)] = &sides;
        let contrast = |metric: &Metric| {
            Some(Contrast::new(first.metrics[metric].estimate.as_ref()?, second.metrics[metric].estimate.as_ref()?))
        };
        let contrasts: IndexMap<_, _> = Metric::ALL.iter().filter_map(|at| Some((at, contrast(at)?))).collect();
        // Among a dozen metrics at 5% each, chance would mark one in every third comparison. So they share the 5%
        // (a weighted Bonferroni correction), and half of it goes to the bias, whose two scales are one test.
        let is_main = |metric: &Metric| matches!(metric, Metric::PopBias | Metric::PopBiasScaled);
        let others = contrasts.keys().filter(|metric| !is_main(metric)).count();
        let difference = |metric: &Metric| {
            let values = [first.metrics[metric].value, second.metrics[metric].value];
            let error_rate = ERROR_RATE / 2.0 / if is_main(metric) { 1.0 } else { others as f64 };
            let interval = contrasts.get(metric).map(|contrast| contrast.interval(error_rate));
            Difference {
                values: values.into(),
                difference: values[0].zip(values[1]).map(|(first, second)| interval::difference(first, second)),
                interval,
                significant: interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0),
                p_value: contrasts.get(metric).map(Contrast::p_value),
            }
        };
        let metrics = Metric::ALL.iter().map(|metric| (*metric, difference(metric))).collect();
        let warnings = warnings(&sides);
        let side = |(name, Report { turns, conversations, warnings, settings, .. })| Side {
            name,
            turns,
            conversations,
            warnings,
            settings,
        };
        Self { logs: sides.map(side).into(), warnings, metrics }
    }
}

fn warnings(sides: &[(String, Report); 2]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, report) in sides {
        let model = report.settings.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        warnings.extend(report.warnings.iter().map(|warning| format!("{name}{model}: {warning}")));
    }
    warnings.dedup();
    let [(_, first), (_, second)] = sides;
    if first.catalog != second.catalog {
        warnings.push("the two sides have different catalogs, which alone can move every figure of bias".into());
    }
    if let Some((a, b)) = first.list_length.zip(second.list_length)
        && a.max(b) > MAX_LENGTH_RATIO * a.min(b)
    {
        warnings.push(format!(
            "the lists have {a:.1} distinct items on one side and {b:.1} on the other, and pop_bias and hits grow with \
             a list's length; lower k, or go by pop_bias_scaled"
        ));
    }
    match first.conversations.min(second.conversations) {
        0 | 1 => {
            warnings.push("a side has fewer than two conversations, so no difference can be told from chance".into())
        }
        few @ ..FEW_CONVERSATIONS => {
            warnings.push(format!(
                "a side has only {few} conversations, so only a large difference can be told from chance"
            ));
        }
        _ => {}
    }
    warnings
}
