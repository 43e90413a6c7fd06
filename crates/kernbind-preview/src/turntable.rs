//! Meshes, seen from wherever a user has turned them.

use std::sync::{Arc, LazyLock};

use kernbind_data::{Document, Mesh, Result};

use crate::as_mesh;
use crate::scene::{Scene, View};
use crate::stage::Stage;
use crate::studio::{Quality, render};
use crate::vector::{Vector, to_srgb};

/// Where the camera is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    /// Its angles around the vertical, and above the horizon.
    pub angles: [f32; 2],
    /// 1 shows the whole.
    pub zoom: f32,
    /// How far the middle has been moved right and down, in pixels.
    pub shift: [f32; 2],
}

impl Default for Orbit {
    fn default() -> Self {
        Self {
            angles: [0.5, 0.45],
            zoom: 1.0,
            shift: [0.0; 2],
        }
    }
}

impl Orbit {
    /// The camera for a picture of `size`, with so many samples `across` each pixel.
    fn view(self, size: [usize; 2], across: usize) -> View {
        let [(sine, cosine), (up, level)] = self.angles.map(f32::sin_cos);
        let (view, across) = (
            View::from(
                Vector(sine * level, up, cosine * level),
                size.map(|length| across * length),
            ),
            across as f32,
        );
        View {
            scale: 0.55 * self.zoom * across * size[0].min(size[1]) as f32,
            centre: [0, 1].map(|axis| view.centre[axis] + across * self.shift[axis]),
            ..view
        }
    }
}

/// A mesh or a point cloud among its scenery.
pub struct Turntable {
    /// The mesh itself.
    pub mesh: Mesh,
    stage: Arc<Stage>,
    scenes: Vec<Scene>,
    floor: f32,
}

impl Turntable {
    /// That of `document`, if it is best shown as a mesh. It keeps the scale and the floor of an `earlier` one.
    pub fn new(
        document: &Document,
        scenery: &[Document],
        earlier: Option<&Self>,
    ) -> Result<Option<Self>> {
        let Some(mesh) = as_mesh(document).filter(|mesh| mesh.topology.points() > 0) else {
            return Ok(None);
        };
        let scenery = Vec::from_iter(scenery.iter().filter_map(as_mesh));
        let all = || [&mesh].into_iter().chain(&scenery);
        let stage = earlier.map_or_else(
            || Stage::around(all()).map(Arc::new),
            |own| Ok(own.stage.clone()),
        )?;
        let scenes = all()
            .map(|mesh| Scene::new(mesh, &stage))
            .collect::<Result<Vec<_>>>()?;
        let heights = scenes
            .iter()
            .flat_map(|scene| &scene.points)
            .map(|point| point.1);
        let floor = heights.fold(earlier.map_or(0.0, |own| own.floor), f32::min);
        Ok(Some(Self {
            mesh,
            stage,
            scenes,
            floor,
        }))
    }

    /// Its pixels, each as `0xAARRGGBB`, top row first.
    pub fn draw(&self, orbit: Orbit, size: [usize; 2], quality: Quality) -> Vec<u32> {
        const LEVELS: usize = 4096;
        static ENCODED: LazyLock<[u8; LEVELS]> = LazyLock::new(|| {
            std::array::from_fn(|level| {
                (255.0 * to_srgb(level as f32 / (LEVELS - 1) as f32) + 0.5) as u8
            })
        });
        let (camera, encoded) = (
            orbit.view(size, if quality == Quality::Fine { 2 } else { 1 }),
            &*ENCODED,
        );
        let encode =
            |value: f32| encoded[((value * (LEVELS - 1) as f32 + 0.5) as usize).min(LEVELS - 1)];
        let pixels = render(&self.scenes, &camera, self.floor, quality)
            .pixels
            .into_iter();
        pixels
            .map(|color| {
                u32::from_be_bytes([u8::MAX, encode(color.0), encode(color.1), encode(color.2)])
            })
            .collect()
    }

    /// The number of the mesh's point that is nearest to what shows at `pixel`.
    pub fn point_at(&self, orbit: Orbit, size: [usize; 2], pixel: [f32; 2]) -> Option<usize> {
        let whole = orbit.view(size, 1);
        let view = View {
            size: [1; 2],
            centre: [0, 1].map(|axis| whole.centre[axis] - pixel[axis] + 0.5),
            ..whole
        };
        let (depth, shape) = self.scenes[0].rasterise(&view)[0];
        depth
            .is_finite()
            .then(|| self.scenes[0].nearest_point(&view, shape, Vector(0.5, 0.5, depth)))
    }
}
