//! A lit view of a scene on a floor, with soft shadows from many shadow maps.

use kernbind_data::{Mesh, Result};

use crate::canvas::{BACKGROUND, Canvas};
use crate::scene::{Scene, View};
use crate::stage::Stage;
use crate::vector::{Vector, ease};

/// Each of a pixel's four samples is lit by a quarter of the lamps.
const SAMPLES: usize = 4;
/// A big scene gets fewer lamps, so that about this many shapes are drawn in all.
const SHAPE_BUDGET: usize = 100_000_000;
const GOLDEN_ANGLE: f32 = 2.399_963;
/// Where the key light is, its colour, and the sky's.
const KEY: Vector = Vector(-0.6, 0.8, 0.62);
const WARM: Vector = Vector(1.05, 0.95, 0.82);
const COOL: Vector = Vector(0.62, 0.76, 1.05);

struct Lamp {
    view: View,
    /// The depth of what is nearest to the lamp in each cell of its view, if it casts shadows.
    depths: Vec<f32>,
    color: Vector,
    /// The normal at which it makes a highlight, if it does.
    halfway: Option<Vector>,
}

impl Lamp {
    fn reaches(&self, point: Vector) -> bool {
        if self.depths.is_empty() {
            return true;
        }
        let Vector(x, y, depth) = self.view.project(point);
        let side = self.view.size[0];
        let inside = x >= 0.0 && y >= 0.0 && x.max(y) < side as f32;
        !inside || self.depths[y as usize * side + x as usize] <= depth + 1.0 / self.view.scale
    }
}

/// A camera and a floor that suit some meshes.
pub struct Studio {
    stage: Stage,
    camera: View,
    floor: f32,
}

/// How much work goes into a picture.
#[derive(Clone, Copy, PartialEq)]
pub enum Quality {
    /// One sample for each pixel, and no shadows.
    Quick,
    /// Four samples, for which a camera has twice the size.
    Fine,
}

impl Studio {
    /// One for pictures `side` wide, which has room for each of `meshes`.
    pub fn new(meshes: &[&Mesh], side: usize) -> Result<Self> {
        let stage = Stage::around(meshes.iter().copied())?;
        let points = || {
            meshes
                .iter()
                .flat_map(|mesh| stage.place(mesh).unwrap_or_default())
        };
        let [floor, height] = points().fold([0.0_f32; 2], |[floor, height], point| {
            [floor.min(point.1), height.max(point.1)]
        });
        let camera = frame(
            points(),
            height,
            [side, side * 3 / 4].map(|length| 2 * length),
        );
        Ok(Self {
            stage,
            camera,
            floor,
        })
    }

    /// A picture of `meshes` together.
    pub fn render(&self, meshes: &[&Mesh]) -> Result<Canvas> {
        let scenes = meshes.iter().map(|mesh| Scene::new(mesh, &self.stage));
        Ok(render(
            &scenes.collect::<Result<Vec<_>>>()?,
            &self.camera,
            self.floor,
            Quality::Fine,
        ))
    }
}

/// A picture of `scenes`, whose lowest point is at the height `floor`.
pub fn render(scenes: &[Scene], camera: &View, floor: f32, quality: Quality) -> Canvas {
    let across = if quality == Quality::Fine { 2 } else { 1 };
    let size = camera.size.map(|length| length / across);
    let hits = Vec::from_iter(scenes.iter().map(|scene| scene.rasterise(camera)));
    let lamps = match quality {
        Quality::Fine => light(scenes, camera.axes[2], size[0].max(size[1]) * 5 / 8).into(),
        Quality::Quick => vec![plain_light(camera.axes[2])],
    };
    let floor = floor - scenes.iter().map(|scene| scene.radius).fold(0.0, f32::max) - 0.01;
    let [clay, stone, stage, background] =
        [0xd9a583, 0xb9bcc4, 0x49505e, BACKGROUND].map(Vector::color);

    let sample = |x: usize, y: usize, lamps: &[Lamp]| {
        let each = hits
            .iter()
            .map(|hits| hits[y * camera.size[0] + x])
            .enumerate();
        let nearest = each.max_by(|one, other| one.1.0.total_cmp(&other.1.0));
        let (scene, (depth, shape)) = nearest.unwrap_or((0, (f32::NEG_INFINITY, 0)));
        let at = |depth| Vector(x as f32 + 0.5, y as f32 + 0.5, depth);
        if depth.is_finite() {
            let (normal, color) = scenes[scene].surface(camera, shape, at(depth));
            let (diffuse, shine) = shade(camera.unproject(at(depth)), normal, lamps);
            let bounce = Vector(0.10, 0.085, 0.08) * (1.0 - 0.6 * normal.1);
            let rim = Vector(0.10, 0.14, 0.22) * (1.0 - normal.dot(camera.axes[2]).abs()).powi(3);
            return color.unwrap_or(if scene == 0 { clay } else { stone }) * (diffuse + bounce)
                + shine
                + rim * diffuse;
        }
        if camera.axes[2].1 < 0.02 {
            return background;
        }
        let ground = camera.unproject(at((floor - camera.unproject(at(0.0)).1) / camera.axes[2].1));
        let (diffuse, _) = shade(ground, Vector(0.0, 1.0, 0.0), lamps);
        let from_centre = Vector(
            2.0 * x as f32 / camera.size[0] as f32 - 1.0,
            2.0 * y as f32 / camera.size[1] as f32 - 1.15,
            0.0,
        );
        let from_centre = from_centre.dot(from_centre).sqrt();
        (stage * diffuse).mix(background, ease(0.1, 1.45, from_centre))
    };
    Canvas::draw(size, |x, y| {
        let samples = lamps
            .iter()
            .enumerate()
            .map(|(index, lamps)| sample(across * x + index % 2, across * y + index / 2, lamps));
        let mean =
            samples.fold(Vector::default(), |sum, color| sum + color) * (1.0 / lamps.len() as f32);
        mean.map(|value| value / (1.0 + value.powi(4)).sqrt().sqrt())
    })
}

/// A view from above the front right corner that `points`, which reach this `height`, nearly fill.
fn frame(points: impl Iterator<Item = Vector>, height: f32, size: [usize; 2]) -> View {
    let direction = Vector(0.55, if height < 0.25 { 0.75 } else { 0.42 }, 1.0).unit();
    let mut view = View {
        scale: 1.0,
        centre: [0.0; 2],
        ..View::from(direction, size)
    };
    let projected = points.map(|point| view.project(point));
    let (low, high) = projected.fold(
        (Vector::splat(1.0), Vector::splat(-1.0)),
        |(low, high), point| (low.zip(point, f32::min), high.zip(point, f32::max)),
    );
    let (extent, middle) = (
        (high - low).map(|length| length.max(0.2)),
        low.mix(high, 0.5),
    );
    view.scale = (0.86 * size[0] as f32 / extent.0).min(0.8 * size[1] as f32 / extent.1);
    view.centre = [
        0.5 * size[0] as f32 - middle.0 * view.scale,
        0.48 * size[1] as f32 - middle.1 * view.scale,
    ];
    view
}

/// For each sample, its share of a warm, wide key light and of a cool sky.
fn light(scenes: &[Scene], towards_camera: Vector, side: usize) -> [Vec<Lamp>; SAMPLES] {
    let shapes = scenes.iter().map(Scene::shapes).sum::<usize>().max(1);
    let each = (SHAPE_BUDGET / (2 * SAMPLES * shapes)).clamp(1, 8);
    let key = View::from(KEY.unit(), [1; 2]).axes;
    let lamp = |direction: Vector, color: Vector, shines: bool| {
        let view = View::from(direction, [side; 2]);
        let halfway = shines.then(|| (direction + towards_camera).unit());
        let mut depths = vec![f32::NEG_INFINITY; side * side];
        for scene in scenes {
            (depths.iter_mut().zip(scene.rasterise(&view)))
                .for_each(|(nearest, (depth, _))| *nearest = nearest.max(depth));
        }
        Lamp {
            depths,
            view,
            color: color * (1.0 / each as f32),
            halfway,
        }
    };
    std::array::from_fn(|sample| {
        let pair = |index: usize| {
            // A sunflower spiral spreads the lamps evenly.
            let index = (index * SAMPLES + sample) as f32;
            let (share, (sine, cosine)) = (
                (index + 0.5) / (each * SAMPLES) as f32,
                (index * GOLDEN_ANGLE).sin_cos(),
            );
            let on_key = key[2] + (key[0] * cosine + key[1] * sine) * (0.16 * share.sqrt());
            let ring = (1.0 - share * share).sqrt();
            [
                lamp(on_key.unit(), WARM, true),
                lamp(Vector(ring * cosine, share, ring * sine), COOL, false),
            ]
        };
        (0..each).flat_map(pair).collect()
    })
}

/// About the same from three lamps that cast no shadows.
fn plain_light(towards_camera: Vector) -> Vec<Lamp> {
    let lamp = |direction: Vector, color, shines: bool| Lamp {
        view: View::from(direction.unit(), [1; 2]),
        depths: Vec::new(),
        color,
        halfway: shines.then(|| (direction.unit() + towards_camera).unit()),
    };
    vec![
        lamp(KEY, WARM, true),
        lamp(Vector(0.01, 1.0, 0.0), COOL * 0.42, false),
        lamp(towards_camera, COOL * 0.2, false),
    ]
}

/// The diffuse light and the highlight at a point.
fn shade(point: Vector, normal: Vector, lamps: &[Lamp]) -> (Vector, Vector) {
    let (mut diffuse, mut shine) = (Vector::default(), Vector::default());
    for lamp in lamps {
        let facing = normal.dot(lamp.view.axes[2]);
        // Lifting the point by a few cells of the map keeps a surface from shadowing itself.
        if facing > 0.0 && lamp.reaches(point + normal * (2.0 / lamp.view.scale)) {
            diffuse = diffuse + lamp.color * facing;
            shine = shine
                + lamp.color
                    * lamp
                        .halfway
                        .map_or(0.0, |halfway| 0.16 * normal.dot(halfway).max(0.0).powi(48));
        }
    }
    (diffuse, shine)
}
