//! The GeoTIFF tags that place a raster on the map.

use tiff::tags::Type;

use super::Tags;
use crate::meaning::DEGREE;
use crate::{Meaning, Transform};

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const MATRIX: u16 = 34264;
const KEYS: u16 = 34735;
const CAMERA_MODEL: u16 = 50844;
pub const TAGS: [u16; 7] = [
    PIXEL_SCALE,
    TIE_POINTS,
    MATRIX,
    KEYS,
    34736,
    34737,
    CAMERA_MODEL,
];

const MODEL_TYPE_KEY: u16 = 1024;
const GEOGRAPHIC: u16 = 2;
const RASTER_TYPE_KEY: u16 = 1025;
const PIXEL_IS_AREA: u16 = 1;
const PIXEL_IS_POINT: u16 = 2;
const DATUM_KEY: u16 = 2048;
const WGS_84: u16 = 4326;
const PROJECTION_KEY: u16 = 3072;
const LINEAR_UNIT_KEY: u16 = 3076;
const USER_DEFINED: u16 = 32767;

impl Tags {
    /// The tags of heights whose `transform`, if any, gives longitude and latitude in WGS 84.
    pub fn of_elevations(transform: Option<Transform>, no_data: i16) -> Self {
        let keys = [
            // The version, and how many keys follow.
            [1, 1, 0, 3],
            [MODEL_TYPE_KEY, 0, 1, GEOGRAPHIC],
            [RASTER_TYPE_KEY, 0, 1, PIXEL_IS_AREA],
            [DATUM_KEY, 0, 1, WGS_84],
        ];
        let mut tags = Self {
            photometric: super::GRAY,
            ..Self::default()
        };
        tags.set_text(super::GDAL_NO_DATA, &no_data.to_string());
        if transform.is_some() {
            tags.set_numbers(KEYS, Type::SHORT, &keys);
            tags.place(transform, [1.0; 2]);
        }
        tags
    }

    pub fn is_georeferenced(&self) -> bool {
        TAGS.iter().any(|tag| self.kept.contains_key(tag))
    }

    /// What they say of a raster of so many `channels`.
    pub fn meaning(&self, channels: usize) -> Meaning {
        let is_geographic = self.key(MODEL_TYPE_KEY) == Some(GEOGRAPHIC);
        let code = self.key(if is_geographic {
            DATUM_KEY
        } else {
            PROJECTION_KEY
        });
        let unit = match self.key(LINEAR_UNIT_KEY) {
            _ if is_geographic => Some(DEGREE),
            Some(9001) => Some("m"),
            Some(9002) => Some("ft"),
            Some(9003) => Some("US survey ft"),
            _ => None,
        };
        Meaning {
            unit: unit.map(str::to_owned),
            system: code
                .filter(|code| (1..USER_DEFINED).contains(code))
                .map(|code| format!("EPSG:{code}")),
            ..self.quantity(channels)
        }
    }

    /// The value of a GeoKey that is one number.
    fn key(&self, key: u16) -> Option<u16> {
        let keys = self.numbers::<u16>(KEYS, Type::SHORT);
        let mut entries = keys.as_chunks::<4>().0.iter().skip(1);
        entries
            .find(|entry| entry[..3] == [key, 0, 1])
            .map(|entry| entry[3])
    }

    /// From pixels to map coordinates. The one slice is as thick as a pixel is wide.
    pub(super) fn transform(&self) -> Option<Transform> {
        let doubles = |tag| self.numbers::<f64>(tag, Type::DOUBLE);
        let (across, down, [x, y]) = match (
            &doubles(PIXEL_SCALE)[..],
            &doubles(TIE_POINTS)[..],
            &doubles(MATRIX)[..],
        ) {
            (&[width, height, ..], &[column, row, _, x, y, ..], _) => (
                [width, 0.0, 0.0],
                [0.0, -height, 0.0],
                [x - column * width, y + row * height],
            ),
            (_, _, &[a, b, _, x, c, d, _, y, ..]) => ([a, c, 0.0], [b, d, 0.0], [x, y]),
            (&[width, height, ..], ..) => ([width, 0.0, 0.0], [0.0, -height, 0.0], [0.0; 2]),
            _ => return None,
        };
        let axes = [across, down, [0.0, 0.0, across[0].hypot(across[1])]];
        let shift = -self.raster_origin();
        let corner = Transform::new(axes, [x, y, 0.0]).apply([shift, shift, -0.5]);
        Some(Transform::new(axes, corner)).filter(|transform| transform.inverse().is_some())
    }

    /// Makes the tags describe a raster at `transform`, with `growth` times as many pixels each way.
    pub(super) fn place(&mut self, transform: Option<Transform>, growth: [f64; 2]) {
        let origin = self.raster_origin();
        if growth != [1.0; 2] {
            self.kept.remove(&CAMERA_MODEL);
        }
        match transform {
            _ if !self.is_georeferenced() => {}
            Some(transform) if Some(transform) != self.transform() => {
                let [[a, c, _], [b, d, _], _] = transform.axes();
                let [x, y, _] = transform.apply([origin, origin, 0.5]);
                let vertical = self
                    .numbers(PIXEL_SCALE, Type::DOUBLE)
                    .get(2)
                    .copied()
                    .unwrap_or(0.0);
                self.kept
                    .retain(|tag, _| ![PIXEL_SCALE, TIE_POINTS, MATRIX].contains(tag));
                if b == 0.0 && c == 0.0 && a > 0.0 && d < 0.0 {
                    self.set_numbers(PIXEL_SCALE, Type::DOUBLE, &[a, -d, vertical]);
                    self.set_numbers(TIE_POINTS, Type::DOUBLE, &[0.0, 0.0, 0.0, x, y, 0.0]);
                } else {
                    let rows = [
                        [a, b, 0.0, x],
                        [c, d, 0.0, y],
                        [0.0; 4],
                        [0.0, 0.0, 0.0, 1.0],
                    ];
                    self.set_numbers(MATRIX, Type::DOUBLE, &rows);
                }
            }
            // Ground control points, each a raster position and then a map position.
            None if self.kept.contains_key(&TIE_POINTS) => {
                let mut points = self.numbers::<f64>(TIE_POINTS, Type::DOUBLE);
                for point in points.chunks_mut(6) {
                    for (position, growth) in point.iter_mut().zip(growth) {
                        *position = (*position + origin) * growth - origin;
                    }
                }
                self.set_numbers(TIE_POINTS, Type::DOUBLE, &points);
            }
            _ => {}
        }
    }

    /// Where in the first pixel raster position 0 lies: its corner, or its centre.
    fn raster_origin(&self) -> f64 {
        if self.key(RASTER_TYPE_KEY) == Some(PIXEL_IS_POINT) {
            0.5
        } else {
            0.0
        }
    }
}
