//! Turns in a table with one row each, among them Bias-CRS's `bias_analytic_data.csv`.

use std::ops::Range;
use std::sync::Arc;

use evenkeel_common::{Error, Result};

use super::layout::{Layout, Shape};
use super::record::{Entries, Record, Value, Values};
use super::{cell_list, python};
use crate::input::fields::{Fault, not_an_id};
use crate::input::json::ListReader;
use crate::input::list::List;
use crate::input::{LogReader, Mapping};
use crate::{Catalog, Chunk, ChunkBuilder};

pub struct TurnRows {
    layout: Layout,
    mapping: Mapping,
    /// Set where the lists hold positions in this order, not ids.
    item_order: Option<Arc<[String]>>,
    catalog: Arc<Catalog>,
    max_list: usize,
}

impl TurnRows {
    pub fn new(layout: Layout, mapping: Mapping, reader: &LogReader, max_list: usize) -> Result<Self> {
        if layout.has_positions && reader.item_order.is_none() {
            return Err(Error::Invalid(
                "this is a Bias-CRS log, whose Prediction column holds positions in movie_ids.json and not item ids; \
                 send that file to PUT /v1/catalogs/{name}/order, or give it as --item-order"
                    .into(),
            ));
        }
        let item_order = reader.item_order.clone().filter(|_| layout.has_positions);
        Ok(Self { layout, mapping, item_order, catalog: reader.catalog.clone(), max_list })
    }

    pub fn parse(&self, rows: impl Iterator<Item = impl Record>) -> Result<Vec<Chunk>> {
        let Shape::Lists { recommended: column, scores } = self.layout.shape else { unreachable!("rows of items") };
        let mut cells = Cells {
            catalog: &self.catalog,
            entries: ListReader::new(&self.mapping),
            builder: ChunkBuilder::default(),
            spans: Vec::new(),
        };
        let (mut recommended, mut targets) = (List::new(self.max_list), List::new(self.max_list));
        for row in rows {
            row.check(column)?;
            let draft = self.layout.draft(&row)?;
            recommended.clear();
            match &self.item_order {
                Some(order) => cells.read_positions(row.value(column), order, &mut recommended),
                None => cells.read(row.value(column), true, &mut recommended),
            }
            .map_err(|fault| fault.at(&row.place_of(column)))?;
            if let Some(column) = scores.filter(|_| recommended.scores.is_empty()) {
                recommended.scores = cell_list::numbers(row.value(column));
            }
            if let Some((column, is_list)) = self.layout.targets {
                targets.clear();
                cells
                    .read(row.value(column), is_list, &mut targets)
                    .map_err(|fault| fault.at(&row.place_of(column)))?;
            }
            let details = draft.details().map_err(|cause| row.error(cause))?;
            recommended.push_turn(details, &targets.items, &mut cells.builder);
        }
        Ok(cells.builder.finish())
    }
}

struct Cells<'a> {
    catalog: &'a Catalog,
    entries: ListReader<'a>,
    builder: ChunkBuilder,
    spans: Vec<Range<usize>>,
}

impl Cells<'_> {
    fn read(&mut self, value: Value, is_list: bool, list: &mut List) -> Result<(), Fault> {
        let cell = match value {
            Value::Text(cell) => cell,
            Value::List(entries) => return self.read_entries(entries, list),
            number => return list.push(&number.text(), &mut self.builder),
        };
        if cell_list::find_plain_ids(cell, is_list, &mut self.spans) && self.catalog.place(cell).is_none() {
            return self.spans.iter().try_for_each(|span| list.push_part(cell, span.clone(), &mut self.builder));
        }
        if cell_list::has_entries(cell) && self.catalog.place(cell).is_none() {
            return self.entries.read_whole(&python::to_json(cell)?, list, &mut self.builder, !is_list);
        }
        cell_list::split(cell, self.catalog, is_list)?.iter().try_for_each(|id| list.push(id, &mut self.builder))
    }

    fn read_entries(&mut self, Entries { items, ranks, scores }: Entries, list: &mut List) -> Result<(), Fault> {
        if items.has_gaps {
            return Err(not_an_id("null").into());
        }
        let builder = &mut self.builder;
        match items.values {
            Values::Integers(ids) => list.extend_integers(&ids[items.range], builder)?,
            Values::Texts { text, starts } => {
                let span = |at: usize| starts[at] as usize..starts[at + 1] as usize;
                items.range.map(span).try_for_each(|span| list.push_part(text, span, builder))?;
            }
            _ => items.iter().try_for_each(|id| match id.text() {
                id if id.is_empty() => Err(not_an_id("NaN").into()),
                id => list.push(&id, builder),
            })?,
        }
        list.ranks.extend(ranks.iter().flat_map(|ranks| ranks.numbers()));
        list.scores.extend(scores.iter().flat_map(|scores| scores.numbers()));
        Ok(())
    }

    fn read_positions(&mut self, value: Value, order: &[String], list: &mut List) -> Result<(), Fault> {
        for position in cell_list::ids(value, self.catalog, true)? {
            let id = position.parse().ok().and_then(|at: usize| order.get(at)).ok_or_else(|| {
                format!(
                    "{position:.40} is not a position among the {} ids of the item order; use this model's order",
                    order.len()
                )
            })?;
            list.push(id, &mut self.builder)?;
        }
        Ok(())
    }
}
