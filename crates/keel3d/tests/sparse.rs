//! The ops from Rust alone. They are tested in depth through Python; here overflow checks are on.

use keel3d::sparse::{self, Epilogue, Grid, MaxPool, Padding, Precision, Sites, Ties, Voxelizer, Window};
use keel3d::{Array, Context, Result};

fn line(cells: &[i32], size: i64) -> Result<Sites> {
    let indices = cells.iter().flat_map(|&cell| [0, cell]).collect();
    Ok(Sites::new(Array::from_vec(indices, &[cells.len(), 2])?, Grid::new(1, &[size])?))
}

#[test]
fn strided_convolution_and_its_gradients() -> Result<()> {
    let (context, sites) = (Context::cpu(2), line(&[5, 0, 1], 8)?);
    let strided = sparse::strided_map(&context, &sites, &Window::new(sites.grid(), &[2], &[2], &[0], &[1])?, None)?;
    assert_eq!(*strided.output.indices().to_host::<i32>()?, [0, 0, 0, 2]);

    let features = Array::from_vec(vec![1.0f32, 2.0, 3.0], &[3, 1])?;
    let weight = Array::from_vec(vec![10.0f32, 100.0], &[1, 2, 1])?;
    let grad = Array::from_vec(vec![1.0f32, 2.0], &[2, 1])?;
    let map = &strided.map;
    let out = sparse::conv(&context, &features, &weight, Epilogue::default(), map, Precision::Full)?;
    assert_eq!(*out.to_host::<f32>()?, [320.0, 100.0]);
    let features_grad = sparse::conv_features_grad(&context, &grad, &weight, map, Precision::Full)?;
    assert_eq!(*features_grad.to_host::<f32>()?, [200.0, 10.0, 100.0]);
    assert_eq!(*sparse::conv_weight_grad(&context, &grad, &features, map)?.to_host::<f32>()?, [2.0, 5.0]);

    let pool = MaxPool { floor: f32::NEG_INFINITY, ties: Ties::First };
    assert_eq!(*pool.forward(&context, &features, map)?.to_host::<f32>()?, [3.0, 1.0]);
    Ok(())
}

#[test]
fn extreme_geometry_is_refused_or_built_but_never_overflows() -> Result<()> {
    const LARGEST: i64 = i32::MAX as i64;
    const SIZES: [i64; 6] = [1, 2, 33, 1 << 30, LARGEST - 2, LARGEST];
    let (context, mut built) = (Context::cpu(1), 0);
    for (size, dilation) in SIZES.into_iter().flat_map(|size| SIZES.map(|dilation| (size, dilation))) {
        let sites = line(&[0, size as i32 / 2, size as i32 - 1], size)?;
        for kernel in [1, 2, 3] {
            built += usize::from(sparse::submanifold_map(&context, &sites, &[kernel], &[dilation]).is_ok());
            for (stride, padding) in SIZES.into_iter().flat_map(|stride| SIZES.map(|padding| (stride, padding - 1))) {
                let window = Window::new(sites.grid(), &[kernel], &[stride], &[padding], &[dilation])?;
                for window in [window, window.transposed()] {
                    let Ok(strided) = sparse::strided_map(&context, &sites, &window, None) else { continue };
                    sparse::first_rows(&context, &strided.output)?;
                    built += 1;
                }
            }
        }
    }
    assert!(built > 1000);
    Ok(())
}

#[test]
fn voxels_follow_their_first_points() -> Result<()> {
    let points = Array::from_vec(vec![1.5f32, 0.5, 0.5, f32::NAN, 0.0, 0.0, 0.5, 0.5, 0.5, 1.25, 0.0, 0.0], &[4, 3])?;
    let voxelizer = Voxelizer::new(&[1.0; 3], &[0.0, 0.0, 0.0, 2.0, 1.0, 1.0], 1, 10)?;
    let voxels = voxelizer.run(&Context::cpu(1), &points, Padding::Zeros)?;
    assert_eq!(*voxels.voxel_of_point.to_host::<i64>()?, [0, -1, 1, 0]);
    assert_eq!(*voxels.coords.to_host::<i32>()?, [0, 0, 1, 0, 0, 0]);
    Ok(())
}
