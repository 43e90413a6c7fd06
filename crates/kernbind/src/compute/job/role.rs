//! What a job gives one of its program's resources, and wants of it.

use std::path::Path;

use kernbind_types::{Resource, ResourceKind};

use super::buffers::Table;
use super::textures::Picture;
use crate::Data;
use crate::compute::Program;
use crate::error::{Error, Result};
use crate::pipeline::Work;
use crate::run::files::{is_bytes, read_bytes};

pub(super) struct Role<'a> {
    pub resource: Resource,
    pub inputs: Vec<&'a Path>,
    pub outputs: Vec<&'a Path>,
    pub bytes: Option<usize>,
    pub size: Option<&'a [usize]>,
    /// The start of a hidden counter.
    pub count: Option<usize>,
    pub contents: Option<Contents>,
}

pub(super) enum Contents {
    Table(Table),
    Picture(Picture),
}

impl Role<'_> {
    pub fn is_texture(&self) -> bool {
        matches!(self.resource.kind, ResourceKind::Texture { .. })
    }

    pub fn is_buffer(&self) -> bool {
        matches!(
            self.resource.kind,
            ResourceKind::Raw | ResourceKind::Structured(_) | ResourceKind::Pointer(_)
        )
    }

    pub fn takes_files(&self) -> bool {
        self.resource.used
            && (self.is_texture() || self.is_buffer())
            && self.resource.counted().is_none()
    }

    pub fn table(&self) -> Option<&Table> {
        match &self.contents {
            Some(Contents::Table(table)) => Some(table),
            _ => None,
        }
    }

    pub fn picture(&self) -> Option<&Picture> {
        match &self.contents {
            Some(Contents::Picture(picture)) => Some(picture),
            _ => None,
        }
    }

    /// How many elements it has along each axis.
    pub fn extent(&self) -> Option<[usize; 3]> {
        Some(match self.contents.as_ref()? {
            Contents::Picture(picture) => picture.texture.size(),
            Contents::Table(table) => Work::size_of(table.outer_axes()),
        })
    }

    /// Reads its input files, if it has any.
    pub fn read(&mut self, program: &mut Program, index: usize) -> Result<()> {
        let (name, kind) = (self.resource.name.as_str(), self.resource.describe());
        let refuse = |reason: &str| Err(Error::usage(format!("`{name}` is {kind}, {reason}")));
        let is_sized = self.bytes.is_some() || self.size.is_some();
        match (&self.resource.kind, &self.inputs[..], self.bytes) {
            (ResourceKind::Local, [], Some(bytes)) => {
                program.set(name, bytes)?;
            }
            (_, [], _) if is_sized && !self.resource.writable => {
                return refuse("which is only read, so it takes no size");
            }
            (_, [], Some(_)) if self.is_texture() => {
                return refuse("so size it with --size, not --bytes");
            }
            (_, [], _) => {}
            _ if is_sized => {
                return refuse("whose size comes from its input; leave out --bytes and --size");
            }
            _ if self.is_texture() => self.contents = Some(Contents::Picture(Picture::read(self)?)),
            (_, [_, _, ..], _) => {
                return refuse("and takes one file; only a texture array takes several");
            }
            (_, [path], _) if self.is_buffer() => {
                self.contents = Some(Contents::Table(Table::read(&self.resource, path)?))
            }
            (ResourceKind::Constants { .. }, [path], _) if is_bytes(path) => {
                program.set_bytes(index, &path.display().to_string(), &read_bytes(path)?)?
            }
            (ResourceKind::Constants { .. }, [path], _) => {
                program.set(name, Data::read(path)?.to_vec::<f64>()?.as_slice())?;
            }
            _ => return refuse("and takes no file; give it a value with -p"),
        }
        Ok(())
    }

    pub fn bind(&self, program: &mut Program) -> Result<()> {
        let name = self.resource.name.as_str();
        match &self.contents {
            Some(Contents::Table(table)) => {
                program.bind(name, table.argument(&self.resource)).map(drop)
            }
            Some(Contents::Picture(picture)) => program.bind(name, &picture.texture).map(drop),
            None => Ok(()),
        }
    }
}
