//! Where a log keeps its fields, when that is not under their usual names.

use evenkeel_common::table::same_name;
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::fields::Field;

/// Fields and the paths that they are read from. A path is a column, or keys joined by points.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    /// An empty path says that the field is not read.
    pub(super) fields: Vec<(Field, String)>,
    /// Each segment's name and path.
    pub(super) segments: Vec<(String, String)>,
    /// Fields that are segments if the log has them.
    optional_segments: Vec<String>,
}

impl Mapping {
    /// Pairs set apart by commas, like `conversation_id=session.id,segments.plan=account.plan`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut mapping = Self::default();
        let wrong = |cause: String| Error::Invalid(format!("map: {cause}"));
        for pair in text.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            let Some((name, path)) = pair.split_once('=') else {
                return Err(wrong(format!("{pair:.40} has no `=`; write pairs like conversation_id=session.id")));
            };
            let (name, path) = (name.trim(), path.trim().trim_start_matches("$.").trim_start_matches('.').to_owned());
            let is_repeat = if let Some(segment) = under(name, Field::Segments.name()) {
                mapping.segments.push((segment.to_owned(), path));
                !mapping.segments.iter().map(|(name, _)| name).all_unique()
            } else {
                let field = Field::iter().find(|field| field.names().iter().any(|known| same_name(known, name)));
                let field = field.ok_or_else(|| {
                    let known = Field::iter().map(Field::name).join(", ");
                    wrong(format!(
                        "{name:.40} is no field of a log; before the `=` write one of {known} or segments.NAME"
                    ))
                })?;
                if path.is_empty() && matches!(field, Field::Conversation | Field::Recommended) {
                    return Err(wrong(format!("{name} is needed; name its field after the `=`")));
                }
                mapping.fields.push((field, path));
                !mapping.fields.iter().map(|&(field, _)| field as usize).all_unique()
            };
            if is_repeat {
                return Err(wrong(format!("{name:.40} is mapped twice; keep one")));
            }
        }
        Ok(mapping)
    }

    /// Also reads the field of this name as a segment, if there is one.
    pub fn keep_segment(&mut self, name: &str) {
        self.optional_segments.push(name.to_owned());
    }

    pub(super) fn path(&self, field: Field) -> Option<&str> {
        self.fields.iter().find(|(mapped, _)| *mapped == field).map(|(_, path)| path.as_str())
    }

    /// The paths to read a field from, the preferred one first. One that is mapped to another of `neighbours` loses its
    /// usual meaning, so that `conversation_id=id` doesn't make turns repeats. A user stays one, to be deletable.
    pub(super) fn names<'a>(&'a self, field: Field, usual: &[&'a str], neighbours: &[Field]) -> Vec<&'a str> {
        if let Some(path) = self.path(field) {
            return Vec::from_iter(Some(path).filter(|path| !path.is_empty()));
        }
        let is_taken =
            |name: &str| neighbours.iter().filter_map(|&other| self.path(other)).any(|path| same_name(path, name));
        usual.iter().copied().filter(|name| field == Field::User || !is_taken(name)).collect()
    }

    /// The names of the segments that are read from this path.
    pub(super) fn segments_at(&self, path: &str) -> Vec<String> {
        let is_mapped = |name: &str| self.segments.iter().any(|(mapped, _)| same_name(mapped, name));
        let mapped = self.segments.iter().filter(|(_, source)| !source.is_empty() && same_name(source, path));
        let optional = self.optional_segments.iter().map(String::as_str).chain(["segment"]);
        let optional = optional.filter(|name| same_name(name, path));
        let inside = under(path, self.path(Field::Segments).unwrap_or(Field::Segments.name()));
        let unmapped = optional.chain(inside).filter(|name| !is_mapped(name));
        mapped.map(|(name, _)| name.as_str()).chain(unmapped).map(str::to_owned).collect()
    }

    /// Whether anything is read from inside the object at this path.
    pub(super) fn reads_inside(&self, path: &str) -> bool {
        let paths = self.fields.iter().map(|(_, path)| path).chain(self.segments.iter().map(|(_, path)| path));
        paths.chain(&self.optional_segments).any(|mapped| under(mapped, path).is_some())
            || same_name(path, self.path(Field::Segments).unwrap_or(Field::Segments.name()))
    }
}

/// The rest of a path that starts with `parent` and a point.
pub fn under<'a>(path: &'a str, parent: &str) -> Option<&'a str> {
    let mut splits = path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]));
    splits
        .find(|(start, rest)| !parent.is_empty() && !rest.is_empty() && same_name(start, parent))
        .map(|(_, rest)| rest)
}
