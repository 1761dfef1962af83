//! On files that `tests/fixtures/recsys/parquet/write.py` wrote.

use ::parquet::data_type::Int32Type;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;

use super::*;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/fixtures/recsys/parquet/{name}.parquet"))
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

#[test]
fn every_layout_gives_the_same_turns_from_a_file_or_a_stream() {
    let time = "2025-01-31T00:00:00Z";
    let expected = [
        json!({"conversation_id": "c", "turn": 1, "recommended": [{"id": "7", "score": 0.5}, {"id": "8", "score": 0.25}],
            "targets": ["8", "9"], "timestamp": time, "user_id": "5", "segments": {"plan": "pro"}}),
        json!({"conversation_id": "c", "turn": 2, "recommended": [], "user_id": "5"}),
        json!({"conversation_id": "é", "turn": 1, "recommended": [{"id": "8", "score": 2.0}], "timestamp": time}),
    ];
    for name in ["log-lists", "log-entries", "log-spark", "log-text", "log-rows"] {
        assert_eq!(read_with(Input::file(&path(name)).unwrap(), None).unwrap().0, expected, "{name}");
        assert_eq!(turns(gzip(&bytes(name))), expected, "{name}");
    }
    let mapping = "conversation_id=session.key,recommended=answer.list";
    assert_eq!(mapped(bytes("nested"), &format!("{mapping},item_id=sku")).unwrap().0, expected);
    assert!(mapped(bytes("nested"), mapping).unwrap_err().to_string().contains("fields (sku, score) as item_id="));
    assert!(refusal(bytes("nested")).contains("session.key, answer.list"));
}

#[test]
fn uuids_and_unsigned_ids_keep_their_usual_spelling() {
    let expected = json!({"conversation_id": "123e4567-e89b-12d3-a456-426614174000",
        "recommended": ["18446744073709551615", "7"], "segments": {"segment": "true"}});
    assert_eq!(turns(bytes("wide-ids")), [expected]);
}

#[test]
fn a_catalog_may_be_parquet() {
    let catalog = read_catalog(input(bytes("catalog"))).unwrap();
    assert_eq!(json!(catalog.items()), json!([{"id": "7", "count": 3.0, "title": "Up"}, {"id": "8", "count": 2.0}]));
}

#[test]
fn an_error_names_the_row_or_the_cause() {
    assert!(refusal(bytes("null-item")).contains("row 2, column recommended: null is not an id"));
    assert!(refusal(bytes("brotli")).contains("compressed with BROTLI; save it with snappy"));
    assert!(refusal(&bytes("log-lists")[..500]).contains("may be cut short"));
    let nested = mapped(bytes("log-lists"), "recommended=unread").unwrap_err().to_string();
    assert!(nested.contains("column unread: the list holds other lists"), "{nested}");
}

/// Turn `n` has the list `n % 3, .., 0`, in the oldest layout of a list and in small pages.
fn long_log(count: i32) -> Vec<u8> {
    let schema = parse_message_type("message log { required int32 conv_id; repeated int32 items; }").unwrap();
    let pages = WriterProperties::builder().set_data_page_row_count_limit(1000).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), pages.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let (items, repetition): (Vec<_>, Vec<_>) =
        (0..count).flat_map(|n| (0..=n % 3).rev().map(move |item| (item, i16::from(item < n % 3)))).unzip();
    let definition = vec![1; items.len()];
    for (values, levels) in [(vec![1; count as usize], None), (items, Some((&definition[..], &repetition[..])))] {
        let (mut column, (definition, repetition)) = (group.next_column().unwrap().unwrap(), levels.unzip());
        column.typed::<Int32Type>().write_batch(&values, definition, repetition).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn lists_stay_whole_across_pages_and_batches_and_within_the_limits() {
    let file = long_log(20_000);
    let lists = [json!(["0"]), json!(["1", "0"]), json!(["2", "1", "0"])];
    let read = turns(file.clone());
    assert!(read.iter().map(|turn| &turn["recommended"]).eq(lists.iter().cycle().take(20_000)));

    let short = Limits { max_list_items: 2, ..Limits::default() };
    for (max_bytes, limits, cause) in [(None, short, "row 3, column items"), (Some(50_000), Limits::default(), "50000")]
    {
        assert!(file.len() < 50_000, "only its values are over the limit");
        let refusal = read_with(Input { max_bytes, limits, ..input(file.clone()) }, None).unwrap_err();
        assert!(matches!(&refusal, Error::TooLarge(message) if message.contains(cause)), "{refusal}");
    }
}

#[test]
fn a_schema_of_any_depth_is_refused_and_does_not_overflow_the_stack() {
    for depth in [100_u32, 9_000, 1_000_000] {
        let count = [depth + 1, (depth + 1) >> 7, (depth + 1) >> 14].map(|bits| bits as u8 & 0x7f);
        let mut footer = vec![0x15, 2, 0x19, 0xfc, count[0] | 0x80, count[1] | 0x80, count[2]];
        // Groups named `a` with one field each, an integer, and no rows.
        footer.extend(b"\x35\x00\x18\x01a\x15\x02\x00".repeat(depth as usize));
        footer.extend(b"\x15\x02\x25\x00\x18\x01a\x00\x16\x00\x19\x0c\x00");
        let message = refusal([&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat());
        assert!(message.contains("over 64 levels"), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damage_is_the_fault_of_the_file_and_not_of_the_server(at in 4..10_000_usize, byte in any::<u8>()) {
        for name in ["log-spark", "log-text", "log-rows", "log-lists"] {
            let mut file = bytes(name);
            let at = at % file.len();
            file[at] = byte;
            let outcome = read_with(input(file), None);
            prop_assert!(!matches!(outcome, Err(Error::Internal(_))), "{name}: {outcome:?}");
        }
    }
}
