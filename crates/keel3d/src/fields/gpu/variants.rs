//! The modules that are built for fields. The build script reads this file too.

/// Padded inputs, width, hidden layers and padded outputs of a ReLU network in float16.
pub type FixedShape = [usize; 4];

/// Those of instant-ngp and nerfstudio: densities, colours and proposals. Other shapes take a general kernel.
pub const FIXED_SHAPES: [FixedShape; 5] =
    [[32, 64, 1, 16], [32, 64, 2, 16], [64, 64, 2, 16], [16, 16, 1, 16], [16, 64, 1, 16]];
pub const FIXED_TIER: u32 = 80;
/// The dimensions and features of the grid that is fused with them.
pub const FUSED_GRID: [usize; 2] = [3, 2];

pub fn grid_module([dims, features]: [usize; 2], is_directed: bool) -> String {
    format!("fields/grid-{dims}-{features}-{is_directed}")
}

/// `source` is `mlp` or `field`, and `element` is `F16` or `BF16`.
pub fn mlp_module(source: &str, element: &str, shape: Option<FixedShape>) -> String {
    match shape {
        Some([inputs, width, layers, outputs]) => {
            format!("fields/{source}-{element}-{inputs}-{width}-{layers}-{outputs}")
        }
        None => format!("fields/{source}-{element}"),
    }
}
