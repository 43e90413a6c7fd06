//! Vector and matrix arithmetic in doubles, for the references. A matrix is its rows, joined.

pub fn zip(a: &[f64], b: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
}

pub fn map(a: &[f64], change: impl Fn(f64) -> f64) -> Vec<f64> {
    a.iter().copied().map(change).collect()
}

pub fn subtract(a: &[f64], b: &[f64]) -> Vec<f64> {
    zip(a, b, |a, b| a - b)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b, |a, b| a * b).iter().sum()
}

pub fn length(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

pub fn unit(a: &[f64]) -> Vec<f64> {
    map(a, |component| component / length(a))
}

pub fn cross(a: &[f64], b: &[f64]) -> Vec<f64> {
    [(1, 2), (2, 0), (0, 1)]
        .map(|(i, j)| a[i] * b[j] - a[j] * b[i])
        .to_vec()
}

pub fn transpose(matrix: &[f64]) -> Vec<f64> {
    let size = matrix.len().isqrt();
    (0..matrix.len())
        .map(|index| matrix[index % size * size + index / size])
        .collect()
}

/// One or more rows times a square matrix.
pub fn multiply(rows: &[f64], matrix: &[f64]) -> Vec<f64> {
    let (size, columns) = (matrix.len().isqrt(), transpose(matrix));
    rows.chunks(size)
        .flat_map(|row| columns.chunks(size).map(|column| dot(row, column)))
        .collect()
}

pub fn determinant(m: &[f64]) -> f64 {
    m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6])
        + m[2] * (m[3] * m[7] - m[4] * m[6])
}

/// The weights of a 3×3 matrix's rows that sum to `target`, by Cramer's rule.
pub fn solve(matrix: &[f64], target: &[f64]) -> Vec<f64> {
    let weight = |row: usize| {
        let mut changed = matrix.to_vec();
        changed[3 * row..3 * row + 3].copy_from_slice(target);
        determinant(&changed) / determinant(matrix)
    };
    (0..3).map(weight).collect()
}
