//! The overlaps within one frame, which every class and difficulty then shares.

use super::{Label, Object};
use crate::boxes::{Rectangle, ratio_to_union};

/// The first of the three metrics.
pub(super) const IN_IMAGE: usize = 0;
/// The lowest of all thresholds. Nothing below it is ever a match.
const LEAST_OVERLAP: f64 = 0.25;

pub(super) struct Pair {
    pub truth: usize,
    pub found: usize,
    /// In the image, from above, and in 3D.
    pub overlaps: [f64; 3],
}

pub(super) struct Frame<'a> {
    pub truth: &'a [Object],
    pub found: &'a [Object],
    /// In the order of the ground truth, then of the detections.
    pub pairs: Vec<Pair>,
    /// For each detection, the largest share of it that one `DontCare` region covers.
    pub cover: Vec<f64>,
}

impl Object {
    fn image_area(&self) -> f64 {
        (self.bbox[2] - self.bbox[0]) * (self.bbox[3] - self.bbox[1])
    }

    fn shared_in_image(&self, other: &Self) -> f64 {
        let side = |low: usize| self.bbox[low + 2].min(other.bbox[low + 2]) - self.bbox[low].max(other.bbox[low]);
        side(0).max(0.0) * side(1).max(0.0)
    }

    /// The camera's y points down, so seen from above its rotation turns the other way.
    fn footprint(&self) -> Rectangle {
        let ([x, _, z], [length, _, width]) = (self.location, self.dimensions);
        Rectangle::new([x, z], [length, width], -self.rotation_y)
    }

    fn shared_height(&self, other: &Self) -> f64 {
        let top = |object: &Self| object.location[1] - object.dimensions[1];
        (self.location[1].min(other.location[1]) - top(self).max(top(other))).max(0.0)
    }
}

impl<'a> Frame<'a> {
    pub fn new(truth: &'a [Object], found: &'a [Object]) -> Self {
        Self { truth, found, pairs: Vec::new(), cover: vec![0.0; found.len()] }
    }

    pub fn find_pairs(&mut self) {
        let footprints: Vec<_> = self.found.iter().map(Object::footprint).collect();
        for (truth, a) in self.truth.iter().enumerate().filter(|(_, a)| a.label != Label::Other) {
            let base = a.footprint();
            for (found, (b, other_base)) in self.found.iter().zip(&footprints).enumerate() {
                let in_image = a.shared_in_image(b);
                if a.label == Label::DontCare {
                    self.cover[found] = self.cover[found].max(in_image / b.image_area());
                    continue;
                }
                let (area, areas) = (base.intersection(other_base), [base.area(), other_base.area()]);
                let overlaps = [
                    ratio_to_union(in_image, a.image_area(), b.image_area()),
                    ratio_to_union(area, areas[0], areas[1]),
                    ratio_to_union(area * a.shared_height(b), areas[0] * a.dimensions[1], areas[1] * b.dimensions[1]),
                ];
                if overlaps.iter().any(|&overlap| overlap > LEAST_OVERLAP) {
                    self.pairs.push(Pair { truth, found, overlaps });
                }
            }
        }
    }
}
