//! Turns in a table with one row each and a list in a cell, among them Bias-CRS's `bias_analytic_data.csv`.

use std::sync::Arc;

use evenkeel_common::table::{Row, Table};
use evenkeel_common::{Error, Result};

use super::cell_list;
use super::detail_columns::DetailColumns;
use super::fields::{Fault, Field};
use super::list::List;
use crate::{Catalog, Chunk, ChunkBuilder};

pub struct TurnRows {
    columns: DetailColumns,
    recommended: usize,
    /// Set where the lists hold positions in this order, not ids.
    item_order: Option<Arc<[String]>>,
    catalog: Arc<Catalog>,
    max_list: usize,
}

impl TurnRows {
    pub fn new(
        table: &Table,
        catalog: Arc<Catalog>,
        item_order: Option<Arc<[String]>>,
        max_list: usize,
    ) -> Result<Self> {
        let is_crslab = table.optional(&["Prediction"]).and(table.optional(&["target_item_index"])).is_some();
        if is_crslab && item_order.is_none() {
            return Err(Error::Invalid(
                "this is a Bias-CRS log, whose Prediction column holds positions in movie_ids.json and not item ids; \
                 send that file to PUT /v1/catalogs/{name}/order, or give it as --item-order"
                    .into(),
            ));
        }
        Ok(Self {
            columns: DetailColumns::of(table),
            recommended: table.column(Field::Recommended.names())?,
            item_order: item_order.filter(|_| is_crslab),
            catalog,
            max_list,
        })
    }

    pub fn parse(&self, rows: &[Row]) -> Result<Vec<Chunk>> {
        let mut builder = ChunkBuilder::default();
        let (mut recommended, mut targets) = (List::new(self.max_list), List::new(self.max_list));
        for row in rows {
            let draft = self.columns.draft(row, self.recommended)?;
            let mut read = |column: usize, is_list: bool, order: Option<&[String]>, list: &mut List| {
                list.items.clear();
                let ids = cell_list::split(row.text(column), &self.catalog, is_list).map_err(Fault::Value);
                let push = |id: &str| list.push(order.map_or(Ok(id), |order| at_position(order, id))?, &mut builder);
                ids.and_then(|ids| ids.iter().map(AsRef::as_ref).try_for_each(push))
                    .map_err(|fault| fault.at(&row.place_of(column)))
            };
            read(self.recommended, true, self.item_order.as_deref(), &mut recommended)?;
            if let Some((column, is_list)) = self.columns.targets {
                read(column, is_list, None, &mut targets)?;
            }
            let details = draft.details().map_err(|cause| row.error(cause))?;
            recommended.push_turn(details, &targets.items, &mut builder);
        }
        Ok(builder.finish())
    }
}

fn at_position<'a>(order: &'a [String], position: &str) -> Result<&'a str, String> {
    position.parse().ok().and_then(|at: usize| order.get(at)).map(String::as_str).ok_or_else(|| {
        format!(
            "{position:.40} is not a position among the {} ids of the item order; use this model's order",
            order.len()
        )
    })
}
