//! Paints a picture, a heightfield or a volume with a kernel, so that its numbers stay on their device.

use kernbind::internal::parts;
use kernbind::{Cancel, Data, Device, Kernel, KernelOptions, Pipeline, Results, Runner};
use kernbind_data::{Array, Field, Format, full_scale};
use kernbind_preview::{GLOW, LAND, SIGNED, is_photograph};
use kernbind_types::Scalar;

use super::{BACKGROUND, Picture, Sight, spell};
use crate::error::Result;

/// Heights have no known unit, so they are scaled to give this mean slope.
const MEAN_SLOPE: f64 = 0.5;

/// How a grid's numbers become colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    Picture,
    /// As land in the sun.
    Relief,
    /// On a scale of colours, from the least to the greatest. A vector shows its length.
    Heat,
}

pub struct Grid {
    data: Data,
    device: Device,
    /// Whether it is the drawing of a table, and no data itself.
    is_chart: bool,
    /// The least and the greatest level, and the mean slope, once those are needed.
    measures: Option<[f64; 3]>,
    painter: Painter,
}

/// The kernels for grids of one form, with their plans.
#[derive(Default)]
struct Painter {
    runner: Runner,
    /// Each with all that it was parsed for. A kernel that has only one size is compiled once for that.
    kernels: Vec<(String, Kernel)>,
}

/// The most kernels that a [`Painter`] keeps.
const KEPT: usize = 8;

impl Grid {
    pub fn new(data: Data, is_chart: bool, device: &Device, earlier: Option<Self>) -> Self {
        let painter = earlier.map(|own| own.painter).unwrap_or_default();
        Self {
            data,
            device: device.clone(),
            is_chart,
            measures: None,
            painter,
        }
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    fn field(&self) -> &Field {
        &parts(&self.data).0.fields[0]
    }

    fn shape(&self) -> kernbind_data::Grid {
        self.field().grid.expect("only grids are painted")
    }

    pub fn size(&self) -> [usize; 3] {
        self.shape().size
    }

    pub fn describe(&self) -> String {
        let kernbind_data::Grid {
            size: [width, height, depth],
            channels,
        } = self.shape();
        let (depth, plural) = (
            if depth > 1 {
                format!("×{depth}")
            } else {
                String::new()
            },
            if channels > 1 { "s" } else { "" },
        );
        if self.is_chart {
            "a table".to_owned()
        } else {
            format!("{width}×{height}{depth}, {channels} channel{plural}")
        }
    }

    /// How it is seen in `sight`. A chart has no choice.
    pub fn look(&self, sight: &Sight) -> Option<Look> {
        let suited = match self.shape() {
            kernbind_data::Grid {
                size: [_, _, (2..)],
                ..
            } => Look::Heat,
            kernbind_data::Grid { channels: 1, .. } if !is_photograph(self.field()) => Look::Relief,
            _ => Look::Picture,
        };
        (!self.is_chart).then(|| sight.look.unwrap_or(suited))
    }

    fn is_linear(&self) -> bool {
        self.field()
            .source
            .as_ref()
            .is_some_and(|source| source.format == Format::Exr)
    }

    /// Whole numbers that do not stand for 0..1 are spread over their range.
    fn is_counts(&self) -> bool {
        !self.field().normalized && !self.scalar().is_float()
    }

    fn scalar(&self) -> Scalar {
        match &parts(&self.data).1[0] {
            Some(resident) => resident.scalar,
            None => self.field().array().map_or(Scalar::F32, Array::scalar),
        }
    }

    /// The stored number that a kernel reads as 1.
    fn peak(&self) -> f64 {
        if self.field().normalized {
            full_scale(self.scalar())
        } else {
            1.0
        }
    }

    /// Whether a PNG file of its numbers looks as it does in `sight`.
    pub fn shows_as_stored(&self, sight: &Sight) -> bool {
        self.look(sight) == Some(Look::Picture)
            && self.size()[2] == 1
            && !self.is_linear()
            && !self.is_counts()
    }

    pub fn slice(&self, sight: &Sight) -> usize {
        sight
            .slice
            .unwrap_or(self.size()[2] / 2)
            .min(self.size()[2] - 1)
    }

    /// The levels at the ends of its scale of colours, if it was last painted with one.
    pub fn range(&self) -> Option<[f64; 2]> {
        self.measures.map(|[low, high, _]| [low, high])
    }

    /// Where the pane's corner is in cells, and the cells in a pixel. A volume has y up.
    fn placement(&self, sight: &Sight) -> [[f64; 2]; 2] {
        let (cells, pixels) = (
            self.size().map(|side| side as f64),
            sight.size.map(|side| side as f64),
        );
        let step = (cells[0] / pixels[0]).max(cells[1] / pixels[1]) / f64::from(sight.orbit.zoom);
        let step = [step, if cells[2] > 1.0 { -step } else { step }];
        let origin = |axis: usize| {
            cells[axis] / 2.0
                - step[axis] * (pixels[axis] / 2.0 + f64::from(sight.orbit.shift[axis])).round()
        };
        [[origin(0), origin(1)], step]
    }

    /// Runs the kernel `source` with these `macros` and `parms`, for so many `pixels` if it makes any.
    fn run(
        &mut self,
        source: &str,
        macros: &[&str],
        parms: &[(&str, &[f64])],
        pixels: Option<usize>,
    ) -> Result<Results> {
        let (field, mut options) = (self.field(), KernelOptions::default());
        options
            .defines
            .extend(macros.iter().map(|&own| own.to_owned()));
        let hole = field
            .source
            .as_ref()
            .and_then(|source| source.no_data)
            .map(|hole| hole / self.peak());
        options.defines.push(format!("BACKGROUND={BACKGROUND}"));
        options
            .defines
            .extend(field.gray_alpha.then(|| "GRAY_ALPHA".to_owned()));
        options.defines.extend(hole.map(|_| "HOLES".to_owned()));
        let (key, kernels) = (
            format!("{:?}", (&options.defines, self.shape(), pixels)),
            &mut self.painter.kernels,
        );
        if kernels.iter().all(|(known, _)| *known != key) {
            kernels.truncate(KEPT - 1);
            kernels.insert(
                0,
                (
                    key.clone(),
                    Kernel::with_options(
                        "view",
                        &[include_str!("../../kernels/cells.h"), source].concat(),
                        &options,
                    )?,
                ),
            );
        }
        let (_, kernel) = kernels
            .iter()
            .find(|(known, _)| *known == key)
            .expect("it was just added");
        let mut pipeline = Pipeline::from(kernel.clone());
        pipeline.settings.size = pixels.map(|count| [count].into());
        for (name, numbers) in parms
            .iter()
            .chain([&("hole", &[hole.unwrap_or_default()][..])])
        {
            pipeline.set(
                name,
                Vec::from_iter(numbers.iter().map(f64::to_string)).join(","),
            )?;
        }
        Ok(self.painter.runner.run(
            &pipeline,
            &self.device,
            &[self.data.clone().named("grid")],
            &Cancel::default(),
        )?)
    }

    fn measure(&mut self) -> Result<[f64; 3]> {
        if let Some(measures) = self.measures {
            return Ok(measures);
        }
        let results = self.run(include_str!("../../kernels/measure.cl"), &[], &[], None)?;
        let [low, high, slopes] =
            ["low", "high", "slopes"].map(|name| results.get(name)?.to_vec::<f64>());
        let (low, high, slopes) = (low?[0], high?[0], slopes?);
        let [low, high] = match high - low {
            0.0 => [low.min(0.0), high.max(1.0)],
            span if span.is_finite() => [low, high],
            _ => [0.0, 1.0],
        };
        Ok(*self.measures.insert([low, high, slopes[0] / slopes[1]]))
    }

    pub fn paint(&mut self, sight: &Sight) -> Result<Picture> {
        let look = self.look(sight).unwrap_or(Look::Picture);
        let [mut low, mut high, slope] = if look == Look::Picture && !self.is_counts() {
            [0.0, 1.0, 0.0]
        } else {
            self.measure()?
        };
        let peak = high.max(-low);
        let (macros, palette): (&[_], _) = match look {
            Look::Picture if self.is_linear() => (&["PICTURE", "LINEAR_LIGHT"], GLOW),
            Look::Picture => (&["PICTURE"], GLOW),
            Look::Relief => (&["RELIEF"], LAND),
            Look::Heat if (-low).min(high) > 0.2 * peak => {
                (low, high) = (-peak, peak);
                (&[], SIGNED)
            }
            Look::Heat => (&[], GLOW),
        };
        let ([origin, step], palette) = (self.placement(sight), palette.map(f64::from));
        let steepness = (MEAN_SLOPE / slope).min(0.25 * self.size()[0] as f64 / (high - low));
        let parms: [(_, &[f64]); _] = [
            ("width", &[sight.size[0] as f64]),
            ("origin", &origin),
            ("step", &step),
            ("slice", &[self.slice(sight) as f64]),
            ("range", &[low, high]),
            ("steepness", &[steepness]),
            ("palette", &palette[..8]),
            ("last", &palette[8..]),
        ];
        // At most a quarter more than the pane has.
        let count = sight.size[0] * sight.size[1];
        let room = count.next_multiple_of(count.next_power_of_two().div_ceil(8));
        let pixels = self
            .run(
                include_str!("../../kernels/paint.cl"),
                macros,
                &parms,
                Some(room),
            )?
            .result()?;
        let resident = parts(&pixels).1[0]
            .clone()
            .expect("a kernel's result is on its device");
        resident.queue.finish()?;
        Ok(Picture {
            buffer: resident.buffer,
            size: sight.size,
        })
    }

    /// The bytes of a `picture` that it has painted.
    pub fn download(&self, picture: &Picture) -> Result<kernbind_types::HostBytes> {
        Ok(kernbind::internal::runtime(&self.device)
            .queue()?
            .download(&picture.buffer)?)
    }

    /// The position and the numbers of the cell at `pixel`.
    pub fn read(&self, sight: &Sight, pixel: [f32; 2]) -> Result<Option<String>> {
        let (kernbind_data::Grid { size, channels }, [origin, step]) =
            (self.shape(), self.placement(sight));
        let place =
            [0, 1].map(|axis| origin[axis] + step[axis] * (f64::from(pixel[axis].floor()) + 0.5));
        let is_inside = (0..2).all(|axis| (0.0..size[axis] as f64).contains(&place[axis]));
        let Some(resident) = parts(&self.data).1[0].as_ref().filter(|_| is_inside) else {
            return Ok(None);
        };
        let ([x, y], z) = (place.map(|own| own as usize), self.slice(sight));
        let mut cell = Array::zeroed(resident.scalar, &[channels])?;
        let bytes = cell.bytes_mut()?;
        resident.queue.read(
            &resident.buffer,
            (x + size[0] * (y + size[1] * z)) * bytes.len(),
            bytes,
        )?;
        let numbers = spell((0..channels).map(|channel| cell.get(channel) / self.peak()));
        Ok(Some(match size[2] {
            1 => format!("column {x}, row {y}   {numbers}"),
            _ => format!("voxel {x}, {y}, {z}   {numbers}"),
        }))
    }
}
