//! Makes pictures, volumes and meshes out of arrays.

use kernbind_data::{Field, Grid, Topology, Transform, Values};
use kernbind_types::Scalar;

use super::Data;
use crate::error::{Error, Result};
use crate::mirror::mirror;

mirror! {
    /// What a part of some [`Data`] has one value for.
    #[derive(Eq, Hash)]
    pub enum Class as kernbind_data::Class {
        /// Each pixel or voxel; also a bare array, whose meaning is left open.
        Grid,
        /// Each point.
        Point,
        /// Each corner of each face.
        Vertex,
        /// Each face or other primitive.
        Prim,
        /// The whole: one row, or a table of them.
        Detail,
    }
}

impl Data {
    /// An `[H, W]` or `[H, W, C]` array as a picture: 8- and 16-bit unsigned numbers stand for 0..1.
    pub fn into_image(mut self) -> Result<Self> {
        let grid = Grid::of_picture(self.shape()?)?;
        let normalized = matches!(self.scalar()?.inner(), Scalar::U8 | Scalar::U16);
        let field = self.lay_out(grid)?;
        (field.normalized, field.gray_alpha) = (normalized, grid.channels == 2);
        Ok(self)
    }

    /// A `[Z, Y, X]` or `[Z, Y, X, C]` array as a volume. `corner` is the outer corner of its first
    /// voxel in the world; both are in the order x, y, z.
    pub fn into_volume(mut self, voxel_size: [f64; 3], corner: [f64; 3]) -> Result<Self> {
        let grid = Grid::of_volume(self.shape()?)?;
        let transform = Transform::of_voxels(voxel_size, corner)?;
        self.lay_out(grid)?.transform = Some(transform);
        Ok(self)
    }

    fn lay_out(&mut self, grid: Grid) -> Result<&mut Field> {
        let number = self.sole()?;
        let field = &mut self.document.fields[number];
        match &mut self.residents[number] {
            Some(resident) => resident.shape = grid.shape(),
            None => *field = field.filled(field.numbers()?.clone().reshape(&grid.shape())?),
        }
        (field.class, field.grid) = (Class::Grid.inner(), Some(grid));
        Ok(field)
    }

    /// An `[N, 3]` array as the attribute `P` of a mesh. Face `i` has the points
    /// `corners[starts[i]..starts[i + 1]]`, anticlockwise. With `starts` of `[0]` it is a point cloud.
    pub fn into_mesh(self, starts: Vec<i32>, corners: Vec<i32>) -> Result<Self> {
        let &[count, 3] = self.shape()? else {
            return Err(Error::binding(format!(
                "points have the shape [N, 3], not {:?}",
                self.shape()?
            )));
        };
        let mut mesh = Self::default();
        mesh.document.topology = Some(Topology::new(count, starts, corners)?);
        mesh.insert("P", Class::Point, self)?;
        Ok(mesh)
    }

    /// The `starts` and `corners` of a [mesh](Self::into_mesh).
    pub fn faces(&self) -> Option<(&[i32], &[i32])> {
        let topology = self.document.topology.as_ref()?;
        Some((topology.offsets(), topology.vertex_points()))
    }

    /// Where each list starts and the last ends, if it holds a list for each element.
    pub(crate) fn list_offsets(&self) -> Option<&[i32]> {
        match &self.document.fields[self.document.sole()?].values {
            Values::List { offsets, .. } => offsets.as_slice().ok(),
            _ => None,
        }
    }

    /// Adds `array` as the attribute `name`, or with [`Class::Grid`] as an array, picture or volume.
    /// It replaces one of the same class and name.
    pub fn insert(&mut self, name: &str, class: Class, mut array: Self) -> Result<&mut Self> {
        let (number, class) = (array.sole()?, class.inner());
        let elements = match array.list_offsets() {
            Some(offsets) => offsets.len() - 1,
            None => array.shape()?.first().copied().unwrap_or(1),
        };
        let mut field = array.document.fields.swap_remove(number).renamed(name);
        if class != kernbind_data::Class::Grid {
            let count = self
                .document
                .count(class)
                .filter(|_| class != kernbind_data::Class::Detail);
            if let Some(count) = count.filter(|&count| count != elements) {
                return Err(Error::binding(format!(
                    "`{name}` has {elements} rows, but a {class} attribute of this mesh has {count}"
                )));
            }
            (field.grid, field.transform) = (None, None);
        }
        field.class = class;
        self.document.set(field);
        self.residents.resize(self.document.fields.len(), None);
        let is_it = |field: &Field| field.class == class && field.name == name;
        if let Some(position) = self.document.fields.iter().position(is_it) {
            self.residents[position] = array.residents.swap_remove(number);
        }
        Ok(self)
    }
}
