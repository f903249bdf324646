//! Iteratively reweighted least squares on the five degrees of freedom of a pose.

use bytemuck::{Pod, Zeroable};
use nalgebra::{Matrix3, Matrix5, Vector5};

use super::Match;
use super::motion::Motion;
use super::scoring::{Matches, residual};
use crate::parallel::with_simd;

#[derive(Default)]
struct NormalEquations {
    hessian: Matrix5<f64>,
    gradient: Vector5<f64>,
}

impl NormalEquations {
    #[inline(always)]
    fn add(&mut self, value: f64, slopes: Vector5<f64>, weight: f64) {
        for column in 0..5 {
            let weighted = weight * slopes[column];
            self.gradient[column] += weighted * value;
            // The Cholesky factor reads only the lower half.
            (column..5).for_each(|row| self.hessian[(row, column)] += weighted * slopes[row]);
        }
    }

    fn step(&self, damping: f64) -> Option<Vector5<f64>> {
        let damped = self.hessian + Matrix5::identity() * (damping * self.hessian.trace());
        Some(-damped.cholesky()?.solve(&self.gradient)).filter(|step| step.iter().all(|entry| entry.is_finite()))
    }
}

/// One fit. `reach` and `scale` are in thresholds: only matches within `reach` take part, and one at `scale` has half
/// the weight.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stage {
    reach: f64,
    scale: f64,
    most_steps: u64,
}

/// A minimal sample's pose is rough, so the fit first reaches further and then tightens.
pub(super) const LOCAL_STAGES: [Stage; 3] = [
    Stage { reach: 10.0, scale: 1.0, most_steps: 3 },
    Stage { reach: 3.0, scale: 0.5, most_steps: 3 },
    Stage { reach: 1.0, scale: 2.0, most_steps: 3 },
];
pub(super) const LAST_STAGE: Stage = Stage { reach: 3.0, scale: 0.4, most_steps: 30 };

/// Levenberg-Marquardt on Sampson's error under Cauchy's loss.
pub(super) fn robustly(matches: &Matches, mut motion: Motion, Stage { reach, scale, most_steps }: Stage) -> Motion {
    let chosen: Vec<Match> = matches.near(&motion, reach * reach).map(|(one, _)| one).collect();
    let softness = (scale * scale).recip();
    let linearised = |motion: &Motion| {
        with_simd(
            #[inline(always)]
            || {
                let (essential, derivatives) = (motion.essential(), motion.derivatives());
                let (mut cost, mut equations) = (0.0, NormalEquations::default());
                for &one in &chosen {
                    let (value, gradient) = residual(&essential, one);
                    let inverse_length = matches.weighted(gradient, gradient).sqrt().recip();
                    let distance = value * inverse_length;
                    let mut slopes = [0.0; 5];
                    for (slope, derivative) in slopes.iter_mut().zip(&derivatives) {
                        let (change, turn) = residual(derivative, one);
                        *slope =
                            inverse_length * (change - distance * inverse_length * matches.weighted(gradient, turn));
                    }
                    let loss = 1.0 + softness * distance * distance;
                    cost += loss.ln();
                    equations.add(distance, slopes.into(), loss.recip());
                }
                (cost, equations)
            },
        )
    };
    let ((mut cost, mut equations), mut damping) = (linearised(&motion), 1e-9);
    for _ in 0..most_steps {
        let Some(step) = equations.step(damping).filter(|step| step.norm() > 1e-13) else { break };
        let moved = motion.moved(&step);
        let (new_cost, new_equations) = linearised(&moved);
        if new_cost < cost {
            let has_settled = new_cost > cost * (1.0 - 1e-6);
            (motion, cost, equations, damping) = (moved, new_cost, new_equations, damping / 10.0);
            if has_settled {
                break;
            }
        } else {
            damping *= 100.0;
        }
    }
    motion
}

/// Gauss-Newton on x2ᵀ E x1. A residual past `delta` has the weight `alpha * delta / |residual|`.
///
/// `start` must have singular values 1, 1 and 0.
pub(super) fn algebraically(
    matches: &[Match],
    start: &Matrix3<f64>,
    delta: f64,
    alpha: f64,
    most_steps: usize,
) -> Matrix3<f64> {
    let mut motion = Motion::both_of(start)[0];
    for _ in 0..most_steps {
        let (essential, derivatives, mut equations) =
            (motion.essential(), motion.derivatives(), NormalEquations::default());
        for &one in matches {
            let value = residual(&essential, one).0;
            if value.is_finite() {
                let weight = if value.abs() < delta { 1.0 } else { alpha * delta / value.abs() };
                equations.add(
                    value,
                    derivatives.each_ref().map(|derivative| residual(derivative, one).0).into(),
                    weight,
                );
            }
        }
        let Some(step) = equations.step(1e-14).filter(|step| step.norm() > 1e-13) else { break };
        motion = motion.moved(&step);
    }
    motion.essential()
}
