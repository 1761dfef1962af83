//! A model's files: the base weights, and perhaps an adapter on them.

use std::path::Path;

use bytes::Bytes;
use evenkeel_common::{Error, Result};

use super::adapter::{self, Adapter};
use super::hub::Hub;
use super::source::{Folder, Source};

pub struct Checkpoint {
    pub source: Source,
    /// The hub's commit, or for other sources a digest of the files. An adapter's is joined to its base's by `+`.
    pub revision: String,
    pub(super) base: Folder,
    pub(super) adapter: Option<Adapter>,
    attachments: &'static [&'static str],
}

impl Checkpoint {
    /// Downloads what isn't here yet.
    pub fn open(source: &Source, hub: &Hub) -> Result<Self> {
        let (folder, revision) = locate(source, hub)?;
        let (base, revision, adapter) = match Adapter::open(&folder)? {
            None => (folder, revision, None),
            Some(adapter) => {
                let in_base = |cause: Error| cause.prefixed(&format!("its base {}", adapter.base_name()));
                let (base, base_revision) = adapter.base().and_then(|base| locate(&base, hub)).map_err(in_base)?;
                (base, format!("{revision}+{base_revision}"), Some(adapter))
            }
        };
        base.require("config.json")?;
        super::stored::weights_files(&base)?;
        super::Tokenizer::find(&base)?;
        Ok(Self { source: source.clone(), revision, base, adapter, attachments: hub.attachments() })
    }

    /// A file that lies beside the adapter, or beside the weights if there is none. It is one of `Library::attachments`.
    pub fn attachment(&self, file: &str) -> Result<Option<Bytes>> {
        if !self.attachments.contains(&file) {
            return Err(Error::Internal(format!(
                "{file} is not listed in Library::attachments, so it was not looked for"
            )));
        }
        self.adapter.as_ref().map_or(&self.base, |adapter| &adapter.folder).read(file)
    }

    /// Makes `folder` hold the same adapter and attachments, and no others.
    pub fn copy_adapter(&self, folder: &Path) -> Result<()> {
        let adapter = self.adapter.as_ref().ok_or_else(|| Error::Invalid(format!("{} is no adapter", self.source)))?;
        let is_source =
            matches!(&self.source, Source::Path(own) if own.canonicalize().ok() == folder.canonicalize().ok());
        if is_source || folder.join("config.json").exists() {
            return Err(Error::Conflict(format!(
                "{} holds the base or a whole model; give a new folder",
                folder.display()
            )));
        }
        std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
        let own = [
            adapter::CONFIG_FILE,
            adapter::WEIGHTS_FILE,
            adapter::TOKEN_HEAD_FILE,
            adapter::NAMES_FILE,
            super::exits::FILE,
        ];
        for file in own.iter().chain(self.attachments) {
            let path = folder.join(file);
            match adapter.folder.read(file)? {
                Some(bytes) => std::fs::write(&path, bytes),
                None if path.exists() => std::fs::remove_file(&path),
                None => Ok(()),
            }
            .map_err(Error::file(&path))?;
        }
        Ok(())
    }

    /// 0 with no adapter.
    pub fn adapter_rank(&self) -> usize {
        self.adapter.as_ref().map_or(0, |adapter| adapter.config.r)
    }

    /// How a new adapter names the base weights, so that it finds the same ones from any folder.
    pub fn base_name_and_commit(&self) -> Result<(String, Option<String>)> {
        Ok(match self.adapter.as_ref().map_or(Ok(self.source.clone()), Adapter::base)? {
            Source::Path(path) => (path.canonicalize().map_err(Error::file(&path))?.display().to_string(), None),
            source => (source.to_string(), self.revision.rsplit('+').next().map(str::to_owned)),
        })
    }
}

fn locate(source: &Source, hub: &Hub) -> Result<(Folder, String)> {
    let folder = match source {
        Source::Hub { name, revision } => {
            let snapshot = hub.fetch(name, revision.as_deref())?;
            return Ok((Folder::cached(&snapshot.folder, hub.attachments())?, snapshot.commit));
        }
        Source::Path(path) if path.is_dir() => Folder::local(path, hub.attachments())?,
        Source::Path(_) => return Err(Error::Invalid("it is a file; give the folder that holds config.json".into())),
        Source::BuiltIn(name) => {
            let library = hub.library.ok_or_else(|| Error::NotFound("this program has no built-in models".into()))?;
            let folder = Folder::BuiltIn(library, name.clone());
            folder.require(adapter::CONFIG_FILE)?;
            folder
        }
    };
    let revision = format!("{:016x}", folder.fingerprint());
    Ok((folder, revision))
}
