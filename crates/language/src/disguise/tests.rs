use proptest::prelude::*;

use super::*;

fn plain(text: &str) -> String {
    Reading::new(text, &Expected::default()).view(Respelling::Everything, |_| true).text
}

fn assert_read(cases: &[(&str, &str)]) {
    let wrong: Vec<_> =
        cases.iter().map(|&(text, right)| (plain(text), right)).filter(|(read, right)| read != right).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn look_alikes_marks_and_invisible_characters() {
    assert_read(&[
        ("ну ты и мyдaк", "ну ты и мудак"),
        ("cпaсибо за помощь", "спасибо за помощь"),
        ("you іdіоt", "you idiot"),
        ("you mοrοn", "you moron"),
        ("you id\u{200b}iot", "you idiot"),
        ("ты тупои\u{306}", "ты тупой"),
        ("ｓｔｕｐｉｄ 𝐢𝐝𝐢𝐨𝐭", "stupid idiot"),
        ("🚀🚀shit🚀, we missed it", "🚀🚀 shit 🚀, we missed it"),
    ]);
}

#[test]
fn digits_and_symbols() {
    assert_read(&[
        ("this is bull5h1t", "this is bullshit"),
        ("what an 1d10t", "what an idiot"),
        ("a c0w4rd and a trrraitor", "a coward and a traitor"),
        ("$tupid b!tch!", "stupid bitch!"),
        ("kiss my a$$", "kiss my ass"),
        ("f**k this sh*t", "fuck this shit"),
        ("ты д0лб0еб", "ты долбоеб"),
        ("это п*здец", "это пиздец"),
    ]);
}

#[test]
fn markup_inside_a_word() {
    assert_read(&[
        ("what a cl||o||wn, you ba__sta__rd", "what a clown, you bastard"),
        ("a du<u>m</u>b i&#x64;iot", "a dumb idiot"),
        ("so stu§apid, su&9ch a d[b]i[/b]ck", "so stupid, such a dick"),
        ("ты ту~~пи~~ца", "ты тупица"),
        ("rock&roll in my_long_name, R&D", "rock&roll in my_long_name, R&D"),
        ("a<you moron>b", "a<you moron>b"),
    ]);
    let text = "you lo<b>s</b>er!";
    assert_eq!(&text[Reading::new(text, &Expected::default()).words[1].source.clone()], "lo<b>s</b>er");
}

#[test]
fn flag_letters_bracketed_letters_and_junk() {
    assert_read(&[
        ("so 🇩 🇺 🇲 🇧", "so dumb"),
        ("so ⒟⒰⒨⒝", "so dumb"),
        ("go 🇸🇪 go", "go 🇸🇪 go"),
        ("you are a zbitchz", "you are a bitch"),
        ("sell it for scrap", "sell it for scrap"),
    ]);
}

#[test]
fn a_word_that_an_id_spells_by_chance_is_not_shown_but_a_readable_one_is() {
    assert!(!plain("ticket 9x-d1ck-77qz").contains("ck-"));
    for (text, word) in [("9x-b1tches-77qz", "bitches"), ("sh1t-a55-b1tch", "shit"), ("a.io/x7-shit-q9", "shit")] {
        assert!(plain(text).contains(word), "{text}");
    }
}

#[test]
fn a_foreign_text_keeps_its_words_but_not_its_disguises() {
    let foreign = ["aku suka makan nasi goreng", "quero trocar o meu pedido de ontem", "今日はiPhoneを買う🎉"];
    assert_read(&foreign.map(|text| (text, text)));
    assert_read(&[("eres un idi||o||ta y lo sаbes muy bien", "eres un idiota y lo sabes muy bien")]);
}

#[test]
fn spaces_and_repeats() {
    assert_read(&[
        ("ты м у д а к", "ты мудак"),
        ("f.u.c.k off", "fuck off"),
        ("y o u a r e a n i d i o t", "you are an idiot"),
        ("you idi ot", "you idiot"),
        ("тыпростомудак", "ты просто мудак"),
        ("shutupyoumoron", "shut up you moron"),
        ("stuuuupid", "stupid"),
        ("ты дуууурак", "ты дурак"),
    ]);
}

#[test]
fn a_run_of_any_length_is_read() {
    let meant = ["fuck you"; 300].join(" ");
    for written in ["fuckyou", "f u c k y o u ", "f*cky0u"] {
        assert_eq!(plain(written.repeat(300).trim_end()), meant, "{written}");
    }
    assert_eq!(plain(&format!("st{}pid", "u".repeat(3000))), "stupid");
}

#[test]
fn reading_stops_inside_a_run() {
    let checks = std::cell::Cell::new(0);
    let check = || {
        checks.set(checks.get() + 1);
        if checks.get() > 100 { Err(evenkeel_common::Error::DeadlinePassed) } else { Ok(()) }
    };
    assert!(Reading::checked(&"fuckyou".repeat(300), &Expected::default(), &check).is_err());
    assert!(checks.get() < 110, "{checks:?}");
}

#[test]
fn russian_in_latin_letters() {
    assert_read(&[
        ("idi nahui", "иди нахуй"),
        ("cyka blyat", "сука блять"),
        ("privet, kak dela", "привет, как дела"),
        ("ты полный mudak", "ты полный мудак"),
    ]);
}

#[test]
fn innocent_words_numbers_and_names_stay() {
    let texts = [
        "Я подстрахую, но у ансамбля нет ни рубля",
        "Командир выдал мандаты после чаепитий",
        "Заштрихуй барсука и принеси скипидар",
        "Купил на eBay роутер Huawei E6878, открыл troubleshooting",
        "push it to main, the pen is on the desk",
        "The assessor left her cocktail by the analog cockpit display",
        "Invoice 7175, room 8008, total 4550, a Galaxy A55 in 45s or 100ms at 50ft",
        "Mrs Cockburn and Ashita are in room 4 with Hui Zhang",
        "u r a star, it's 2*3 on the 1st at 5am",
        "Мой ёжик ещё живой",
    ];
    assert_read(&texts.map(|text| (text, text)));
}

#[test]
fn casual_spelling_can_be_left_alone() {
    let reading = Reading::new("sooo sleeepy in thestates, you stup1d", &Expected::default());
    assert_eq!(reading.view(Respelling::OnlyDisguises, |_| true).text, "sooo sleeepy in thestates, you stupid");
    assert!(reading.view(Respelling::Everything, |_| true).text.contains(" in the states, you stupid"));
}

#[test]
fn words_keep_their_places_in_the_original() {
    let text = "🚀ты м у д а к, тыпростомудак";
    let reading = Reading::new(text, &Expected::default());
    let sources: Vec<&str> = reading.words.iter().map(|word| &text[word.source.clone()]).collect();
    assert_eq!(sources, ["ты", "м у д а к", "ты", "просто", "мудак"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_has_ordered_words_and_a_view(text in "([aksuхуйёİ015 $@*!.'\u{200b}\u{306}🚀]|ass|\\PC){0,40}") {
        let reading = Reading::new(&text, &Expected::default());
        prop_assert!(reading.words.is_sorted_by(|a, b| a.source.end <= b.source.start));
        let view = reading.view(Respelling::Everything, |_| true);
        for (word, (_, shown)) in reading.words.iter().zip(&view.words) {
            prop_assert!(text.get(word.source.clone()).is_some_and(|source| !source.is_empty()));
            prop_assert_eq!(&view.text[shown.clone()], &word.plain);
        }
    }
}
