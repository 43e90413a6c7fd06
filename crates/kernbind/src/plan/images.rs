//! Plans a kernel on `image2d_t`: once for each plane of a video, or once for a picture.

use kernbind_data::{Array, Class, Field};
use kernbind_lang::{Domain, Encoding, Kind, Linear, Storage};
use kernbind_types::Scalar;

use super::Operation;
use super::datum::{Datum, DatumId};
use super::frames::resized;
use super::launch::{Bound, Request};
use super::matching::Matched;
use super::planner::Planner;
use crate::error::Result;

impl Planner<'_> {
    pub(super) fn plan_images(&mut self, step: &Matched, iterations: u32) -> Result<()> {
        let bindings = &step.kernel.bindings;
        let images = || (0..bindings.len()).filter(|&number| bindings[number].kind == Kind::Layer);
        let Some(output) = images().find(|&number| bindings[number].written) else {
            let first = images().next().unwrap_or(0);
            return Err(step.refuse(
                first,
                "this kernel writes no image",
                "mark its output `write_only`",
            ));
        };
        let inputs = images().filter(|&number| number != output);
        let inputs = inputs.map(|number| {
            Ok((
                number,
                step.data[number].ok_or_else(|| self.missing(step, number))?,
            ))
        });
        let inputs: Vec<(usize, DatumId)> = inputs.collect::<Result<_>>()?;
        let model = inputs
            .first()
            .map(|&(_, datum)| datum)
            .or(step.data[output])
            .or(self.pipe.first().map(|piped| piped.datum));
        model.inspect(|&model| self.mark_used(model));

        let is_video = model.is_some_and(|model| self.data[model].video.is_some());
        let mut sources = Vec::new();
        for &(number, datum) in &inputs {
            if is_video != self.data[datum].video.is_some() {
                return Err(step.refuse(
                    number,
                    "a kernel on planes cannot mix videos and pictures",
                    "use `#bind layer` lines, which see both as RGB",
                ));
            }
            sources.push((
                number,
                if is_video {
                    self.split(datum)?
                } else {
                    vec![self.as_image(datum)?]
                },
            ));
        }
        if !is_video && step.kernel.blocks.len() > 1 {
            return Err(step.refuse(
                output,
                "a `_Y` and `_UV` pair needs a video",
                "give it one with `-i`",
            ));
        }
        let result = self.new_image(step, output, model, inputs.is_empty())?;
        let planes = if is_video {
            self.split(result)?
        } else {
            vec![result]
        };

        let body = self.collect(|planner| {
            for (index, &plane) in planes.iter().enumerate() {
                let source =
                    |(number, planes): &(usize, Vec<DatumId>)| Some((*number, *planes.get(index)?));
                let sources: Option<Vec<_>> = sources.iter().map(source).collect();
                let is_pair = step.kernel.blocks.len() > 1;
                match sources {
                    Some(sources) if !(is_pair && index == 2) => {
                        planner.launch_on_plane(
                            step,
                            if is_pair { index } else { 0 },
                            [(output, plane)].into_iter().chain(sources),
                        )?;
                    }
                    _ if inputs.is_empty() => {}
                    // Alpha that the kernel does not see is opaque.
                    _ => planner.push(Operation::Fill {
                        buffer: planner.data[plane].buffers[0],
                        pattern: opaque(&planner.data[plane]),
                    }),
                }
            }
            Ok(())
        })?;
        self.iterate(step, iterations, body)?;
        self.data[result].mark_written();
        if step.data[output].is_some() {
            self.name_datum(result);
        }
        self.pass_on(step, Some((output, result)));
        Ok(())
    }

    /// Launches `block` over the first of `planes`, each of which is a binding's number and its data.
    fn launch_on_plane(
        &mut self,
        step: &Matched,
        block: usize,
        planes: impl Iterator<Item = (usize, DatumId)>,
    ) -> Result<()> {
        let mut bound = vec![None; step.data.len()];
        let mut size = self
            .settings
            .grid
            .as_ref()
            .map(|grid| [0, 1].map(|axis| grid.extents().get(axis).copied().unwrap_or(1)));
        for (number, datum) in planes {
            size.get_or_insert([self.data[datum].size[0], self.data[datum].size[1]]);
            bound[number] = Some(Bound::in_place(datum, &self.data[datum]));
        }
        self.launch(&Request::of_step(
            step,
            block,
            bound,
            Domain::Layer(size.unwrap_or_default()),
        ))
    }

    /// A view of a picture in a format that images have.
    fn as_image(&mut self, datum: DatumId) -> Result<DatumId> {
        let dense = self.data[datum].dense();
        let storage =
            match dense.channels != 3 && !dense.gray_alpha && dense.encoding != Encoding::Plain {
                true => Storage::Linear(dense),
                false => float_image(&self.data[datum], self.data[datum].size),
            };
        if storage == self.data[datum].storage {
            return Ok(datum);
        }
        let view = self.copy_as(datum, storage)?;
        Ok(self.add_datum(view))
    }

    /// The output: a copy of `model` if the kernel `draws` on it, or else zeros in its format.
    fn new_image(
        &mut self,
        step: &Matched,
        output: usize,
        model: Option<DatumId>,
        draws: bool,
    ) -> Result<DatumId> {
        let asked = self.settings.size.as_ref().map(|size| {
            [0, 1, 2].map(|axis| {
                size.extents()
                    .get(axis)
                    .filter(|_| axis < 2)
                    .copied()
                    .unwrap_or(1)
            })
        });
        let mut image = match (model, asked) {
            (Some(model), _) => {
                if self.data[model].open {
                    let binding = &step.kernel.bindings[output];
                    self.data[model]
                        .reinterpret(binding, Class::Grid)
                        .map_err(|message| step.refuse(output, message, "give it a picture"))?;
                }
                self.data[model].clone()
            }
            (None, Some(size)) => Datum::new(
                Field::new("", Class::Grid, Array::zeroed(Scalar::U8, &[0])?),
                size,
                Storage::Default(4),
            ),
            (None, None) => {
                return Err(step.refuse(
                    output,
                    "nothing says how large this image is",
                    "give an input with `-i FILE`, or a size with `--size WxH`",
                ));
            }
        };
        if image.class != Class::Grid || image.size[2] != 1 || image.channels() > 4 {
            return Err(step.refuse(
                output,
                format!(
                    "an image cannot be like the input, which is {}",
                    image.describe()
                ),
                "give it a picture or a video",
            ));
        }
        let copied = model.filter(|_| draws);
        let size = asked.filter(|_| copied.is_none()).unwrap_or(image.size);
        let storage = match image.video {
            Some(layout) => Storage::Rgb(resized(layout, [size[0], size[1]])),
            None => float_image(&image, size),
        };
        image.source_channels = model.map(|_| image.source_channels.unwrap_or(image.channels()));
        image.template.transform = image
            .template
            .transform
            .map(|transform| transform.resized(image.size, size));
        image.buffers = match copied {
            Some(model) => self.copy_as(model, storage)?.buffers,
            None => {
                let buffers = self.allocate(&step.kernel.bindings[output].data, storage, size);
                buffers.iter().for_each(|&buffer| {
                    self.push(Operation::Fill {
                        buffer,
                        pattern: vec![0],
                    })
                });
                buffers
            }
        };
        (image.size, image.storage, image.shape, image.home) = (size, storage, None, None);
        Ok(self.add_datum(image))
    }
}

/// Floats with the channels of `datum`, or four where images have no such format.
fn float_image(datum: &Datum, size: [usize; 3]) -> Storage {
    let channels = if datum.channels() == 3 || datum.template.gray_alpha {
        4
    } else {
        datum.channels()
    };
    Storage::Linear(Linear::dense(Scalar::F32, channels, size))
}

fn opaque(plane: &Datum) -> Vec<u8> {
    match plane.linear() {
        Some(Linear {
            scalar,
            encoding: Encoding::Normalized { peak, shift },
            ..
        }) => super::encode(&[f64::from(peak << shift)], scalar),
        _ => vec![u8::MAX],
    }
}
