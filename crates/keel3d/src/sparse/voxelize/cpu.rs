//! The voxeliser, in two passes over the points.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Padding, Voxelizer, Voxels};
use crate::runtime::memory::{filled, reserved};
use crate::{Array, Context, Element, Result, Target};

pub fn voxelize(context: &Context, voxelizer: &Voxelizer, points: &Array, padding: Padding) -> Result<Voxels> {
    let values = points.to_host::<f32>()?;
    let count = points.shape()[0];
    let features = points.shape()[1];
    let &Voxelizer { space, max_points, max_voxels, .. } = voxelizer;
    let mut voxel_at = FxHashMap::default();
    voxel_at.try_reserve(count.min(max_voxels))?;
    let mut cells: Vec<[i32; 3]> = reserved(count.min(max_voxels))?;

    let mut voxel_of = |point: &[f32]| {
        let cell = [space.cell(2, point[2])?, space.cell(1, point[1])?, space.cell(0, point[0])?];
        match voxel_at.entry(cell) {
            Entry::Occupied(entry) => Some(*entry.get()),
            Entry::Vacant(_) if cells.len() == max_voxels => None,
            Entry::Vacant(entry) => {
                cells.push(cell);
                Some(*entry.insert(cells.len() as i32 - 1))
            }
        }
    };
    let voxel_of_point = context.host_array(&[count], |voxels: &mut [i64]| {
        for (row, (voxel, point)) in voxels.iter_mut().zip(values.chunks_exact(features)).enumerate() {
            context.workers().check_at(row)?;
            *voxel = voxel_of(point).unwrap_or(-1).into();
        }
        Ok(())
    })?;

    let mut counts = filled(0i32, cells.len())?;
    let grouped = context.host_array(&[cells.len(), max_points, features], |grouped: &mut [f32]| {
        grouped.fill(0.0);
        let voxels = voxel_of_point.to_host::<i64>()?;
        for (row, (&voxel, point)) in voxels.iter().zip(values.chunks_exact(features)).enumerate() {
            context.workers().check_at(row)?;
            let Ok(voxel) = usize::try_from(voxel) else { continue };
            if (counts[voxel] as usize) < max_points {
                grouped[(voxel * max_points + counts[voxel] as usize) * features..][..features].copy_from_slice(point);
                counts[voxel] += 1;
            }
        }
        if padding == Padding::Mean {
            for (voxel, &count) in grouped.chunks_exact_mut(max_points * features).zip(&counts) {
                let (kept, spare) = voxel.split_at_mut(count as usize * features);
                for feature in 0..features {
                    let mean =
                        kept[feature..].iter().step_by(features).fold(0.0, |sum, value| sum + value) / count as f32;
                    spare.iter_mut().skip(feature).step_by(features).for_each(|slot| *slot = mean);
                }
            }
        }
        Ok(())
    })?;
    Ok(Voxels {
        points: grouped,
        coords: context.host_copy(&[cells.len(), 3], cells.as_flattened())?,
        counts: context.host_copy(&[cells.len()], &counts)?,
        voxel_of_point,
    })
}

fn copy_to_start<T: Element>(values: &Array, out: &mut Target) -> Result<()> {
    out.host_values()[..values.len()].copy_from_slice(&values.to_host::<T>()?);
    Ok(())
}

pub fn write(context: &Context, voxelizer: &Voxelizer, points: &Array, out: &mut [Target; 3]) -> Result<usize> {
    let voxels = voxelize(context, voxelizer, points, Padding::Zeros)?;
    copy_to_start::<f32>(&voxels.points, &mut out[0])?;
    copy_to_start::<i32>(&voxels.coords, &mut out[1])?;
    copy_to_start::<i32>(&voxels.counts, &mut out[2])?;
    Ok(voxels.counts.len())
}
