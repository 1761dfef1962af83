use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn source(bytes: impl Into<Vec<u8>>) -> Source {
    Source::new("t.csv", Cursor::new(bytes.into()))
}

fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<(String, f64)>> {
    let (item, count): (Names, Names) = (&["item_id", "movie"], &["count"]);
    let table = Table::new(source(bytes), &[item, count])?;
    let (item, count) = (table.column(item)?, table.column(count)?);
    table.map(|row| row.and_then(|row| Ok((row.text(item).to_owned(), row.number(count)?)))).collect()
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_rows() {
    let clean = "item_id,count\n\"a, b\",1.5\nё,2\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let others = [
        "\u{feff}Item ID;COUNT \r\na, b;1,5\r\n\r\nё;2\r\n;\r\n",
        "Sales, by item\n\ncount\tmovie\n1.5\ta, b\n   \n2\tё",
        "```csv\nitem_id,count,\n\"a, b\",1.5,0\nё,2,1\n```\n",
        "sep=,\rcount, item_id,\r1.5, \"a, b\",\r2, ё,\r",
    ];
    for bytes in others.map(Vec::from).into_iter().chain([clean.into(), utf16]) {
        assert_eq!(read(bytes).unwrap(), [("a, b".to_owned(), 1.5), ("ё".to_owned(), 2.0)]);
    }
}

#[test]
fn quotes_that_do_not_enclose_a_cell_are_text() {
    let rows = read("item_id\tcount\n\"Crocodile\" Dundee\t1\n\"stray\t2\n12\" single\t3\n").unwrap();
    assert_eq!(rows.iter().map(|row| &row.0).collect_vec(), ["\"Crocodile\" Dundee", "\"stray", "12\" single"]);
}

fn cells(table: Result<Table>) -> Result<Vec<Vec<String>>> {
    table?.map_ok(|row| row.cells().map(str::to_owned).collect()).collect()
}

fn tsv(text: &str) -> Result<Vec<Vec<String>>> {
    cells(Table::new(Source::new("t.tsv", Cursor::new(text.to_owned())), &[&["a"]]))
}

fn open(bytes: impl AsRef<[u8]>) -> Result<Vec<Vec<String>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    cells(Table::open(file.path(), &[&["a"]]))
}

#[test]
fn stray_quotes_in_tsv_swallow_no_rows() {
    for text in [
        "a\tb\nhello there\t\"Hello there.\nsee u later\tSee you later.\nbye now\tGoodbye.\"\nthx\tThank you.\n",
        "a\tb\n\"one\t1\ntwo\"\t2\n",
        "a\tb\n1\t\"one\ntwo\"\t2\n",
        "a\tb\n\"Hello\tGoodbye.\"\n",
        "a\tb\tc\n1\t\"x\t\n2\ty\tz\"\n",
        "a\nsay \"hi\"\n\"one\ntwo\nthree\"\n",
        &format!("a\tb\n1\t\"never closed\n{}", format!("2\t{}\n", "x".repeat(50_000)).repeat(200)),
    ] {
        let plain = text.lines().skip(1).map(|line| line.split('\t').collect_vec()).collect_vec();
        assert!(tsv(text).unwrap() == plain, "{text:.80}");
    }
}

#[test]
fn quoted_cells_in_tsv_may_hold_line_breaks_and_tabs() {
    let rows = tsv("a\tb\n\"x\ny\"\t\"say \"\"hi\"\"\"\n1\t\"x\ty\"\n2\t\"if x:\n\ty\nz\"\n").unwrap();
    assert_eq!(rows, [["x\ny", "say \"hi\""], ["1", "x\ty"], ["2", "if x:\n\ty\nz"]]);
    assert_eq!(open("a\n\"x\ny\"\n").unwrap(), [["x\ny"]]);
}

#[test]
fn a_quote_that_may_hide_rows_is_refused_with_its_line() {
    for text in ["a\tb\n0\tw\n1\t\"x\n2\ty\n3\n4\ty\n5\tz\"\n", "a\tb\tc\n0\tw\n1\t\"x\n2\ty\"\n", "a\nw\n\"x\ny\"\n"] {
        assert!(tsv(text).unwrap_err().to_string().contains("line 3: a quote opens here"), "{text}");
    }
}

#[test]
fn json_lines_are_a_table_of_all_their_fields() {
    let lines =
        [r#"{"a": "'=x \ud83d", "n": 1.50}"#, "", r#"{"in": {"x": null, "y": [1]}, "a": 12345678901234567890123}"#];
    let rows = open(lines.join("\r\n")).unwrap();
    assert_eq!(rows, [["'=x \u{fffd}", "1.50", "", ""], ["12345678901234567890123", "", "", "[1]"]]);
    assert_eq!(open("```json\n{\"a\": 1}\n```\n").unwrap(), [["1"]]);
    for (text, message) in [
        ("{\"a\": 1}\n{\"b\": 2}", "line 2: a is missing"),
        ("{\"a\": 1}\n{\"a\": ", "line 2: the JSON breaks"),
        ("// scores\n{\"a\": 1}", "line 1: the JSON breaks"),
        ("{\"b\": 1}", "no field named a"),
        ("[\n {\"a\": 1}]", "line 1: this is a JSON array"),
    ] {
        assert!(open(text).unwrap_err().to_string().contains(message), "{text}");
    }
}

#[test]
fn binary_formats_are_named() {
    for (head, name) in
        [(&b"PAR1\x15\x04\n\xff"[..], "Parquet"), (b"PK\x03\x04\x14\0", "xlsx"), (b"\x1f\x8b\x08", "gzip")]
    {
        assert!(open(head).unwrap_err().to_string().contains(name));
        assert!(Lines::new(source(head)).next().unwrap().unwrap_err().to_string().contains(name));
    }
    assert_eq!(open("PAR1,a\n1,2\n").unwrap(), [["1", "2"]]);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let message = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert!(message(b"item_id,count\n\"a\r\nb\",1\r\nc,many\n").contains("line 4, column count: many is not a number"));
    assert!(message(b"item_id,count\na,b,1\n").contains("line 2: the row has 3 cells"));
    assert!(message(b"item_id,count\n\xe9,1\n").contains("line 2: this is not UTF-8"));
    assert!(message(b"item_id,total\na,1\n").contains("no column named count"));
    assert!(message(b"\n").contains("is empty"));
    assert!(matches!(read(vec![b'a'; MAX_RECORD + 1]), Err(Error::TooLarge(_))));
}

#[test]
fn columns_with_like_names_are_told_apart() {
    let table = Table::new(source("chrF++,chrF,Share,share\n"), &[&["chrf"]]).unwrap();
    assert_eq!(["chrf", "chrf++", "share"].map(|name| table.optional(&[name])), [Some(1), Some(0), Some(3)]);
}

#[test]
fn numbers_are_read_unless_ambiguous() {
    for (text, number) in [("0,125", 0.125), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u{a0}234", 1234.0)] {
        assert_eq!(number::parse(text, false), Ok(number));
    }
    assert_eq!(number::parse("1,250", true), Ok(1.25));
    for text in ["1,250", "NaN", "inf", "", "1,2,3"] {
        assert!(number::parse(text, false).is_err(), "{text}");
    }
}

#[test]
fn lines_keep_empty_ones_and_lose_their_ends() {
    let lines: Vec<_> = Lines::new(source("\u{feff}a\r\n\r\n b \rc\n\nd")).try_collect().unwrap();
    assert_eq!(lines, ["a", "", " b ", "c", "", "d"]);
}

#[test]
fn formulas_are_written_as_text() {
    let mut bytes = Vec::new();
    Writer::new(&mut bytes, b',').row(["=1+1", "-0.5", "@cmd", "-1+1", "plain"]).unwrap();
    assert_eq!(bytes, b"'=1+1,-0.5,'@cmd,'-1+1,plain\n");
}

#[test]
fn a_negative_number_with_a_decimal_comma_stays_a_number() {
    let mut bytes = Vec::new();
    Writer::new(&mut bytes, b';').row(["-0,5", "-1,250"]).unwrap();
    assert_eq!(bytes, b"-0,5;-1,250\n");
}

#[test]
fn a_closed_pipe_cancels_the_writing() {
    let (reader, pipe) = std::io::pipe().unwrap();
    drop(reader);
    let mut writer = Writer::new(pipe, b',');
    assert!(matches!(writer.row(["x".repeat(1 << 20)]), Err(Error::Cancelled)));
    assert!(matches!(writer.row(["x"]).and_then(|()| writer.flush()), Err(Error::Cancelled)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_is_read_back(
        rows in prop::collection::vec(["'{0,2}[x@=-][a1ё ,;\t\"\r\n]{0,8}", "['@1a ,;\t\"\r\n-]{0,8}"], 0..6),
        separator in prop::sample::select(&SEPARATORS[..]),
    ) {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, separator);
        writer.row(["a", "b"]).unwrap();
        rows.iter().for_each(|row| writer.row(row).unwrap());
        drop(writer);
        let table = Table::new(source(bytes), &[&["a"], &["b"]]).unwrap();
        let read = table.map(|row| row.unwrap().cells().map(str::to_owned).collect_vec()).collect_vec();
        prop_assert_eq!(read, rows);
    }

    #[test]
    fn no_bytes_cause_a_panic(bytes in prop::collection::vec(prop::sample::select(&b"a,\" \r\n\xd1\x91"[..]), 0..40)) {
        let _ = read([b"item_id,count\n", &bytes[..]].concat());
    }

    #[test]
    fn unquoted_tsv_keeps_every_row(rows in prop::collection::vec(["x[a\"]{0,2}", "\"?a[a \"]{0,3}"], 0..8)) {
        let text = rows.iter().map(|row| format!("{}\n", row.join("\t"))).join("");
        prop_assert_eq!(tsv(&format!("a\tb\n{text}")).unwrap().len(), rows.len());
    }
}
