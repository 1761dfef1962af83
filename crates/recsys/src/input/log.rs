//! Reads a log in any format into chunks: cut on this thread, parsed on the workers, and handed on in order.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use evenkeel_common::table::{Row, Source, Table};
use evenkeel_common::{Error, Result};

use super::by_title::Matched;
use super::json::{self, BLOCK_BYTES};
use super::parquet::Parquet;
use super::receipt::{Receipt, ReceiptBuilder};
use super::table::{self, Header, ItemRows, Layout, Shape, TurnRows};
use super::{Input, Mapping, Opened};
use crate::workers::POOL;
use crate::{Catalog, Chunk};

const MAX_BLOCKS_AHEAD: usize = 12;

type Job = Box<dyn FnOnce() -> Result<Vec<Chunk>> + Send>;
type Jobs = Box<dyn FnMut() -> Result<Option<Job>>>;

pub struct LogReader {
    pub catalog: Arc<Catalog>,
    /// What a position in a Bias-CRS log stands for.
    pub item_order: Option<Arc<[String]>>,
}

impl LogReader {
    /// Hands `take` the chunks in the file's order, without turns whose `id` came earlier in the file.
    pub fn read(&self, input: Input, mut take: impl FnMut(Chunk) -> Result<()>) -> Result<Receipt> {
        let mut receipt = ReceiptBuilder::new(&input.mapping);
        let titles = input.titles.then(|| self.catalog.clone());
        let mut next_job = self.jobs(input)?;
        let mut running: VecDeque<mpsc::Receiver<Result<Matched>>> = VecDeque::new();
        let ahead = (POOL.current_num_threads() + 2).min(MAX_BLOCKS_AHEAD);
        // Kept until the blocks before it are done, so that the first fault in the file is the one reported.
        let mut ending = None;
        loop {
            while ending.is_none() && running.len() < ahead {
                match next_job() {
                    Ok(Some(job)) => {
                        let (sender, receiver) = mpsc::channel();
                        let titles = titles.clone();
                        POOL.spawn_fifo(move || {
                            _ = sender.send(job().map(|chunks| Matched::new(chunks, titles.as_deref())))
                        });
                        running.push_back(receiver);
                    }
                    end => ending = Some(end.map(drop)),
                }
            }
            let Some(receiver) = running.pop_front() else { break };
            let matched = receiver.recv().map_err(|_| Error::internal("parsing the log failed"))??;
            receipt.take(matched, &self.catalog).into_iter().try_for_each(&mut take)?;
        }
        ending.transpose()?;
        Ok(receipt.receipt(&self.catalog))
    }

    fn jobs(&self, input: Input) -> Result<Jobs> {
        let (mapping, max_list) = (input.mapping.clone(), input.limits.max_list_items);
        match input.open()? {
            None => Ok(Box::new(|| Ok(None))),
            Some(Opened::Json(mut blocks)) => Ok(Box::new(move || {
                let mapping = mapping.clone();
                Ok(blocks.next()?.map(|block| job(move || json::parse(&block, &mapping, max_list))))
            })),
            Some(Opened::Table(source)) => self.table_jobs(source, mapping, max_list),
            Some(Opened::Parquet(file)) => self.parquet_jobs(*file, mapping, max_list),
        }
    }

    fn table_jobs(&self, source: Source, mapping: Mapping, max_list: usize) -> Result<Jobs> {
        let (name, [conversation, items]) = (source.name.clone(), table::required_columns(&mapping));
        let mut table = Table::new(source, &[&conversation, &items])?;
        let header = Header { source: name, columns: table.header().to_vec() };
        let mut row = Row::default();
        let mut has_row = table.read(&mut row)?;
        let holds_lists = |column| table::is_one_id(row.text(column), &self.catalog).then_some(false);
        let layout = Layout::new(&header, &mapping, holds_lists)?;
        if let Shape::Items { .. } = layout.shape {
            let mut rows = ItemRows::new(header.source, layout, self.catalog.clone(), max_list);
            return Ok(Box::new(move || {
                let mut closed = None;
                while has_row && closed.is_none() {
                    closed = rows.add(&row)?;
                    has_row = table.read(&mut row)?;
                }
                Ok(closed.or_else(|| rows.close()).map(|window| job(|| window.build())))
            }));
        }
        let parser = Arc::new(TurnRows::new(layout, mapping, self, max_list)?);
        Ok(Box::new(move || {
            let (mut rows, mut bytes, parser) = (Vec::new(), 0, parser.clone());
            while has_row && bytes < BLOCK_BYTES * 3 / 2 {
                bytes += 128 + row.cells().map(|cell| cell.len() + 8).sum::<usize>();
                rows.push(row.clone());
                has_row = table.read(&mut row)?;
            }
            Ok((!rows.is_empty()).then(|| job(move || parser.parse(rows.into_iter()))))
        }))
    }

    fn parquet_jobs(&self, mut file: Parquet, mapping: Mapping, max_list: usize) -> Result<Jobs> {
        let layout = Layout::new(&file.header, &mapping, |column| file.holds_lists(column))?;
        layout.columns().try_for_each(|column| file.select(column, &mapping))?;
        if let Shape::Items { .. } = layout.shape {
            let mut rows = ItemRows::new(file.header.source.clone(), layout, self.catalog.clone(), max_list);
            let mut closed = VecDeque::new();
            return Ok(Box::new(move || {
                while closed.is_empty()
                    && let Some(mut batch) = file.next()?
                {
                    batch.rows().try_for_each(|row| rows.add(&row).map(|window| closed.extend(window)))?;
                }
                Ok(closed.pop_front().or_else(|| rows.close()).map(|window| job(|| window.build())))
            }));
        }
        let parser = Arc::new(TurnRows::new(layout, mapping, self, max_list)?);
        Ok(Box::new(move || {
            let parser = parser.clone();
            Ok(file.next()?.map(|mut batch| job(move || parser.parse(batch.rows()))))
        }))
    }
}

fn job(parse: impl FnOnce() -> Result<Vec<Chunk>> + Send + 'static) -> Job {
    Box::new(parse)
}
