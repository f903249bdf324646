use std::collections::BinaryHeap;

use super::{Ball, PROBES, SCATTERED, may_index};
use crate::points::cloud::cpu::{Cloud, Point, distance_squared, first_hits};
use crate::points::index::cpu::{Search, Tree};
use crate::points::stack::Stack;
use crate::{Array, Context, Result};

/// To sort a point takes as long as to try it against this many centres.
const CENTRES_IN_A_SORT: usize = 128;

impl Ball {
    fn holds(self, distance: f32) -> bool {
        distance < self.limit && (distance >= self.inner || distance == 0.0)
    }
}

/// The lowest rows in a ball, from `least` on.
struct Lowest {
    ball: Ball,
    least: u32,
    wanted: usize,
    rows: BinaryHeap<u32>,
}

impl Search for Lowest {
    fn reaches(&self, distance: f32) -> bool {
        distance < self.ball.limit && self.wanted > 0
    }

    fn add(&mut self, distance: f32, row: u32) {
        if row < self.least || !self.ball.holds(distance) {
            return;
        }
        if self.rows.len() < self.wanted {
            self.rows.push(row);
        } else if let Some(mut worst) = self.rows.peek_mut().filter(|worst| row < **worst) {
            *worst = row;
        }
    }
}

/// Rows count from the sample's first. A ball that the first points do not fill has few in all, which the tree finds.
fn by_index(
    ball: Ball,
    width: usize,
    points: &[Point],
    tree: &Tree,
    centre: &Point,
) -> impl Iterator<Item = usize> + use<> {
    let least = (points.len() * width).isqrt().min(points.len());
    let first: Vec<_> =
        (0..least).filter(|&row| ball.holds(distance_squared(&points[row], centre))).take(width).collect();
    let mut rest = Lowest { ball, least: least as u32, wanted: width - first.len(), rows: BinaryHeap::new() };
    tree.walk(centre, &mut rest);
    first.into_iter().chain(rest.rows.into_sorted_vec().into_iter().map(|row| row as usize))
}

pub(super) fn ball_query(
    context: &Context,
    points: &Stack,
    centres: &Stack,
    ball: Ball,
    width: usize,
) -> Result<Array> {
    let (cloud, positions) = (Cloud::new(points.rows)?, centres.rows.to_host()?);
    let (positions, largest) = (positions.as_chunks().0, points.samples.largest());
    let rows_of = |centre| points.samples.rows(centres.samples.sample_of(centre));
    let is_near = |probe: &usize| {
        let centre = probe * positions.len() / PROBES;
        let (rows, share) = (rows_of(centre), probe * 633 % PROBES);
        let row = rows.start + rows.len() * share / PROBES;
        cloud.candidates(row..rows.end.min(row + 1), positions[centre], |least| least < ball.limit).next().is_some()
    };
    let sort = CENTRES_IN_A_SORT * points.samples.total();
    if may_index(points, centres, width, sort) && (0..PROBES).filter(is_near).count() > PROBES / SCATTERED {
        let trees = Tree::of_samples(context.workers(), cloud.points(), &points.samples)?;
        return first_hits(context, positions, largest, width, |centre, from| {
            let (rows, tree) = (rows_of(centre), &trees[centres.samples.sample_of(centre)]);
            let first_row = rows.start - ball.numbering.origin(rows.start);
            by_index(ball, width, &cloud.points()[rows], tree, &from).map(move |row| first_row + row)
        });
    }
    first_hits(context, positions, largest, width, |centre, from| {
        let origin = ball.numbering.origin(rows_of(centre).start);
        let candidates = cloud.candidates(rows_of(centre), from, move |least| least < ball.limit);
        candidates
            .filter(move |(_, point)| ball.holds(distance_squared(point, &from)))
            .map(move |(row, _)| row - origin)
    })
}
