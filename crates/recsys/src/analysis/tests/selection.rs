//! List-wise accuracy, users and segments, and items that the catalog lacks.

use super::*;

/// `tests/fixtures/recsys/record_ranx.py` prints the file.
#[test]
fn list_wise_metrics_equal_those_of_ranx() {
    let recorded: Value = include_str!("../../../../../tests/fixtures/recsys/ranx.json").parse().unwrap();
    let lists: Vec<[String; 2]> = serde_json::from_value(recorded["turns"].clone()).unwrap();
    let mut turns: Vec<_> = lists.iter().enumerate().map(|(at, [list, targets])| turn(at / 3, list, targets)).collect();
    turns.push(turn(0, "abc", ""));
    for k in [1, 3, 5, 50] {
        let report = report(&[1.0; 6], &turns, k);
        for metric in [Metric::Recall, Metric::Precision, Metric::Map, Metric::NdcgList] {
            assert_value(&report, metric, recorded["means"][k.to_string()][metric.to_string()].as_f64().unwrap());
        }
    }
}

#[test]
fn a_repeated_item_or_target_counts_once_in_a_list() {
    let report = report(&[1.0; 3], &[turn(1, "aab", "aabc")], 3);
    assert_value(&report, Metric::Recall, 2.0 / 3.0);
    assert_value(&report, Metric::Map, (1.0 + 2.0 / 3.0) / 3.0);
}

#[test]
fn users_and_segments_select_and_group_turns_as_the_log_grows() {
    let turn = |user: &str, segments: Value, list: &str| json!({"conversation_id": user, "user_id": user, "segments": segments, "recommended": [list], "targets": ["a"]});
    let turns = [
        turn("ann", json!({"land": "de", "plan": "pro"}), "a"),
        turn("bob", json!({"plan": "free", "land": "de"}), "b"),
        turn("ann", json!({"plan": "pro", "land": "fr"}), "b"),
        turn("cy", Value::Null, "a"),
    ];
    let rows = |by| RowsQuery::parse(Some(by), Some("hit"), None, None).unwrap();
    let mut analysis = letters(&[2.0, 1.0]);
    for turn in turns {
        add(&mut analysis, &[turn]);
        analysis.rows(&Query::default(), &rows("land")).unwrap();
    }
    let mut table = |by, user: Option<&str>, filters: &[&str]| {
        let segments = filters.iter().map(|filter| SegmentFilter::parse(filter).unwrap()).collect();
        let query = Query { user: user.map(Into::into), segments, ..Query::default() };
        let found = analysis.rows(&query, &rows(by))?;
        assert_eq!(json!(found), json!(analysis.scan_rows(&query, &rows(by))?));
        Result::<_>::Ok(String::from_utf8(found.to_table(b',')?).unwrap().lines().skip(1).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(table("land", None, &[]).unwrap(), "de,2,2,0.5 fr,1,1,0.0 ,1,1,1.0");
    assert_eq!(table("segments.plan,user", None, &["land=de"]).unwrap(), "free,bob,1,1,0.0 pro,ann,1,1,1.0");
    assert_eq!(table("user", None, &["land:de", "land=fr", "plan=pro"]).unwrap(), "ann,2,1,0.5");
    assert_eq!(table("user", None, &["land="]).unwrap(), "cy,1,1,1.0");
    assert_eq!(table("plan", Some("bob"), &[]).unwrap(), "free,1,1,0.0");
    assert!(table("lnad", None, &[]).unwrap_err().to_string().ends_with("item, land, plan"));

    let segments = vec![SegmentFilter::parse("land=it").unwrap()];
    let report = analysis.report(&Query { user: Some("di".into()), segments, ..Query::default() }, false);
    assert_eq!((report.turns, report.warnings.len()), (0, 2), "{:?}", report.warnings);
    let segments = vec![SegmentFilter::parse("land=DE").unwrap()];
    let report = analysis.report(&Query { segments, ..Query::default() }, false);
    assert!(report.warnings[0].contains("whose land is \"de\" are left out"), "{:?}", report.warnings);
}

#[test]
fn unknown_items_are_listed_and_warned_of_once_they_could_move_the_bias() {
    let with_unknown = |count: usize| {
        let turns: Vec<_> = (0..400).map(|at| turn(at, if at < count { "ap" } else { "ab" }, "")).collect();
        report(&[2.0, 1.0], &turns, 50)
    };
    let (few, more) = (with_unknown(1), with_unknown(4));
    assert_eq!((json!(few.unknown), few.warnings.len()), (json!([{"item": "p", "turns": 1}]), 0));
    assert!(more.warnings[0].starts_with("0.50% of") && more.warnings[0].contains("about 2% higher"));
}
