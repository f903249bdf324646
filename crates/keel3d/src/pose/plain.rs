//! Deep-SfM-Revisited's RANSAC: a fixed number of samples, a count of inliers, and no refit.

use nalgebra::Matrix3;

use super::lanes::LANES;
use super::motion::Motion;
use super::sampling::Random;
use super::scoring::Matches;
use super::{Estimate, Match, five_point, gpu};
use crate::parallel::for_each_chunk;
use crate::{Context, Result};

const SAMPLES_IN_A_TASK: usize = 64;
pub(super) const SEED: u64 = 1234;

/// The settings of [`plain_ransac`].
#[derive(Clone, Copy, Debug)]
pub struct PlainOptions {
    /// The first rows, on which a sample's matrices compete.
    pub rows_to_select: usize,
    /// The first rows, on which samples compete.
    pub rows_to_score: usize,
    /// Samples are drawn in 512s.
    pub rounds: u16,
    /// The largest Sampson distance of an inlier.
    pub threshold: f64,
    /// Whether a matrix must put its five points in front of both cameras.
    pub checks_depths: bool,
}

impl PlainOptions {
    pub(super) fn samples(&self) -> usize {
        usize::from(self.rounds) * 512
    }
}

fn winner(matches: &[Match], options: PlainOptions, threads: usize) -> Option<Motion> {
    let first = |rows: usize| Matches::new(matches[..rows.min(matches.len())].into(), [options.threshold; 4]);
    let (selecting, scoring) = (first(options.rows_to_select), first(options.rows_to_score));
    let count = |among: &Matches, essential: &Matrix3<f64>| among.count(essential, 0..among.rows.len());
    let tasks = if matches.len() < 5 { 0 } else { options.samples() / SAMPLES_IN_A_TASK };
    let mut winners = vec![(0, Motion::default()); tasks];
    for_each_chunk(threads, &mut winners, 1, |(): &mut (), task, winner| {
        let mut random = Random(SEED + ((task as u64) << 32));
        for _ in 0..SAMPLES_IN_A_TASK / LANES {
            let (samples, mut selected) = (random.samples_of(matches), [(0, Motion::default()); LANES]);
            for (sample, essential) in five_point::solve(&samples) {
                let motion = match options.checks_depths {
                    true => Motion::facing(&essential, &samples[sample]),
                    false => Some(Motion::both_of(&essential)[0]),
                };
                let Some(motion) = motion.map(Motion::tidied) else { continue };
                // One more than the count, so that a matrix with no inliers there still goes on.
                let merit = 1 + count(&selecting, &motion.essential());
                if merit > selected[sample].0 {
                    selected[sample] = (merit, motion);
                }
            }
            for (merit, motion) in selected.into_iter().filter(|&(merit, _)| merit > 0) {
                let is_same_rows = selecting.rows.len() == scoring.rows.len();
                let inliers = if is_same_rows { merit - 1 } else { count(&scoring, &motion.essential()) };
                if inliers > winner[0].0 {
                    winner[0] = (inliers, motion);
                }
            }
        }
    });
    winners
        .into_iter()
        .filter(|&(inliers, _)| inliers > 0)
        .max_by_key(|&(inliers, _)| inliers)
        .map(|(_, motion)| motion)
}

/// The best pose, with `inliers` covering the rows that were scored.
pub fn plain_ransac(context: &Context, matches: Vec<Match>, options: PlainOptions) -> Result<Estimate> {
    let matches = Matches::new(matches, [options.threshold; 4]);
    let found = match context.gpu() {
        Some(queue) => gpu::plain_winner(queue, &matches, options)?,
        None => winner(&matches.rows, options, context.threads()),
    };
    let (motion, scored) = (found.unwrap_or_default(), matches.rows.iter().take(options.rows_to_score));
    let essential = motion.essential();
    let inliers = scored.map(|&one| found.is_some() && matches.error(&essential, one) <= 1.0);
    Ok(Estimate::new(&motion, inliers.collect(), found.is_some()))
}
