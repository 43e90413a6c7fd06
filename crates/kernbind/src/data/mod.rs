//! Arrays, pictures, volumes and meshes, on the host or on a device.

mod assemble;
mod copy;
mod mover;
mod stream;

use std::fmt;
use std::path::Path;

use kernbind_data::{Array, Document, Field, ReadOptions};
use kernbind_execute::Executor;
pub(crate) use kernbind_execute::Resident;
use kernbind_run::warn;
use kernbind_runtime::{Buffer, Device};
use kernbind_types::Scalar;

pub use self::assemble::Class;
pub(crate) use self::mover::Mover;
pub use self::stream::Stream;
use crate::error::{Error, Result, suggestion};
use crate::{Number, WriteOptions};

/// One array, or all that a file holds. Clones share the numbers.
#[derive(Clone, Default)]
pub struct Data {
    pub(crate) name: Option<String>,
    /// What messages call it.
    pub(crate) label: Option<String>,
    /// A field whose numbers are on a device is only a [descriptor](Field::descriptor) here.
    pub(crate) document: Document,
    /// For each field, where its numbers are if not on the host.
    pub(crate) residents: Vec<Option<Resident>>,
}

impl Data {
    /// An array in C order. A binding sees `[H, W]` or `[H, W, C]` as a layer, `[Z, Y, X]` as a
    /// volume, and `[N, K]` as points with K components.
    pub fn from_slice<T: Number>(shape: &[usize], numbers: &[T]) -> Result<Self> {
        Ok(Self::from_field(Field::new(
            "",
            kernbind_data::Class::Grid,
            Array::from_slice(shape, numbers)?,
        )))
    }

    /// Reads a file in the format that its extension names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref(), &ReadOptions::default())?.loaded()
    }

    /// With all that was still in its file.
    pub(crate) fn loaded(mut self) -> Result<Self> {
        self.document.load()?;
        Ok(self)
    }

    /// Leaves the numbers in the file, if its format can be read in windows.
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut document = kernbind_data::open(path, options)?;
        warn(document.warnings.drain(..));
        Ok(Self {
            label: Some(path.display().to_string()),
            ..Self::from_document(document)
        })
    }

    /// Output number `number` of `executor`, still on the device. The next frame overwrites it.
    pub(crate) fn output(executor: &mut Executor, number: usize) -> Result<Self> {
        let (document, residents) = executor.output(number)?;
        Ok(Self {
            residents,
            ..Self::from_document(document)
        })
    }

    pub(crate) fn from_document(document: Document) -> Self {
        Self {
            name: None,
            label: None,
            residents: vec![None; document.fields.len()],
            document,
        }
    }

    pub(crate) fn from_field(field: Field) -> Self {
        Self::from_document(Document::new([field]))
    }

    /// A bare array on a device.
    pub(crate) fn from_resident(resident: Resident) -> Result<Self> {
        let nothing = Array::zeroed(Scalar::U8, &[0])?;
        Ok(Self {
            residents: vec![Some(resident)],
            ..Self::from_field(Field::new("", kernbind_data::Class::Grid, nothing))
        })
    }

    /// Writes a file in the format that its extension names. It appears whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_with(path, &WriteOptions::default())
    }

    /// Like [`write`](Self::write), with `options`.
    pub fn write_with(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        warn(kernbind_data::write(
            path.as_ref(),
            &self.download()?,
            &options.inner()?,
        )?);
        Ok(())
    }

    /// The same data, for the bindings called `name`.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..self
        }
    }

    /// The names of the attributes, volumes or arrays within.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.document
            .fields
            .iter()
            .map(|field| field.name.as_str())
            .filter(|name| !name.is_empty())
    }

    /// One attribute, volume or array, which then has no name.
    pub fn get(&self, name: &str) -> Result<Self> {
        let Some(number) = self
            .document
            .fields
            .iter()
            .position(|field| field.name == name)
        else {
            return Err(Error::usage(format!(
                "the data holds nothing called `{name}`; {}",
                suggestion(name, self.names())
            )));
        };
        let field = self.document.fields[number].clone().renamed("");
        Ok(Self {
            residents: vec![self.residents[number].clone()],
            ..Self::from_field(field)
        })
    }

    /// The field that stands for the whole: the unnamed one, or the only one.
    pub(crate) fn sole(&self) -> Result<usize> {
        self.document.sole().ok_or_else(|| {
            Error::usage(format!(
                "the data holds {}; pick one by its name",
                kernbind_lang::listing(self.names())
            ))
        })
    }

    /// The buffers of the fields that a plan for `device` takes from it, in order.
    pub(crate) fn buffers(&self, device: &Device) -> Result<Vec<Buffer>> {
        let mut buffers = Vec::new();
        for number in self.document.numeric_fields(self.name.as_deref()) {
            let numbers = self.document.fields[number].numbers()?;
            buffers.push(match &self.residents[number] {
                Some(resident) if resident.queue.device() == device => resident.buffer.clone(),
                // A copy, since a buffer would move, and another library may be holding its address.
                Some(resident) => Buffer::from_bytes(resident.queue.download(&resident.buffer)?),
                None => Buffer::from_bytes(numbers.bytes().clone()),
            });
        }
        Ok(buffers)
    }

    /// The type and shape of field number `number`.
    pub(crate) fn layout(&self, number: usize) -> Result<(Scalar, &[usize])> {
        match &self.residents[number] {
            Some(resident) => Ok((resident.scalar, &resident.shape)),
            None => Ok(self.document.fields[number].layout()?),
        }
    }

    /// The shape of the array.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(self.layout(self.sole()?)?.1)
    }

    /// The type of the array's numbers.
    pub fn scalar(&self) -> Result<crate::Scalar> {
        Ok(crate::Scalar::of(self.layout(self.sole()?)?.0))
    }

    /// The array's numbers as `T`. An 8- or 16-bit picture gives 0..1 as floats.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        Ok(self
            .download_field(self.sole()?)?
            .numbers_as(T::SCALAR)?
            .to_vec()?)
    }

    /// What is in it, with the `#bind` lines that would reach it.
    pub fn describe(&self) -> Result<String> {
        Ok(kernbind_data::describe(&self.download()?))
    }

    pub(crate) fn download_field(&self, number: usize) -> Result<Field> {
        let field = &self.document.fields[number];
        Ok(match &self.residents[number] {
            Some(resident) => field.filled(resident.download()?),
            None => field.clone(),
        })
    }

    /// Everything, on the host.
    pub(crate) fn download(&self) -> Result<Document> {
        let mut document = self.document.clone();
        document.fields = (0..document.fields.len())
            .map(|number| self.download_field(number))
            .collect::<Result<_>>()?;
        Ok(document)
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.document.fields.iter().enumerate();
        formatter
            .debug_map()
            .entries(fields.map(|(number, field)| (&field.name, self.layout(number).ok())))
            .finish()
    }
}
