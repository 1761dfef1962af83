//! Reports as one HTML file with no scripts and nothing to fetch.

use std::collections::BTreeMap;

use itertools::Itertools;
use minijinja::{Environment, Value};
use serde_json::Value as Json;

use crate::{Error, Result};

/// Fills a template, which extends `page.html` and may import from `parts.html`. Every value is escaped.
pub fn render(template: &'static str, values: Json) -> Result<String> {
    let mut templates = Environment::new();
    let sources =
        [("page.html", include_str!("page.html")), ("parts.html", include_str!("parts.html")), ("it.html", template)];
    // A name's ending turns escaping on.
    sources.into_iter().try_for_each(|(name, source)| templates.add_template(name, source)).map_err(Error::internal)?;
    templates.add_filter("fixed", |value: Option<f64>, places: usize| {
        value.map_or("–".into(), |value| format!("{value:.places$}"))
    });
    templates.get_template("it.html").and_then(|page| page.render(to_template(values))).map_err(Error::internal)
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
