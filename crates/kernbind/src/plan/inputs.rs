//! Turns a run's inputs into named and unnamed data.

use kernbind_data::{Array, Class, Field, Format, Values};
use kernbind_lang::{Encoding, Linear, Storage};
use kernbind_types::{FrameLayout, Scalar};

use super::datum::{Datum, DatumId, List};
use super::planner::{Container, InputUse, Piped, Planner};
use super::{Contents, Input, Source};
use crate::data::{Data, Resident, filled, hollow};
use crate::error::{Error, Result, suggestion};

impl Planner<'_> {
    pub(super) fn add_input(
        &mut self,
        Input {
            name,
            label,
            source,
        }: Input,
    ) -> Result<()> {
        self.inputs.push(InputUse { label, used: false });
        self.plan.inputs.push(Vec::new());
        match source {
            Source::Fixed(data) => self.add_data(name, data, false),
            Source::Varying(data) => self.add_data(name, data, true),
            Source::Frames(layout) => self.add_frames(name, layout),
        }
    }

    fn add_frames(&mut self, name: Option<String>, layout: FrameLayout) -> Result<()> {
        let [width, height] = layout.format.upright_size();
        let template = Field::new("", Class::Grid, Array::zeroed(Scalar::U8, &[0])?);
        let mut datum = Datum::new(template, [width, height, 1], Storage::Rgb(layout));
        let planes = layout.planes().into_iter();
        datum.buffers = planes
            .map(|plane| self.add_buffer("frame", plane.bytes(), Contents::Supplied, false))
            .collect();
        datum.video = Some(layout);
        let datum = self.adopt(datum);
        self.offer(datum, name)
    }

    fn add_data(&mut self, name: Option<String>, mut data: Data, varies: bool) -> Result<()> {
        let input = self.inputs.len() - 1;
        let is_single = data.document.unnamed().is_some();
        let chosen = match &name {
            _ if is_single => Some(data.sole()?),
            Some(name) => Some(data.document.fields.iter().position(|field| field.name == *name).map_or_else(
                || data.sole().map_err(|_| Error::usage(format!(
                    "{} holds nothing called `{name}`; {}. To use all that it holds, give it no name.",
                    self.inputs[input].label,
                    suggestion(name, data.names())
                ))),
                Ok,
            )?),
            None => None,
        };
        // The picture of a layered EXR flows down the pipe, and rejoins its layers when it is saved.
        let is_layered = data.document.format == Some(Format::Exr)
            && data.document.fields.len() > 1
            && name.is_none()
            && self.pipe.is_empty();
        let container = (chosen.is_none() || is_layered).then_some(self.containers.len());
        for number in 0..data.document.fields.len() {
            let slot = &mut data.document.fields[number];
            if slot.numbers().is_err()
                || !(is_single || chosen.is_none_or(|chosen| chosen == number))
            {
                continue;
            }
            let template = hollow(slot)?;
            let field = std::mem::replace(slot, template);
            let mut datum = self.datum_of(field, data.residents[number].take(), varies)?;
            datum.container = container.filter(|_| chosen != Some(number));
            let datum = self.adopt(datum);
            match chosen == Some(number) {
                true => self.offer(datum, name.clone())?,
                false => self.named.push(datum),
            }
        }
        if container.is_some() {
            self.containers.push(Container {
                document: data.document,
                input,
            });
        }
        Ok(())
    }

    /// Records that `datum` comes from the latest input.
    fn adopt(&mut self, mut datum: Datum) -> DatumId {
        let input = self.inputs.len() - 1;
        datum.input = Some(input);
        self.plan.inputs[input].extend(&datum.buffers);
        self.add_datum(datum)
    }

    /// Puts `datum` under `name`, before any part of a mesh of that name, or else into the pipe.
    fn offer(&mut self, datum: DatumId, name: Option<String>) -> Result<()> {
        let Some(name) = name else {
            self.pipe.push(Piped {
                datum,
                taken_by: None,
            });
            return Ok(());
        };
        if self.named.iter().any(|&other| {
            self.data[other].name == name && self.data[other].container.is_none() && name != "valid"
        }) {
            return Err(Error::usage(format!(
                "two inputs are called `{name}`; give each its own name"
            )));
        }
        self.data[datum].name = name;
        self.named.insert(0, datum);
        Ok(())
    }

    /// Data for `field`, whose numbers are its own, or `resident`'s, or supplied for each frame if it `varies`.
    pub(super) fn datum_of(
        &mut self,
        mut field: Field,
        resident: Option<Resident>,
        varies: bool,
    ) -> Result<Datum> {
        let label = if field.name.is_empty() {
            "input".to_owned()
        } else {
            field.name.clone()
        };
        // The original keeps its precision, for saving if no step changes it.
        let is_exclusive = field.numbers()?.bytes().is_exclusive();
        let original = (resident.is_none() && !varies).then(|| field.clone());
        if field.numbers()?.scalar() == Scalar::F64 && !self.target.fp64 && original.is_some() {
            self.note(format!(
                "the device has no double precision, so it gets `{label}` as float32"
            ));
            field = filled(&field, field.numbers()?.convert(Scalar::F32)?);
        }
        let numbers = field.numbers()?;
        let (scalar, shape) = match &resident {
            Some(resident) => (resident.scalar, resident.shape.clone()),
            None => (numbers.scalar(), numbers.shape().to_vec()),
        };
        let (rows, row) = (
            shape.first().copied().unwrap_or(1),
            shape.iter().skip(1).product::<usize>(),
        );
        let (size, channels, list) = match (&field.values, field.grid) {
            (Values::List { offsets, .. }, _) => {
                let buffer = self.add_buffer(
                    &format!("{label} offsets"),
                    offsets.bytes().len(),
                    Contents::Host(offsets.bytes().clone()),
                    false,
                );
                let offsets_count = offsets.len().saturating_sub(1);
                (
                    [offsets_count, 1, 1],
                    row,
                    Some(List {
                        offsets: buffer,
                        entries: rows,
                    }),
                )
            }
            (_, Some(grid)) => (grid.size, grid.channels, None),
            _ => ([rows, 1, 1], row, None),
        };
        let mut linear = Linear::dense(
            scalar,
            channels,
            list.map_or(size, |list| [list.entries, 1, 1]),
        );
        linear.gray_alpha = field.gray_alpha;
        if field.normalized && matches!(scalar, Scalar::U8 | Scalar::U16) {
            linear.encoding = Encoding::Normalized {
                peak: (1 << (8 * scalar.size())) - 1,
                shift: 0,
            };
        }
        let (contents, owned) = match resident {
            _ if varies => (Contents::Supplied, false),
            Some(resident) => (Contents::Device(resident.buffer), false),
            // A CPU works on the host's own bytes, which someone else may still be looking at.
            None => (
                Contents::Host(numbers.bytes().clone()),
                !self.repeats && (is_exclusive || !self.target.cpu),
            ),
        };
        let mut datum = Datum::new(hollow(&field)?, size, Storage::Linear(linear));
        datum.buffers = vec![self.add_buffer(&label, rows * row * scalar.size(), contents, owned)];
        datum.open = field.class == Class::Grid && field.grid.is_none();
        datum.shape = Some(shape);
        (datum.list, datum.original) = (list, original);
        Ok(datum)
    }

    /// The container that is geometry file number `number`.
    pub(super) fn geometry(&self, number: usize) -> Option<usize> {
        (0..self.containers.len())
            .filter(|&container| self.is_geometry(container))
            .nth(number)
    }

    pub(super) fn is_geometry(&self, container: usize) -> bool {
        let document = &self.containers[container].document;
        document.topology.is_some() || document.format.is_some_and(Format::is_geometry)
    }

    /// Works out the topology list called `name` for a mesh, if it is one.
    pub(super) fn add_topology(&mut self, container: usize, name: &str) -> Result<Option<DatumId>> {
        let Container { document, input } = &self.containers[container];
        let Some(topology) = &document.topology else {
            return Ok(None);
        };
        let (field, input) = (topology.field(name)?, *input);
        let mut datum = self.datum_of(field, None, false)?;
        datum.name = name.to_owned();
        (datum.container, datum.input) = (Some(container), Some(input));
        let datum = self.add_datum(datum);
        self.named.push(datum);
        Ok(Some(datum))
    }
}
