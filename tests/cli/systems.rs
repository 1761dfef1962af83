use itertools::Itertools;
use serde_json::json;

use crate::evenkeel;

const WIDE: &str =
    "source,rewrite_copy,rewrite_short\na b c d,a b c d,a b\ne f g h,e f g h,e f g\ni j k l,i j k l,i j\n";
const LONG: &str = "source,rewrite,model\ni j k l,i j,short\na b c d,a b c d,copy\na b c d,a b,short\n\
    e f g h,e f g h,copy\ne f g h,e f g,short\ni j k l,i j k l,copy\n";

#[test]
fn systems_in_rows_and_in_columns_are_compared_alike() {
    let compare = |flags: &[&str], table| {
        let report = evenkeel(&[&["similarity", "-", "--metrics", "rouge1", "--json"], flags].concat(), table).json();
        let test = &report[0]["comparisons"][0];
        assert!(test["better"].as_str().unwrap().ends_with("copy") && test["sources"] == 3, "{test}");
        // scipy's ttest_rel gives this.
        assert!((test["p_value"].as_f64().unwrap() - 0.0511525).abs() < 1e-6, "{test}");
    };
    compare(&[], WIDE);
    compare(&["--rewrites", "rewrite_short,rewrite_copy"], WIDE);
    compare(&["--by", "model"], LONG);
    let printed = evenkeel(&["similarity", "-", "--metrics", "rouge1", "--by", "model"], LONG).ok();
    assert!(printed.contains("0.270 (-0.003 to 0.543)"), "{printed}");
}

#[test]
fn systems_are_tested_only_on_the_sources_that_both_have() {
    let table = format!("{LONG}m n,x,copy\n");
    let report = &evenkeel(&["similarity", "-", "--metrics", "rouge1", "--by", "model", "--json"], &table).json()[0];
    assert_eq!(
        json!([report["systems"][1]["metrics"]["rouge1"]["mean"], report["comparisons"][0]["sources"]]),
        json!([0.75, 3])
    );
    assert!(report["notes"][0].as_str().unwrap().contains("sources differ"));
}

#[test]
fn a_faulty_column_of_systems_is_named() {
    let failure = |by, table: &str| evenkeel(&["similarity", "-", "--metrics", "chrf", "--by", by], table).failure();
    assert!(failure("system", LONG).contains("no column named system"));
    assert!(failure("model", "source,rewrite,model\na,b,\n").contains("line 2, column model"));
    let ids = (0..200).map(|id| format!("a,b,{id}\n")).join("");
    assert!(failure("id", &format!("source,rewrite,id\n{ids}")).contains("over 100 systems"));
}

#[test]
fn a_metric_can_rank_systems_rightly_and_pairs_badly() {
    let table = "source,rewrite,human,mine,system\na,b,1,0.4,1\nc,d,2,0.0,1\na,e,2,0.5,2\nc,f,3,0.1,2\na,g,3,0.6,3\nc,h,4,0.2,3\n";
    let report = &evenkeel(&["correlate", "-", "--json"], table).json()[0];
    assert_eq!(report["metrics"].as_array().unwrap().len(), 1);
    assert!(report["metrics"][0]["spearman"].as_f64().unwrap() < 0.2);
    assert_eq!(
        json!([report["metrics"][0]["system_level"]["kendall"], report["systems"][0]["system"]]),
        json!([1.0, "3"])
    );
}

#[test]
fn the_report_ranks_metrics_and_says_how_each_erred() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    let table = "source,rewrite,human,poor,good\nat 5 pm,at 6 pm,1,0.9,0.1\nb,c,2,0.5,0.2\nd,e,3,0.1,0.3\n";
    evenkeel(&["correlate", "-", "--html", path.to_str().unwrap()], table).ok();
    let page = std::fs::read_to_string(path).unwrap();
    assert!(page.find(">good<").unwrap() < page.find(">poor<").unwrap());
    let row = page.split("<tr>").find(|row| row.contains("too kind<")).unwrap();
    assert!([">2<", ">5 pm<", ">6 pm<"].iter().all(|cell| row.contains(cell)) && page.contains("too harsh"), "{row}");
}
