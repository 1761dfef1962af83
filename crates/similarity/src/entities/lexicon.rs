//! The English and Russian words for numbers, dates, times and money, as symbols that one grammar reads.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symbol {
    Number(f64),
    Ordinal(f64),
    /// Thousand, million or billion, which multiplies the number before it.
    Scale(f64),
    /// Digits that are no quantity, such as a phone number.
    Code,
    Clock(u32, u32),
    /// Year, month and day in digits.
    Date(u32, u32, u32),
    Month(u32),
    Weekday(&'static str),
    /// A day named from today.
    Day(&'static str),
    Shift(&'static str),
    Unit(Unit),
    Part(Part),
    Currency(&'static str),
    Cents,
    Percent,
    Minus,
    Half,
    Quarter,
    OClock,
    /// `half past one`.
    Past,
    /// `a quarter to one`.
    To,
    /// `без четверти час`.
    Without,
    /// `через час`, `the day after tomorrow`.
    After,
    Before,
    /// A preposition that times and dates follow.
    At,
    Of,
    The,
    A,
    And,
    Comma,
    Dash,
    /// Any other punctuation.
    Stop,
    /// Any other word.
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Night,
    Weekend,
    Week,
    Month,
    Year,
}

/// A part of the day.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Am,
    Pm,
    Morning,
    Afternoon,
    Evening,
    Night,
}

// Each entry lists words, parted by spaces. `stem/a,b` is the stem with each ending, and `stem*` is a Russian adjective.

const ADJECTIVE_ENDINGS: &str = "ый,ий,ой,ей,ая,яя,ое,ее,ые,ие,ого,его,ому,ему,ым,им,ом,ем,ую,ых,их,ыми,ими";

const MONTHS: [&str; 12] = [
    "january jan январ/ь,я,ю,ем,е янв",
    "february feb феврал/ь,я,ю,ем,е фев февр",
    "march mar март/,а,у,ом,е",
    "april apr апрел/ь,я,ю,ем,е апр",
    "may ма/й,я,ю,ем,е",
    "june jun июн/ь,я,ю,ем,е",
    "july jul июл/ь,я,ю,ем,е",
    "august aug август/,а,у,ом,е авг",
    "september sep sept сентябр/ь,я,ю,ем,е сен сент",
    "october oct октябр/ь,я,ю,ем,е окт",
    "november nov ноябр/ь,я,ю,ем,е нояб",
    "december dec декабр/ь,я,ю,ем,е дек",
];

/// A value, its cardinal and its ordinal. `text2num` reads English numerals, but has no Russian.
const RUSSIAN_NUMERALS: &[(f64, &str, &str)] = &[
    (0.0, "нол/ь,я,ю нул/ь,я,ю", "нулев*"),
    (1.0, "один одн/а,о,ого,ому,им,ом,ой,у", "перв*"),
    (1.5, "полтор/а,ы полутора", ""),
    (2.0, "дв/а,е,ух,ум,умя,ое,оих,оим вдвоем", "втор*"),
    (3.0, "тр/и,ех,ем,емя,ое,оих,оим втроем", "трет/ий,ья,ье,ьи,ьего,ьему,ьим,ьем,ьей,ью,ьих"),
    (4.0, "четыр/е,ех,ем,ьмя четвер/о,ых,ым вчетвером", "четверт*"),
    (5.0, "пят/ь,и,ью,еро,ерых", "пят*"),
    (6.0, "шест/ь,и,ью,еро,ерых", "шест*"),
    (7.0, "сем/ь,и,еро,ерых", "седьм*"),
    (8.0, "восем/ь,ью восьм/и,ью", "восьм*"),
    (9.0, "девят/ь,и,ью", "девят*"),
    (10.0, "десят/ь,и,ью", "десят*"),
    (11.0, "одиннадцат/ь,и,ью", "одиннадцат*"),
    (12.0, "двенадцат/ь,и,ью", "двенадцат*"),
    (13.0, "тринадцат/ь,и,ью", "тринадцат*"),
    (14.0, "четырнадцат/ь,и,ью", "четырнадцат*"),
    (15.0, "пятнадцат/ь,и,ью", "пятнадцат*"),
    (16.0, "шестнадцат/ь,и,ью", "шестнадцат*"),
    (17.0, "семнадцат/ь,и,ью", "семнадцат*"),
    (18.0, "восемнадцат/ь,и,ью", "восемнадцат*"),
    (19.0, "девятнадцат/ь,и,ью", "девятнадцат*"),
    (20.0, "двадцат/ь,и,ью", "двадцат*"),
    (30.0, "тридцат/ь,и,ью", "тридцат*"),
    (40.0, "сорок/,а", "сороков*"),
    (50.0, "пятьдесят пятидесяти пятьюдесятью", "пятидесят*"),
    (60.0, "шестьдесят шестидесяти шестьюдесятью", "шестидесят*"),
    (70.0, "семьдесят семидесяти семьюдесятью", "семидесят*"),
    (80.0, "восемьдесят восьмидесяти восьмьюдесятью", "восьмидесят*"),
    (90.0, "девяност/о,а", "девяност*"),
    (100.0, "ст/о,а", "сот*"),
    (200.0, "двести двухсот двумстам двухстах двумястами", "двухсот*"),
    (300.0, "триста трехсот тремстам трехстах тремястами", "трехсот*"),
    (400.0, "четыреста четырехсот четыремстам четырехстах четырьмястами", "четырехсот*"),
    (500.0, "пятьсот пяти/сот,стам,стах пятьюстами", "пятисот*"),
    (600.0, "шестьсот шести/сот,стам,стах шестьюстами", "шестисот*"),
    (700.0, "семьсот семи/сот,стам,стах семьюстами", "семисот*"),
    (800.0, "восемьсот восьми/сот,стам,стах восьмьюстами", "восьмисот*"),
    (900.0, "девятьсот девяти/сот,стам,стах девятьюстами", "девятисот*"),
];

const WORDS: &[(Symbol, &str)] = &[
    (Symbol::Scale(1e3), "тысяч/,а,и,е,у,ей,ам,ах,ами тыс тыщ/,а,и,у"),
    (Symbol::Scale(1e6), "миллион/,а,у,ом,е,ов,ам,ах,ами млн mln"),
    (Symbol::Scale(1e9), "миллиард/,а,у,ом,е,ов,ам,ах,ами млрд bn"),
    (Symbol::Number(12.0), "dozen дюжин/а,у,ы"),
    (Symbol::Clock(12, 0), "noon midday полдень полудн/я,ю"),
    (Symbol::Clock(0, 0), "midnight полночь полуночи"),
    (Symbol::Weekday("monday"), "monday/,s mon понедельник/,а,у,ом,е,ам пн"),
    (Symbol::Weekday("tuesday"), "tuesday/,s tue tues вторник/,а,у,ом,е,ам вт"),
    (Symbol::Weekday("wednesday"), "wednesday/,s wed weds сред/а,ы,е,у,ой,ам ср"),
    (Symbol::Weekday("thursday"), "thursday/,s thu thur thurs четверг/,а,у,ом,е,ам чт"),
    (Symbol::Weekday("friday"), "friday/,s fri пятниц/а,ы,е,у,ей,ам пт"),
    (Symbol::Weekday("saturday"), "saturday/,s sat суббот/а,ы,е,у,ой,ам сб"),
    (Symbol::Weekday("sunday"), "sunday/,s sun воскресень/е,я,ю,ем,ям вс"),
    (Symbol::Day("today"), "today/,'s tonight/,'s сегодня"),
    (Symbol::Day("tomorrow"), "tomorrow/,'s tmrw завтра"),
    (Symbol::Day("yesterday"), "yesterday/,'s вчера"),
    (Symbol::Day("day after tomorrow"), "послезавтра"),
    (Symbol::Day("day before yesterday"), "позавчера"),
    (Symbol::Shift("this"), "this current эт/от,а,у,и,ого,ом,ой,ому,их текущ* нынешн*"),
    (Symbol::Shift("next"), "next coming upcoming following следующ* будущ*"),
    (Symbol::Shift("last"), "last previous прошл* прошедш* минувш*"),
    (Symbol::Unit(Unit::Second), "seconds sec secs секунд/,а,ы,у,е сек"),
    (Symbol::Unit(Unit::Minute), "minute/,s min/,s минут/,а,ы,у,е,ам,ах мин"),
    (Symbol::Unit(Unit::Hour), "hour/,s hr/,s час/,а,у,ов,ам,ах ч"),
    (Symbol::Unit(Unit::Day), "day/,s день дн/я,ей,ям,ях сут/ки,ок"),
    (Symbol::Unit(Unit::Night), "nights ночей"),
    (Symbol::Unit(Unit::Weekend), "weekend/,s выходн/ые,ых,ым"),
    (Symbol::Unit(Unit::Week), "week/,s wk/,s недел/я,и,ю,е,ь,ям,ях"),
    (Symbol::Unit(Unit::Month), "month/,s месяц/,а,у,е,ев,ам,ах мес"),
    (Symbol::Unit(Unit::Year), "year/,s yr/,s год/,а,у,ом,ам,ах лет"),
    (Symbol::Part(Part::Am), "am a.m a.m."),
    (Symbol::Part(Part::Pm), "pm p.m p.m."),
    (Symbol::Part(Part::Morning), "morning утр/о,а,ом,у"),
    (Symbol::Part(Part::Afternoon), "afternoon днем пополудни"),
    (Symbol::Part(Part::Evening), "evening вечер/,а,ом,у"),
    (Symbol::Part(Part::Night), "night ноч/ь,и,ью"),
    (Symbol::Currency("USD"), "$ usd dollar/,s buck/,s доллар/,а,у,ов,ам,ах,ами бакс/,а,ов долл"),
    (Symbol::Currency("EUR"), "€ eur euro/,s евро"),
    (Symbol::Currency("GBP"), "£ gbp pound/,s quid фунт/,а,ов"),
    (Symbol::Currency("RUB"), "₽ rub ruble/,s rouble/,s рубл/ь,я,ю,ей,ям,ях,ями руб р"),
    (Symbol::Currency("UAH"), "₴ uah грив/на,ны,ну,ен грн"),
    (Symbol::Currency("KZT"), "₸ kzt tenge тенге"),
    (Symbol::Currency("JPY"), "¥ jpy yen иен/,а,ы"),
    (Symbol::Currency("CNY"), "cny yuan юан/ь,я,ей"),
    (Symbol::Currency("INR"), "₹ inr rupee/,s рупи/я,и,й"),
    (Symbol::Cents, "cent/,s pence цент/,а,ов копе/йка,йки,йку,ек коп"),
    (Symbol::Percent, "% percent процент/,а,у,ов,ам,ах,ами"),
    (Symbol::Minus, "minus минус −"),
    (Symbol::Half, "half пол половин/а,ы,е,у,ой"),
    (Symbol::Quarter, "quarter четверт/ь,и"),
    (Symbol::OClock, "o'clock oclock"),
    (Symbol::Past, "past"),
    (Symbol::To, "to"),
    (Symbol::Without, "без"),
    (Symbol::After, "after через спустя"),
    (Symbol::Before, "before"),
    (Symbol::At, "at in on by until till since around в во к до на около со после"),
    (Symbol::Of, "of числ/о,а"),
    (Symbol::The, "the"),
    (Symbol::A, "a an"),
    (Symbol::And, "and и с"),
    (Symbol::Comma, ","),
    (Symbol::Dash, "- ‑ –"),
];

static SYMBOLS: LazyLock<HashMap<String, Symbol>> = LazyLock::new(|| {
    let months = (1..).map(Symbol::Month).zip(MONTHS);
    let numerals = RUSSIAN_NUMERALS
        .iter()
        .flat_map(|&(value, cardinal, ordinal)| [(Symbol::Number(value), cardinal), (Symbol::Ordinal(value), ordinal)]);
    let mut symbols = HashMap::default();
    for (symbol, entry) in months.chain(numerals).chain(WORDS.iter().copied()) {
        for word in entry.split_whitespace() {
            let adjective = word.strip_suffix('*').map(|stem| (stem, ADJECTIVE_ENDINGS));
            let (stem, endings) = adjective.or(word.split_once('/')).unwrap_or((word, ""));
            symbols.extend(endings.split(',').map(|ending| (format!("{stem}{ending}"), symbol)));
        }
    }
    symbols
});

pub fn symbol(folded: &str) -> Option<Symbol> {
    SYMBOLS.get(folded).copied()
}

/// Names of months and days that are also ordinary words or people's names.
pub fn is_ambiguous(folded: &str) -> bool {
    ["may", "march", "mar", "jan", "sat", "sun", "wed", "mon", "марта", "сен", "вт", "ср", "вс"].contains(&folded)
        || folded.starts_with("сред")
}
