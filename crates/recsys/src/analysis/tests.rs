use std::io::Cursor;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::*;
use crate::Catalog;
use crate::input::{Input, LogReader};

mod chance;
mod replay;
mod selection;
mod versions;

fn letters(counts: &[f64]) -> Analysis {
    let ids = ["a", "b", "c", "d", "e", "f"];
    Analysis::new(Arc::new(Catalog::of(&ids.into_iter().zip(counts.iter().copied()).collect::<Vec<_>>())))
}

fn add(analysis: &mut Analysis, turns: &[Value]) {
    let text: String = turns.iter().map(|turn| format!("{turn}\n")).collect();
    let reader = LogReader { catalog: analysis.catalog.union(), item_order: None };
    let take = |chunk| {
        analysis.extend(chunk, 0);
        Ok(())
    };
    reader.read(Input::new("log", Cursor::new(text)), take).unwrap();
}

/// A letter is an item.
fn turn(conversation: usize, list: &str, targets: &str) -> Value {
    let ids = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>();
    json!({"conversation_id": conversation, "recommended": ids(list), "targets": ids(targets)})
}

fn report(counts: &[f64], turns: &[Value], k: usize) -> Report {
    let mut analysis = letters(counts);
    add(&mut analysis, turns);
    analysis.report(&Query { scoring: Scoring { k, ..Scoring::default() }, ..Query::default() }, true)
}

#[track_caller]
fn assert_value(report: &Report, metric: Metric, expected: f64) {
    let value = report.metrics[&metric].value.unwrap();
    assert!((value - expected).abs() < 1e-12, "{metric} is {value}, not {expected}");
}

#[test]
fn coverage_counts_catalog_items_within_the_cut() {
    for (k, covered) in [(1, 1.0), (2, 3.0), (3, 5.0)] {
        assert_value(&report(&[1.0; 6], &[turn(1, "abc", ""), turn(2, "ade", "")], k), Metric::Coverage, covered / 6.0);
    }
    let with_unknown = report(&[1.0; 4], &[turn(1, "abp", ""), turn(2, "cqr", "")], 50);
    assert_value(&with_unknown, Metric::Coverage, 0.75);
    assert_eq!(with_unknown.unknown_items, 3);
}

#[test]
fn popularity_and_entropy_are_as_defined() {
    assert_value(&report(&[6.0, 2.0, 1.0, 1.0], &[turn(1, "abcd", "")], 2), Metric::AveragePopularity, 4.0);
    assert_value(&report(&[1.0; 4], &[turn(1, "ab", ""), turn(2, "cd", "")], 50), Metric::Entropy, 4_f64.ln());
}

#[test]
fn short_lists_and_repeats_do_not_distort_accuracy() {
    let short = report(&[1.0; 3], &[turn(1, "a", "a"), turn(2, "bc", "c")], 5);
    assert_value(&short, Metric::Ndcg, (1.0 + 1.0 / 3_f64.log2()) / 2.0);
    assert_value(&report(&[1.0; 3], &[turn(1, "aab", "ac")], 50), Metric::Hit, 0.5);
}

#[test]
fn a_turn_keeps_its_scores_in_memory() {
    let mut analysis = letters(&[1.0; 3]);
    add(&mut analysis, &[turn(1, "a", "b"), json!({"conversation_id": 1, "recommended": [["b", 0.5], ["c", 2]]})]);
    let log = &analysis.log;
    assert_eq!([log.scores(&log.turns[0]), log.scores(&log.turns[1])], [&[][..], &[0.5, 2.0]]);
}

#[test]
fn an_undefined_value_is_counted_and_left_out() {
    let report = report(&[5.0, 1.0, 1.0], &[turn(1, "ab", ""), turn(1, "bc", ""), turn(1, "", "a")], 50);
    let counts = |metric| (report.metrics[&metric].count.unwrap(), report.metrics[&metric].undefined.unwrap());
    assert_eq!([Metric::PopBias, Metric::Cep, Metric::Uiop, Metric::Hit].map(counts), [(2, 1), (1, 2), (0, 1), (1, 0)]);
    assert_eq!(report.metrics[&Metric::Uiop].value, None);
}

#[test]
fn the_spread_is_that_of_the_values() {
    let turns = ["a", "b", "c", "d", "e"].map(|list| turn(1, list, ""));
    let report = report(&[1000.0, 30.0, 20.0, 10.0, 0.0], &turns, 50);
    let summary = &report.metrics[&Metric::AveragePopularity];
    let quantiles = summary.quantiles.as_ref().unwrap();
    assert_eq!(["min", "p25", "p50", "max"].map(|name| quantiles[name]), [0.0, 10.0, 20.0, 1000.0]);
    assert!((summary.std.unwrap() - 194_170_f64.sqrt()).abs() < 1e-6);
    assert_eq!(summary.histogram.as_ref().unwrap().counts[0], 4);
    assert_eq!(summary.interval, None, "one conversation shows no spread");
    let bands = report.popularity_bands.unwrap();
    assert!(bands.iter().all(|band| (band.exposure_share - 0.1).abs() < 1e-12));
}

/// Half of the conversations always hit, so more turns of each say nothing new.
#[test]
fn intervals_count_conversations_and_not_turns() {
    let turns: Vec<_> = (0..4000).map(|at| turn(at / 10, "a", if at / 10 % 2 == 0 { "a" } else { "b" })).collect();
    let [low, high] = report(&[2.0, 1.0], &turns, 50).metrics[&Metric::Hit].interval.unwrap();
    let expected_width = 2.0 * 1.96 * (0.25_f64 / 400.0).sqrt();
    assert!(low < 0.5 && 0.5 < high && ((high - low) / expected_width - 1.0).abs() < 0.2, "{low} to {high}");
}

#[test]
fn a_comparison_pairs_the_same_conversations() {
    let side = |hits_until: usize| {
        let turns: Vec<_> = (0..400).map(|at| turn(at, "a", if at < hits_until { "a" } else { "b" })).collect();
        (String::new(), report(&[2.0, 1.0], &turns, 50))
    };
    let hit = &Comparison::new([side(200), side(212)]).metrics[&Metric::Hit];
    let [low, high] = hit.interval.unwrap();
    assert!((hit.difference.unwrap() - 0.03).abs() < 1e-12 && low > 0.0 && high < 0.065, "{low} to {high}");
}

#[test]
fn many_conversations_are_split_among_threads_to_the_same_effect() {
    let turns: Vec<_> = (0..20_000).map(|at| turn(at % 9000, &"abcdefp"[at % 5..], "c")).collect();
    let (mut whole, mut pieces) = (letters(&[9.0, 4.0, 4.0, 1.0]), letters(&[9.0, 4.0, 4.0, 1.0]));
    add(&mut whole, &turns);
    for piece in turns.chunks(5000) {
        add(&mut pieces, piece);
        pieces.report(&Query::default(), false);
    }
    assert_eq!(json!(whole.report(&Query::default(), true)), json!(pieces.report(&Query::default(), true)));
}

#[test]
fn a_small_log_takes_little_memory() {
    let mut analysis = letters(&[9.0, 4.0, 4.0, 1.0]);
    add(&mut analysis, &(0..40).map(|at| turn(at / 4, &"abcdefp"[at % 5..], "c")).collect::<Vec<_>>());
    analysis.report(&Query::default(), true);
    assert!(analysis.bytes() < 50_000, "{}", analysis.bytes());
}

/// 3,000 turns that arrive out of order, some of them numbered, in long and short conversations.
fn mixed_log() -> Analysis {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut next = |end: usize| random.random_range(0..end);
    let random_turn = |_| {
        let conversations = [3, 500][next(2)];
        let list: String = (0..next(6)).map(|_| char::from(b"abcdefp"[next(7)])).collect();
        let mut turn = turn(next(conversations), &list, &"ac"[next(3)..]);
        turn["turn"] = json!(Some(next(20)).filter(|&number| number < 10));
        (turn["timestamp"], turn["model"]) = (json!(next(1000)), json!(["x", "y"][next(2)]));
        turn
    };
    let mut analysis = letters(&[9.0, 4.0, 4.0, 1.0, 0.0]);
    add(&mut analysis, &(0..3000).map(random_turn).collect::<Vec<_>>());
    analysis
}

#[test]
fn a_scan_gives_the_rows_of_a_view_and_a_limit_the_first_of_them() {
    let mut analysis = mixed_log();
    let filtered =
        Query { range: TimeRange { from: Some(300_000_000), to: None }, model: Some("x".into()), ..Query::default() };
    for (by, metrics, sort) in [
        ("conversation,turn", None, None),
        ("turn", Some("cep,anchoring,gini"), Some("-cep")),
        ("time,model", None, Some("repetition")),
        ("model", None, None),
        ("item,conversation", None, Some("-turns")),
    ] {
        for query in [&Query::default(), &filtered] {
            let mut rows = RowsQuery::parse(Some(by), metrics, Some("3s"), sort).unwrap();
            let all = json!(analysis.rows(query, &rows).unwrap());
            for limit in [0, 7, usize::MAX] {
                rows.limit = Some(limit);
                let first: Value = all.as_array().unwrap().iter().take(limit).cloned().collect();
                assert!(json!(analysis.scan_rows(query, &rows).unwrap()) == first, "by {by}, limit {limit}");
            }
        }
    }
}

#[test]
fn a_view_is_given_up_when_its_groups_or_their_items_pass_its_memory() {
    let mut analysis = mixed_log();
    let mut fits = |by, max_bytes| {
        let spec = RowsQuery::parse(Some(by), None, None, None).unwrap().spec(&Query::default());
        analysis.view(spec, TimeRange::default(), max_bytes).is_some()
    };
    assert_eq!([fits("conversation,turn", 100_000), fits("model", 100_000)], [false, true]);
    let without_items = analysis.views[0].bytes() - 32 * analysis.log.items.len();
    let by_item = RowsQuery::parse(Some("model,item"), None, None, None).unwrap().spec(&Query::default());
    assert!(analysis.view(by_item, TimeRange::default(), without_items).is_none());
    assert_eq!(analysis.views.len(), 1);
}

#[test]
fn more_rows_than_a_response_holds_are_refused_unless_they_are_limited() {
    let (analysis, query) = (mixed_log(), Query::default());
    let mut rows = RowsQuery::parse(Some("conversation"), None, None, None).unwrap();
    rows.max_rows = 10;
    for (limit, is_answered) in [(None, false), (Some(11), false), (Some(10), true)] {
        rows.limit = limit;
        assert_eq!(analysis.scan_rows(&query, &rows).is_ok(), is_answered, "{limit:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn following_appends_and_a_moving_range_equals_starting_anew(
        steps in vec((
            vec((0..6_usize, 0..5_u8, 0..100_u8, "[a-fp]{0,5}", "[a-c]{0,2}", "[xy]"), 0..12),
            0..12_i64,
            88..100_i64,
        ), 1..5),
        model in prop::option::of("[xy]"),
    ) {
        let counts = [9.0, 4.0, 4.0, 1.0, 0.0];
        let (mut live, mut all) = (letters(&counts), Vec::new());
        let (by, metrics) = ("turn,time,model,conversation", "cep,anchoring,gini");
        let rows = RowsQuery::parse(Some(by), Some(metrics), Some("30s"), None).unwrap();
        for (turns, from, to) in steps {
            let start = all.len();
            for (conversation, number, time, list, targets, model) in turns {
                let mut turn = turn(conversation, &list, &targets);
                (turn["turn"], turn["timestamp"], turn["model"]) = (json!(number), json!(time), json!(model));
                all.push(turn);
            }
            let mut fresh = letters(&counts);
            add(&mut live, &all[start..]);
            add(&mut fresh, &all);
            let range = TimeRange { from: Some(from * 1_000_000), to: Some(to * 1_000_000) };
            let query = Query { range, model: model.clone(), ..Query::default() };
            prop_assert_eq!(json!(live.report(&query, false)), json!(fresh.report(&query, false)));
            prop_assert_eq!(json!(live.rows(&query, &rows).unwrap()), json!(fresh.rows(&query, &rows).unwrap()));
        }
        prop_assert_eq!(live.views.len(), 2);
    }
}
