//! `evenkeel similarity`'s comparison of systems.

use evenkeel_common::Result;
use evenkeel_similarity::systems::SystemsReport;
use itertools::Itertools;

use super::figures::{p_value, table, with_interval};
use super::io::Output;

pub fn print(report: &SystemsReport, json: bool) -> Result<()> {
    let mut output = Output::stdout();
    if json { output.json(report) } else { output.line(describe(report)) }?;
    output.flush()
}

fn describe(report: &SystemsReport) -> String {
    let metrics = report.systems.iter().take(1).flat_map(|system| system.metrics.keys());
    let means = metrics.flat_map(|metric| {
        let best_first =
            report.systems.iter().sorted_by(|a, b| b.metrics[metric].mean.total_cmp(&a.metrics[metric].mean));
        best_first.map(move |it| {
            let mean = with_interval(Some(it.metrics[metric].mean), it.metrics[metric].interval);
            vec![metric.clone(), it.system.clone(), it.pairs.to_string(), mean]
        })
    });
    let mut parts = vec![table(&["metric", "system", "pairs", "mean (95%)"], 2, means)];
    if !report.comparisons.is_empty() {
        let rows = report.comparisons.iter().map(|it| {
            let (difference, p) =
                (with_interval(Some(it.difference), it.interval), p_value(it.p_adjusted, it.significant));
            vec![it.metric.clone(), it.better.clone(), it.worse.clone(), it.sources.to_string(), difference, p]
        });
        parts.push(table(&["metric", "better", "worse", "sources", "difference (95%)", "p"], 3, rows));
        parts.push(
            "p is a paired t-test over sources, with Holm's correction within each metric (* below 0.05).".into(),
        );
    }
    parts.into_iter().chain(report.notes.iter().cloned()).join("\n\n")
}
