//! Scores, segments, mappings and titles.

use super::*;
use crate::Item;

fn lists(turns: &[Value]) -> Value {
    let id = |entry: &Value| entry.get("id").unwrap_or(entry).clone();
    turns.iter().map(|turn| turn["recommended"].as_array().unwrap().iter().map(id).collect::<Value>()).collect()
}

#[test]
fn a_table_keeps_scores_and_segments_and_reads_its_own_export() {
    let recommended = json!([{"id": "7", "score": 0.5}, {"id": "8", "score": -2.0}]);
    let expected =
        [json!({"conversation_id": "c", "turn": 1, "recommended": recommended, "segments": {"plan": "pro"}})];
    let lists = [
        "[{'id': 7, 'score': np.float32(0.5), 'seen': True}, {'id': '8', 'score': -2}]|",
        "[{'id': 7, 'score': 0.5} {'id': 8, 'score': -2}]|",
        "[(7, 0.5), ('8', -2e0)]|",
        "{8: -2, 7: 0.5}|",
        "[7, 8]|[0.5 -2.]",
    ];
    let lists =
        lists.map(|cells| format!("conv_id;turn;segments.plan;items;scores\nc;1;pro;{}", cells.replace('|', ";")));
    let rows = [
        "conv_id;turn;segments.plan;item;score\nc;1;pro;8;-2\nc;1;pro;7;0,5",
        "conv_id,turn,segments.plan,recommended,score\nc,1,pro,8,-2\nc,1,pro,7,0.5",
        "conv_id,turn,segments.plan,item,rank,score\nc,1,pro,8,2,-2\nc,1,pro,7,1,0.5",
    ];
    for form in lists.iter().map(String::as_str).chain(rows) {
        assert_eq!(turns(form), expected, "{form}");
    }
    let (reader, mut exported) = (LogReader { catalog: films(), item_order: None }, export::header(Format::Csv));
    reader.read(input(rows[0]), |chunk| export::turns(&chunk, Format::Csv).map(|row| exported.extend(row))).unwrap();
    assert_eq!(turns(exported), expected);
}

#[test]
fn a_given_order_beats_the_scores() {
    assert_eq!(lists(&turns("conv_id,item,rank,score\nc,7,1,0.1\nc,8,2,0.9")), json!([["7", "8"]]));
    assert_eq!(lists(&turns(r#"{"conv_id": 1, "items": [[7, 0.1], [8, 0.9]]}"#)), json!([["7", "8"]]));
    let beside_a_list = turns("conv_id,turn,recommended,score,title\nc,1,7|8,5,Hello");
    assert_eq!(beside_a_list[0]["recommended"], json!(["7", "8"]));
}

#[test]
fn without_ranks_or_numbers_a_time_makes_a_turn_and_anything_unclear_is_refused() {
    let read = turns("conv_id,ts,item,score\nc,1,7,1\nc,2,8,1\nc,1,9,1\nc,1,8,3\nd,1,,\n");
    assert_eq!(lists(&read), json!([["8", "7", "9"], ["8"], []]), "equal scores keep the order of their rows");
    assert!(refusal("conv_id,item,score\nc,7,2\nc,8,1\nc,7,2\n").contains("has an item twice"));
    assert!(refusal("conv_id,ts,item,score\nc,1,7,2\nc,2,8,1\n").contains("a time of its own"));
    assert!(refusal("conv_id,turn,item,score\nc,1,7,\n").contains("line 2, column score"));
}

#[test]
fn a_mapping_reaches_nested_fields_and_any_column() {
    let mapping = "conversation_id=id, recommended=out.list, item_id=film.sku, score=p, target=$.out.click, \
        user_id=who.id, segments.plan=who.plan";
    let expected = [json!({"conversation_id": "c", "recommended": [{"id": "7", "score": 0.5}], "targets": ["8"],
        "user_id": "u", "segments": {"plan": "pro"}})];
    for form in [
        r#"{"id": "c", "items": 5, "who": {"plan": "pro", "id": "u", "mail": "x"},
            "out": {"click": 8, "list": [{"id": 1, "film": {"sku": 7}, "p": 0.5}]}}"#,
        r#"{"id": "c", "who.plan": "pro", "who.id": "u", "out.click": 8, "out.list": [{"film.sku": 7, "p": 0.5}]}"#,
        "id;who.plan;who.id;out.click;out.list\nc;pro;u;8;[{'film': {'sku': 7}, 'p': 0.5}]",
    ] {
        let (read, receipt) = mapped(form, mapping).unwrap();
        assert_eq!((&read[..], receipt.warnings.len()), (&expected[..], 0), "{form}");
    }
    let (read, _) = mapped("user,id,prediction\nu,7,0.1\nu,8,0.2", "conv_id=user,item_id=id,score=prediction").unwrap();
    assert_eq!((lists(&read), &read[0]["user_id"], &read[0]["id"]), (json!([["8", "7"]]), &json!("u"), &Value::Null));
}

#[test]
fn a_wrong_or_missing_mapping_is_named() {
    let turn = r#"{"chat": {"id": 1}, "items": [7], "liked": 7}"#;
    assert!(refusal(turn).contains("fields (chat.id, items, liked), map it as conversation_id="));
    let (_, receipt) = mapped(turn, "conversation_id=chat.id,targets=likd").unwrap();
    assert_eq!(receipt.warnings, ["no turn has a value for likd; check the mapping"]);
    for (mapping, cause) in [
        ("targets=likd", "no column named likd; its columns are conv_id, items"),
        ("target", "has no `=`"),
        ("liked=target", "liked is no field of a log"),
        ("user=a,user_id=b", "mapped twice"),
    ] {
        let message = mapped("conv_id,items\nc,7", mapping).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

fn films() -> Arc<Catalog> {
    let films = [("1", "It (2017)"), ("2", "It (1990)"), ("3", "300 (2006)"), ("300", "Monsters, Inc. (2001)")];
    let films = films.into_iter().chain([("5", "(500) Days of Summer (2009)")]);
    Arc::new(Catalog::new(
        films.map(|(id, title)| Item { id: id.into(), count: 1.0, title: Some(title.into()) }).collect(),
    ))
}

#[test]
fn titles_become_ids_and_the_receipt_lists_what_was_guessed_or_not_found() {
    let log = "conv_id\titems\ttargets\nc\t(500) days of summer|IT|300|Nope (2022)\tMonsters, Inc\n\
        c\tit (1990)|300\t300\nc\t300|1\tNope\n";
    let (read, receipt) = read_against(films(), input(log), None).unwrap();
    assert_eq!(lists(&read), json!([["5", "1", "3", "Nope (2022)"], ["2", "3"], ["300", "1"]]));
    assert_eq!([&read[0]["targets"], &read[1]["targets"]], [&json!(["300"]); 2]);
    assert_eq!((receipt.matched_titles, &receipt.unknown_examples[..]), (5, &["Nope (2022)".to_owned()][..]));
    assert_eq!(
        json!(receipt.guessed_titles),
        json!([{"title": "IT", "item": "1", "item_title": "It (2017)", "uses": 1}])
    );
    assert!(
        receipt.warnings[0].contains("\"IT\" for \"It (2017)\"")
            && receipt.warnings[1].contains("33.3% of the targets")
    );

    let (read, _) = read_against(films(), Input { titles: false, ..input(log) }, None).unwrap();
    assert_eq!(lists(&read)[1], json!(["it (1990)", "300"]));
}
