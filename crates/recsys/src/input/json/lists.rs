//! A list in JSON, whose entries are ids, objects like `{"id": 7, "score": 0.5}`, or pairs like `[7, 0.5]`.

use std::borrow::Cow;

use super::keys::{Keys, Role};
use super::scanner::Scanner;
use crate::ChunkBuilder;
use crate::input::Mapping;
use crate::input::fields::{Fault, Field, not_an_id};
use crate::input::list::List;

pub struct ListReader<'m> {
    keys: Keys<'m>,
}

impl<'m> ListReader<'m> {
    pub fn new(mapping: &'m Mapping) -> Self {
        Self { keys: Keys::new(mapping, &Field::OF_ENTRY, Field::entry_names) }
    }

    /// Where `may_be_one` is set, a lone entry or `null` stands for a list. Otherwise an object of scores may.
    pub fn read(
        &mut self,
        scanner: &mut Scanner,
        list: &mut List,
        builder: &mut ChunkBuilder,
        may_be_one: bool,
    ) -> Result<(), Fault> {
        if !scanner.take(b'[') {
            return match scanner.peek() {
                Some(b'{') if may_be_one => self.entry(scanner, list, builder),
                Some(b'{') => scores_by_id(scanner, list, builder),
                _ if may_be_one => match scanner.scalar(Field::Targets)? {
                    id if id.is_empty() => Ok(()),
                    id => list.push(&id, builder),
                },
                _ => Err(not_a_list()),
            };
        }
        let mut more = !scanner.take(b']');
        while more {
            match scanner.known_item(builder) {
                Some(item) => list.push_known(item)?,
                None => self.entry(scanner, list, builder)?,
            }
            more = scanner.separator(b']')?;
        }
        Ok(())
    }

    /// Reads a text that is one list and nothing else.
    pub fn read_whole(
        &mut self,
        text: &str,
        list: &mut List,
        builder: &mut ChunkBuilder,
        may_be_one: bool,
    ) -> Result<(), Fault> {
        let mut scanner = Scanner { text, at: 0 };
        self.read(&mut scanner, list, builder, may_be_one)?;
        scanner.peek().map_or(Ok(()), |_| Err(not_a_list()))
    }

    #[inline(never)]
    fn entry(&mut self, scanner: &mut Scanner, list: &mut List, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        if scanner.peek() == Some(b'{') {
            return self.object(scanner, list, builder);
        }
        let is_pair = scanner.take(b'[');
        list.push(&id(scanner)?, builder)?;
        if is_pair {
            let score = if scanner.take(b',') { scanner.number()? } else { None };
            let Some(score) = score.filter(|_| scanner.take(b']')) else {
                return Err(Fault::Value("the list holds another list; write the ids in one flat list".into()));
            };
            list.scores.push(score);
        }
        Ok(())
    }

    fn object(&mut self, scanner: &mut Scanner, list: &mut List, builder: &mut ChunkBuilder) -> Result<(), Fault> {
        // For the item, its rank and its score: the index of the preferred name so far, and where its value starts.
        let mut found = [None; 3];
        self.keys.walk(scanner, &mut |role, _, scanner| {
            let (start, value) = (scanner.at, scanner.skip()?);
            if let Role::Field(field, name) = *role {
                let best = &mut found[field as usize - Field::Item as usize];
                if value != "null" && best.is_none_or(|(preferred, _)| name < preferred) {
                    *best = Some((name, start));
                }
            }
            Ok(())
        })?;
        let [item, rank, score] = found.map(|found| found.map(|(_, at)| Scanner { text: scanner.text, at }));
        let mut item = item.ok_or_else(|| {
            "an entry has no id; write it like {\"id\": 7, \"score\": 0.5}, or map its field as item_id=FIELD"
                .to_owned()
        })?;
        list.push(&id(&mut item)?, builder)?;
        for (name, value, numbers) in [("rank", rank, &mut list.ranks), ("score", score, &mut list.scores)] {
            if let Some(mut value) = value {
                numbers.push(value.number()?.ok_or_else(|| format!("an entry's {name} is not a number; write one"))?);
            }
        }
        Ok(())
    }
}

fn id<'a>(scanner: &mut Scanner<'a>) -> Result<Cow<'a, str>, Fault> {
    if scanner.peek() == Some(b'n') {
        return Err(not_an_id(scanner.skip()?).into());
    }
    scanner.scalar(Field::Recommended)
}

/// `{"a": 0.9, "b": 0.4}`, as a run in ranx has it.
fn scores_by_id(scanner: &mut Scanner, list: &mut List, builder: &mut ChunkBuilder) -> Result<(), Fault> {
    scanner.expect(b'{')?;
    let mut more = !scanner.take(b'}');
    while more {
        list.push(&scanner.string()?, builder)?;
        scanner.expect(b':')?;
        list.scores.push(scanner.number()?.ok_or_else(not_a_list)?);
        more = scanner.separator(b'}')?;
    }
    list.rank_by_score();
    Ok(())
}

fn not_a_list() -> Fault {
    Fault::Value("this should be a list of item ids, like [\"a\", 7]".into())
}
