//! A Parquet schema as flat columns: a struct's fields are named by their paths, and a list is one column.

use indexmap::IndexMap;
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::Type;

/// Where a column's values are, as indexes of the schema's leaves.
pub enum Leaves {
    One(usize),
    List(usize),
    /// A list of structs, by their fields' paths.
    Entries(IndexMap<String, usize>),
    /// A list of lists.
    Nested,
}

pub fn columns(root: &Type) -> Vec<(String, Leaves)> {
    let (mut columns, mut leaf) = (Vec::new(), 0);
    root.get_fields().iter().for_each(|field| add(field, field.name().to_owned(), &mut leaf, &mut columns));
    columns
}

fn add(node: &Type, path: String, leaf: &mut usize, columns: &mut Vec<(String, Leaves)>) {
    let Some(element) = element_of(node) else { return add_value(node, path, leaf, columns) };
    let mut inside = Vec::new();
    if std::ptr::eq(element, node) || is_repeated(element) && !is_list(element) {
        add_value(element, String::new(), leaf, &mut inside);
    } else {
        add(element, String::new(), leaf, &mut inside);
    }
    let leaves = match inside.as_slice() {
        [(name, Leaves::One(leaf))] if name.is_empty() => Leaves::List(*leaf),
        [(name, _)] if name.is_empty() => Leaves::Nested,
        _ => Leaves::Entries(
            inside
                .into_iter()
                .filter_map(|(name, leaves)| if let Leaves::One(leaf) = leaves { Some((name, leaf)) } else { None })
                .collect(),
        ),
    };
    columns.push((path, leaves));
}

/// A number, a text or a struct.
fn add_value(node: &Type, path: String, leaf: &mut usize, columns: &mut Vec<(String, Leaves)>) {
    if node.is_primitive() {
        columns.push((path, Leaves::One(*leaf)));
        *leaf += 1;
        return;
    }
    for field in node.get_fields() {
        let point = if path.is_empty() { "" } else { "." };
        add(field, format!("{path}{point}{}", field.name()), leaf, columns);
    }
}

/// The type of a list's elements, by the format's rules for its present and its older layouts.
fn element_of(node: &Type) -> Option<&Type> {
    match node.is_group().then(|| node.get_fields()) {
        Some([repeated]) if is_list(node) && is_repeated(repeated) => {
            let is_struct = repeated.name() == "array" || repeated.name() == format!("{}_tuple", node.name());
            match repeated.is_group().then(|| repeated.get_fields()) {
                Some([element]) if !is_struct && !is_repeated(element) => Some(element),
                _ => Some(repeated),
            }
        }
        _ => is_repeated(node).then_some(node),
    }
}

fn is_list(node: &Type) -> bool {
    let info = node.get_basic_info();
    info.converted_type() == ConvertedType::LIST || info.logical_type_ref() == Some(&LogicalType::List)
}

fn is_repeated(node: &Type) -> bool {
    let info = node.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}
