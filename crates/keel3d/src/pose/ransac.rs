//! RANSAC with early rejection, local optimisation and adaptive stopping.

use nalgebra::Matrix3;

use super::lanes::LANES;
use super::motion::Motion;
use super::sampling::Random;
use super::scoring::{Matches, Score};
use super::{Match, five_point, refine};

const FEWEST_SAMPLES: usize = 100;
pub(super) const NEAR_SAMPLES: usize = 96;
const NEAR_KEPT: usize = 3;
pub(super) const MOST_RESTARTS: usize = 4;
/// A restart that lowers the cost by less is the last.
pub(super) const LEAST_GAIN: f64 = 0.5;
const FIRST_BLOCK: usize = 32;
/// How many standard deviations a model's count may lag before it is given up.
const PATIENCE: f64 = 2.5;
/// Noise keeps some samples of inliers from leading to the best pose, and good models are rejected early at times.
const USEFUL_SHARE: f64 = 0.7;

#[derive(Clone, Copy)]
pub(super) struct Best {
    pub motion: Motion,
    pub score: Score,
}

/// Whether a model may have `wanted` inliers. The matches are in random order, so the first few tell of most.
fn may_reach(matches: &Matches, essential: &Matrix3<f64>, wanted: f64) -> bool {
    let (total, mut seen, mut inliers) = (matches.rows.len(), 0, 0);
    while seen < total {
        let end = (2 * seen).max(FIRST_BLOCK).min(total);
        inliers += matches.count(essential, seen..end);
        seen = end;
        let expected = wanted * seen as f64 / total as f64;
        if (inliers as f64) < expected - PATIENCE * (expected * (1.0 - seen as f64 / total as f64)).sqrt() {
            return false;
        }
    }
    true
}

pub(super) fn optimise_locally(matches: &Matches, start: Motion) -> (Motion, Score) {
    let (mut best, mut motion) = ((start, matches.score(&start)), start);
    for stage in refine::LOCAL_STAGES {
        motion = refine::robustly(matches, motion, stage);
        let score = matches.score(&motion);
        if score.cost < best.1.cost {
            best = (motion, score);
        }
    }
    best
}

pub(super) fn samples_needed(inliers: usize, total: usize, confidence: f64) -> f64 {
    let all_inliers: f64 = (0..5).map(|drawn| inliers.saturating_sub(drawn) as f64 / (total - drawn) as f64).product();
    (-confidence).ln_1p() / (-USEFUL_SHARE * all_inliers).ln_1p().min(-f64::MIN_POSITIVE)
}

/// The poses of eight random samples that put their own five points in front of both cameras.
pub(super) fn draw(rows: &[Match], random: &mut Random) -> impl Iterator<Item = (Matrix3<f64>, Motion)> + use<> {
    let samples = random.samples_of(rows);
    let solutions = five_point::solve(&samples).into_iter();
    solutions.filter_map(move |(sample, essential)| Some((essential, Motion::facing(&essential, &samples[sample])?)))
}

pub(super) fn pool_near(matches: &Matches, motion: &Motion) -> Vec<Match> {
    matches.near(motion, 4.0).map(|(one, _)| one).collect()
}

/// The poses with the most inliers, of samples from the matches near `motion`, best first.
pub(super) fn draw_near(
    matches: &Matches,
    motion: &Motion,
    random: &mut Random,
    is_wanted: impl Fn(&Motion) -> bool,
) -> Vec<(usize, Motion)> {
    let near = pool_near(matches, motion);
    let draws = if near.len() < 5 { 0 } else { NEAR_SAMPLES / LANES };
    let drawn = (0..draws).flat_map(|_| draw(&near, random)).filter(|(_, motion)| is_wanted(motion));
    let mut counted: Vec<_> =
        drawn.map(|(essential, motion)| (matches.count(&essential, 0..matches.rows.len()), motion)).collect();
    counted.sort_by_key(|&(inliers, _)| std::cmp::Reverse(inliers));
    counted.truncate(NEAR_KEPT);
    counted
}

/// Where most points lie on one wall, the cost has many shallow minima. Fresh samples of the inliers reach others.
fn try_other_minima(matches: &Matches, mut best: (Motion, Score), random: &mut Random) -> (Motion, Score) {
    for _ in 0..MOST_RESTARTS {
        let before = best.1.cost;
        for (_, motion) in draw_near(matches, &best.0, random, |_| true) {
            let other = optimise_locally(matches, motion.tidied());
            if other.1.cost < best.1.cost {
                best = other;
            }
        }
        if best.1.cost > before - LEAST_GAIN {
            break;
        }
    }
    best
}

/// Takes at least five matches, in random order. Also returns how many poses were tried.
pub(super) fn search(
    matches: &Matches,
    random: &mut Random,
    confidence: f64,
    most_samples: usize,
) -> Option<(Best, usize)> {
    let total = matches.rows.len();
    let (mut best, mut best_raw_cost) = (None::<(Motion, Score)>, total as f64);
    let (mut needed, mut models) = (f64::INFINITY, 0);
    for drawn in (0..most_samples).step_by(LANES) {
        if drawn >= FEWEST_SAMPLES && drawn as f64 >= needed {
            break;
        }
        for (essential, motion) in draw(&matches.rows, random) {
            models += 1;
            if !may_reach(matches, &essential, total as f64 - best_raw_cost) {
                continue;
            }
            let cost = matches.score(&motion).cost;
            if cost < best_raw_cost {
                best_raw_cost = cost;
                let better = optimise_locally(matches, motion.tidied());
                if best.is_none_or(|(_, score)| better.1.cost < score.cost) {
                    (best, needed) = (Some(better), samples_needed(better.1.inliers, total, confidence));
                }
            }
        }
    }
    let (motion, score) = try_other_minima(matches, best?, random);
    Some((Best { motion, score }, models))
}
