//! A graph of entities or words, as a user's table gives it.

use std::path::Path;

use evenkeel_common::table::{Names, Table};
use evenkeel_common::{Error, Result};
use indexmap::IndexSet;

const HEAD: Names = &["head", "subject", "source", "from"];
const RELATION: Names = &["relation", "predicate"];
const TAIL: Names = &["tail", "object", "target", "to"];

pub struct Graph {
    pub(super) file: String,
    pub(super) nodes: IndexSet<String>,
    pub(super) relations: usize,
    /// Head, relation and tail, sorted. Each edge is there once in each direction.
    pub(super) edges: Vec<[usize; 3]>,
}

impl Graph {
    /// Without a column of relations, all edges are of one kind.
    pub fn read(path: &Path) -> Result<Self> {
        let table = Table::open(path, &[HEAD, TAIL])?;
        let (ends, relation) = ([table.column(HEAD)?, table.column(TAIL)?], table.optional(RELATION));
        let (mut nodes, mut relations, mut edges) = (IndexSet::new(), IndexSet::new(), Vec::new());
        for row in table {
            let row = row?;
            if let Some(&empty) = ends.iter().find(|&&end| row.text(end).is_empty()) {
                return Err(row.error_in(empty, "it is empty; an edge needs both of its ends"));
            }
            let [head, tail] = ends.map(|end| nodes.insert_full(row.text(end).to_owned()).0);
            let relation = relations.insert_full(relation.map_or("", |column| row.text(column)).to_owned()).0;
            edges.extend([[head, relation, tail], [tail, relation, head]]);
        }
        let file = path.display().to_string();
        if edges.is_empty() {
            return Err(Error::Invalid(format!("{file} has no edges; give a row for each, with its head and tail")));
        }
        edges.sort_unstable();
        edges.dedup();
        Ok(Self { file, nodes, relations: relations.len(), edges })
    }
}
