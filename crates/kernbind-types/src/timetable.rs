//! The times of a looping clip's pictures.

/// When each picture of a clip that loops is shown.
#[derive(Clone, Debug)]
pub struct Timetable {
    /// The time in seconds at which each appears, in order.
    pub starts: Vec<f64>,
    /// The length of one round in seconds.
    pub period: f64,
}

impl Timetable {
    /// The index of the picture that is shown at `seconds`.
    pub fn index_at(&self, seconds: f64) -> usize {
        // Two clocks that agree on paper differ in their last bits.
        let time = (seconds + 1e-6).rem_euclid(self.period);
        self.starts
            .partition_point(|start| *start <= time)
            .saturating_sub(1)
    }
}
