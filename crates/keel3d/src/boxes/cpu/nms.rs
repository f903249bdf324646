//! Greedy non-maximum suppression, in memory linear in the number of boxes.

use rustc_hash::FxHashMap;

use super::{Rectangle, solids};
use crate::{Array, Context, Result};

/// The boxes kept so far, in cells so wide that a box can touch only those of the nine around it.
struct Kept {
    cell: f64,
    in_cells: FxHashMap<[i32; 2], Vec<Rectangle>>,
    too_large: Vec<Rectangle>,
}

impl Kept {
    fn new(boxes: &[Rectangle]) -> Self {
        let mut radii: Vec<f64> = boxes.iter().map(|one| one.radius).filter(|&radius| radius > 0.0).collect();
        // One huge box must not make the cells huge.
        let typical = match radii.len() {
            0 => 1.0,
            count => *radii.select_nth_unstable_by(count - 1 - count / 200, f64::total_cmp).1,
        };
        Self { cell: 2.0 * typical, in_cells: FxHashMap::default(), too_large: Vec::new() }
    }

    fn cell_of(&self, one: &Rectangle) -> Option<[i32; 2]> {
        (2.0 * one.radius <= self.cell).then(|| one.centre.map(|at| (at / self.cell).floor() as i32))
    }

    fn any_near(&self, one: &Rectangle, test: impl Fn(&Rectangle) -> bool) -> bool {
        let is_in_cells = match self.cell_of(one) {
            Some([x, y]) => {
                let around = (0..9).map(|k| [x.saturating_add(k / 3 - 1), y.saturating_add(k % 3 - 1)]);
                around.filter_map(|cell| self.in_cells.get(&cell)).flatten().any(&test)
            }
            None => self.in_cells.values().flatten().any(&test),
        };
        is_in_cells || self.too_large.iter().any(&test)
    }

    fn add(&mut self, one: Rectangle) {
        match self.cell_of(&one) {
            Some(cell) => self.in_cells.entry(cell).or_default().push(one),
            None => self.too_large.push(one),
        }
    }
}

/// Rows from the best score down. The earlier row wins a tie, and NaN comes last.
fn by_score(scores: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[b].partial_cmp(&scores[a]).unwrap_or(scores[a].is_nan().cmp(&scores[b].is_nan())));
    order
}

pub fn nms(context: &Context, boxes: &Array, scores: Option<&Array>, threshold: f64) -> Result<Array> {
    let boxes: Vec<_> = solids(boxes)?.into_iter().map(|solid| solid.base).collect();
    let order = match scores {
        Some(scores) => by_score(&scores.to_f32()?),
        None => (0..boxes.len()).collect(),
    };
    let (mut kept, mut rows) = (Kept::new(&boxes), Vec::new());
    for row in order {
        let one = boxes[row];
        if one.radius.is_nan() || one.area() == 0.0 || threshold >= 1.0 {
            rows.push(row as i64);
        } else if !kept.any_near(&one, |better| better.iou(&one) > threshold) {
            kept.add(one);
            rows.push(row as i64);
        }
    }
    context.host_copy(&[rows.len()], &rows)
}
