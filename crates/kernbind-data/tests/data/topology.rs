//! The `topo:` lists against plain searches.

use std::collections::BTreeSet;

use fastrand::Rng;
use kernbind_data::{Format, Topology, Values};

use crate::fixtures::{load, random_topology};

fn lists(topology: &Topology, name: &str) -> Vec<Vec<usize>> {
    let indices = |array: &kernbind_data::Array| -> Vec<usize> {
        array
            .as_slice::<i32>()
            .unwrap()
            .iter()
            .map(|&index| index as usize)
            .collect()
    };
    match topology.field(name).unwrap().values {
        Values::Lazy(_) => unreachable!("`read` loads all"),
        Values::List { offsets, items } => indices(&offsets)
            .windows(2)
            .map(|ends| indices(&items)[ends[0]..ends[1]].to_vec())
            .collect(),
        Values::Array(array) => indices(&array)
            .into_iter()
            .map(|index| vec![index])
            .collect(),
        Values::Text { .. } => panic!("{name} is text"),
    }
}

#[test]
fn every_list_matches_its_definition() {
    for seed in 0..10 {
        let topology = random_topology(&mut Rng::with_seed(seed), 23, seed as usize * 3);
        let point = |vertex: usize| topology.vertex_points()[vertex] as usize;
        let faces: Vec<_> = topology.faces().collect();
        // Each vertex with its face, its place in the face, and the next vertex around it.
        let mut corners = Vec::new();
        for (prim, face) in faces.iter().enumerate() {
            corners.extend(face.clone().enumerate().map(|(place, vertex)| {
                [vertex, prim, place, face.start + (place + 1) % face.len()]
            }));
        }
        let per_point = |find: &dyn Fn(usize, [usize; 4]) -> Option<usize>| -> Vec<Vec<usize>> {
            (0..23)
                .map(|here| {
                    corners
                        .iter()
                        .filter_map(|&corner| find(here, corner))
                        .collect::<BTreeSet<_>>()
                        .into_iter()
                        .collect()
                })
                .collect()
        };
        let neighbours = per_point(&|here, [vertex, .., next]| {
            let (a, b) = (point(vertex), point(next));
            (a != b && (a == here || b == here)).then(|| a + b - here)
        });
        let expected = [
            neighbours,
            per_point(&|here, [vertex, prim, ..]| (point(vertex) == here).then_some(prim)),
            per_point(&|here, [vertex, ..]| (point(vertex) == here).then_some(vertex)),
            faces
                .iter()
                .map(|face| face.clone().map(point).collect())
                .collect(),
            faces.iter().map(|face| face.clone().collect()).collect(),
            faces.iter().map(|face| vec![face.len()]).collect(),
            corners
                .iter()
                .map(|corner| vec![point(corner[0])])
                .collect(),
            corners.iter().map(|corner| vec![corner[1]]).collect(),
            corners.iter().map(|corner| vec![corner[2]]).collect(),
        ];
        for ((name, _), expected) in Topology::LISTS.into_iter().zip(expected) {
            assert_eq!(
                lists(&topology, &format!("topo:{name}")),
                expected,
                "{name} {seed}"
            );
        }
    }
}

#[test]
fn the_ends_of_a_line_are_not_neighbours() {
    let topology = load("v 0 0 0\nv 1 0 0\nv 2 0 0\nl 1 2 3", Format::Obj)
        .topology
        .unwrap();
    assert_eq!(
        lists(&topology, "neighbours"),
        [vec![1], vec![0, 2], vec![1]]
    );
    assert!(
        topology
            .field("topo:nearby")
            .unwrap_err()
            .to_string()
            .contains("pointprims")
    );
}
