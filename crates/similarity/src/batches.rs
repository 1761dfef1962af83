//! Cutting a list of pairs by the size of their texts.

/// Aligning copies a rewrite once for each of its references.
pub const TEXT_BYTES_AT_ONCE: usize = 1 << 20;

/// Runs of pairs with at most so many `bytes` of text. A longer pair is a run of its own.
pub fn by_bytes<'a, 'b>(
    mut pairs: &'a [(&'b str, &'b str)],
    bytes: usize,
) -> impl Iterator<Item = &'a [(&'b str, &'b str)]> {
    std::iter::from_fn(move || {
        let mut taken = 0;
        let fits = |(a, b): &&(&str, &str)| {
            taken += a.len() + b.len();
            taken <= bytes
        };
        let count = pairs.iter().take_while(fits).count().max(1);
        pairs.split_off(..count)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pair_is_in_one_run() {
        let pairs = [("a", "b"), ("c", "d"), ("long", "text"), ("e", "")];
        assert_eq!(super::by_bytes(&pairs, 4).map(<[_]>::len).collect::<Vec<_>>(), [2, 1, 1]);
    }
}
