//! Choosing the type that a field is stored in, and taking its values there.

use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use kernbind_types::Scalar;

use crate::number::{bounds, full_scale};
use crate::range::{Spread, alpha_channel, source_mask};
use crate::writing::Writing;
use crate::{Array, Class, Error, Field, Format, Meaning, Range, Result, Source};

/// The type of a picture's samples, as `--depth` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// 8-bit integers.
    Eight,
    /// 16-bit integers.
    Sixteen,
    /// 16-bit floats.
    Half,
    /// 32-bit floats.
    Float,
}

impl Depth {
    /// The type of a sample.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Eight => Scalar::U8,
            Self::Sixteen => Scalar::U16,
            Self::Half => Scalar::F16,
            Self::Float => Scalar::F32,
        }
    }
}

impl FromStr for Depth {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "8" => Ok(Self::Eight),
            "16" => Ok(Self::Sixteen),
            "half" => Ok(Self::Half),
            "float" => Ok(Self::Float),
            _ => Err(Error::mismatch(format!(
                "`{text}` is not a depth; use 8, 16, half or float"
            ))),
        }
    }
}

/// How a field's numbers go into the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Conversion {
    pub scalar: Scalar,
    /// The value that marks cells without data.
    pub no_data: Option<f64>,
    /// Whether they are NumPy's booleans still.
    pub is_boolean: bool,
    range: Option<[f64; 2]>,
    /// The numbers that stand for 1, before and after.
    peaks: [f64; 2],
}

/// Gives the spread of a field's numbers, which may take a pass over them.
pub(crate) type Survey<'a> = &'a dyn Fn() -> Result<Spread>;

/// Takes `field`'s numbers to one of the `types` that the format has.
///
/// `valid` says which cells have data, if that is not as it was in the source.
pub(crate) fn store(
    field: &Field,
    valid: Option<&Array>,
    types: &[Scalar],
    writing: &mut Writing,
) -> Result<Array> {
    let conversion = Conversion::new(field, &|| Spread::of(field, valid), types, writing)?;
    conversion.apply(field, valid, writing)
}

impl Conversion {
    /// The conversion to one of `types`. The numbers of `field` need not be there.
    pub fn new(
        field: &Field,
        survey: Survey,
        types: &[Scalar],
        writing: &mut Writing,
    ) -> Result<Self> {
        let range = match writing
            .options
            .range
            .filter(|_| takes_options(field, writing.format))
        {
            Some(Range::Auto) => Some(writing.automatic_range(field, survey()?)?),
            Some(Range::Between(low, high)) => Some([low, high]),
            None => None,
        };
        let (scalar, normalized) = choose(field, survey, types, range.is_some(), writing)?;
        let (given, source) = (field.layout()?.0, field.source.as_ref());
        let old_peak = match source {
            _ if field.normalized => full_scale(given),
            // Integers that go on as plain integers keep their values.
            Some(source)
                if source.normalized && !given.is_float() && (normalized || scalar.is_float()) =>
            {
                full_scale(source.scalar)
            }
            _ => 1.0,
        };
        let new_peak = if normalized { full_scale(scalar) } else { 1.0 };
        let is_boolean = source.is_some_and(|source| source.boolean)
            && (scalar, new_peak, range) == (Scalar::U8, 1.0, None)
            && survey()?.numbers.is_none_or(|[_, high]| high < 1.5);
        Ok(Self {
            scalar,
            no_data: source
                .and_then(|source| source.no_data)
                .map(|marker| fit_marker(marker, scalar)),
            is_boolean,
            range,
            peaks: [old_peak, new_peak],
        })
    }

    /// What the numbers of `field` stand for once they are stored.
    pub fn meaning(self, field: &Field) -> Meaning {
        let (mut meaning, [old_peak, new_peak]) =
            (field.meaning().cloned().unwrap_or_default(), self.peaks);
        let [low, high] = self.range.unwrap_or([0.0, 1.0]);
        let (gain, shift) = ((high - low) * old_peak / new_peak, low * old_peak);
        if meaning.calibration.is_empty()
            && meaning.quantity_unit.is_some()
            && (gain, shift) != (1.0, 0.0)
        {
            meaning.calibration = vec![[1.0, 0.0]; field.tuple_size()];
        }
        for [scale, offset] in &mut meaning.calibration {
            (*scale, *offset) = (*scale * gain, *offset + *scale * shift);
        }
        meaning
    }

    /// The numbers of `field`, which may be a part of the one that this was made for.
    pub fn apply(
        self,
        field: &Field,
        valid: Option<&Array>,
        writing: &mut Writing,
    ) -> Result<Array> {
        let Self {
            scalar,
            no_data,
            range,
            peaks: [old_peak, new_peak],
            ..
        } = self;
        let (array, valid) = (field.numbers()?, valid.or_else(|| source_mask(field)));
        let untouched = no_data.is_none() || valid.is_none() && !array.scalar().is_float();
        if scalar == array.scalar() && old_peak == new_peak && range.is_none() && untouched {
            return Ok(array.clone());
        }

        let [least, greatest] = bounds(scalar);
        let (channels, alpha) = (field.tuple_size().max(1), alpha_channel(field));
        let valid = valid.map(|valid| &**valid.bytes());
        let scale = new_peak / old_peak;
        let [hidden, clipped, not_numbers] = [0; 3].map(AtomicUsize::new);
        let add = |total: &AtomicUsize, count: usize| {
            if count > 0 {
                total.fetch_add(count, Ordering::Relaxed);
            }
        };
        let may_hide = writing.format == Format::Tiff && !scalar.is_float() && channels == 1;
        let array = array.map(scalar, |start, values| {
            values.iter_mut().for_each(|value| *value *= scale);
            if let Some([low, high]) = range {
                for (index, value) in (start..).zip(&mut *values) {
                    if alpha.is_none_or(|alpha| index % channels != alpha) {
                        *value = (*value - low * new_peak) / (high - low);
                    }
                }
            }
            if let Some(marker) = no_data {
                if let Some(valid) = valid {
                    blank(values, start, channels, valid);
                }
                if may_hide {
                    let hides = |value: &&f64| (value.clamp(least, greatest) - marker).abs() < 0.5;
                    add(&hidden, values.iter().filter(hides).count());
                }
                values
                    .iter_mut()
                    .for_each(|value| *value = if value.is_nan() { marker } else { *value });
            }
            if !scalar.is_float() {
                let outside = |value: &&f64| **value <= least - 0.5 || **value >= greatest + 0.5;
                add(&clipped, values.iter().filter(outside).count());
                // A mask keeps those that stand for holes.
                let is_lost = |&(index, value): &(usize, &f64)| {
                    value.is_nan() && valid.is_none_or(|valid| valid[index / channels] != 0)
                };
                if values.iter().fold(false, |any, value| any | value.is_nan()) {
                    add(
                        &not_numbers,
                        (start..).zip(&*values).filter(is_lost).count(),
                    );
                }
            }
        })?;
        writing.hidden += hidden.into_inner();
        writing.clipped += clipped.into_inner();
        writing.not_numbers += not_numbers.into_inner();
        Ok(array)
    }
}

/// Makes NaN of those `values`, from number `start` on, whose cells are not `valid`.
fn blank(values: &mut [f64], start: usize, channels: usize, valid: &[u8]) {
    let unless = |value: &mut f64, flag: u8| *value = if flag == 0 { f64::NAN } else { *value };
    match channels {
        1 => {
            (values.iter_mut().zip(&valid[start..])).for_each(|(value, &flag)| unless(value, flag))
        }
        _ => (start..)
            .zip(values)
            .for_each(|(index, value)| unless(value, valid[index / channels])),
    }
}

/// Whether `--depth` and `--range` are meant for this field.
fn takes_options(field: &Field, format: Format) -> bool {
    format.is_picture() || field.class == Class::Grid && !format.is_geometry() && !format.is_table()
}

/// The type to store, and whether it will stand for 0..1.
fn choose(
    field: &Field,
    survey: Survey,
    types: &[Scalar],
    ranged: bool,
    writing: &mut Writing,
) -> Result<(Scalar, bool)> {
    let (given, format) = (field.layout()?.0, writing.format);
    let fits = |scalar: Scalar| {
        let [least, greatest] = bounds(scalar);
        Ok::<_, Error>(
            survey()?
                .numbers
                .is_none_or(|[low, high]| low >= least && high <= greatest),
        )
    };
    let mut source = field
        .source
        .as_ref()
        .filter(|source| goes_back(source, format));
    if source.is_some_and(|source| !source.normalized && !source.scalar.is_float())
        && given.is_float()
        && (ranged || is_fractions(survey()?))
    {
        if !ranged
            && types.iter().any(|scalar| scalar.is_float())
            && writing.options.depth.is_none()
        {
            writing.warn(format!(
                "{} is saved as {}, because its source's integers would round it all to 0 or 1",
                field.label(),
                given
            ));
        }
        source = None;
    }
    // Labels and counts are not of their source's kind, so its type is no reason to clip them.
    if let Some(own) = source.filter(|source| source.meaning.is_derived && !source.normalized)
        && !(given.is_float()
            || own.scalar.holds(given)
            || ranged
            || writing.options.depth.is_some())
        && !fits(own.scalar)?
    {
        source = None;
    }
    let (wanted, normalized) = match source {
        Some(source) => (
            source.scalar,
            source.normalized || source.boolean && format.is_picture(),
        ),
        None if field.normalized && !format.is_picture() && format != Format::Ply => {
            (Scalar::F32, false)
        }
        None => (given, field.normalized),
    };
    let is_unit =
        |scalar: Scalar| !scalar.is_float() && (normalized || wanted.is_float() || ranged);

    if let Some(depth) = writing
        .options
        .depth
        .filter(|_| takes_options(field, format))
    {
        if !types.contains(&depth.scalar()) {
            let names: Vec<String> = types.iter().map(Scalar::to_string).collect();
            return Err(Error::mismatch(format!(
                "{format} cannot hold {} samples, only {}; change --depth, or use .tif",
                depth.scalar(),
                names.join(", ")
            )));
        }
        return Ok((depth.scalar(), is_unit(depth.scalar())));
    }

    // Heights need 16 bits. Colours are expected in 8, unless they came with more.
    let deep = || {
        Ok::<_, Error>(match wanted {
            _ if wanted.is_float() || ranged && !normalized => field.tuple_size() == 1,
            Scalar::I16 | Scalar::U16 => true,
            _ => !fits(Scalar::U8)?,
        })
    };
    let nearest: &[Scalar] = match wanted {
        Scalar::U8 if normalized => &[Scalar::U16, Scalar::F16, Scalar::F32],
        Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16 if !normalized => {
            &[Scalar::I32, Scalar::F32]
        }
        Scalar::I64 | Scalar::U64 | Scalar::U32 if fits(Scalar::I32)? => {
            &[Scalar::I32, Scalar::F64, Scalar::F32]
        }
        Scalar::I64 | Scalar::U64 | Scalar::U32 => &[Scalar::I64, Scalar::F64, Scalar::F32],
        _ => &[Scalar::F32],
    };
    let whole = if ranged && !normalized && !wanted.is_float() {
        Scalar::F32
    } else {
        wanted
    };
    let scalar = match [&[whole], nearest]
        .concat()
        .into_iter()
        .find(|scalar| types.contains(scalar))
    {
        Some(scalar) => scalar,
        None if types.contains(&Scalar::U16) && deep()? => Scalar::U16,
        None => types[0],
    };
    Ok((scalar, is_unit(scalar)))
}

/// Whether values that came from `source` return to its type in `format`.
///
/// They do within a kind of file. From a picture to `.npy`, say, what the kernel wrote is wanted.
fn goes_back(source: &Source, format: Format) -> bool {
    let is_array = |format| matches!(format, Format::Npy | Format::Npz | Format::Zarr);
    let is_houdini = |format| matches!(format, Format::Geo | Format::Bgeo);
    source.format == format
        || format.is_picture()
            && (!source.scalar.is_float() || source.format.is_picture())
            && (format != Format::Exr || source.scalar.is_float())
        || is_array(source.format) && is_array(format)
        || format == Format::Zarr && matches!(source.format, Format::Tiff | Format::Nrrd)
        || is_houdini(source.format) && is_houdini(format)
}

/// Whether the values all lie between -1 and 1, and some strictly so without being 0.
fn is_fractions(spread: Spread) -> bool {
    let is_small = |[low, high]: [f64; 2]| low.abs().max(high.abs()) <= 1.0 + 1e-6;
    spread.has_fractions && spread.values.is_some_and(is_small)
}

/// The no-data value, or the nearest thing that `scalar` has.
fn fit_marker(marker: f64, scalar: Scalar) -> f64 {
    let [least, greatest] = bounds(scalar);
    match scalar {
        Scalar::F16 if marker.abs() > 2048.0 => f64::NAN,
        Scalar::F32 if marker.is_finite() => marker.clamp(f32::MIN.into(), f32::MAX.into()),
        _ if scalar.is_float() || (least..=greatest).contains(&marker) => marker,
        _ => least,
    }
}
