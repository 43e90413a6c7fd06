//! What a file says that its numbers and positions stand for.

use crate::Stack;

/// Each unit's symbol, its name in OME-Zarr, and its other spellings.
const UNITS: [(&str, &str, &[&str]); 12] = [
    ("Å", "angstrom", &["A", "\\u00C5"]),
    ("nm", "nanometer", &["nanometre"]),
    (
        "µm",
        "micrometer",
        &["um", "μm", "micron", "microns", "\\u00B5m", "micrometre"],
    ),
    ("mm", "millimeter", &["millimetre"]),
    ("cm", "centimeter", &["centimetre"]),
    ("m", "meter", &["metre"]),
    ("km", "kilometer", &["kilometre"]),
    ("in", "inch", &[]),
    ("ms", "millisecond", &["msec"]),
    ("s", "second", &["sec"]),
    ("min", "minute", &[]),
    ("h", "hour", &["hr"]),
];

/// Each unit of length, in ångströms, which are exact.
const LENGTHS: [(&str, f64); 6] = [
    ("Å", 1.0),
    ("nm", 1e1),
    ("µm", 1e4),
    ("mm", 1e7),
    ("cm", 1e8),
    ("m", 1e10),
];

/// The unit of longitude and latitude.
pub(crate) const DEGREE: &str = "degree";

/// What a file says of a picture or volume, in the same terms for every format.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meaning {
    /// What its slices are, if they are not all along z.
    pub stack: Option<Stack>,
    /// The unit of its transform.
    pub unit: Option<String>,
    /// Its coordinate reference system, such as `EPSG:32633`.
    pub system: Option<String>,
    /// For each channel, the scale and offset that take a stored number to its quantity. There are none if no channel has any.
    pub calibration: Vec<[f64; 2]>,
    /// The unit of that quantity.
    pub quantity_unit: Option<String>,
    /// Whether the numbers are another quantity than the file's, which a kernel made from that.
    pub is_derived: bool,
}

impl Meaning {
    /// Whether positions are longitude and latitude.
    pub fn is_in_degrees(&self) -> bool {
        self.unit.as_deref() == Some(DEGREE)
    }

    /// Makes it that of another quantity at the same places.
    pub fn derive(&mut self) {
        (self.calibration, self.quantity_unit, self.is_derived) = (Vec::new(), None, true);
    }
}

/// The symbol of the unit called `name`, or else that name. One that counts cells is none.
pub(crate) fn unit_symbol(name: &str) -> Option<String> {
    let is_it = |&(symbol, long, others): &(&str, &str, &[&str])| {
        symbol == name || long == name || others.contains(&name)
    };
    let symbol = UNITS.into_iter().find(is_it).map_or(name, |unit| unit.0);
    (!["", "pixel", "pixels", "reference frame"].contains(&symbol)).then(|| symbol.to_owned())
}

/// The name in OME-Zarr of the unit `symbol`, if OME knows it.
pub(crate) fn unit_name(symbol: &str) -> Option<&'static str> {
    UNITS
        .into_iter()
        .find(|unit| unit.0 == symbol)
        .map(|unit| unit.1)
}

/// How many of the unit of length `wanted` one of `unit` is, by their symbols. It is 1 unless both are known.
pub(crate) fn length_in(wanted: Option<&str>, unit: Option<&str>) -> f64 {
    let length = |unit| {
        LENGTHS
            .into_iter()
            .find(|own| Some(own.0) == unit)
            .map(|own| own.1)
    };
    length(unit)
        .zip(length(wanted))
        .map_or(1.0, |(own, wanted)| own / wanted)
}
