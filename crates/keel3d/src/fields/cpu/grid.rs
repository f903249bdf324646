//! Grid ops, a level at a time so that its table stays in the cache.

#![allow(clippy::needless_range_loop, reason = "several arrays share an index")]

use super::corners::{Cells, RUN, Run, by_axis};
use crate::fields::grid::{Grid, Level, Points};
use crate::parallel::{for_each_chunk, with_simd};
use crate::{Array, Context, DType, Result, Target};

const POINTS_IN_A_TASK: usize = 256 * RUN;

/// Calls a function with the grid's dimensions and features as its constants.
macro_rules! specialised {
    ($function:ident($grid:expr, $($argument:expr),*)) => {
        match $grid.dims {
            2 => specialised!(2, $function($grid, $($argument),*)),
            3 => specialised!(3, $function($grid, $($argument),*)),
            _ => specialised!(4, $function($grid, $($argument),*)),
        }
    };
    ($dims:literal, $function:ident($grid:expr, $($argument:expr),*)) => {
        match $grid.features {
            1 => $function::<$dims, 1>($grid, $($argument),*),
            2 => $function::<$dims, 2>($grid, $($argument),*),
            4 => $function::<$dims, 4>($grid, $($argument),*),
            _ => $function::<$dims, 8>($grid, $($argument),*),
        }
    };
}

#[derive(Clone, Copy)]
struct HostPoints<'a> {
    x: &'a [f32],
    direction: Option<&'a [f32]>,
}

impl HostPoints<'_> {
    /// The cells and directions of the run that starts at `first`.
    #[inline(always)]
    fn run<'a, const D: usize>(
        &self,
        grid: &Grid,
        level: &'a Level,
        first: usize,
    ) -> (Cells<'a, D>, Option<[Run<f32>; D]>) {
        let direction = self.direction.map(|direction| by_axis(&direction[first * D..]));
        (Cells::of(level, grid.interpolation, &by_axis(&self.x[first * D..])), direction)
    }
}

fn on_host<T>(Points { x, direction }: Points, work: impl FnOnce(HostPoints) -> Result<T>) -> Result<T> {
    work(HostPoints { x: &x.to_host()?, direction: direction.map(Array::to_host).transpose()?.as_deref() })
}

fn entries_of<'a, const F: usize>(table: &'a [f32], level: &Level) -> &'a [[f32; F]] {
    &table.as_chunks().0[level.first_entry as usize..][..level.size as usize]
}

fn gather_rows<const D: usize, const F: usize>(
    grid: &Grid,
    points: HostPoints,
    first: usize,
    table: &[f32],
    out: &mut [f32],
) {
    with_simd(
        #[inline(always)]
        || {
            for (column, level) in grid.levels.iter().enumerate() {
                let table = entries_of::<F>(table, level);
                for (run, rows) in out.as_chunks_mut::<F>().0.chunks_mut(RUN * grid.levels.len()).enumerate() {
                    let ((cells, direction), mut sums) =
                        (points.run::<D>(grid, level, first + run * RUN), [[0.0; F]; RUN]);
                    for corner in 0..1 << D {
                        let (entries, weights) =
                            (cells.entries(corner), cells.weights(corner, None, direction.as_ref()));
                        for point in 0..RUN {
                            let values = table[entries[point] as usize];
                            (0..F).for_each(|feature| sums[point][feature] += weights[point] * values[feature]);
                        }
                    }
                    rows.chunks_mut(grid.levels.len()).zip(sums).for_each(|(row, sums)| row[column] = sums);
                }
            }
        },
    );
}

pub fn gather(context: &Context, grid: &Grid, points: Points, table: &Array, dtype: DType) -> Result<Array> {
    let table = table.to_f32()?;
    context.host_floats(dtype, &[points.count(), grid.width()], |out| {
        on_host(points, |points| {
            for_each_chunk(context.threads(), out, POINTS_IN_A_TASK * grid.width(), |(): &mut (), task, out| {
                specialised!(gather_rows(grid, points, task * POINTS_IN_A_TASK, &table, out));
            });
            Ok(())
        })
    })
}

fn scatter_level<const D: usize, const F: usize>(
    grid: &Grid,
    points: HostPoints,
    column: usize,
    grad: &[f32],
    scale: f32,
    table: &mut [f32],
) {
    with_simd(
        #[inline(always)]
        || {
            let (table, levels) = (table.as_chunks_mut::<F>().0, grid.levels.len());
            for (run, rows) in grad.as_chunks::<F>().0.chunks(RUN * levels).enumerate() {
                let (cells, direction) = points.run::<D>(grid, &grid.levels[column], run * RUN);
                for corner in 0..1 << D {
                    let (entries, weights) = (cells.entries(corner), cells.weights(corner, None, direction.as_ref()));
                    for point in 0..RUN.min(rows.len() / levels) {
                        let (sums, grad) = (&mut table[entries[point] as usize], rows[point * levels + column]);
                        (0..F).for_each(|feature| sums[feature] += scale * weights[point] * grad[feature]);
                    }
                }
            }
        },
    );
}

/// A thread takes a level, so sums repeat bit for bit.
pub fn scatter(
    context: &Context,
    grid: &Grid,
    points: Points,
    grad: &Array,
    scale: f32,
    out: &mut Target,
) -> Result<()> {
    let (grad, mut rest) = (grad.to_f32()?, out.host_values::<f32>());
    let mut tables: Vec<_> = grid.sizes().filter_map(|size| rest.split_off_mut(..size * grid.features)).collect();
    on_host(points, |points| {
        for_each_chunk(context.threads(), &mut tables, 1, |(): &mut (), column, table| {
            specialised!(scatter_level(grid, points, column, &grad, scale, table[0]));
        });
        Ok(())
    })
}

fn slope_rows<const D: usize, const F: usize>(
    grid: &Grid,
    points: HostPoints,
    first: usize,
    table: &[f32],
    grad: &[f32],
    out: &mut [f32],
) {
    with_simd(
        #[inline(always)]
        || {
            for (column, level) in grid.levels.iter().enumerate() {
                let (table, levels) = (entries_of::<F>(table, level), grid.levels.len());
                for (run, rows) in out.as_chunks_mut::<D>().0.chunks_mut(RUN).enumerate() {
                    let (cells, direction) = points.run::<D>(grid, level, first + run * RUN);
                    let (grad, mut sums) =
                        (&grad.as_chunks::<F>().0[(first + run * RUN) * levels + column..], [[0.0; RUN]; D]);
                    for corner in 0..1 << D {
                        let (entries, mut products) = (cells.entries(corner), [0.0; RUN]);
                        for point in 0..rows.len() {
                            let (values, grad) = (table[entries[point] as usize], grad[point * levels]);
                            products[point] = (0..F).map(|feature| values[feature] * grad[feature]).sum();
                        }
                        for axis in 0..D {
                            let weights = cells.weights(corner, Some(axis), direction.as_ref());
                            (0..RUN).for_each(|point| sums[axis][point] += weights[point] * products[point]);
                        }
                    }
                    for (point, row) in rows.iter_mut().enumerate() {
                        (0..D).for_each(|axis| row[axis] += sums[axis][point]);
                    }
                }
            }
        },
    );
}

pub fn slopes(
    context: &Context,
    grid: &Grid,
    points: Points,
    table: &Array,
    grad: &Array,
    scale: f32,
) -> Result<Array> {
    let (table, grad) = (table.to_f32()?, grad.to_f32()?);
    context.host_array(points.x.shape(), |out: &mut [f32]| {
        on_host(points, |points| {
            for_each_chunk(context.threads(), out, POINTS_IN_A_TASK * grid.dims, |(): &mut (), task, out| {
                out.fill(0.0);
                specialised!(slope_rows(grid, points, task * POINTS_IN_A_TASK, &table, &grad, out));
                out.iter_mut().for_each(|slope| *slope *= scale);
            });
            Ok(())
        })
    })
}
