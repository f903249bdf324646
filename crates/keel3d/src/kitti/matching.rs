//! Matches detections to ground truth for one class and difficulty, and draws the curves.

use super::overlaps::{Frame, IN_IMAGE};
use super::{Label, Object, SLOTS};

const LEAST_HEIGHT: [f64; 3] = [40.0, 25.0, 25.0];
const MOST_OCCLUSION: [f64; 3] = [0.0, 1.0, 2.0];
const MOST_TRUNCATION: [f64; 3] = [0.15, 0.3, 0.5];

/// Whether an object that takes part is counted. A match with one that is not is neither true nor false.
type Counts = Option<bool>;

/// A pair of objects that both take part.
#[derive(Clone, Copy)]
struct Candidate {
    truth: usize,
    found: usize,
    truth_counts: bool,
    overlaps: [f64; 3],
    similarity: f64,
}

struct Detection {
    counts: bool,
    score: f64,
    cover: f64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    true_positives: usize,
    /// Detections that would be false positives, had they not been matched.
    spared: usize,
    similarity: f64,
}

pub(super) struct Contest {
    counted_truths: usize,
    detections: Vec<Detection>,
    /// For each frame that has any, in the order of the ground truth.
    candidates: Vec<Vec<Candidate>>,
    /// The counted detections, from the best score down.
    ranking: Vec<usize>,
}

fn truth_counts(object: &Object, class: usize, level: usize) -> Counts {
    let is_too_hard = object.bbox[3] - object.bbox[1] <= LEAST_HEIGHT[level]
        || object.occluded > MOST_OCCLUSION[level]
        || object.truncated > MOST_TRUNCATION[level];
    match (object.label, class) {
        (Label::Class(own), _) if own == class => Some(!is_too_hard),
        // A van for a car, and a sitting person for a pedestrian.
        (Label::Class(3), 0) | (Label::Class(4), 1) => Some(false),
        _ => None,
    }
}

fn detection_counts(object: &Object, class: usize, level: usize) -> Counts {
    let is_too_small = (object.bbox[3] - object.bbox[1]).abs() < LEAST_HEIGHT[level];
    (is_too_small || object.label == Label::Class(class)).then_some(!is_too_small)
}

/// The scores, best first, at which recall comes nearest to each of its positions.
fn cut_offs(mut scores: Vec<f64>, truths: usize) -> Vec<f64> {
    scores.sort_by(|a, b| b.total_cmp(a));
    let (mut cut_offs, mut wanted) = (Vec::new(), 0.0);
    for (row, &score) in scores.iter().enumerate() {
        let [recall, next_recall] = [1, 2].map(|step| (row + step) as f64 / truths as f64);
        if row + 1 == scores.len() || next_recall - wanted >= wanted - recall {
            cut_offs.push(score);
            wanted += 1.0 / (SLOTS - 1) as f64;
        }
    }
    cut_offs.truncate(SLOTS);
    cut_offs
}

/// Gives each ground truth in turn the free candidate of highest `merit`, the first of equals, and reports the matches.
fn assign<Merit: PartialOrd>(
    candidates: &[Candidate],
    taken: &mut [bool],
    merit: impl Fn(&Candidate) -> Option<Merit>,
    mut on_match: impl FnMut(&Candidate),
) {
    for of_one_truth in candidates.chunk_by(|a, b| a.truth == b.truth) {
        let free = of_one_truth.iter().filter(|one| !taken[one.found]).filter_map(|one| Some((merit(one)?, one)));
        if let Some((_, best)) = free.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
            taken[best.found] = true;
            on_match(best);
        }
    }
    candidates.iter().for_each(|one| taken[one.found] = false);
}

impl Contest {
    pub fn new(frames: &[Frame], class: usize, level: usize) -> Self {
        let mut contest =
            Self { counted_truths: 0, detections: Vec::new(), candidates: Vec::new(), ranking: Vec::new() };
        for frame in frames {
            let truths = frame.truth.iter().filter(|object| truth_counts(object, class, level) == Some(true));
            contest.counted_truths += truths.count();
            let first = contest.detections.len();
            let candidates = frame.pairs.iter().filter_map(|pair| {
                let (truth, found) = (&frame.truth[pair.truth], &frame.found[pair.found]);
                detection_counts(found, class, level)?;
                Some(Candidate {
                    truth_counts: truth_counts(truth, class, level)?,
                    truth: pair.truth,
                    found: first + pair.found,
                    overlaps: pair.overlaps,
                    similarity: (1.0 + (truth.alpha - found.alpha).cos()) / 2.0,
                })
            });
            contest.candidates.extend(Some(candidates.collect::<Vec<_>>()).filter(|all| !all.is_empty()));
            contest.detections.extend(frame.found.iter().zip(&frame.cover).map(|(object, &cover)| Detection {
                counts: detection_counts(object, class, level) == Some(true),
                score: object.score,
                cover,
            }));
        }
        let detections = &contest.detections;
        contest.ranking = (0..detections.len()).filter(|&row| detections[row].counts).collect();
        contest.ranking.sort_unstable_by(|&a, &b| detections[b].score.total_cmp(&detections[a].score));
        contest
    }

    /// Precision and orientation similarity.
    pub fn curves(&self, metric: usize, threshold: f64) -> ([f64; SLOTS], [f64; SLOTS]) {
        let detections = &self.detections;
        let is_close = |one: &Candidate| one.overlaps[metric] > threshold;
        let is_true = |one: &Candidate| one.truth_counts && detections[one.found].counts;
        let may_be_false = |one: &Detection| one.counts && !(metric == IN_IMAGE && one.cover > threshold);
        let mut taken = vec![false; detections.len()];

        let mut scores = Vec::new();
        for frame in &self.candidates {
            let by_score = |one: &Candidate| is_close(one).then_some(detections[one.found].score);
            assign(frame, &mut taken, by_score, |one| {
                scores.extend(is_true(one).then_some(detections[one.found].score))
            });
        }
        let cut_offs = cut_offs(scores, self.counted_truths);

        let mut tallies = vec![Tally::default(); cut_offs.len()];
        for frame in &self.candidates {
            let (mut tally, mut next_score) = (Tally::default(), f64::INFINITY);
            for (&cut_off, total) in cut_offs.iter().zip(&mut tallies) {
                // A frame's matches change only when the cut-off passes one of its scores.
                if cut_off <= next_score {
                    tally = Tally::default();
                    let by_overlap = |one: &Candidate| {
                        let Detection { counts, score, .. } = detections[one.found];
                        (is_close(one) && score >= cut_off).then_some(if counts { one.overlaps[metric] } else { 0.0 })
                    };
                    assign(frame, &mut taken, by_overlap, |one| {
                        tally.true_positives += usize::from(is_true(one));
                        tally.spared += usize::from(may_be_false(&detections[one.found]));
                        tally.similarity += if is_true(one) { one.similarity } else { 0.0 };
                    });
                    let lower = frame.iter().map(|one| detections[one.found].score).filter(|&score| score < cut_off);
                    next_score = lower.fold(f64::NEG_INFINITY, f64::max);
                }
                total.true_positives += tally.true_positives;
                total.spared += tally.spared;
                total.similarity += tally.similarity;
            }
        }

        let suspects: Vec<f64> = self
            .ranking
            .iter()
            .map(|&row| &detections[row])
            .filter(|one| may_be_false(one))
            .map(|one| one.score)
            .collect();
        let (mut precision, mut orientation) = ([0.0; SLOTS], [0.0; SLOTS]);
        let mut best_later = [0.0f64; 2];
        for (slot, (&cut_off, tally)) in cut_offs.iter().zip(&tallies).enumerate().rev() {
            let false_positives = suspects.partition_point(|&score| score >= cut_off) - tally.spared;
            let positives = (tally.true_positives + false_positives).max(1) as f64;
            best_later[0] = best_later[0].max(tally.true_positives as f64 / positives);
            best_later[1] = best_later[1].max(tally.similarity / positives);
            [precision[slot], orientation[slot]] = best_later;
        }
        (precision, orientation)
    }
}
