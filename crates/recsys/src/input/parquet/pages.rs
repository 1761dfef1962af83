//! A limit on what one batch may decode. A few bytes of a page can stand for billions of values.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

/// DuckDB's pages are the largest: 122,880 rows, which is this much at 1,000 items a list.
pub const MAX_VALUES: usize = 128 << 20;

pub struct CountedPages {
    pub pages: Box<dyn PageReader>,
    /// In the pages taken since the owner last cleared it.
    pub values: Arc<AtomicUsize>,
}

impl PageReader for CountedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        let count = page.as_ref().map_or(0, |page| page.num_values() as usize);
        if self.values.fetch_add(count, Ordering::Relaxed) + count > MAX_VALUES {
            return Err(ParquetError::General("too many values".into()));
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for CountedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
