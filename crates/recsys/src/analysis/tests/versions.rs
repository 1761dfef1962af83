//! A turn is scored against the version of the catalog in force at its time.

use super::*;

const FEBRUARY: Micros = 100_000_000;

fn catalogs() -> [Arc<Catalog>; 2] {
    [Catalog::of(&[("a", 9.0), ("b", 2.0), ("c", 0.0)]), Catalog::of(&[("d", 700.0), ("b", 5.0)])].map(Arc::new)
}

fn analysis(catalog: impl Into<CatalogVersions>) -> Analysis {
    let timed = |conversation, list, time: i64| {
        let mut turn = turn(conversation, list, "b");
        turn["timestamp"] = json!(time);
        turn
    };
    let mut analysis = Analysis::new(catalog);
    add(&mut analysis, &[timed(1, "ab", 10), timed(2, "acd", 99), timed(3, "db", 100), timed(4, "ad", 150)]);
    analysis
}

fn versioned(first_start: Option<Micros>) -> Analysis {
    analysis(CatalogVersions::new([first_start, Some(FEBRUARY)].into_iter().zip(catalogs())).unwrap())
}

#[test]
fn each_period_has_the_figures_of_its_own_version() {
    let ranges = [TimeRange { from: None, to: Some(FEBRUARY) }, TimeRange { from: Some(FEBRUARY), to: None }];
    let mut both = versioned(None);
    for (range, catalog) in ranges.into_iter().zip(catalogs()) {
        let (query, mut alone) = (Query { range, ..Query::default() }, analysis(catalog));
        let values = |report: Report| {
            let values: Vec<_> = report.metrics.values().map(|summary| summary.value).collect();
            json!([values, report.unknown_items, report.known_share, report.popularity_bands])
        };
        assert_eq!(values(both.report(&query, true)), values(alone.report(&query, true)));
        for (by, metrics) in [("item", None), ("time", Some("iic")), ("conversation", Some("coverage,pop_bias"))] {
            let rows = RowsQuery::parse(Some(by), metrics, Some("50s"), None).unwrap();
            assert_eq!(json!(both.rows(&query, &rows).unwrap()), json!(alone.rows(&query, &rows).unwrap()), "{by}");
        }
    }
}

#[test]
fn across_versions_an_item_is_one_row_and_the_catalog_is_the_last() {
    let mut both = versioned(None);
    let report = both.report(&Query::default(), false);
    assert_eq!((report.unknown_items, report.known_share), (2, Some(1.0 - 2.0 / 9.0)));
    assert_value(&report, Metric::Coverage, 1.0);
    let rows = RowsQuery::parse(Some("item"), None, None, Some("item")).unwrap();
    let rows = json!(both.rows(&Query::default(), &rows).unwrap());
    assert_eq!([&rows[1]["item"], &rows[1]["turns"], &rows[1]["count"]], [&json!("b"), &json!(2), &json!(5)]);
}

#[test]
fn turns_that_no_version_covers_get_the_first_and_a_warning() {
    let mut late = versioned(Some(50_000_000));
    add(&mut late, &[turn(5, "a", "")]);
    let report = late.report(&Query::default(), false);
    let about = |text| report.warnings.iter().filter(|warning| warning.contains(text)).count();
    assert_eq!(["no timestamp", "first version starts at"].map(about), [1, 1]);
    assert_value(&report, Metric::AveragePopularity, (5.5 + 3.0 + 352.5 + 350.0 + 9.0) / 5.0);
}
