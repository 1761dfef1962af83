//! Which columns of a table hold what.

use evenkeel_common::table::{Names, same_name};
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use serde_json::{Map, Value as Json};
use strum::IntoEnumIterator;

use super::record::{Record, Value};
use crate::export;
use crate::input::Mapping;
use crate::input::fields::{Draft, Field};

/// Days since 1900, as spreadsheets count them, for the years 1982 to 2091.
const SPREADSHEET_DATES: std::ops::Range<f64> = 30_000.0..70_000.0;
/// These name the item only where no column holds lists, since beside one they describe the turn.
const OTHER_ITEM_NAMES: Names = &["product_id", "title"];
const NAMED_IN_ERROR: usize = 30;

pub struct Header {
    pub source: String,
    pub columns: Vec<String>,
}

impl Header {
    /// Of columns with the same name, the one that is spelt exactly so comes first.
    pub fn find(&self, names: Names) -> Option<usize> {
        names.iter().find_map(|&name| {
            let exact = self.columns.iter().position(|column| column == name);
            exact.or_else(|| self.columns.iter().position(|column| same_name(column, name)))
        })
    }

    pub fn require(&self, names: Names) -> Result<usize> {
        self.find(names).ok_or_else(|| self.lacks(names[0], "rename one"))
    }

    fn lacks(&self, name: &str, advice: &str) -> Error {
        let columns = self.columns.iter().take(NAMED_IN_ERROR).map(|column| format!("{column:.60}")).join(", ");
        Error::Invalid(format!("{} has no column named {name}; its columns are {columns}, so {advice}", self.source))
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// A row for each turn.
    Lists { recommended: usize, scores: Option<usize> },
    /// A row for each recommended item, with a rank or a score or both.
    Items { item: usize, rank: Option<usize>, score: Option<usize>, is_target: Option<usize> },
}

pub struct Layout {
    pub shape: Shape,
    pub details: Vec<(Field, usize)>,
    /// The column, and whether its name says that it holds several.
    pub targets: Option<(usize, bool)>,
    /// Whether the lists hold positions in an item order, as Bias-CRS writes them.
    pub has_positions: bool,
    segments: Vec<(String, usize)>,
    /// A column with a JSON object of segments.
    segment_objects: Option<usize>,
}

fn names(mapping: &Mapping, field: Field) -> Vec<&str> {
    mapping.names(field, field.names(), &Field::iter().collect_vec())
}

/// What tells a header from the title rows above it.
pub fn required_columns(mapping: &Mapping) -> [Vec<&str>; 2] {
    let items = [names(mapping, Field::Recommended), names(mapping, Field::Item), OTHER_ITEM_NAMES.into()];
    let mapped = mapping.path(Field::Recommended).map(|path| vec![path]);
    [names(mapping, Field::Conversation), mapped.unwrap_or_else(|| items.into_iter().flatten().unique().collect())]
}

impl Layout {
    /// `holds_lists` is `None` for a column of which that is not known.
    pub fn new(header: &Header, mapping: &Mapping, holds_lists: impl Fn(usize) -> Option<bool>) -> Result<Self> {
        let find = |field| header.find(&names(mapping, field));
        let shape = Self::shape(header, mapping, holds_lists)?;
        // Beside lists, the fields of an item are those of their entries.
        let is_column = |field| matches!(shape, Shape::Items { .. }) || !Field::OF_ENTRY.contains(&field);
        let fields = mapping.fields.iter().filter(|(field, _)| is_column(*field) && *field != Field::Segments);
        let paths = fields.map(|(_, path)| path).chain(mapping.segments.iter().map(|(_, path)| path));
        if let Some(path) = paths.filter(|path| !path.is_empty()).find(|path| header.find(&[path]).is_none()) {
            return Err(header.lacks(path, "mend the mapping"));
        }
        if find(Field::Conversation).is_none() {
            return Err(header.lacks(Field::Conversation.name(), "map one as conversation_id=COLUMN"));
        }
        let segments = header.columns.iter().enumerate();
        let segments =
            segments.flat_map(|(at, path)| mapping.segments_at(path).into_iter().map(move |name| (name, at)));
        Ok(Self {
            shape,
            details: Field::DETAILS.into_iter().filter_map(|field| Some((field, find(field)?))).collect(),
            targets: find(Field::Targets).map(|at| (at, same_name(&header.columns[at], "targets"))),
            has_positions: mapping.path(Field::Recommended).is_none()
                && header.find(&["Prediction"]).and(header.find(&["target_item_index"])).is_some(),
            segments: segments.collect(),
            segment_objects: find(Field::Segments),
        })
    }

    fn shape(header: &Header, mapping: &Mapping, holds_lists: impl Fn(usize) -> Option<bool>) -> Result<Shape> {
        let find = |field| header.find(&names(mapping, field));
        let [lists, item, rank, score] = [Field::Recommended, Field::Item, Field::Rank, Field::Score].map(find);
        if let Some(recommended) = lists {
            // A column named `recommended` may also hold one item a row.
            let is_scored_item = score.and(find(Field::Number)).is_some() && holds_lists(recommended) == Some(false);
            let has_item_rows = item.is_some() && (rank.is_some() || item == lists && is_scored_item);
            if !has_item_rows || holds_lists(recommended) == Some(true) {
                return Ok(Shape::Lists { recommended, scores: find(Field::Scores) });
            }
        }
        if let Some(path) = mapping.path(Field::Recommended).filter(|_| lists.is_none()) {
            return Err(header.lacks(path, "mend the mapping"));
        }
        let item = item.or_else(|| header.find(&mapping.names(Field::Item, OTHER_ITEM_NAMES, &[Field::Conversation])));
        let item = item
            .ok_or_else(|| header.lacks("recommended or item_id", "map one as recommended=COLUMN or item_id=COLUMN"))?;
        if rank.or(score).is_none() {
            return Err(header.lacks("rank or score", "map one as rank=COLUMN or score=COLUMN"));
        }
        Ok(Shape::Items { item, rank, score, is_target: find(Field::IsTarget) })
    }

    /// Every column that is read.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let of_shape = match self.shape {
            Shape::Lists { recommended, scores } => [Some(recommended), scores, None, None],
            Shape::Items { item, rank, score, is_target } => [Some(item), rank, score, is_target],
        };
        let optional = of_shape.into_iter().chain([self.targets.map(|(at, _)| at), self.segment_objects]).flatten();
        optional.chain(self.details.iter().map(|&(_, at)| at)).chain(self.segments.iter().map(|&(_, at)| at))
    }

    pub fn draft<'a>(&self, row: &'a impl Record) -> Result<Draft<'a>> {
        let mut draft = Draft::default();
        for &(field, column) in &self.details {
            match (field, row.value(column)) {
                (Field::Time, Value::Time(time)) => draft.time = Some(time),
                (Field::Time, days) if days.number().is_some_and(|days| SPREADSHEET_DATES.contains(&days)) => {
                    let cause = format!("{} looks like a spreadsheet's day number; save it as a date", days.text());
                    return Err(row.error_in(column, cause));
                }
                (Field::Number, Value::Integer(number)) => draft.number = Some(number as f64),
                (_, value) => draft.set(field, value.text()).map_err(|cause| row.error_in(column, cause))?,
            }
        }
        for &(ref name, column) in &self.segments {
            draft.add_segment(name, &row.value(column).text()).map_err(|cause| row.error_in(column, cause))?;
        }
        if let Some(column) = self.segment_objects {
            let object: Map<String, Json> = serde_json::from_str(&row.value(column).text()).unwrap_or_default();
            for (name, value) in object.iter().filter(|(_, value)| !value.is_object() && !value.is_array()) {
                draft.add_segment(name, &export::cell(value)).map_err(|cause| row.error_in(column, cause))?;
            }
        }
        draft.details().map_err(|cause| row.error(cause))?;
        Ok(draft)
    }
}
