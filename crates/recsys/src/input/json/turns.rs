//! Turns in JSON.

use evenkeel_common::Result;
use itertools::Itertools;
use serde_json::Value;
use strum::EnumCount;

use super::blocks::Block;
use super::keys::{Keys, Role};
use super::lists::ListReader;
use super::scanner::Scanner;
use crate::input::Mapping;
use crate::input::fields::{Draft, Fault, Field};
use crate::input::list::List;
use crate::{Chunk, ChunkBuilder};

const NAMED_IN_ERROR: usize = 12;

pub fn parse(block: &Block, mapping: &Mapping, max_list: usize) -> Result<Vec<Chunk>> {
    let fields = [&Field::DETAILS[..], &[Field::Recommended, Field::Targets, Field::Scores]].concat();
    let mut parser = Parser {
        mapping,
        builder: ChunkBuilder::default(),
        recommended: List::new(max_list),
        targets: List::new(max_list),
        keys: Keys::new(mapping, &fields, Field::names),
        lists: ListReader::new(mapping),
    };
    block.for_each_object(|text, start| {
        let mut scanner = Scanner { text, at: start };
        parser.turn(&mut scanner).map_err(|fault| fault.at(&block.place(start)))?;
        Ok(scanner.at)
    })?;
    Ok(parser.builder.finish())
}

struct Parser<'m> {
    mapping: &'m Mapping,
    builder: ChunkBuilder,
    recommended: List,
    targets: List,
    keys: Keys<'m>,
    lists: ListReader<'m>,
}

impl Parser<'_> {
    fn turn(&mut self, scanner: &mut Scanner) -> Result<(), Fault> {
        let Self { mapping, builder, recommended, targets, keys, lists } = self;
        let (start, mut details, mut lists_read, mut scores) = (scanner.at, Details::new(), [false; 2], "");
        recommended.clear();
        targets.clear();
        keys.walk(scanner, &mut |role, path, scanner| match *role {
            Role::Field(field @ (Field::Recommended | Field::Targets), _) => {
                let is_targets = field == Field::Targets;
                if std::mem::replace(&mut lists_read[usize::from(is_targets)], true) {
                    return Err(format!("{path} repeats the field {}; keep one", field.name()).into());
                }
                let list = if is_targets { &mut *targets } else { &mut *recommended };
                lists.read(scanner, list, builder, is_targets).map_err(|fault| fault.in_field(path))
            }
            Role::Field(Field::Scores, _) => scanner.skip().map(|text| scores = text),
            Role::Field(field, rank) => details.read(field, rank, path, scanner),
            Role::Segment(ref name) => {
                let value = match scanner.peek() {
                    Some(b'"') => scanner.string()?,
                    Some(b'{' | b'[' | b'n') => return scanner.skip().map(drop),
                    _ => scanner.skip()?.into(),
                };
                details.draft.add_segment(name, &value).map_err(|cause| Fault::Value(cause).in_field(path))
            }
        })?;
        let draft = details.finish()?;
        for (field, is_there) in
            [(Field::Conversation, !draft.conversation().is_empty()), (Field::Recommended, lists_read[0])]
        {
            if !is_there {
                return Err(missing(field, mapping, &scanner.text[start..scanner.at]).into());
            }
        }
        if recommended.scores.is_empty() && !scores.is_empty() {
            recommended.scores = serde_json::from_str(scores).unwrap_or_default();
        }
        recommended.push_turn(draft.details()?, &targets.items, builder);
        Ok(())
    }
}

/// Where a turn has two names of one field, such as `turn` and `turn_id`, the preferred one that has a value counts.
/// A wrong value is a fault only if no name that is preferred to it is there at all.
struct Details<'a> {
    draft: Draft<'a>,
    best_with_value: [usize; Field::COUNT],
    best_present: [usize; Field::COUNT],
    deferred: Vec<(Field, usize, Fault)>,
}

impl<'a> Details<'a> {
    fn new() -> Self {
        let none = [usize::MAX; Field::COUNT];
        Self { draft: Draft::default(), best_with_value: none, best_present: none, deferred: Vec::new() }
    }

    fn read(&mut self, field: Field, rank: usize, path: &str, scanner: &mut Scanner<'a>) -> Result<(), Fault> {
        let (start, at) = (scanner.at, field as usize);
        if rank >= self.best_with_value[at] {
            return scanner.skip().map(drop);
        }
        self.best_present[at] = rank.min(self.best_present[at]);
        let has_value = scanner.scalar(field).and_then(|text| {
            let is_empty = text.trim().is_empty();
            self.draft.set(field, text)?;
            Ok(!is_empty)
        });
        match has_value.map_err(|fault| fault.in_field(path)) {
            Ok(true) => self.best_with_value[at] = rank,
            Ok(false) => {}
            Err(fault @ Fault::Value(_)) if rank > 0 => {
                self.deferred.push((field, rank, fault));
                scanner.at = start;
                scanner.skip()?;
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    fn finish(self) -> Result<Draft<'a>, Fault> {
        let counts = |&(field, rank, _): &(Field, usize, Fault)| rank == self.best_present[field as usize];
        self.deferred.into_iter().find(counts).map_or(Ok(self.draft), |(_, _, fault)| Err(fault))
    }
}

/// Names the fields that the turn does have, for a mapping to choose from.
#[cold]
fn missing(field: Field, mapping: &Mapping, turn: &str) -> String {
    let needed = if field == Field::Recommended { "a list of item ids, best first" } else { "one" };
    let mut paths = Vec::new();
    add_paths("", &serde_json::from_str(turn).unwrap_or_default(), &mut paths);
    let more = if paths.len() > NAMED_IN_ERROR { " and more" } else { "" };
    let paths = paths.iter().take(NAMED_IN_ERROR).map(|path| format!("{path:.60}")).join(", ");
    let name = field.name();
    let source = mapping.path(field).map(|path| format!(" (mapped from {path})")).unwrap_or_default();
    format!(
        "{name}{source} is missing; every turn needs {needed}. If it is among this turn's fields ({paths}{more}), map \
         it as {name}=FIELD"
    )
}

fn add_paths(parent: &str, value: &Value, paths: &mut Vec<String>) {
    let Some(object) = value.as_object() else { return paths.push(parent.trim_start_matches('.').to_owned()) };
    for (key, value) in object {
        if paths.len() <= NAMED_IN_ERROR {
            add_paths(&format!("{parent}.{key}"), value, paths);
        }
    }
}
