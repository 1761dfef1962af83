//! A tradeoff's points are the reports of logs that were re-ranked live.

use super::*;
use crate::rerank::{Entry, Reranker};

const COUNTS: [f64; 6] = [9.0, 8.0, 7.0, 3.0, 2.0, 1.0];

/// In order, half of them with scores, and with one conversation that is longer than a replay's window.
fn random_turns() -> Vec<Value> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut next = |end: usize| random.random_range(0..end);
    let random_turn = |at: usize| {
        let list: String = (0..next(9)).map(|_| char::from(b"aabbccdefp"[next(10)])).collect();
        let mut turn = turn((at / 3).max(50), &list, &"aep"[next(3)..][..1]);
        if at.is_multiple_of(2) {
            let mut score = 0;
            let scored = |id: char| {
                score += next(20);
                json!({"id": id, "score": 200 - score})
            };
            turn["recommended"] = list.chars().map(scored).collect();
        }
        turn["timestamp"] = json!(next(1000));
        turn
    };
    (0..300).map(random_turn).collect()
}

fn entries(list: &Value) -> Vec<Entry> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn each_point_is_the_report_of_the_reranked_log() {
    let (turns, mut analysis) = (random_turns(), letters(&COUNTS));
    add(&mut analysis, &turns);
    let scoring = Scoring { k: 3, popular: 0.5, ..Scoring::default() };
    let query = Query { scoring, range: TimeRange { from: Some(200_000_000), to: None }, ..Query::default() };
    for calibrated in [false, true] {
        let tradeoff = analysis.tradeoff(&query, &TradeoffQuery::parse(Some("1, 0.4"), calibrated).unwrap());
        assert_eq!(tradeoff.points.iter().map(|point| point.strength).collect::<Vec<_>>(), [0.0, 0.4, 1.0]);
        for point in tradeoff.points {
            let catalog = analysis.catalog.union();
            let mut reranker = Reranker::new(&catalog, point.strength, Some(3), Some(0.5), None).unwrap();
            let (mut turns, mut live) = (turns.clone(), letters(&COUNTS));
            for conversation in turns.chunk_by_mut(|a, b| a["conversation_id"] == b["conversation_id"]) {
                let mut history = Vec::new();
                for turn in conversation {
                    let list = entries(&turn["recommended"]);
                    turn["recommended"] = reranker.rerank(&list, &history).unwrap().into();
                    history.extend(entries(&turn["targets"]).into_iter().filter(|_| calibrated));
                }
            }
            add(&mut live, &turns);
            for (metric, summary) in live.report(&query, false).metrics {
                let figure = &point.metrics[&metric];
                assert_eq!((figure.value, figure.interval), (summary.value, summary.interval), "{metric}");
            }
            let bias = &point.metrics[&Metric::PopBias];
            assert_eq!(bias.difference_interval.map(|[_, high]| high < 0.0), (point.strength > 0.0).then_some(true));
        }
    }
}

#[test]
fn a_tradeoff_warns_of_short_lists_and_missing_targets() {
    let mut analysis = letters(&COUNTS);
    add(&mut analysis, &[turn(1, "abd", "")]);
    let warnings = analysis.tradeoff(&Query::default(), &TradeoffQuery::parse(None, false).unwrap()).warnings;
    assert!(warnings[0].contains("longer lists") && warnings[1].contains("no turn has a target"), "{warnings:?}");
}
