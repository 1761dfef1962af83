//! Proposes the edits that people would make, as learned from parallel data by `evenkeel train replacements`.
//!
//! It calls no neural model, so it can weigh thousands of rewrites for the price of judging one.

mod lattice;
mod proposal;
pub mod ranker;
mod saved;
mod table;
mod usage;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use evenkeel_common::{Error, Result};
use evenkeel_language::Language;
pub use lattice::{Lattice, Path};
pub use proposal::{LONGEST_PHRASE, Proposal, propose};
use ranker::Ranker;
pub use saved::Saved;
pub use table::{Counts, Table, Tally};
pub use usage::{Token, Usage};

use super::mend::Change;
use super::passage::Passage;

/// The editor of each language that has one. A built-in one is unpacked when it is first needed.
pub struct Editors(BTreeMap<Language, OnceLock<Result<Editor>>>);

impl Editors {
    /// A language for which `folder` has files takes those.
    pub fn new(folder: Option<&std::path::Path>) -> Result<Self> {
        let built_in = Language::all().filter(|&language| Saved::is_built_in(language));
        let mut editors: BTreeMap<_, _> = built_in.map(|language| (language, OnceLock::new())).collect();
        let Some(folder) = folder else { return Ok(Self(editors)) };
        let saved = Language::all().map(|language| Ok(Saved::read(folder, language)?.map(|saved| (language, saved))));
        let saved: Vec<_> = saved.filter_map(Result::transpose).collect::<Result<_>>()?;
        if saved.is_empty() {
            let remedy = "give the --output of `evenkeel train replacements`";
            return Err(Error::Invalid(format!("--replacements: {} holds none; {remedy}", folder.display())));
        }
        editors.extend(saved.into_iter().map(|(language, saved)| (language, Ok(Editor::new(saved)).into())));
        Ok(Self(editors))
    }

    pub fn has(&self, language: Language) -> bool {
        self.0.contains_key(&language)
    }

    pub fn of(&self, language: Language) -> Result<&Editor> {
        let editor = self.0.get(&language).ok_or_else(|| Error::Internal(format!("{language} has no editor")))?;
        editor.get_or_init(|| Saved::built_in(language).map(Editor::new)).as_ref().map_err(Error::clone)
    }
}

#[derive(Debug)]
pub struct Editor {
    table: Table,
    usage: Usage,
    ranker: Ranker,
}

impl Editor {
    pub fn new(saved: Saved) -> Self {
        Self { table: Table::new(&saved.counts), usage: saved.usage, ranker: saved.ranker }
    }

    pub fn options(&self, passage: &Passage) -> Options<'_> {
        let proposals = propose(&self.table, &self.usage, passage);
        let lattice = Lattice::new(passage, proposals.iter().map(|proposal| &proposal.words));
        let edits = proposals.into_iter().map(|proposal| ScoredEdit {
            score: self.ranker.score(&proposal.features),
            replacement: &self.table.replacements[proposal.replacement].text,
            words: proposal.words,
        });
        Options { edits: edits.collect(), lattice }
    }
}

#[derive(Clone, Debug)]
pub struct ScoredEdit<'a> {
    pub words: std::ops::Range<usize>,
    pub replacement: &'a str,
    pub score: f32,
}

/// Everything that the editor might do to one passage.
pub struct Options<'a> {
    edits: Vec<ScoredEdit<'a>>,
    lattice: Lattice,
}

/// A set of changes that make one rewrite.
#[derive(Clone, Debug)]
pub struct Plan {
    pub changes: Vec<Change>,
}

impl Options<'_> {
    /// The best plans when each edit also earns `bonus`.
    pub fn best(&self, passage: &Passage, count: usize, bonus: impl Fn(&ScoredEdit) -> f32) -> Vec<Plan> {
        let scores: Vec<f32> = self.edits.iter().map(|edit| edit.score + bonus(edit)).collect();
        let plan = |path: Path| {
            let edits = path.proposals.iter().map(|index| &self.edits[*index]);
            let change = |edit: &ScoredEdit| Change::new(passage.bytes(&edit.words), edit.replacement);
            Plan { changes: edits.map(change).collect() }
        };
        self.lattice.best(&scores, count).into_iter().map(plan).collect()
    }
}
