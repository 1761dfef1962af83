use evenkeel_common::text;
use evenkeel_engine::inference::TokenScores;
use evenkeel_language::{LanguageChoice, Letters};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(text: &str) -> String {
    find_by_rules(text, LanguageChoice::Auto.resolve(text)).iter().map(|entity| &entity.normalized).join(" | ")
}

/// Each line is what the texts after it should be read as.
fn assert_read(cases: &[(&str, &[&str])]) {
    let all = cases.iter().flat_map(|(expected, texts)| texts.iter().map(move |text| (text, read(text), expected)));
    let wrong = all.filter(|(_, found, expected)| found != **expected).collect_vec();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn dates_are_one_however_written() {
    assert_read(&[
        (
            "--03-04",
            &[
                "4th of March",
                "the fourth of march",
                "March 4",
                "Mar. 4th",
                "4 марта",
                "четвёртого марта",
                "4-го марта",
            ],
        ),
        (
            "2021-03-21",
            &["March twenty-first, 2021", "2021-03-21", "3/21/2021", "21.03.2021", "двадцать первое марта 2021 года"],
        ),
        (
            "next tuesday",
            &["next Tuesday", "Tuesday next week", "в следующий вторник", "во вторник на следующей неделе"],
        ),
        ("this month, day 2", &["the 2nd of this month", "второго числа этого месяца"]),
        ("day after tomorrow", &["the day after tomorrow", "послезавтра"]),
        ("1999", &["in 1999", "в 1999 году", "в тысяча девятьсот девяносто девятом году"]),
        ("2 | --03-07", &["a table for 2 March 7th"]),
        ("--03-04 | 4", &["4th of March, 4 people"]),
        ("--05", &["in May", "в мае"]),
    ]);
}

#[test]
fn times_are_one_however_written() {
    assert_read(&[
        (
            "13:30",
            &[
                "1:30 pm",
                "1.30 P.M.",
                "13:30",
                "half past one in the afternoon",
                "one thirty pm",
                "в половине второго дня",
                "полвторого дня",
            ],
        ),
        (
            "19:00",
            &[
                "7pm",
                "seven o'clock in the evening",
                "evening 7",
                "в 7 вечера",
                "в семь часов вечера",
                "вечером в семь",
                "в 19 часов",
            ],
        ),
        ("11:45", &["a quarter to twelve", "11:45 am", "без четверти двенадцать", "без пятнадцати 12"]),
        ("04:10", &["ten past four", "десять минут пятого", "в 4 часа 10 минут"]),
        ("00:00", &["midnight", "12 am", "в 12 ночи"]),
        ("13:00", &["в час дня"]),
        ("17:00 | 19:00", &["from 5 to 7 pm"]),
    ]);
}

#[test]
fn amounts_are_one_however_written() {
    assert_read(&[
        (
            "1570.5 USD",
            &["is$1,570.50", "one thousand five hundred and seventy dollars and fifty cents", "1 570,5 доллара"],
        ),
        (
            "2500000 RUB",
            &[
                "2.5 million rubles",
                "2,5 млн руб.",
                "два миллиона пятьсот тысяч рублей",
                "два с половиной миллиона рублей",
            ],
        ),
        (
            "90 minutes",
            &["90 min", "for an hour and a half", "1 hour 30 minutes", "one and a half hours", "полтора часа"],
        ),
        ("30 minutes", &["half an hour", "полчаса"]),
        ("14 days", &["two weeks", "a 14-day trip", "две недели"]),
        ("3 nights", &["3 nights", "на три ночи"]),
        ("30 seconds", &["thirty seconds", "a 30 second clip"]),
        ("25%", &["25%", "twenty-five per cent", "двадцати пяти процентов"]),
        ("22nd", &["22nd floor", "the twenty second floor", "двадцать второй этаж", "22-й этаж"]),
        ("-5", &["it is -5 outside", "минус пять"]),
        ("5 | 7", &["pages 5-7"]),
        ("4154671400", &["call 415-467-1400"]),
        ("4276123412341234567", &["card 4276123412341234567"]),
    ]);
}

#[test]
fn ordinary_words_are_no_entities() {
    let texts = [
        "May I sit in the sun?",
        "I am fine",
        "that one is a nice one.",
        "Good morning",
        "wait a second",
        "Доброе утро",
        "окружающая среда",
        "на4али",
    ];
    assert_read(&[("", &texts)]);
}

#[test]
fn values_are_the_same_exactly_where_a_reader_finds_them_so() {
    let (mut kind, mut wrong) = ("", Vec::new());
    for line in include_str!("pairs.txt").lines() {
        kind = line.strip_prefix("## ").unwrap_or(kind);
        let pair = |sign, same| line.split_once(sign).filter(|_| !line.starts_with('#')).map(|texts| (texts, same));
        let Some(((a, b), same)) = pair(" == ", true).or(pair(" != ", false)) else { continue };
        let language = kind.split_once('@').map_or(Letters::count(a).language(), |(_, code)| code.parse().unwrap());
        if [(a, b), (b, a)].iter().any(|(a, b)| (compare_by_rules(a, b, language).overlap == 1.0) != same) {
            let [a, b] = [a, b].map(|text| apply_rules(text, language).into_iter().map(|it| it.normalized).join(" | "));
            wrong.push(format!("{kind}: {line}: [{a}] and [{b}]"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_kind_has_a_readable_form() {
    assert_read(&[
        ("0.005 g", &["5 mg", "5 мг"]),
        ("at least 3", &["at least 3", "3 or more", "не менее трёх"]),
        ("in 2 days", &["in 48 hours", "через два дня"]),
        ("-40 USD", &["-$40", "минус 40 долларов"]),
        ("12A", &["seat 12A", "место 12а"]),
        ("example.com/Docs", &["see https://www.Example.com/Docs/."]),
    ]);
}

#[test]
fn each_mention_of_what_is_lost_is_reported() {
    let source = "ask Anna, as Anna knows, or anna";
    let comparison = compare_tagged(source, "ask her");
    assert_eq!(comparison.lost().iter().map(|it| it.range.start).collect_vec(), [4, 13, 28]);
}

#[test]
fn a_name_and_a_code_in_the_same_words_are_one_entity() {
    assert_eq!(compare_tagged("take UA123 to 5 Main Street", "take UA 123 to 5 Main St").overlap, 1.0);
    assert_eq!(compare_tagged("дом на Улице Ленина", "дом на Ул. Ленина").overlap, 1.0);
}

#[test]
fn long_runs_of_anything_take_linear_time() {
    for piece in ["1 ", "one ", "a.", "a@", "1a", "1-", "A-1", "5 km ", "x dot ", "1,", "(", "at ", "1 000 "] {
        let text = piece.repeat(2_000);
        assert_eq!(compare_by_rules(&text, &text, Language::english()).overlap, 1.0, "{piece}");
    }
}

/// Compares two texts whose capitalized words are tagged as names.
fn compare_tagged(source: &str, rewrite: &str) -> Comparison {
    let found = [source, rewrite].map(|text| {
        let token = |range: Range<usize>| {
            let capital = text[range.clone()].starts_with(char::is_uppercase);
            TokenScores { range, starts_word: true, logits: vec![0.5, f32::from(capital)] }
        };
        let names = decode(text, &["O".into(), "I-LOC".into()], &text::words(text).map(token).collect_vec());
        let mut found = apply_rules(text, LanguageChoice::Auto.resolve(text));
        add_names(&mut found, names);
        found
    });
    Comparison::new([source, rewrite], found, || Ok::<_, ()>(())).unwrap()
}

#[test]
fn nothing_is_lost_to_case_inflection_or_abbreviation() {
    for (source, rewrite) in [
        ("Пётр Ковалёв живёт в Казани", "Казань стала домом для Петра Ковалева"),
        ("звонил Павел из Нижнего Новгорода", "в Нижнем Новгороде ждут звонка Павла"),
        ("это Артём Толстой и Мария", "с Артёмом Толстым и Марией"),
        ("fly to San Francisco", "fly to san francisco"),
        ("to NYC from Atlanta, GA", "to New York City from Atlanta, Georgia"),
        ("leave at 6:40 pm", "leave at 6:40"),
        ("it has 0 stops", "it has no stops"),
        ("from march 6th to march 10th", "from march 6-10"),
        ("at 100 Park Boulevard in San Fran", "at 100 Park Blvd in san francisco"),
        ("call +1 917-409-0800 at 2 pm in the afternoon", "call (917) 409-0800 at 2:00pm"),
    ] {
        let comparison = compare_tagged(source, rewrite);
        assert!(comparison.overlap == 1.0 && comparison.share > 0.0, "{comparison:#?}");
    }
}

#[test]
fn lost_and_added_entities_are_reported() {
    let source = "to Oakland at 6:40 am for 2";
    let comparison = compare_tagged(source, "to Oakland at 6:40 pm");
    assert_eq!(comparison.lost().iter().map(|it| &source[it.range.clone()]).collect_vec(), ["6:40 am", "2"]);
    assert_eq!(comparison.added()[0].normalized, "18:40");
    assert_eq!((comparison.overlap, comparison.share), (0.25, 9.0 / 14.0));
    assert_eq!(compare_tagged("no names", "none").overlap, 1.0);
}

#[test]
fn a_word_of_endless_endings_takes_linear_time() {
    assert!(missing_capitalized("это Ура", &format!("ур{}", "а".repeat(500_000))).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]
    #[test]
    fn any_text_gives_entities_in_order_that_match_themselves(
        text in "(([0-9]{1,5}|[:.,/$%+<'°²½٣-]|one|oh|zero|double|quarter|kg|m|h|A|in|ago|at least|or more|between|a\\.com|от|до|г|двух|twenty|second|million|half|past|to|May|pm|and|a|пол|ПОЛчаса|без|час|дня|тысяч|пятого|İ|🚀) ?){0,12}",
    ) {
        let comparison = compare_by_rules(&text, &text, LanguageChoice::Auto.resolve(&text));
        prop_assert_eq!(comparison.overlap, 1.0);
        prop_assert!(comparison.source.iter().all(|entity| text.get(entity.range.clone()).is_some()));
        prop_assert!(comparison.source.is_sorted_by(|a, b| a.range.end <= b.range.start));
    }
}
