//! Byte offsets as the code point offsets that callers see.

/// Converts offsets in one text. It remembers its place, so offsets taken in order cost one pass in all.
pub struct CodePoints<'a> {
    text: &'a str,
    byte: usize,
    code_point: usize,
}

impl<'a> CodePoints<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, byte: 0, code_point: 0 }
    }

    /// How many code points lie before `byte`, which is a character boundary.
    pub fn at(&mut self, byte: usize) -> usize {
        if byte >= self.byte {
            self.code_point += self.text[self.byte..byte].chars().count();
        } else {
            self.code_point -= self.text[byte..self.byte].chars().count();
        }
        self.byte = byte;
        self.code_point
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_code_points_in_any_order() {
        let mut offsets = CodePoints::new("🚀яb");
        assert_eq!([7, 4, 0, 6].map(|byte| offsets.at(byte)), [3, 1, 0, 2]);
    }
}
