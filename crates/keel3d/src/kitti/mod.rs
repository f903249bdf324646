//! KITTI's object detection metrics, by the rules of OpenPCDet's evaluator. The stable interface is Python's.

mod labels;
mod matching;
mod overlaps;

pub use labels::{Kind, parse_labels};

use crate::parallel::for_each_chunk;
use crate::{Error, Result};

/// The recall positions of a curve: 0, 1/40 and so on to 1.
pub const SLOTS: usize = 41;
/// The classes that can be scored.
pub const CLASSES: [&str; 6] = ["Car", "Pedestrian", "Cyclist", "Van", "Person_sitting", "Truck"];
const FRAMES_IN_A_TASK: usize = 64;

/// What an object is labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// A place in [`CLASSES`].
    Class(usize),
    /// A region where false positives do not count.
    DontCare,
    /// Anything else.
    Other,
}

impl Label {
    /// Classes match in any letter case, and `DontCare` only so.
    pub fn named(name: &str) -> Self {
        match CLASSES.iter().position(|class| class.eq_ignore_ascii_case(name)) {
            Some(class) => Self::Class(class),
            None if name == "DontCare" => Self::DontCare,
            None => Self::Other,
        }
    }
}

/// One line of a label file. Ground truth has no score.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are KITTI's own columns")]
pub struct Object {
    pub label: Label,
    pub truncated: f64,
    pub occluded: f64,
    pub alpha: f64,
    /// Left, top, right and bottom, in pixels.
    pub bbox: [f64; 4],
    /// Length, height and width.
    pub dimensions: [f64; 3],
    /// The centre of its bottom, in the camera's frame.
    pub location: [f64; 3],
    pub rotation_y: f64,
    pub score: f64,
}

/// Precision at each recall position, for one class, difficulty and set of thresholds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Curves {
    /// For boxes in the image, from above, and in 3D.
    pub precision: [[f64; SLOTS]; 3],
    /// Orientation similarity, on the matches in the image.
    pub orientation: [f64; SLOTS],
}

/// The overlap that a match must exceed in the image, from above and in 3D: the strict set, then the loose one.
pub fn thresholds(class: usize) -> [[f64; 3]; 2] {
    match CLASSES.get(class) {
        Some(&"Car" | &"Van") => [[0.7; 3], [0.7, 0.5, 0.5]],
        Some(&"Truck") => [[0.7; 3], [0.5; 3]],
        _ => [[0.5; 3], [0.5, 0.25, 0.25]],
    }
}

/// Scores each frame's detections against its ground truth.
///
/// The result goes by class, then difficulty (easy, moderate, hard), then the two sets of [`thresholds`].
pub fn evaluate(
    truth: &[Vec<Object>],
    found: &[Vec<Object>],
    classes: &[usize],
    threads: usize,
) -> Result<Vec<Curves>> {
    if truth.len() != found.len() {
        return Err(Error::value("dt_annos", format!("{} frames, as in gt_annos", truth.len()), found.len()));
    }
    if let Some(class) = classes.iter().find(|&&class| class >= CLASSES.len()) {
        return Err(Error::value("current_classes", format!("numbers below {}", CLASSES.len()), class));
    }
    let mut frames: Vec<_> = truth.iter().zip(found).map(|(truth, found)| overlaps::Frame::new(truth, found)).collect();
    for_each_chunk(threads.max(1), &mut frames, FRAMES_IN_A_TASK, |(): &mut (), _, frames| {
        frames.iter_mut().for_each(overlaps::Frame::find_pairs);
    });
    let mut all = vec![Curves { precision: [[0.0; SLOTS]; 3], orientation: [0.0; SLOTS] }; classes.len() * 6];
    for_each_chunk(threads.max(1), &mut all, 2, |(): &mut (), task, both_sets| {
        let class = classes[task / 3];
        let contest = matching::Contest::new(&frames, class, task % 3);
        for (curves, thresholds) in both_sets.iter_mut().zip(thresholds(class)) {
            for (metric, threshold) in thresholds.into_iter().enumerate() {
                let (precision, orientation) = contest.curves(metric, threshold);
                curves.precision[metric] = precision;
                if metric == overlaps::IN_IMAGE {
                    curves.orientation = orientation;
                }
            }
        }
    });
    Ok(all)
}
