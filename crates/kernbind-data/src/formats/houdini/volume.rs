//! Volume primitives: where they lie, and their voxels in tiles.

use std::ops::Range;

use kernbind_types::Scalar;

use super::{Budget, check_length};
use crate::formats::tree::{Node, list};
use crate::{Array, Error, Grid, Result, Transform, text};

const TILE: usize = 16;
const COMPRESSIONS: [&str; 5] = ["raw", "rawfull", "constant", "fpreal16", "FP32Range"];

pub fn read_grid(body: &Node) -> Result<Grid> {
    match body.require("res")?.integers()?[..] {
        [x, y, z] if x.min(y).min(z) >= 0 => Ok(Grid {
            size: [x, y, z].map(|length| length as usize),
            channels: 1,
        }),
        _ => Err(Error::damaged("its `res` is not three sizes")),
    }
}

/// The volume fills the cube from -1 to 1, transformed and then moved to `centre`.
pub fn read_transform(body: &Node, centre: [f64; 3]) -> Result<Transform> {
    let matrix = body.require("transform")?.numbers(Scalar::F64)?;
    check_length(matrix.len(), 9)?;
    let half_edges = [0, 3, 6].map(|row| [0, 1, 2].map(|column| matrix.get(row + column)));
    let corner = Transform::new(half_edges, centre).apply([-1.0; 3]);
    Ok(Transform::new(half_edges, corner).resized([2; 3], read_grid(body)?.size))
}

pub fn centre(grid: Grid, transform: Transform) -> [f64; 3] {
    transform.apply(grid.size.map(|length| length as f64 / 2.0))
}

/// The cells of each tile along x, y and z, with x fastest.
fn tiles(size: [usize; 3]) -> impl Iterator<Item = [Range<usize>; 3]> {
    let spans = move |axis: usize| {
        (0..size[axis])
            .step_by(TILE)
            .map(move |start| start..size[axis].min(start + TILE))
    };
    let slabs = spans(2).filter(move |_| !size.contains(&0));
    slabs.flat_map(move |z| {
        spans(1).flat_map(move |y| {
            let z = z.clone();
            spans(0).map(move |x| [x, y.clone(), z.clone()])
        })
    })
}

/// Where each row of a tile lies in the whole volume.
fn rows(size: [usize; 3], [x, y, z]: [Range<usize>; 3]) -> impl Iterator<Item = Range<usize>> {
    let starts = z.flat_map(move |z| y.clone().map(move |y| (z * size[1] + y) * size[0]));
    starts.map(move |start| start + x.start..start + x.end)
}

pub fn read_voxels(voxels: &Node, grid: Grid, budget: &mut Budget) -> Result<Array> {
    Array::byte_size(Scalar::F32, &grid.size)?;
    if let Some(constant) = voxels.get("constantarray") {
        let mut array = budget.allocate(Scalar::F32, &grid.shape())?;
        match constant
            .as_f64()
            .ok_or_else(|| Error::unsupported("only volumes of single floats are supported"))?
        {
            0.0 => {}
            value => array.as_mut_slice()?.fill(value as f32),
        }
        return Ok(array);
    }
    let tiled = voxels.require("tiledarray")?;
    let stored = tiled.require("tiles")?.items();
    check_length(
        stored.len(),
        grid.size
            .iter()
            .map(|length| length.div_ceil(TILE))
            .product(),
    )?;
    let mut array = budget.allocate(Scalar::F32, &grid.shape())?;
    let cells = array.as_mut_slice::<f32>()?;
    for (tile, spans) in stored.iter().zip(tiles(grid.size)) {
        let index = tile.count("compression")?;
        let name = match tiled.get("compressiontypes") {
            Some(names) => names.items().get(index).and_then(Node::as_str),
            None => COMPRESSIONS.get(index).copied(),
        };
        let name = name.unwrap_or("unknown");
        if !COMPRESSIONS[..4].contains(&name) {
            return Err(Error::unsupported(format!(
                "its tiles use the compression {}, which is not supported; save it without Volume Compress",
                text::quote(name.as_bytes())
            )));
        }
        let data = tile.require("data")?.numbers(Scalar::F32)?;
        let data = data.as_slice::<f32>()?;
        let [width, height, depth] = spans.clone().map(|span| span.len());
        // An edge tile may be stored at full size.
        let padded = name == "rawfull" && data.len() == TILE.pow(3);
        check_length(
            data.len(),
            if name == "constant" {
                1
            } else if padded {
                TILE.pow(3)
            } else {
                width * height * depth
            },
        )?;
        for (index, row) in rows(grid.size, spans).enumerate() {
            let start = if padded {
                (index / height * TILE + index % height) * TILE
            } else {
                index * width
            };
            match data {
                &[constant] => cells[row].fill(constant),
                _ => cells[row].copy_from_slice(&data[start..start + width]),
            }
        }
    }
    Ok(array)
}

/// The body of a new volume, but for its size, transform and voxels.
pub fn new_body() -> Node {
    let map = |list: Node| Node::Map(list.items().into());
    list![
        "vertex",
        0,
        "transform",
        Node::Null,
        "res",
        Node::Null,
        "border",
        map(list!["type", "streak", "value", 0]),
        "compression",
        map(list!["tolerance", 0]),
        "sharedvoxels",
        Node::Null,
        "visualization",
        map(list!["iso", 0, "mode", "smoke", "density", 1]),
        "taperx",
        1,
        "tapery",
        1,
    ]
}

/// `body` with this size and transform, and with its voxels shared under `key`.
pub fn write_body(body: &Node, grid: Grid, transform: Transform, key: &str) -> Node {
    let half_edges = transform.resized(grid.size, [2; 3]).axes();
    body.with("voxels", None)
        .with(
            "transform",
            Some(
                half_edges
                    .as_flattened()
                    .iter()
                    .map(|&value| value.into())
                    .collect(),
            ),
        )
        .with("res", Some(grid.size.into_iter().map(Node::from).collect()))
        .with("sharedvoxels", Some(key.into()))
}

pub fn write_voxels(cells: &[f32], grid: Grid) -> Result<Node> {
    let tile = |spans| {
        let mut data = Vec::with_capacity(TILE.pow(3));
        rows(grid.size, spans).for_each(|row| data.extend_from_slice(&cells[row]));
        data.shrink_to_fit();
        Ok(
            match data
                .iter()
                .all(|value| value.to_bits() == data[0].to_bits())
            {
                true => list!["compression", 2, "data", f64::from(data[0])],
                false => list!["compression", 0, "data", Array::vector(data)?],
            },
        )
    };
    let names: Node = COMPRESSIONS.into_iter().map(Node::from).collect();
    let tiles = tiles(grid.size).map(tile).collect::<Result<Node>>()?;
    Ok(list![
        "tiledarray",
        list!["version", 1, "compressiontypes", names, "tiles", tiles]
    ])
}
