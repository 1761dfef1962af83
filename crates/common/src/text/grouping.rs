//! Work that is done once for each group of a batch, such as each language's texts.

use std::hash::Hash;

use itertools::Itertools;

use crate::Result;

/// Runs `work` once on the items of each key, and gives the results in the items' order.
pub fn by_group<Key: Copy + Eq + Hash, Item: Copy, T>(
    keys: &[Key],
    items: &[Item],
    mut work: impl FnMut(Key, &[Item]) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut results = Vec::with_capacity(items.len());
    for &key in keys.iter().unique() {
        let chosen = keys.iter().positions(|&other| other == key).collect_vec();
        let done = work(key, &chosen.iter().map(|&index| items[index]).collect_vec())?;
        results.extend(chosen.into_iter().zip(done));
    }
    Ok(results.into_iter().sorted_by_key(|(index, _)| *index).map(|(_, result)| result).collect())
}
