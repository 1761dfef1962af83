//! Reading the packs: those under `languages/`, which are built in, and a user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use evenkeel_common::text::Script;
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::{self, DeserializeOwned};

const MANIFEST: &str = "language.toml";

#[derive(rust_embed::Embed)]
#[folder = "../../languages"]
struct BuiltIn;

static WITH_ADDED: OnceLock<Vec<Pack>> = OnceLock::new();

pub struct Pack {
    pub code: String,
    pub manifest: Manifest,
    pub word_classes: crate::word_classes::Lists,
    pub values: crate::values::Values,
    pub stand_ins: crate::disguise::StandIns,
    pub files: Files,
}

/// `language.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(deserialize_with = "scripts")]
    pub scripts: Vec<Script>,
    pub default_for_scripts: bool,
    #[serde(deserialize_with = "scripts")]
    pub borrowed_scripts: Vec<Script>,
    pub letter_weight: Option<usize>,
    pub stemmer: Option<rust_stemmers::Algorithm>,
}

fn scripts<'de, D: de::Deserializer<'de>>(deserializer: D) -> Result<Vec<Script>, D::Error> {
    Vec::<String>::deserialize(deserializer)?.iter().map(|name| name.parse().map_err(de::Error::custom)).collect()
}

/// A pack's files by name, each with its path and its text.
#[derive(Default)]
pub struct Files(BTreeMap<String, (PathBuf, String)>);

impl Files {
    /// A file that the pack lacks gives the default.
    pub fn parse<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let Some((path, text)) = self.0.get(name) else { return Ok(T::default()) };
        toml::from_str(text).map_err(|cause| Error::Invalid(format!("{}: {cause}", path.display())))
    }
}

/// Every pack, by code.
pub fn packs() -> &'static [Pack] {
    static BUILT_IN: LazyLock<Vec<Pack>> =
        LazyLock::new(|| parse_all(built_in_files()).expect("the built-in packs are valid"));
    WITH_ADDED.get().unwrap_or_else(|| &BUILT_IN)
}

/// Adds each subfolder as the pack of the language that it is named after. In a built-in language's subfolder, a file
/// takes the place of the built-in one. Call it once, before any language is used.
pub fn add_packs(folder: &Path) -> Result<()> {
    let mut all = built_in_files();
    for pack in entries(folder)?.into_iter().filter(|path| path.is_dir()) {
        let files = &mut all.entry(name_of(&pack)).or_default().0;
        for path in entries(&pack)?.into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "toml")) {
            let text = std::fs::read_to_string(&path).map_err(Error::file(&path))?;
            files.insert(name_of(&path), (path, text));
        }
        if !files.contains_key(MANIFEST) {
            return Err(Error::Invalid(format!(
                "{} has no {MANIFEST}; add one that names its scripts",
                pack.display()
            )));
        }
    }
    WITH_ADDED.set(parse_all(all)?).map_err(|_| Error::internal("language packs were added twice"))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = std::fs::read_dir(folder).and_then(|entries| entries.map_ok(|entry| entry.path()).collect());
    let paths: Vec<PathBuf> = paths.map_err(Error::file(folder))?;
    Ok(paths.into_iter().filter(|path| !name_of(path).starts_with('.')).collect())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn built_in_files() -> BTreeMap<String, Files> {
    let mut all = BTreeMap::<String, Files>::new();
    for path in BuiltIn::iter() {
        if let Some(((code, name), file)) = path.split_once('/').zip(BuiltIn::get(&path)) {
            let file = (Path::new("languages").join(&*path), String::from_utf8_lossy(&file.data).into_owned());
            all.entry(code.to_owned()).or_default().0.insert(name.to_owned(), file);
        }
    }
    all
}

fn parse_all(all: BTreeMap<String, Files>) -> Result<Vec<Pack>> {
    let parse = |(code, files): (String, Files)| {
        if code == "auto" || !code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') {
            return Err(Error::Invalid(format!("{code:?} can't name a language; give its folder a code such as `fi`")));
        }
        Ok(Pack {
            code,
            manifest: files.parse(MANIFEST)?,
            word_classes: files.parse("word-classes.toml")?,
            values: files.parse("values.toml")?,
            stand_ins: files.parse("disguises.toml")?,
            files,
        })
    };
    all.into_iter().map(parse).collect()
}
