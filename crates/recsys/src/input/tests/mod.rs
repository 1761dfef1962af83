mod forms;
mod parquet;

use std::io::{Cursor, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::{Catalog, Chunk, export};

fn input(bytes: impl Into<Vec<u8>>) -> Input {
    Input::new("log", Cursor::new(bytes.into()))
}

fn read_with(input: Input, order: Option<&[&str]>) -> Result<(Vec<Value>, Receipt)> {
    let catalog = Arc::new(Catalog::of(&[("7", 3.0), ("8", 2.0), ("Monsters, Inc.", 1.0)]));
    read_against(catalog, input, order)
}

fn mapped(bytes: impl Into<Vec<u8>>, mapping: &str) -> Result<(Vec<Value>, Receipt)> {
    read_with(Input { mapping: Mapping::parse(mapping)?, ..input(bytes) }, None)
}

fn read_against(catalog: Arc<Catalog>, input: Input, order: Option<&[&str]>) -> Result<(Vec<Value>, Receipt)> {
    let item_order = order.map(|order| order.iter().map(ToString::to_string).collect());
    let mut lines = Vec::new();
    let receipt = LogReader { catalog, item_order }.read(input, |chunk| {
        export::turns(&Chunk::from_bytes(&chunk.to_bytes())?, Format::Jsonl).map(|bytes| lines.extend(bytes))
    })?;
    Ok((serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect(), receipt))
}

fn turns(bytes: impl Into<Vec<u8>>) -> Vec<Value> {
    read_with(input(bytes), None).unwrap().0
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    read_with(input(bytes), None).unwrap_err().to_string()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn half_a_surrogate_pair_is_a_replacement_character() {
    let expected = [json!({"conversation_id": "c", "recommended": ["7", "a\u{fffd}"]})];
    assert_eq!(turns(r#"{"conversation_id": "c", "text": "\ude00", "recommended": [7, "a\ud83d"]}"#), expected);
    assert_eq!(turns("conversation_id;recommended\nc;[7, \"a\\ud83d\"]"), expected);
}

#[test]
fn every_form_of_a_log_gives_the_same_turns() {
    let expected = [
        json!({"conversation_id": "1", "turn": 1, "recommended": ["7", "8"], "targets": ["Monsters, Inc."]}),
        json!({"conversation_id": "1", "turn": 2, "recommended": ["8"]}),
    ];
    let lines = format!("{}\n{}\n", expected[0], expected[1]);
    let forms = [
        lines.as_str(),
        "\u{feff}{\"Turn\": 1.0, \"x\": {\"a\": [\"}\"]}, \"conv_id\": 1, \"target\": \"Monsters, \\u0049nc.\", \
         \"recommended\": [ 7 , 8.0 ]}\r\n\r\n\
         {\"conversation_id\":\"1\",\"turn_id\":\"abc\",\"turn\":\"2\",\"recommended\":[8],\"targets\":null}",
        &serde_json::to_string_pretty(&expected).unwrap(),
        "conversation_id,turn,recommended,targets\n1,1,\"[7, 8]\",\"['Monsters, Inc.']\"\n1,2,[8],[]\n",
        "Weekly export\n\nConversation ID;TURN;Recommended;Target\r\n1;1;7|8;Monsters, Inc.\r\n;;;\r\n1;2;8;\r\n",
        "conv_id\tturn\titems\ttargets\n1.0\t1\t[7 8]\tMonsters, Inc.\n1.0\t2\t{8}\t\n",
        "conversation_id;turn;rank;item_id;target\n1;1;2;8;Monsters, Inc.\n1;2;1;8;\n1;1;1;7;Monsters, Inc.\n",
    ];
    for form in forms {
        assert_eq!(turns(form), expected, "{form}");
    }
    assert_eq!(turns(gzip(lines.as_bytes())), expected);
}

#[test]
fn scores_and_segments_are_kept_in_every_form_of_an_entry() {
    let recommended = json!([{"id": "7", "score": 0.5}, {"id": "8", "score": -2.0}]);
    let expected = json!({"conversation_id": "c", "recommended": recommended, "segments": {"plan": "pro", "age": "7"}});
    let plain = json!({"conversation_id": "c", "recommended": ["8"], "targets": ["7"]});
    for list in [
        r#"[{"id": 7, "score": 0.5}, {"title": "Up", "Item ID": "8", "score": -2}]"#,
        r#"[{"id": 8, "score": "-2", "rank": 2}, {"id": 7, "score": 5e-1, "rank": 1}]"#,
        r#"[[7, 0.5], ["8", -2]]"#,
        r#"{"8": -2, "7": 0.5}"#,
        r#"[7, 8], "scores": [0.5, -2]"#,
    ] {
        let turn = format!(r#"{{"conv_id": "c", "segments": {{"plan": "pro", "age": 7, "x": [1]}}, "items": {list}}}"#);
        let read = turns(format!("{plain}\n{turn}\n{plain}\n"));
        assert_eq!(read.iter().collect::<Vec<_>>(), [&plain, &expected, &plain], "{list}");
    }
}

#[test]
fn without_turn_numbers_a_repeated_rank_starts_the_next_turn() {
    let read = turns("conversation_id,rank,item_id,is_target\nc,1,7,0\nc,2,8,1\nc,1,8,0\n");
    let first = json!({"conversation_id": "c", "recommended": ["7", "8"], "targets": ["8"]});
    assert_eq!(read, [first, json!({"conversation_id": "c", "recommended": ["8"], "targets": [""]})]);
}

#[test]
fn beside_a_column_of_targets_an_unmarked_turn_has_only_those() {
    let read = turns("conversation_id,rank,item_id,is_target,target\nc,1,7,0,8\nd,1,7,0,\n");
    assert_eq!([&read[0]["targets"], &read[1]["targets"]], [&json!(["8"]), &Value::Null]);
}

#[test]
fn the_order_of_two_names_of_a_field_changes_nothing() {
    let turn = |fields: &str| format!(r#"{{"conversation_id": "c", "recommended": [7], {fields}}}"#);
    for fields in [r#""user_id": null, "user": "ann""#, r#""user": "ann", "user_id": null"#] {
        assert_eq!(turns(turn(fields))[0]["user_id"], "ann", "{fields}");
    }
    for fields in [r#""turn": null, "turn_id": "abc""#, r#""turn_id": "abc", "turn": null"#] {
        assert_eq!(turns(turn(fields)), [json!({"conversation_id": "c", "recommended": ["7"]})], "{fields}");
    }
    assert!(refusal(turn(r#""turn_id": "abc", "date": "soon", "timestamp": 5"#)).contains("turn_id: abc is not"));
}

#[test]
fn without_turn_numbers_an_empty_list_is_a_turn_of_its_own() {
    let read = turns("conversation_id,rank,item_id\nc,,\nc,1,7\nc,,\nc,1,8\n");
    let lists: Value = read.iter().map(|turn| turn["recommended"].clone()).collect();
    assert_eq!(lists, json!([[], ["7"], [], ["8"]]));
}

#[test]
fn a_missing_value_in_a_table_is_no_target() {
    for missing in ["None", "nan", "NA", "NULL"] {
        let read = turns(format!("conversation_id,recommended,target\nc,7,{missing}\n"));
        assert_eq!(read, [json!({"conversation_id": "c", "recommended": ["7"]})], "{missing}");
    }
}

#[test]
fn a_bias_crs_log_has_positions_for_predictions_and_ids_for_targets() {
    let log = ",conv_id,Prediction,target_item_index\n0,5,\"[1, 0]\",7\n";
    let (read, _) = read_with(input(log), Some(&["7", "8"])).unwrap();
    assert_eq!(read, [json!({"conversation_id": "5", "recommended": ["8", "7"], "targets": ["7"]})]);
    assert!(refusal(log).contains("movie_ids.json"));
    assert!(
        read_with(input(log), Some(&["7"])).unwrap_err().to_string().contains("line 2, column Prediction: 1 is not")
    );
}

#[test]
fn an_error_gives_the_line_and_the_cause() {
    let good = "{\"conversation_id\": \"c\", \"recommended\": [7]}\n";
    for (bad, cause) in [
        (r#"{"conversation_id": "c", "recommended": [7"#, "not valid JSON: expected `,` or `]`"),
        (r#"{"conversation_id": "c"}"#, "recommended is missing"),
        (r#"{"recommended": []}"#, "conversation_id is missing"),
        (r#"{"conversation_id": "c", "recommended": "7"}"#, "recommended: this should be a list"),
        (r#"{"conversation_id": "c", "recommended": [null]}"#, "recommended: null is not an id"),
        (r#"{"conversation_id": "c", "recommended": [1.5]}"#, "recommended: 1.5 is not an id"),
        (
            r#"{"conversation_id": "c", "recommended": [], "timestamp": "1/2/2025"}"#,
            "timestamp: 1/2/2025 is not a time",
        ),
        ("[7]", "a JSON object should start here"),
    ] {
        let message = refusal(format!("{good}\n{bad}\n{good}"));
        assert!(message.starts_with("log, line 3: ") && message.contains(cause), "{message}");
    }
    assert!(refusal(format!("// exported\n{good}")).contains("line 1: this is not valid JSON"));
    assert!(refusal("conversation_id,turn,recommended\nc,1,7\nTotal,1,\n").contains("row of totals"));
    assert!(refusal("conversation_id,turn,recommended\nc,1,7\nc,2").contains("may be cut short"));
    assert!(refusal(format!("[{good}")).contains("the array is not closed"));
    assert!(refusal("conversation_id,recommended\nc,[1 2 ... 9]\n").contains("was shortened"));
    assert!(refusal("conversation_id,turn,rank,item\nc,1,1,7\nc,1,1,8\n").contains("line 3, column rank"));
    assert!(refusal("conversation_id,item_id\nc,7\n").contains("no column named rank"));
    assert!(refusal(&gzip(good.as_bytes())[..30]).contains("can't be read"));
}

#[test]
fn lines_are_counted_across_blocks() {
    let line = format!("{{\"conversation_id\": \"c\", \"recommended\": [7], \"note\": \"{}\"}}\n", "}".repeat(1 << 20));
    assert!(refusal(format!("{}oops\n", line.repeat(5))).contains("line 6"));
    assert_eq!(turns(format!("[{}]", [line.as_str(); 5].join(","))).len(), 5);
}

#[test]
fn the_receipt_counts_repeated_ids_and_unknown_items() {
    let log = "conversation_id,id,recommended,target\nc,a,7|x|y|8,z\nc,a,7,\nc,,x,\n";
    let (read, receipt) = read_with(input(log), None).unwrap();
    assert_eq!((read.len(), receipt.skipped, receipt.known_share), (2, 1, Some(0.4)));
    assert_eq!((receipt.unknown_items, receipt.unknown_examples), (2, vec!["x".into(), "y".into()]));
}

#[test]
fn a_log_with_more_items_than_one_dictionary_holds_is_read_whole() {
    let list = |turn: usize| (0..1000).map(|at| (turn * 1000 + at).to_string()).collect::<Value>();
    let line = |turn| json!({"conversation_id": "c", "recommended": list(turn)});
    let expected: Vec<Value> = (0..70).map(line).collect();
    assert_eq!(turns(expected.iter().map(|turn| format!("{turn}\n")).collect::<String>()), expected);
}

#[test]
fn each_limit_is_refused_as_too_large() {
    let turn = r#"{"conversation_id": "c", "recommended": [7, 8, 7]}"#;
    let limited = |bytes: Vec<u8>, max_bytes, limits| {
        let outcome = read_with(Input { max_bytes: Some(max_bytes), limits, ..input(bytes) }, None);
        assert!(matches!(outcome, Err(Error::TooLarge(_))), "{outcome:?}");
        outcome.unwrap_err().to_string()
    };
    let limits = Limits::default();
    assert!(limited(turn.into(), 20, limits).contains("--max-upload-bytes"));
    assert!(limited(gzip(turn.repeat(100).as_bytes()), 1000, limits).contains("--max-upload-bytes"));
    assert!(limited(turn.into(), 99, Limits { max_list_items: 2, ..limits }).contains("--max-list-items"));
    assert!(limited(turn.into(), 99, Limits { max_record_bytes: 20, ..limits }).contains("--max-record-bytes"));

    let mut padded = gzip(format!("{turn}\n").as_bytes());
    padded.extend(gzip(&[[b' '; 1023].as_slice(), b"\n"].concat().repeat(1024)).repeat(8000));
    let mut unpacked = unpack::unpack("bomb", Box::new(Cursor::new(padded)), Some(8 << 30)).unwrap();
    assert!(io::copy(&mut unpacked, &mut io::sink()).unwrap_err().to_string().contains("gzip bomb"));
}

#[test]
fn every_form_of_a_catalog_gives_the_same_counts() {
    let dialogue = json!({"movieMentions": {"7": "Up", "é": "Él"}, "respondentWorkerId": 1,
        "messages": [{"senderWorkerId": 0, "text": "@7 or @é?"}, {"senderWorkerId": 1, "text": "@7!"}]});
    let forms = [
        "item_id\tcount\né\t1\n7\t2\n",
        "movieId,movieName,nbMentions\n7,Up,2\ne\u{301},Él,1\nTotal,,3\n",
        "{\n \"7\": 2,\n \"é\": 1\n}",
        "{\"item_id\": 7, \"count\": 2}\n{\"item_id\": \"é\", \"count\": 1.0}\n",
        &dialogue.to_string(),
    ];
    for form in forms {
        let catalog = read_catalog(input(form)).unwrap();
        let counts: Vec<_> = catalog.items().iter().map(|item| (item.id.as_str(), item.count)).collect();
        assert_eq!(counts, [("7", 2.0), ("é", 1.0)], "{form}");
    }
    for (form, cause) in [
        ("id,count\na,1\na,2", "twice"),
        ("id,count\na,-1", "from 0"),
        ("id;count\na;1.234", "thousands"),
        ("{}", "no items"),
    ] {
        assert!(read_catalog(input(form)).unwrap_err().to_string().contains(cause), "{form}");
    }
}

#[test]
fn a_damaged_or_newer_chunk_is_not_read() {
    let mut bytes = Chunk::default().to_bytes();
    bytes[9] ^= 1;
    assert!(Chunk::from_bytes(&bytes).unwrap_err().to_string().contains("damaged"));
    bytes[3] += 1;
    assert!(Chunk::from_bytes(&bytes).unwrap_err().to_string().contains("upgrade"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn lists_are_read_as_serde_writes_them(
        lists in prop::collection::vec(prop::collection::vec(prop_oneof![
            (0..1_u64 << 40, 0..40).prop_map(|(number, shift)| json!(number >> shift)),
            "[ab\"'\\\\\u{0},\\]ё😀]{1,10}".prop_map(Value::from),
        ], 0..8), 1..4),
        pretty in any::<bool>(),
    ) {
        let written = lists.iter().map(|list| json!({"recommended": list, "conversation_id": "c"}));
        let text: String =
            written.map(|turn| if pretty { format!("{turn:#}\n") } else { format!("{turn}\n") }).collect();
        let read = turns(text.repeat(2));
        let expected = lists.iter().cycle().map(|list| list.iter().map(export::cell).collect::<Value>());
        prop_assert_eq!(read.len(), 2 * lists.len());
        for (turn, expected) in read.iter().zip(expected) {
            prop_assert_eq!(&turn["recommended"], &expected);
            let mut table = b"conversation_id,recommended\n".to_vec();
            evenkeel_common::table::Writer::new(&mut table, b',').row(["c", &expected.to_string()]).unwrap();
            prop_assert_eq!(&turns(table)[0]["recommended"], &expected);
        }
    }

    #[test]
    fn no_damage_to_a_log_causes_a_panic(
        at in 0..120_usize,
        damage in "[\\[\\]{}\",:'\\\\ 0-9.eё\n-]{0,3}",
        cut in 0..4_usize,
    ) {
        for log in [
            r#"{"conv_id": 12, "turn": 1e0, "recommended": [7, "a\n", "abcdefghij"], "x": {}, "targets": 8, "ts": 5}"#,
            "conversation_id,recommended,targets\nc,\"['a', \"\"b\\x41\"\", 7]\",(8)\nd,1 2 3,[]\n",
        ] {
            let at = at % log.len();
            _ = read_with(input(format!("{}{damage}{}", &log[..at], &log[(at + cut).min(log.len())..])), None);
        }
    }
}
