//! Halves of surrogate pairs in JSON, which JavaScript leaves where it cuts a string inside an emoji.

/// Rewrites each escaped surrogate that has no partner as `\uFFFD`, since serde_json refuses it. Offsets stay as they
/// were, in the JSON's bytes and in the string's code points and UTF-16 units.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let mut at = 0;
    while let Some(gap) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += gap;
        at += match code_unit(&json[at..]) {
            Some(0xd800..=0xdbff) if matches!(code_unit(&json[at + 6..]), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                json[at..at + 6].copy_from_slice(br"\uFFFD");
                6
            }
            _ => 2,
        };
    }
}

fn code_unit(escape: &[u8]) -> Option<u32> {
    let digits = escape.strip_prefix(br"\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(16 * unit + char::from(digit).to_digit(16)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_units_are_read_as_lossy_utf16(
            pieces in prop::collection::vec(prop::sample::select(vec![
                (r"\ud83d", &[0xd83d_u16][..]), (r"\uDE00", &[0xde00]), (r"\u044f", &[0x44f]), (r"\\", &[0x5c]),
                ("ud83d", &[0x75, 0x64, 0x38, 0x33, 0x64]), (r"\n", &[0x0a]),
            ]), 0..8),
        ) {
            let (escapes, units): (String, Vec<&[u16]>) = pieces.into_iter().unzip();
            let mut json = format!("\"{escapes}\"").into_bytes();
            replace_lone_surrogates(&mut json);
            prop_assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), String::from_utf16_lossy(&units.concat()));
        }

        #[test]
        fn broken_escapes_are_left_for_the_parser(json in r"(\\|\\u|d8|я| ){0,8}".prop_filter("whole", |it| !it.contains("d8d8"))) {
            let mut bytes = json.clone().into_bytes();
            replace_lone_surrogates(&mut bytes);
            prop_assert_eq!(bytes, json.into_bytes());
        }
    }
}
