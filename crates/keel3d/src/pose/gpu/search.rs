//! The steps of `ransac.rs`, each taken for all the pairs that still need it in one launch.

use super::{Batch, Draw, Lists, Rated, packed};
use crate::Result;
use crate::gpu::Queue;
use crate::pose::motion::Motion;
use crate::pose::plain::{self, PlainOptions};
use crate::pose::ransac::{self, Best};
use crate::pose::refine::{LAST_STAGE, LOCAL_STAGES};
use crate::pose::sampling::Random;
use crate::pose::scoring::{Matches, Score};
use crate::pose::{Options, verdict};

const FIRST_ROUND: usize = 1024;
const LARGEST_ROUND: usize = 16384;
const OPTIMISED_IN_A_ROUND: usize = 4;

struct Search<'a> {
    batch: Batch<'a>,
    /// It gives one seed to each launch, which every pair shares, so that a result does not depend on the batch.
    seeds: u64,
    best: Vec<Option<Best>>,
    models: Vec<usize>,
}

impl Search<'_> {
    fn seed(&self, step: usize) -> u64 {
        Random(self.seeds.wrapping_add((step as u64) << 40)).below(usize::MAX) as u64
    }

    /// Each pose at its best stage of local optimisation.
    fn optimise(&self, starts: &[(usize, Motion)]) -> Result<Vec<(usize, (Motion, Score))>> {
        let results = self.batch.refine(starts, &LOCAL_STAGES)?.into_iter();
        let best = results.filter_map(|stages| stages.into_iter().min_by(|a, b| a.1.cost.total_cmp(&b.1.cost)));
        Ok(starts.iter().map(|&(pair, _)| pair).zip(best).collect())
    }

    fn improve(&mut self, starts: &[(usize, Motion)]) -> Result<()> {
        for (pair, (motion, score)) in self.optimise(starts)? {
            if self.best[pair].is_none_or(|best| score.cost < best.score.cost) {
                self.best[pair] = Some(Best { motion, score });
            }
        }
        Ok(())
    }

    fn draw_until_confident(&mut self, options: Options) -> Result<()> {
        let sizes: Vec<_> = self.batch.pairs.iter().map(|matches| matches.rows.len()).collect();
        let (mut open, mut drawn): (Vec<_>, _) = ((0..sizes.len()).filter(|&pair| sizes[pair] >= 5).collect(), 0);
        while !open.is_empty() && drawn < options.max_samples {
            let (samples, seed) = (
                drawn.clamp(FIRST_ROUND, LARGEST_ROUND).min(options.max_samples - drawn),
                self.seed(FIRST_ROUND + drawn),
            );
            let draws: Vec<_> =
                open.iter().map(|&pair| Draw { weighs_errors: 1, ..self.batch.plain_draw(pair, seed) }).collect();
            let mut starts = Vec::new();
            // SAFETY: the open pairs have five matches.
            for (&pair, winners) in open.iter().zip(unsafe { self.batch.draw(&draws, samples) }?) {
                self.models[pair] += winners.iter().map(|winner| winner.count as usize).sum::<usize>();
                starts.extend(winners.iter().take(OPTIMISED_IN_A_ROUND).map(|winner| (pair, winner.motion())));
            }
            self.improve(&starts)?;
            drawn += samples;
            let needed = |best: Best, size| ransac::samples_needed(best.score.inliers, size, options.confidence);
            open.retain(|&pair| self.best[pair].is_none_or(|best| (drawn as f64) < needed(best, sizes[pair])));
        }
        Ok(())
    }

    /// The best few poses of samples from the matches near each given pose, and at an angle to it with less than `cosine`.
    fn draw_near(&self, poses: &[(usize, Best)], step: usize, cosine: f64) -> Result<Vec<(usize, Rated)>> {
        let pools: Vec<_> =
            poses.iter().map(|(pair, best)| ransac::pool_near(&self.batch.pairs[*pair], &best.motion)).collect();
        let pools = Lists::upload(self.batch.queue, pools.iter().map(Vec::as_slice), |at| at)?;
        let draw = |(&(pair, best), &(pool, size)): (&(usize, Best), &(usize, usize))| {
            let (plain, avoided) = (self.batch.plain_draw(pair, self.seed(step)), packed(&best.motion));
            (size >= 5)
                .then_some((pair, Draw { pool, pool_size: size as u32, avoided, avoided_cosine: cosine, ..plain }))
        };
        let (pairs, draws): (Vec<_>, Vec<_>) = poses.iter().zip(&pools.places).filter_map(draw).unzip();
        // SAFETY: these pools have five matches, and live until the results are back.
        let winners = unsafe { self.batch.draw(&draws, ransac::NEAR_SAMPLES) }?;
        Ok(pairs
            .into_iter()
            .zip(winners)
            .flat_map(|(pair, winners)| winners.into_iter().map(move |winner| (pair, winner)))
            .collect())
    }

    fn found(&self) -> Vec<(usize, Best)> {
        self.best.iter().enumerate().filter_map(|(pair, &best)| Some((pair, best?))).collect()
    }

    fn try_other_minima(&mut self) -> Result<()> {
        let mut open = self.found();
        for restart in 1..=ransac::MOST_RESTARTS {
            let winners = self.draw_near(&open, restart, f64::INFINITY)?;
            self.improve(&winners.iter().map(|(pair, winner)| (*pair, winner.motion())).collect::<Vec<_>>())?;
            open.retain_mut(|(pair, best)| {
                let before = std::mem::replace(best, self.best[*pair].unwrap_or(*best));
                best.score.cost <= before.score.cost - ransac::LEAST_GAIN
            });
        }
        Ok(())
    }
}

/// Each pair's best pose, and whether the matches determine it.
pub(in crate::pose) fn judge_all(
    queue: &Queue,
    pairs: &[Matches],
    options: Options,
) -> Result<Vec<Option<(Motion, bool)>>> {
    let (batch, count) = (Batch::new(queue, pairs)?, pairs.len());
    let mut search = Search { batch, seeds: options.seed, best: vec![None; count], models: vec![0; count] };
    search.draw_until_confident(options)?;
    search.try_other_minima()?;

    let (mut verdicts, mut sound) = (vec![None; count], search.found());
    sound.retain(|(pair, best)| {
        verdicts[*pair] =
            verdict::undetermined(&pairs[*pair], best, search.models[*pair]).map(|motion| (motion, false));
        verdicts[*pair].is_none()
    });
    let is_strong =
        |pair: usize, fitting: f64| search.best[pair].is_some_and(|best| 2.0 * fitting > best.score.inliers as f64);
    let rivals = search.draw_near(&sound, 0, verdict::DISTINCT_ANGLE.cos())?.into_iter();
    let rivals: Vec<_> = rivals
        .filter(|(pair, rival)| is_strong(*pair, rival.merit))
        .map(|(pair, rival)| (pair, rival.motion()))
        .collect();
    let mut has_twin = vec![false; count];
    for (pair, (rival, _)) in search.optimise(&rivals)? {
        has_twin[pair] |= search.best[pair].is_some_and(|best| verdict::is_twin(&pairs[pair], &best.motion, &rival));
    }
    let sound: Vec<_> = sound.iter().map(|(pair, best)| (*pair, best.motion)).collect();
    for (&(pair, _), stages) in sound.iter().zip(search.batch.refine(&sound, &[LAST_STAGE])?) {
        verdicts[pair] = Some((stages[1].0, !has_twin[pair]));
    }
    Ok(verdicts)
}

/// The pose with the most inliers, if any has one.
pub(in crate::pose) fn plain_winner(queue: &Queue, matches: &Matches, options: PlainOptions) -> Result<Option<Motion>> {
    let count = matches.rows.len();
    if count < 5 || options.samples() == 0 {
        return Ok(None);
    }
    let batch = Batch::new(queue, std::slice::from_ref(matches))?;
    let draw = Draw {
        rows_to_select: options.rows_to_select.min(count) as u32,
        rows_to_score: options.rows_to_score.min(count) as u32,
        checks_depths: options.checks_depths.into(),
        ..batch.plain_draw(0, plain::SEED)
    };
    // SAFETY: there are five matches, and both counts are within them.
    let winners = unsafe { batch.draw(&[draw], options.samples()) }?;
    Ok(winners[0].first().filter(|winner| winner.merit > 0.0).map(|winner| winner.motion().tidied()))
}
