//! A validation as one HTML file.

use evenkeel_common::{Result, html};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use strum::VariantArray;

use super::{Cause, Judgements, Validation};

const MAX_BARS: usize = 12;

#[derive(Debug, PartialEq, Serialize)]
struct Bar {
    label: String,
    count: usize,
}

pub fn render(title: &str, validation: &Validation, judgements: &Judgements) -> Result<String> {
    let worst = validation.metrics.iter().flat_map(|metric| &metric.worst).unique_by(|pair| pair.ranked.index);
    let causes = Cause::VARIANTS.iter().map(|&cause| Bar {
        label: cause.to_string(),
        count: worst.clone().filter(|pair| pair.diagnosis.cause == cause).count(),
    });
    let values = json!({
        "title": title,
        "validation": {
            "pairs": validation.pairs, "sources": validation.sources, "agreement": validation.agreement,
            "notes": validation.notes, "comparisons": validation.comparisons, "systems": validation.systems,
        },
        "metrics": validation.best_first(),
        "human": histogram(&judgements.human),
        "causes": causes.collect_vec(),
    });
    html::render(include_str!("report.html"), values)
}

/// A bar for each value if there are few. Otherwise the bins have round edges, so that their labels are exact.
fn histogram(values: &[f64]) -> Vec<Bar> {
    let short = |value: f64, places: i32| ((value * 10f64.powi(places)).round() / 10f64.powi(places) + 0.0).to_string();
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let (Some(&lowest), Some(&highest)) = (sorted.first(), sorted.last()) else { return Vec::new() };
    let magnitude = if highest > lowest { (highest / 10.0 - lowest / 10.0).log10().floor() as i32 } else { 0 };
    let labels = sorted.iter().map(|&value| short(value, (1 - magnitude).max(2))).dedup_with_count();
    let distinct = labels.take(MAX_BARS + 1).map(|(count, label)| Bar { label, count }).collect_vec();
    if distinct.len() <= MAX_BARS {
        return distinct;
    }
    let bins = |step: f64| ((lowest / step + 1e-9).floor() as i64, (highest / step - 1e-9).ceil() as i64);
    let steps = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powi(magnitude));
    let step = steps.into_iter().find(|&step| bins(step).1 - bins(step).0 <= MAX_BARS as i64).unwrap_or(steps[3]);
    let (first, end) = bins(step);
    let counts = values.iter().counts_by(|value| ((value / step + 1e-9).floor() as i64).min(end - 1));
    let edge = |bin: i64| short(bin as f64 * step, (-magnitude).max(0));
    let bar = |bin: i64| Bar {
        label: format!("{} to {}{}", edge(bin), if bin + 1 < end { "under " } else { "" }, edge(bin + 1)),
        count: counts.get(&bin).copied().unwrap_or(0),
    };
    (first..end).map(bar).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_mean_of_three_votes_has_one_bar_however_it_was_rounded() {
        let bar = |label: &str, count| Bar { label: label.into(), count };
        assert_eq!(histogram(&[1.0, 2.33, 2.333333333, 3.0]), [bar("1", 1), bar("2.33", 2), bar("3", 1)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..ProptestConfig::default() })]
        #[test]
        fn each_bin_counts_what_its_label_says(hundredths in prop::collection::hash_set(-133..500, 13..40)) {
            let values = hundredths.into_iter().map(|value| f64::from(value) / 100.0).collect_vec();
            let bars = histogram(&values);
            prop_assert_eq!(bars.iter().map(|bar| bar.count).sum::<usize>(), values.len());
            for Bar { label, count } in bars {
                let (low, high) = label.split(' ').filter_map(|word| word.parse::<f64>().ok()).collect_tuple().unwrap();
                let inside = |value: &&f64| low <= **value && (**value < high || **value == high && !label.contains("under"));
                prop_assert_eq!(count, values.iter().filter(inside).count(), "{}", label);
            }
        }
    }
}
