//! Pooling on the CPU, where sums always follow a plan. The callers have checked types, shapes and devices.

use super::{Frustums, Places, Plan};
use crate::array::{filled, reserved};
use crate::parallel::for_each_row;
use crate::{Array, Context, Result, Target};

const ROWS_IN_A_TASK: usize = 256;

/// Each point's cell among those of the whole batch.
fn flat_cells(places: &Places) -> Result<Vec<Option<u32>>> {
    let (cells, mut flat) = (places.cells.to_host::<i32>()?, reserved(places.total())?);
    let [width, height, depth] = places.grid.map(|size| size as u32);
    for (cells, sample) in cells.as_chunks::<3>().0.chunks(places.points.max(1)).zip(0..) {
        let cells = cells.iter().map(|cell| cell.map(|at| at as u32));
        flat.extend(
            cells.map(|[x, y, z]| (x < width && y < height && z < depth).then(|| (sample * height + y) * width + x)),
        );
    }
    Ok(flat)
}

pub(super) fn plan(context: &Context, places: &Places) -> Result<Plan> {
    let (cells, mut ends) = (flat_cells(places)?, filled(0, places.cell_count() + 1)?);
    cells.iter().flatten().for_each(|&cell| ends[cell as usize] += 1);
    (1..ends.len()).for_each(|cell| ends[cell] += ends[cell - 1]);
    let order = context.host_array(&[cells.len()], |order: &mut [i32]| {
        order.fill(0);
        // Filling each cell from its end leaves its start behind.
        for (point, cell) in cells.iter().enumerate().rev() {
            if let Some(end) = cell.map(|cell| &mut ends[cell as usize]) {
                *end -= 1;
                order[*end as usize] = point as i32;
            }
        }
        Ok(())
    })?;
    Ok(Plan { order, starts: context.host_copy::<i32>(&[ends.len()], &ends)? })
}

fn add_scaled(sums: &mut [f32], weight: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}

/// Calls `add(point, sums)` for each point of each cell.
fn sum_cells(
    context: &Context,
    places: &Places,
    kept: Option<&Plan>,
    out: &mut Target,
    add: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<()> {
    let Plan { order, starts } = match kept {
        Some(kept) => kept,
        None => &plan(&Context::cpu(1), places)?,
    };
    let (order, starts, channels) = (order.to_host::<i32>()?, starts.to_host::<i32>()?, out.array().shape()[3]);
    for_each_row(context.threads(), out.host_values(), channels, ROWS_IN_A_TASK, |cell, sums| {
        let members = order.get(starts[cell] as usize..starts[cell + 1] as usize).unwrap_or_default();
        members
            .iter()
            .map(|&point| point as usize)
            .filter(|&point| point < order.len())
            .for_each(|point| add(point, sums));
    });
    Ok(())
}

pub(super) fn pool(
    context: &Context,
    places: &Places,
    features: &Array,
    plan: Option<&Plan>,
    out: &mut Target,
) -> Result<()> {
    let features = features.to_f32()?;
    sum_cells(context, places, plan, out, |point, sums| add_scaled(sums, 1.0, &features[point * sums.len()..]))
}

pub(super) fn lift_splat(
    context: &Context,
    places: &Places,
    frustums: &Frustums,
    plan: Option<&Plan>,
    out: &mut Target,
) -> Result<()> {
    let ([_, depths, pixels, channels], by_pixel) = (frustums.sizes(), frustums.context.swap_axes(1, 2));
    let (depth, by_pixel) = (frustums.depth.to_f32()?, by_pixel.to_f32()?);
    sum_cells(context, places, plan, out, |point, sums| {
        add_scaled(sums, depth[point], &by_pixel[(point / (depths * pixels) * pixels + point % pixels) * channels..]);
    })
}

pub(super) fn note_cells(places: &Places, out: &mut Target) -> Result<()> {
    let [width, height, _] = places.grid.map(|size| size as u32);
    for (note, cell) in out.host_values::<i32>().as_chunks_mut().0.iter_mut().zip(flat_cells(places)?) {
        if let Some(cell) = cell {
            *note = [cell / width / height, cell / width % height, cell % width].map(|at| at as i32);
        }
    }
    Ok(())
}

pub(super) fn pool_grad(context: &Context, places: &Places, grad: &Array) -> Result<Array> {
    let (cells, channels, values) = (flat_cells(places)?, grad.shape()[1], grad.to_f32()?);
    context.host_floats(grad.dtype(), &[places.batch, places.points, channels], |out| {
        for_each_row(context.threads(), out, channels, ROWS_IN_A_TASK, |point, row| match cells[point] {
            Some(cell) => row.copy_from_slice(&values[cell as usize * channels..][..channels]),
            None => row.fill(0.0),
        });
        Ok(())
    })
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use SIMD.
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    a.iter().zip(b).for_each(|(a, b)| (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub(super) fn lift_splat_grads(
    context: &Context,
    places: &Places,
    frustums: &Frustums,
    grad: &Array,
) -> Result<[Array; 2]> {
    let ([images, depths, pixels, channels], by_pixel) = (frustums.sizes(), frustums.context.swap_axes(1, 2));
    let (cells, depth, by_pixel, grad) =
        (flat_cells(places)?, frustums.depth.to_f32()?, by_pixel.to_f32()?, grad.to_f32()?);
    let grad_at = |point: usize| cells[point].map(|cell| &grad[cell as usize * channels..][..channels]);
    let of_depth = context.host_floats(frustums.depth.dtype(), frustums.depth.shape(), |out| {
        for_each_row(context.threads(), out, pixels, 1, |plane, out| {
            for (pixel, out) in out.iter_mut().enumerate() {
                let own = &by_pixel[(plane / depths * pixels + pixel) * channels..][..channels];
                *out = grad_at(plane * pixels + pixel).map_or(0.0, |grad| dot(grad, own));
            }
        });
        Ok(())
    })?;
    let of_context = context.host_floats(frustums.context.dtype(), &[images, pixels, channels], |out| {
        for_each_row(context.threads(), out, channels, ROWS_IN_A_TASK, |row, sums| {
            sums.fill(0.0);
            let ray = (0..depths).map(|step| (row / pixels * depths + step) * pixels + row % pixels);
            ray.filter_map(|point| Some((depth[point], grad_at(point)?)))
                .for_each(|(weight, grad)| add_scaled(sums, weight, grad));
        });
        Ok(())
    })?;
    Ok([of_depth, of_context])
}
