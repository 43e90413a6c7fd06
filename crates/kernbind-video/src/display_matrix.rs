//! The 3×3 matrix in which files say how a picture is turned: a stored point (x, y) is shown at
//! (a·x + c·y, b·x + d·y), where a, b, c and d are elements 0, 1, 3 and 4, in 16.16 fixed point.

use kernbind_types::Orientation;

const ONE: i32 = 1 << 16;

/// The orientation nearest to `matrix`.
pub fn read(matrix: &[u8]) -> Orientation {
    let Ok([a, b, _, c, d, ..]) = bytemuck::try_pod_read_unaligned::<[i32; 9]>(matrix) else {
        return Orientation::default();
    };
    let transpose = b.unsigned_abs() > a.unsigned_abs();
    let [along_x, along_y] = if transpose { [b, c] } else { [a, d] };
    Orientation {
        transpose,
        mirror_x: along_x < 0,
        mirror_y: along_y < 0,
    }
}

/// The matrix of `orientation`.
pub fn write(orientation: Orientation) -> Vec<u8> {
    let [x, y] =
        [orientation.mirror_x, orientation.mirror_y].map(|mirror| if mirror { -ONE } else { ONE });
    let [a, b, c, d] = if orientation.transpose {
        [0, x, y, 0]
    } else {
        [x, 0, 0, y]
    };
    bytemuck::bytes_of(&[a, b, 0, c, d, 0, 0, 0, 1 << 30]).to_vec()
}
