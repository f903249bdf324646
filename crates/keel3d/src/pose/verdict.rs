//! Whether the matches really determine the pose that fits them best.

use nalgebra::Matrix3;

use super::Match;
use super::motion::{Motion, rays};
use super::ransac::{Best, draw_near, optimise_locally};
use super::sampling::Random;
use super::scoring::Matches;

const MOST_FALSE_ALARMS: f64 = 1e-3;
pub(super) const DISTINCT_ANGLE: f64 = 5.0 * std::f64::consts::PI / 180.0;

/// Whether chance would give some model this many inliers (Moisan and Stival, 2004).
fn is_by_chance(matches: &Matches, best: &Best, models: usize) -> bool {
    let (rows, essential) = (&matches.rows, best.motion.essential());
    // Points paired with the wrong partners show how often an outlier fits.
    let shifts = 1..rows.len().min(2 + 4000 / rows.len());
    let mispaired = shifts.flat_map(|shift| rows.iter().zip(rows.iter().cycle().skip(shift)));
    let fits = mispaired.map(|(a, b)| matches.error(&essential, [a[0], a[1], b[2], b[3]]) <= 1.0);
    let (hits, trials) = fits.fold((1.0, 1.0), |(hits, trials), fits| (hits + f64::from(fits), trials + 1.0));
    let (expected, found) = (hits / trials * (rows.len() - 5) as f64, best.score.inliers as f64 - 5.0);
    // Chernoff's bound on a Poisson tail.
    found <= expected || found - expected - found * (found / expected).ln() > (MOST_FALSE_ALARMS / models as f64).ln()
}

/// The rotation that explains nearly all the inliers by itself, if there is one. t is then arbitrary.
fn pure_rotation(matches: &Matches, inliers: &[Match]) -> Option<Matrix3<f64>> {
    let tolerance = matches.tolerances.iter().sum::<f64>() / 4.0;
    let directions: Vec<_> = inliers.iter().map(|one| rays(one).map(|ray| ray.normalize())).collect();
    let (mut weights, mut errors, mut rotation) = (vec![1.0; inliers.len()], Vec::new(), Matrix3::identity());
    for _ in 0..5 {
        let pairs =
            directions.iter().zip(&weights).map(|([first, second], &weight)| second * weight * first.transpose());
        let decomposition = pairs.sum::<Matrix3<f64>>().try_svd(true, true, f64::EPSILON, 100)?;
        let (u, v_t) = (decomposition.u?, decomposition.v_t?);
        rotation = u * Matrix3::from_diagonal(&[1.0, 1.0, (u * v_t).determinant()].into()) * v_t;
        errors =
            directions.iter().map(|[first, second]| (rotation * first - second).norm_squared() / tolerance).collect();
        weights = errors.iter().map(|error| 1.0 / (1.0 + error)).collect();
    }
    (errors.iter().filter(|&&error| error < 9.0).count() as f64 >= 0.9 * inliers.len() as f64).then_some(rotation)
}

fn inliers_of(matches: &Matches, motion: &Motion) -> Vec<Match> {
    matches.near(motion, 1.0).map(|(one, _)| one).collect()
}

/// The pose to report, if chance or a rotation alone explains the best of that many `models`.
pub(super) fn undetermined(matches: &Matches, best: &Best, models: usize) -> Option<Motion> {
    if is_by_chance(matches, best, models) {
        return Some(best.motion);
    }
    pure_rotation(matches, &inliers_of(matches, &best.motion)).map(|rotation| Motion { rotation, ..best.motion })
}

/// Whether `rival` is quite different, and explains the same inliers. Points on one plane often allow two poses.
pub(super) fn is_twin(matches: &Matches, best: &Motion, rival: &Motion) -> bool {
    if rival.angle_to(best) <= DISTINCT_ANGLE {
        return false;
    }
    let (inliers, found, essential) = (inliers_of(matches, best), best.essential(), rival.essential());
    // An outlier or two may happen to fit only the one that was found.
    let may_lose = 1.0 + 0.02 * (matches.rows.len() - inliers.len()).min(inliers.len() / 2) as f64;
    let lost = inliers.iter().filter(|&one| matches.error(&essential, *one) > 2.0 || !rival.is_in_front(one));
    // Between two right poses each error differs only by noise, so the differences have a mean of zero.
    let differences = inliers.iter().map(|&one| matches.error(&essential, one).min(1.0) - matches.error(&found, one));
    let (sum, squares) = differences.fold((0.0, 0.0), |(sum, squares), gap| (sum + gap, squares + gap * gap));
    lost.count() as f64 <= may_lose && sum <= may_lose + 3.0 * f64::sqrt(squares)
}

pub(super) fn has_twin(matches: &Matches, best: &Best, random: &mut Random) -> bool {
    let rivals = draw_near(matches, &best.motion, random, |motion| motion.angle_to(&best.motion) > DISTINCT_ANGLE);
    let mut strong = rivals.into_iter().filter(|&(fitting, _)| 2 * fitting > best.score.inliers);
    strong.any(|(_, rival)| is_twin(matches, &best.motion, &optimise_locally(matches, rival.tidied()).0))
}
