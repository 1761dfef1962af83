//! Walks an object, and those inside it that a mapping reaches into, to the values that are read.

use std::rc::Rc;

use evenkeel_common::table::{Names, same_name};
use foldhash::HashMap;

use super::scanner::Scanner;
use crate::input::Mapping;
use crate::input::fields::{Fault, Field};

const MAX_DEPTH: usize = 16;

/// What a value is read as.
pub enum Role {
    /// With the index of the key among the field's names, where lower is preferred.
    Field(Field, usize),
    Segment(String),
}

struct Key {
    path: String,
    roles: Vec<Role>,
    /// The level of the keys inside its value.
    inner: Option<usize>,
}

/// Remembers what each key stands for, since nearly every object has the same ones.
pub struct Keys<'m> {
    mapping: &'m Mapping,
    names: Vec<(Field, Vec<&'m str>)>,
    levels: Vec<HashMap<String, Rc<Key>>>,
}

impl<'m> Keys<'m> {
    pub fn new(mapping: &'m Mapping, fields: &[Field], usual: fn(Field) -> Names<'static>) -> Self {
        let names = fields.iter().map(|&field| (field, mapping.names(field, usual(field), fields))).collect();
        Self { mapping, names, levels: vec![HashMap::default()] }
    }

    /// `read` gets each role and its key's path, and takes the value from the scanner.
    pub fn walk<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        read: &mut impl FnMut(&Role, &str, &mut Scanner<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.walk_level(0, "", 1, scanner, read)
    }

    fn walk_level<'a>(
        &mut self,
        level: usize,
        parent: &str,
        depth: usize,
        scanner: &mut Scanner<'a>,
        read: &mut impl FnMut(&Role, &str, &mut Scanner<'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        scanner.expect(b'{')?;
        let mut more = !scanner.take(b'}');
        while more {
            let name = scanner.string()?;
            scanner.expect(b':')?;
            let key = self.levels[level].get(&*name).cloned().unwrap_or_else(|| self.learn(level, parent, &name));
            let start = scanner.at;
            match key.inner {
                Some(inner) if depth < MAX_DEPTH && scanner.peek() == Some(b'{') => {
                    self.walk_level(inner, &key.path, depth + 1, scanner, read)?;
                }
                _ if key.roles.is_empty() => _ = scanner.skip()?,
                _ => key.roles.iter().try_for_each(|role| {
                    scanner.at = start;
                    read(role, &key.path, scanner)
                })?,
            }
            more = scanner.separator(b'}')?;
        }
        Ok(())
    }

    #[cold]
    fn learn(&mut self, level: usize, parent: &str, name: &str) -> Rc<Key> {
        let path = if level == 0 { name.to_owned() } else { format!("{parent}.{name}") };
        let fields = self.names.iter().filter_map(|(field, names)| {
            Some(Role::Field(*field, names.iter().position(|name| same_name(name, &path))?))
        });
        let roles = fields.chain(self.mapping.segments_at(&path).into_iter().map(Role::Segment)).collect();
        let inner = self.mapping.reads_inside(&path).then(|| {
            self.levels.push(HashMap::default());
            self.levels.len() - 1
        });
        self.levels[level].entry(name.to_owned()).or_insert(Rc::new(Key { path, roles, inner })).clone()
    }
}
