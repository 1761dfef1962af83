//! Training dialogues, and writing them out again with synthetic ones.

use evenkeel_common::{Error, Result};
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::dialogue::{Dialogue, DialogueFormat};
use super::{PopNudge, script};
use crate::input::Input;
use crate::{Catalog, Item, input};

/// Dialogues, each with the JSON that it came from.
pub struct Corpus(Vec<(Dialogue, Map<String, Value>)>);

/// The synthetic dialogue of each item.
pub struct Synthetic(IndexMap<String, Dialogue>);

impl Synthetic {
    /// A dialogue is about the item that it recommends last.
    pub fn read(input: Input) -> Result<Self> {
        let about = |(dialogue, _): (Dialogue, _)| Some((dialogue.targets().last()?.to_owned(), dialogue));
        Ok(Self(Corpus::read(input)?.0.into_iter().filter_map(about).collect()))
    }

    pub fn from_templates(catalog: &Catalog) -> Self {
        Self(catalog.items().iter().map(|item| (item.id.clone(), script::from_template(item))).collect())
    }

    pub fn get(&self, item: &str) -> Option<&Dialogue> {
        self.0.get(item)
    }

    pub fn dialogues(&self) -> impl Iterator<Item = &Dialogue> {
        self.0.values()
    }

    /// PopNudge can draw any item that has a count.
    pub fn require_drawable(&self, catalog: &Catalog) -> Result<()> {
        let mut missing = catalog.items().iter().filter(|item| item.count > 0.0 && !self.0.contains_key(&item.id));
        missing.next().map_or(Ok(()), |first| {
            Err(Error::Invalid(format!(
                "{} catalog items have no synthetic dialogue, among them {}; run `augment synthesize` again on that \
                 file, without --endpoint to fill them in from templates",
                1 + missing.count(),
                first.id
            )))
        })
    }
}

impl Corpus {
    pub fn read(input: Input) -> Result<Self> {
        let empty = Error::Invalid(format!("{} has no dialogues; give a ReDial or TG-ReDial file", input.name));
        Self::read_any(input).and_then(|corpus| if corpus.0.is_empty() { Err(empty) } else { Ok(corpus) })
    }

    pub(super) fn read_any(input: Input) -> Result<Self> {
        let mut dialogues = Vec::new();
        input::for_each_object(input, |object: Map<_, _>| {
            Dialogue::parse(&object).map(|parsed| dialogues.push((parsed, object)))
        })?;
        Ok(Self(dialogues))
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn dialogues(&self) -> impl Iterator<Item = &Dialogue> + Clone {
        self.0.iter().map(|(dialogue, _)| dialogue)
    }

    pub fn format(&self) -> DialogueFormat {
        self.0.first().and_then(|(_, object)| DialogueFormat::of(object)).unwrap_or(DialogueFormat::Redial)
    }

    /// The items that any dialogue mentions, and `others`, counted in `counted`.
    pub fn catalog<'a>(&'a self, others: &[Item], counted: impl Iterator<Item = &'a Dialogue>) -> Result<Catalog> {
        let mut items: IndexMap<&str, Item> =
            others.iter().map(|item| (&*item.id, Item { count: 0.0, ..item.clone() })).collect();
        for (dialogue, id) in self.dialogues().flat_map(|dialogue| dialogue.mentions().map(move |id| (dialogue, id))) {
            let title = || dialogue.titles.get(id).filter(|title| !title.is_empty()).cloned();
            items.entry(id).or_insert_with(|| Item { id: id.to_owned(), count: 0.0, title: title() });
        }
        counted.flat_map(Dialogue::mentions).for_each(|id| items[id].count += 1.0);
        if items.is_empty() {
            return Err(Error::Invalid("the dialogues mention no items; they should name them as @id".into()));
        }
        Ok(Catalog::new(items.into_values().collect()))
    }

    /// Once-Aug: the training dialogues, and then every synthetic one.
    pub fn once(
        &self,
        synthetic: &Synthetic,
        format: DialogueFormat,
        write: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let last = self.0.len() - 1;
        self.augment(format, |at, _| if at == last { synthetic.dialogues().collect() } else { Vec::new() }, write)
    }

    /// One epoch of PopNudge: after each training dialogue, the dialogues of `k` items drawn for each of its targets.
    pub fn popnudge(
        &self,
        synthetic: &Synthetic,
        (mut nudge, k): (PopNudge, usize),
        format: DialogueFormat,
        write: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let drawn = |_, dialogue: &Dialogue| {
            let items = dialogue.targets().flat_map(|target| nudge.draw(target, k));
            items.filter_map(|item| synthetic.get(&item.id)).collect()
        };
        self.augment(format, drawn, write)
    }

    /// A training dialogue that is in the format already is passed on as it is. Added ones get ids after the highest.
    fn augment<'a>(
        &self,
        format: DialogueFormat,
        mut added_after: impl FnMut(usize, &Dialogue) -> Vec<&'a Dialogue>,
        mut write: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let id_of = |object: &Map<_, _>| {
            input::id_from_json(object.get("conv_id").or(object.get("conversationId"))?)
                .ok()?
                .parse::<u32>()
                .ok()
                .map(u64::from)
        };
        let mut last_id = self.0.iter().filter_map(|(_, object)| id_of(object)).max().unwrap_or(0);
        let mut new_id = || {
            last_id += 1;
            last_id
        };
        for (at, (dialogue, object)) in self.0.iter().enumerate() {
            let user = object.get("user_id").or(object.get("initiatorWorkerId")).unwrap_or(&Value::Null);
            if DialogueFormat::of(object) == Some(format) {
                write(object.clone().into())?;
            } else {
                write(dialogue.render(format, id_of(object).unwrap_or_else(&mut new_id), user))?;
            }
            added_after(at, dialogue).into_iter().try_for_each(|added| write(added.render(format, new_id(), user)))?;
        }
        Ok(())
    }
}
