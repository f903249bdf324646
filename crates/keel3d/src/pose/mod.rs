//! The relative pose of two calibrated cameras. The stable interface is Python's.

mod five_point;
mod gpu;
mod lanes;
mod motion;
mod plain;
mod ransac;
mod refine;
mod roots;
mod sampling;
mod scoring;
mod verdict;

use motion::Motion;
use nalgebra::Matrix3;
pub use plain::{PlainOptions, plain_ransac};
use sampling::Random;
use scoring::Matches;

use crate::parallel::for_each_chunk;
use crate::{Context, Error, Result};

/// A point in the first image and its partner in the second, in normalised coordinates: x1, y1, x2, y2.
pub type Match = [f64; 4];
/// Row after row.
pub type Matrix = [f64; 9];

/// Past this a ray is within a microradian of the image plane.
const LARGEST_COORDINATE: f64 = 1e6;
/// This bounds the memory of a round of samples.
const PAIRS_IN_A_LAUNCH: usize = 512;

/// One pair of images.
pub struct Pair<'a> {
    /// They may repeat, or not be finite.
    pub matches: &'a [Match],
    /// The threshold in the units of each of a match's coordinates.
    pub thresholds: [f64; 4],
}

/// When the search stops.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The same seed gives the same result.
    pub seed: u64,
    /// How sure it must be of having drawn a sample of inliers.
    pub confidence: f64,
    /// The most samples to draw.
    pub max_samples: usize,
}

/// X2 = R X1 + t. Every number is finite, even without success.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Estimate {
    pub rotation: Matrix,
    pub translation: [f64; 3],
    pub essential: Matrix,
    pub inliers: Vec<bool>,
    pub success: bool,
}

fn by_rows(matrix: &Matrix3<f64>) -> Matrix {
    std::array::from_fn(|entry| matrix[(entry / 3, entry % 3)])
}

impl Estimate {
    fn new(motion: &Motion, inliers: Vec<bool>, success: bool) -> Self {
        let (rotation, essential) = (by_rows(&motion.rotation), by_rows(&motion.essential()));
        Self { rotation, translation: motion.translation.into(), essential, inliers, success }
    }
}

/// The best pose, and whether the matches determine it.
fn judged(matches: &Matches, random: &mut Random, options: Options) -> Option<(Motion, bool)> {
    if matches.rows.len() < 5 {
        return None;
    }
    let (best, models) = ransac::search(matches, random, options.confidence, options.max_samples)?;
    if let Some(motion) = verdict::undetermined(matches, &best, models) {
        return Some((motion, false));
    }
    let is_determined = !verdict::has_twin(matches, &best, random);
    Some((refine::robustly(matches, best.motion, refine::LAST_STAGE), is_determined))
}

fn is_usable(one: &Match) -> bool {
    one.iter().all(|at| at.abs() < LARGEST_COORDINATE)
}

impl Pair<'_> {
    /// In random order.
    fn distinct_matches(&self, random: &mut Random) -> Matches {
        let mut rows: Vec<Match> = self.matches.iter().copied().filter(is_usable).collect();
        // A repeated match is no more evidence.
        rows.sort_unstable_by_key(|one| one.map(f64::to_bits));
        rows.dedup();
        random.shuffle(&mut rows);
        Matches::new(rows, self.thresholds)
    }

    fn estimate(&self, distinct: &Matches, verdict: Option<(Motion, bool)>) -> Estimate {
        let Some((motion, success)) = verdict else {
            return Estimate::new(&Motion::default(), vec![false; self.matches.len()], false);
        };
        let essential = motion.essential();
        let is_inlier =
            |one: &Match| is_usable(one) && distinct.error(&essential, *one) <= 1.0 && motion.is_in_front(one);
        Estimate::new(&motion, self.matches.iter().map(is_inlier).collect(), success)
    }
}

/// Each pair's pose. A result depends neither on the other pairs nor on the number of threads.
pub fn relative_poses(context: &Context, pairs: &[Pair], options: Options) -> Result<Vec<Estimate>> {
    if !(options.confidence > 0.0 && options.confidence < 1.0) {
        return Err(Error::value("confidence", "a number between 0 and 1", options.confidence));
    }
    let Some(queue) = context.gpu() else {
        let mut estimates = vec![Estimate::default(); pairs.len()];
        for_each_chunk(context.threads(), &mut estimates, 1, |(): &mut (), row, out| {
            let mut random = Random(options.seed);
            let matches = pairs[row].distinct_matches(&mut random);
            out[0] = pairs[row].estimate(&matches, judged(&matches, &mut random, options));
        });
        return Ok(estimates);
    };
    let mut estimates = Vec::new();
    for pairs in pairs.chunks(PAIRS_IN_A_LAUNCH) {
        let distinct: Vec<_> = pairs.iter().map(|pair| pair.distinct_matches(&mut Random(options.seed))).collect();
        let verdicts = gpu::judge_all(queue, &distinct, options)?;
        estimates.extend(
            pairs.iter().zip(&distinct).zip(verdicts).map(|((pair, matches), verdict)| pair.estimate(matches, verdict)),
        );
    }
    Ok(estimates)
}

/// The essential matrices through five matches: up to ten, each of norm √2 and either sign.
pub fn five_point(matches: &[Match; 5]) -> Vec<Matrix> {
    let solutions = five_point::solve(&[*matches; lanes::LANES]);
    solutions.iter().filter(|(sample, _)| *sample == 0).map(|(_, essential)| by_rows(essential)).collect()
}

/// Deep-SfM-Revisited's refinement of a matrix with singular values 1, 1 and 0, on the algebraic residual.
pub fn refine_essential(matches: &[Match], start: &Matrix, delta: f64, alpha: f64, most_steps: usize) -> Matrix {
    by_rows(&refine::algebraically(matches, &Matrix3::from_row_slice(start), delta, alpha, most_steps))
}
