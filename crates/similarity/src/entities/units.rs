//! What a number counts, and its value in the one unit that its kind is compared in.

use std::cmp::Ordering;

use evenkeel_language::values::{self, Part, Symbol, Unit};

use super::cursor::Cursor;
use super::{Kind, Reading};

const DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Denomination {
    pub kind: Kind,
    /// A value is `(value - zero) * factor` of this.
    pub base: &'static str,
    pub factor: f64,
    zero: f64,
    system: &'static str,
}

/// A measure as a number, for conversions that people round.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub base: String,
    pub value: f64,
    /// How far the writer may have rounded.
    slack: f64,
    system: &'static str,
}

impl Size {
    pub fn order(&self, other: &Self) -> Ordering {
        self.base.cmp(&other.base).then(self.value.total_cmp(&other.value))
    }

    /// `5 miles` is `8 km`, but `5 km` is not `5.1 km`.
    pub fn converts_to(&self, other: &Self) -> bool {
        self.base == other.base
            && self.system != other.system
            && (self.value - other.value).abs() <= self.slack.max(other.slack)
    }
}

impl Denomination {
    pub const NONE: Self = Self { kind: Kind::Number, base: "", factor: 1.0, zero: 0.0, system: "" };

    pub fn of(symbol: Symbol) -> Option<Self> {
        let (kind, base, factor) = match symbol {
            Symbol::Currency(code) => (Kind::Money, code, 1.0),
            Symbol::Cents(code) => (Kind::Money, code, 0.01),
            Symbol::Percent => (Kind::Percent, "%", 1.0),
            Symbol::Scale(scale) => (Kind::Number, "", scale),
            Symbol::Part(Part::Night) => (Kind::Duration, "night", 1.0),
            Symbol::Unit(unit) => {
                let (base, factor) = match unit {
                    Unit::Millisecond => ("second", 0.001),
                    Unit::Second => ("second", 1.0),
                    Unit::Minute => ("second", 60.0),
                    Unit::Hour => ("second", 3600.0),
                    Unit::Day => ("second", DAY),
                    Unit::Week => ("second", 7.0 * DAY),
                    Unit::Fortnight => ("second", 14.0 * DAY),
                    Unit::Night => ("night", 1.0),
                    Unit::Weekend => ("weekend", 1.0),
                    Unit::Month => ("month", 1.0),
                    Unit::Year => ("month", 12.0),
                    Unit::Decade => ("month", 120.0),
                };
                (Kind::Duration, base, factor)
            }
            Symbol::Measure(name) => {
                let values::Measure { is, of, zero, system } = values::measure(name)?;
                return Some(Self { kind: Kind::Quantity, base: of, factor: *is, zero: *zero, system });
            }
            _ => return None,
        };
        Some(Self { kind, base, factor, ..Self::NONE })
    }

    /// A length's square or cube.
    pub fn raised(self, power: i32) -> Option<Self> {
        let (base, per_unit) = if power == 2 { ("m²", 1.0) } else { ("l", 1000.0) };
        (self.base == "m").then(|| Self { base, factor: self.factor.powi(power) * per_unit, ..self })
    }

    /// Moves past the `²` of `m²`, the `2` of `m2` or the `per hour` of a length.
    pub fn derived(self, next: &mut Cursor) -> Option<Self> {
        let token = next.token(0).filter(|_| self.base == "m")?;
        next.at += 1;
        match token.symbol {
            Symbol::Power(power) if !token.is_letters() => self.raised(power),
            Symbol::Number(power @ (2.0 | 3.0)) if next.touching(-2) => self.raised(power as i32),
            _ if token.is(Symbol::Per) => {
                let time =
                    next.take_any(|symbol| Self::of(symbol).filter(|it| it.base == "second" && it.factor < DAY))?;
                Some(Self { base: "km/h", factor: self.factor * 3.6 / time.factor, ..self })
            }
            _ => None,
        }
    }

    pub fn read(self, written: f64) -> Reading {
        let value = tidy((written - self.zero) * self.factor);
        let mut reading = Reading::new(self.kind, self.describe(value));
        match (self.kind, self.base) {
            (Kind::Quantity, _) => {
                // Half of the last digit's place, and at most 4%.
                let place = (-9..15).rev().map(|power| 10f64.powi(power)).find(|it| tidy(written / it).fract() == 0.0);
                let slack = (place.unwrap_or(0.0) / 2.0).min(0.04 * written.abs()) * self.factor;
                reading.sizes.push(Size { base: self.base.into(), value, slack, system: self.system });
            }
            (Kind::Percent, _) => reading.aliases.push(plain(value / 100.0)),
            (Kind::Duration, "month") => {
                let days = if value % 12.0 == 0.0 { [365.0, 364.0].map(|it| it / 12.0) } else { [30.0, 28.0] };
                let as_days = Self { base: "second", ..self };
                reading.alternatives.extend(days.map(|days| as_days.describe(tidy(value * days) * DAY)));
            }
            _ => {}
        }
        reading
    }

    /// A duration comes in the largest of these units that it is a whole number of.
    fn describe(self, value: f64) -> String {
        let larger: &[_] = match self.base {
            "" | "%" | "°" => return format!("{}{}", plain(value), self.base),
            _ if self.kind != Kind::Duration => return format!("{} {}", plain(value), self.base),
            "second" => &[("day", DAY), ("minute", 60.0)],
            "month" => &[("year", 12.0)],
            _ => &[],
        };
        let (unit, size) = larger.iter().copied().find(|(_, size)| value % size == 0.0).unwrap_or((self.base, 1.0));
        format!("{} {unit}{}", plain(value / size), if value == size { "" } else { "s" })
    }
}

/// Without the noise that arithmetic leaves in the last digits.
fn tidy(value: f64) -> f64 {
    // Adding zero takes the sign off a negative one.
    if value.fract() == 0.0 { value + 0.0 } else { format!("{value:.13e}").parse().unwrap_or(value) }
}

pub fn plain(value: f64) -> String {
    tidy(value).to_string()
}
