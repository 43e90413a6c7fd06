//! A mesh or point cloud scaled to fit a unit ball, and rasterising it from any direction.

use kernbind_data::{Class, Mesh, Result};
use kernbind_types::Scalar;

use crate::stage::Stage;
use crate::vector::{Vector, to_linear};

/// A point is on a crease if a face there is more than about 35° from the mean.
const CREASE_COSINE: f32 = 0.82;

pub struct Scene {
    /// With y up.
    pub points: Vec<Vector>,
    /// The points of each triangle. A cloud has none.
    triangles: Vec<[u32; 3]>,
    /// Zero on a crease, where each face keeps its own.
    normals: Vec<Vector>,
    /// The colour of each point, or of each corner of each triangle, or nothing.
    colors: Vec<Vector>,
    colors_by_corner: bool,
    /// The radius of a cloud's points.
    pub radius: f32,
}

/// A parallel projection onto pixels, with depth growing towards the viewer.
pub struct View {
    /// Right, down, and towards the viewer.
    pub axes: [Vector; 3],
    pub size: [usize; 2],
    /// Pixels for each unit.
    pub scale: f32,
    /// The pixel at which the origin appears.
    pub centre: [f32; 2],
}

impl View {
    /// Looks from `direction` at the whole unit ball.
    pub fn from(direction: Vector, size: [usize; 2]) -> Self {
        let right = Vector(0.0, 1.0, 0.0).cross(direction).unit();
        let centre = size.map(|length| length as f32 / 2.0);
        Self {
            axes: [right, right.cross(direction), direction],
            size,
            scale: centre[1] / 1.05,
            centre,
        }
    }

    pub fn project(&self, point: Vector) -> Vector {
        let [x, y, depth] = self.axes.map(|axis| axis.dot(point));
        Vector(
            x * self.scale + self.centre[0],
            y * self.scale + self.centre[1],
            depth,
        )
    }

    pub fn unproject(&self, Vector(x, y, depth): Vector) -> Vector {
        self.axes[0] * ((x - self.centre[0]) / self.scale)
            + self.axes[1] * ((y - self.centre[1]) / self.scale)
            + self.axes[2] * depth
    }

    /// Visits the index and centre of each pixel between two corners.
    fn cover(&self, low: Vector, high: Vector, mut visit: impl FnMut(usize, f32, f32)) {
        let span = |low: f32, high: f32, length: usize| {
            (low + 0.5) as usize..((high + 0.5) as usize).min(length)
        };
        for y in span(low.1, high.1, self.size[1]) {
            for x in span(low.0, high.0, self.size[0]) {
                visit(y * self.size[0] + x, x as f32 + 0.5, y as f32 + 0.5);
            }
        }
    }
}

/// What is nearest in each pixel: its depth, and the number of its triangle or point.
pub type Hits = Vec<(f32, u32)>;

impl Scene {
    pub fn new(mesh: &Mesh, stage: &Stage) -> Result<Self> {
        let points = stage.place(mesh)?;
        let color = mesh.fields.iter().filter(|field| {
            field.name == "Cd" && field.array().is_some() && field.tuple_size() >= 3
        });
        let color = color
            .filter(|field| matches!(field.class, Class::Point | Class::Vertex | Class::Prim))
            .min_by_key(|field| field.class as u8);
        let mut colors = Vec::new();
        if let Some(field) = color {
            let numbers = field.numbers_as(Scalar::F32)?;
            let linear = |row: &[f32]| {
                Vector(row[0], row[1], row[2]).map(|value| to_linear(value.clamp(0.0, 1.0)))
            };
            colors = numbers
                .as_slice()?
                .chunks(field.tuple_size())
                .map(linear)
                .collect();
        }

        let (topology, class) = (&mesh.topology, color.map(|field| field.class));
        let (mut triangles, mut corner_colors) = (Vec::new(), Vec::new());
        for (prim, face) in topology
            .faces()
            .enumerate()
            .filter(|(prim, _)| !topology.is_open(*prim))
        {
            for vertices in (face.start + 2..face.end).map(|last| [face.start, last - 1, last]) {
                triangles.push(vertices.map(|vertex| topology.vertex_points()[vertex] as u32));
                match class {
                    Some(Class::Vertex) => {
                        corner_colors.extend(vertices.map(|vertex| colors[vertex]))
                    }
                    Some(Class::Prim) => corner_colors.extend([colors[prim]; 3]),
                    _ => {}
                }
            }
        }
        let colors_by_corner = !corner_colors.is_empty();
        let colors = if class == Some(Class::Point) {
            colors
        } else {
            corner_colors
        };
        let radius = if triangles.is_empty() {
            let scale = mesh
                .fields
                .iter()
                .find(|field| field.name == "pscale" && field.class == Class::Point);
            let first = scale
                .and_then(|field| field.numbers().ok()?.to_vec::<f64>().ok()?.first().copied());
            let given = first
                .map(|radius| (radius / stage.radius()) as f32)
                .filter(|radius| (0.002..0.05).contains(radius));
            given.unwrap_or((1.1 / (points.len() as f32).sqrt()).clamp(0.002, 0.03))
        } else {
            0.0
        };
        let mut scene = Self {
            normals: vec![Vector::default(); points.len()],
            points,
            triangles,
            colors,
            colors_by_corner,
            radius,
        };
        for &triangle in &scene.triangles {
            let area = scene.area(triangle);
            triangle.iter().for_each(|&point| {
                scene.normals[point as usize] = scene.normals[point as usize] + area
            });
        }
        scene
            .normals
            .iter_mut()
            .for_each(|normal| *normal = normal.unit());
        for &triangle in &scene.triangles {
            let flat = scene.area(triangle).unit();
            for point in triangle.map(|point| point as usize) {
                if flat != Vector::default() && scene.normals[point].dot(flat) < CREASE_COSINE {
                    scene.normals[point] = Vector::default();
                }
            }
        }
        Ok(scene)
    }

    /// How many triangles or points there are to draw.
    pub fn shapes(&self) -> usize {
        self.triangles.len().max(self.points.len())
    }

    pub fn rasterise(&self, view: &View) -> Hits {
        let mut hits = vec![(f32::NEG_INFINITY, 0); view.size[0] * view.size[1]];
        let mut hit = |pixel: usize, depth: f32, shape: usize| {
            if depth > hits[pixel].0 {
                hits[pixel] = (depth, shape as u32);
            }
        };
        let projected: Vec<Vector> = self
            .points
            .iter()
            .map(|&point| view.project(point))
            .collect();
        for (shape, triangle) in self.triangles.iter().enumerate() {
            let corners @ [a, b, c] = triangle.map(|point| projected[point as usize]);
            view.cover(
                a.zip(b, f32::min).zip(c, f32::min),
                a.zip(b, f32::max).zip(c, f32::max),
                |pixel, x, y| {
                    let weights = barycentric(corners, x, y);
                    if weights.0 >= -1e-4 && weights.1 >= -1e-4 && weights.2 >= -1e-4 {
                        hit(pixel, weights.dot(Vector(a.2, b.2, c.2)), shape);
                    }
                },
            );
        }
        let reach = self.radius * view.scale;
        for (shape, &centre) in projected
            .iter()
            .enumerate()
            .filter(|_| self.triangles.is_empty())
        {
            view.cover(
                centre - Vector::splat(reach),
                centre + Vector::splat(reach),
                |pixel, x, y| {
                    let bulge =
                        (reach * reach - (x - centre.0).powi(2) - (y - centre.1).powi(2)).sqrt();
                    hit(pixel, centre.2 + bulge / view.scale, shape);
                },
            );
        }
        hits
    }

    /// The normal that faces the viewer, and any colour, of `shape` at a projected position.
    pub fn surface(&self, view: &View, shape: u32, at: Vector) -> (Vector, Option<Vector>) {
        let shape = shape as usize;
        let Some(&triangle) = self.triangles.get(shape) else {
            return (
                (view.unproject(at) - self.points[shape]).unit(),
                self.colors.get(shape).copied(),
            );
        };
        let points = triangle.map(|point| point as usize);
        let weights = barycentric(
            points.map(|point| view.project(self.points[point])),
            at.0,
            at.1,
        );
        let blend = |[a, b, c]: [Vector; 3]| a * weights.0 + b * weights.1 + c * weights.2;
        let flat = self.area(triangle).unit();
        let normals = points.map(|point| self.normals[point]).map(|smooth| {
            if smooth.dot(flat) > CREASE_COSINE {
                smooth
            } else {
                flat
            }
        });
        let owners = if self.colors_by_corner {
            [0, 1, 2].map(|corner| 3 * shape + corner)
        } else {
            points
        };
        let color =
            (!self.colors.is_empty()).then(|| blend(owners.map(|owner| self.colors[owner])));
        (
            blend(normals).unit() * flat.dot(view.axes[2]).signum(),
            color,
        )
    }

    /// The number of the point of `shape` that is nearest to a projected position.
    pub fn nearest_point(&self, view: &View, shape: u32, at: Vector) -> usize {
        let distance = |&point: &u32| {
            let offset = view.project(self.points[point as usize]) - at;
            offset.0.hypot(offset.1)
        };
        let corners = self
            .triangles
            .get(shape as usize)
            .into_iter()
            .flatten()
            .copied();
        corners
            .min_by(|one, other| distance(one).total_cmp(&distance(other)))
            .unwrap_or(shape) as usize
    }

    fn area(&self, triangle: [u32; 3]) -> Vector {
        let [a, b, c] = triangle.map(|point| self.points[point as usize]);
        (b - a).cross(c - a)
    }
}

fn barycentric([a, b, c]: [Vector; 3], x: f32, y: f32) -> Vector {
    let edge = |from: Vector, to: Vector| (from.0 - x) * (to.1 - y) - (from.1 - y) * (to.0 - x);
    let areas = Vector(edge(b, c), edge(c, a), edge(a, b));
    areas * (1.0 / (areas.0 + areas.1 + areas.2))
}
