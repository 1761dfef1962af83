//! The script of a letter.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Script {
    Latin,
    Cyrillic,
    Other,
}

impl Script {
    /// `None` for anything but a letter.
    pub fn of(letter: char) -> Option<Self> {
        letter.is_alphabetic().then_some(match letter {
            '\0'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => Self::Latin,
            '\u{400}'..='\u{52f}' => Self::Cyrillic,
            _ => Self::Other,
        })
    }
}
