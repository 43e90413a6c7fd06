//! The metadata of an OME-Zarr image: its axes, and where its finest level lies.

use serde_json::{Map, Value, json};

use crate::meaning::{length_in, unit_name, unit_symbol};
use crate::{Axis, Error, Field, Result, Stack, Transform};

/// The finest level of an image.
pub struct Level {
    pub path: String,
    /// What each axis before y and x is, unless the image is too old to say.
    axes: Option<Vec<Axis>>,
    scale: Vec<f64>,
    translation: Vec<f64>,
    units: Vec<Option<String>>,
    names: Vec<String>,
}

/// Since version 0.5, it all lies under one key.
fn contents(attributes: &Map<String, Value>) -> &Map<String, Value> {
    attributes
        .get("ome")
        .and_then(Value::as_object)
        .unwrap_or(attributes)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The paths of all the levels of the group with these `attributes`.
pub fn levels(attributes: &Map<String, Value>) -> Vec<String> {
    let images = contents(attributes)
        .get("multiscales")
        .into_iter()
        .flat_map(items);
    let levels = images.flat_map(|image| items(&image["datasets"]));
    levels
        .filter_map(|level| Some(level["path"].as_str()?.to_owned()))
        .collect()
}

impl Level {
    /// That of the group with these `attributes`, if it is an image.
    pub fn of(attributes: &Map<String, Value>) -> Option<Self> {
        let image = contents(attributes).get("multiscales")?.get(0)?;
        let (finest, axes) = (&image["datasets"][0], Vec::from_iter(items(&image["axes"])));
        let (mut scale, mut translation) = (vec![1.0; axes.len()], vec![0.0; axes.len()]);
        for step in [finest, image]
            .into_iter()
            .flat_map(|own| items(&own["coordinateTransformations"]))
        {
            for axis in 0..axes.len() {
                let factor = step["scale"][axis].as_f64().unwrap_or(1.0);
                scale[axis] *= factor;
                translation[axis] =
                    translation[axis] * factor + step["translation"][axis].as_f64().unwrap_or(0.0);
            }
        }
        let kind = |axis: &&Value| match (
            axis["type"].as_str(),
            axis["name"].as_str().or(axis.as_str()),
        ) {
            (Some("time"), _) | (None, Some("t")) => Axis::Time,
            (Some("space"), _) | (None, Some("z")) => Axis::Slice,
            _ => Axis::Channel,
        };
        let channels = contents(attributes)
            .get("omero")
            .map_or(&Value::Null, |own| &own["channels"]);
        Some(Self {
            path: finest["path"].as_str()?.to_owned(),
            axes: axes
                .len()
                .checked_sub(2)
                .map(|count| axes[..count].iter().map(kind).collect()),
            units: axes
                .iter()
                .map(|axis| unit_symbol(axis["unit"].as_str()?))
                .collect(),
            names: items(channels)
                .filter_map(|own| Some(own["label"].as_str()?.to_owned()))
                .collect(),
            scale,
            translation,
        })
    }

    /// The stack, transform and unit of its array, which has `shape`.
    pub fn describe(&self, shape: &[usize]) -> Result<(Stack, Option<Transform>, Option<String>)> {
        let axes = self.axes.clone().unwrap_or(Axis::ALL.into());
        let stack = Stack::new(axes.iter().copied().zip(shape.iter().copied()));
        let mut stack = stack.filter(|_| axes.len() + 2 == shape.len()).ok_or_else(|| {
            Error::unsupported(format!("its axes do not describe an image of shape {shape:?} in time, channels, z, y and x"))
        })?;
        let place = |wanted: Axis| axes.iter().position(|&axis| axis == wanted);
        let unit = |axis: Option<usize>| self.units.get(axis?).cloned().flatten();
        let number = |list: &[f64], axis: Option<usize>| list.get(axis?).copied();
        if self.names.len() == stack.count(Axis::Channel) {
            stack.names.clone_from(&self.names);
        }
        stack.interval = number(&self.scale, place(Axis::Time)).zip(unit(place(Axis::Time)));
        let space = [Some(axes.len() + 1), Some(axes.len()), place(Axis::Slice)];
        // All three are given in the unit of x.
        let length = |list: &[f64], axis| {
            number(list, axis)
                .map(|own| own * length_in(unit(space[0]).as_deref(), unit(axis).as_deref()))
        };
        let sides = space.map(|axis| length(&self.scale, axis).unwrap_or(1.0));
        // A translation is that of the first voxel's centre. Without one, the image has no place.
        let is_placed = self.translation.iter().any(|&own| own != 0.0);
        let corner = [0, 1, 2].map(|axis| {
            length(&self.translation, space[axis])
                .filter(|_| is_placed)
                .map_or(0.0, |centre| centre - sides[axis] / 2.0)
        });
        let transform = Transform::of_voxels(sides, corner).ok();
        Ok((
            stack,
            transform.filter(|own| *own != Transform::IDENTITY || unit(space[0]).is_some()),
            unit(space[0]),
        ))
    }
}

/// The attributes of an image of one level, called `0`, whose axes are `leading` and then y and x. `old` are its source's.
pub fn write(
    field: &Field,
    stack: &Stack,
    leading: &[Axis],
    transform: Transform,
    old: &Map<String, Value>,
) -> Map<String, Value> {
    let axis = |name: &str, kind: &str, unit: Option<&str>| match unit.and_then(unit_name) {
        Some(unit) => json!({"name": name, "type": kind, "unit": unit}),
        None => json!({"name": name, "type": kind}),
    };
    let (unit, interval) = (
        field.meaning().and_then(|own| own.unit.as_deref()),
        stack.interval.as_ref(),
    );
    let is_placed = transform.apply([0.0; 3]) != [0.0; 3];
    let (sides, centre) = (
        transform.voxel_size(),
        transform.apply([if is_placed { 0.5 } else { 0.0 }; 3]),
    );
    let space = |own: usize| {
        (
            axis(["x", "y", "z"][own], "space", unit),
            (sides[own], centre[own]),
        )
    };
    let axes = leading.iter().map(|own| match own {
        Axis::Time => (
            axis("t", "time", interval.map(|own| &*own.1)),
            (interval.map_or(1.0, |own| own.0), 0.0),
        ),
        Axis::Channel => (axis("c", "channel", None), (1.0, 0.0)),
        Axis::Slice => space(2),
    });
    let (axes, (scale, translation)): (Vec<_>, (Vec<_>, Vec<_>)) =
        axes.chain([space(1), space(0)]).unzip();
    let steps = json!([{"type": "scale", "scale": scale}, {"type": "translation", "translation": translation}]);
    let level = json!({"path": "0", "coordinateTransformations": steps});
    let mut ome = json!({"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]});
    let is_derived = field.meaning().is_some_and(|own| own.is_derived);
    let shown = contents(old)
        .get("omero")
        .filter(|own| !is_derived && items(&own["channels"]).count() == stack.count(Axis::Channel));
    let named = || json!({"channels": Vec::from_iter(stack.names.iter().map(|name| json!({"label": name})))});
    if let Some(omero) = shown.cloned().or((!stack.names.is_empty()).then(named)) {
        ome["omero"] = omero;
    }
    let mut attributes = old.clone();
    attributes.retain(|key, _| !["multiscales", "omero"].contains(&key.as_str()));
    attributes.insert("ome".to_owned(), ome);
    attributes
}
