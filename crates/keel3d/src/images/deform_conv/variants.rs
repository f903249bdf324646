//! The modules that are built for the fused deformable convolution. The build script reads this file too.

use crate::tiers::TENSOR_CORE_ELEMENTS;

pub fn module(element: &str) -> String {
    format!("images/deform_conv-{element}")
}

/// The name, tier and macro definitions of each module.
#[allow(dead_code, reason = "only the build script calls it")]
pub fn modules() -> Vec<(String, u32, Vec<String>)> {
    TENSOR_CORE_ELEMENTS
        .map(|(element, tier)| (module(element), tier, vec![format!("ELEMENT={}", element.to_lowercase())]))
        .into()
}
