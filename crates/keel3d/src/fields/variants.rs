//! The modules that are built for fields. The build script reads this file too.

use crate::tiers::TENSOR_CORE_ELEMENTS;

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

/// The name, tier and macro definitions of each module.
#[allow(dead_code, reason = "only the build script calls it")]
pub fn modules() -> Vec<(String, u32, Vec<String>)> {
    let of_grid = |[dims, features]: [usize; 2], is_directed| {
        vec![format!("DIMS={dims}"), format!("FEATURES={features}"), format!("DIRECTED={is_directed}")]
    };
    let mut modules = Vec::new();
    for grid in (2..=4).flat_map(|dims| [1, 2, 4, 8].map(|features| [dims, features])) {
        for is_directed in [false, true] {
            modules.push((grid_module(grid, is_directed), 60, of_grid(grid, is_directed)));
        }
    }
    for (element, tier) in TENSOR_CORE_ELEMENTS {
        modules.push((mlp_module("mlp", element, None), tier, vec![format!("ELEMENT={}", element.to_lowercase())]));
    }
    for shape in FIXED_SHAPES {
        let mut defines = of_grid(FUSED_GRID, false);
        defines.extend(["ELEMENT=f16".into(), format!("FIXED_SHAPE={}", shape.map(|size| size.to_string()).join(","))]);
        for source in ["mlp", "field"] {
            modules.push((mlp_module(source, "F16", Some(shape)), FIXED_TIER, defines.clone()));
        }
    }
    modules
}
