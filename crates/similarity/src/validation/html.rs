//! A validation as one HTML file with no scripts and nothing to fetch.

use std::collections::BTreeMap;

use evenkeel_common::{Error, Result};
use itertools::Itertools;
use minijinja::{Environment, Value};
use serde::Serialize;
use serde_json::{Value as Json, json};
use strum::VariantArray;

use super::{Cause, Validation};

const MAX_BARS: usize = 12;

#[derive(Debug, PartialEq, Serialize)]
struct Bar {
    label: String,
    count: usize,
}

pub fn render(title: &str, validation: &Validation, human: &[f64]) -> Result<String> {
    let mut templates = Environment::new();
    // The name's ending turns escaping on.
    templates.add_template("report.html", include_str!("report.html")).map_err(Error::internal)?;
    templates.add_filter("fixed", |value: Option<f64>, places: usize| {
        value.map_or("–".into(), |value| format!("{value:.places$}"))
    });
    let worst = validation.metrics.iter().flat_map(|metric| &metric.worst).unique_by(|pair| pair.ranked.index);
    let causes = Cause::VARIANTS.iter().map(|&cause| Bar {
        label: cause.to_string(),
        count: worst.clone().filter(|pair| pair.diagnosis.cause == cause).count(),
    });
    let values = to_template(
        json!({"title": title, "validation": validation, "human": histogram(human), "causes": causes.collect_vec()}),
    );
    templates.get_template("report.html").and_then(|template| template.render(values)).map_err(Error::internal)
}

fn to_template(json: Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(value) => value.into(),
        Json::Number(number) => number.as_u64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(to_template).collect_vec().into(),
        Json::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name, to_template(value))).collect::<BTreeMap<_, _>>().into()
        }
    }
}

/// A bar for each value if there are few, and otherwise for each tenth of their range.
fn histogram(values: &[f64]) -> Vec<Bar> {
    let short = |value: f64| ((value * 100.0).round() / 100.0).to_string();
    let distinct = values.iter().copied().sorted_by(f64::total_cmp).dedup_with_count().collect_vec();
    if distinct.len() <= MAX_BARS {
        return distinct.into_iter().map(|(count, value)| Bar { label: short(value), count }).collect();
    }
    let (lowest, step) = (distinct[0].1, (distinct[distinct.len() - 1].1 - distinct[0].1) / 10.0);
    let counts = values.iter().counts_by(|value| (((value - lowest) / step + 1e-9) as usize).min(9));
    let edge = |bin: usize| short(lowest + step * bin as f64);
    (0..10)
        .map(|bin| Bar {
            label: format!("{}–{}", edge(bin), edge(bin + 1)),
            count: counts.get(&bin).copied().unwrap_or(0),
        })
        .collect()
}
