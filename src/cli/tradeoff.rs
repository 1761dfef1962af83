//! `evenkeel tradeoff`.

use evenkeel_common::Result;
use evenkeel_recsys::analysis::{Metric, Tradeoff, TradeoffQuery};

use super::bias::{describe_scoring, figure, figure_table, warning_lines};
use super::io::Output;
use super::log_flags::LogFlags;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: LogFlags,
    /// Numbers from 0 to 1, set apart by commas [default: every tenth]
    #[arg(long, value_name = "SHARES")]
    strengths: Option<String>,
    /// Spare users who ask for popular items, judging by the targets of their conversation's earlier turns
    #[arg(long)]
    calibrated: bool,
    /// Print JSON, as the API gives it
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    let (query, strengths) = (args.log.query()?, TradeoffQuery::parse(args.strengths.as_deref(), args.calibrated)?);
    let tradeoff = args.log.logs([])?.read(&args.log.log_file)?.tradeoff(&query, &strengths);
    let mut output = Output::stdout();
    if args.json {
        output.json(&tradeoff)?
    } else {
        output.line(describe(&tradeoff))?
    }
    output.flush()
}

fn describe(tradeoff: &Tradeoff) -> String {
    let Tradeoff { turns, conversations, warnings, settings, points, .. } = tradeoff;
    let rows = points.iter().map(|point| {
        let mut cells = vec![point.strength.to_string()];
        for metric in [Metric::PopBias, Metric::Hit, Metric::Ndcg] {
            let (now, base) = (&point.metrics[&metric], points[0].metrics[&metric].value.filter(|&base| base > 0.0));
            let change = base.zip(now.difference).map(|(base, difference)| {
                let percent = |difference: f64| format!("{:+.0}%", 100.0 * difference / base);
                let interval =
                    now.difference_interval.map(|[low, high]| format!(" ({} to {})", percent(low), percent(high)));
                percent(difference) + &interval.unwrap_or_default()
            });
            cells.extend([figure(now.value), change.unwrap_or_default()]);
        }
        cells.push(figure(point.metrics[&Metric::Coverage].value));
        cells
    });
    let header = ["strength", "pop_bias", "change", "hit", "change", "ndcg", "change", "coverage"];
    format!(
        "{turns} turns in {conversations} conversations. Each change is from strength 0, with its 95% interval.\n{}\n\n{}{}",
        describe_scoring(settings.scoring),
        figure_table(&header, 0..header.len(), rows),
        warning_lines(warnings)
    )
}
