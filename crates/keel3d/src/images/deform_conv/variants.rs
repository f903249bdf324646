//! The modules that are built for the fused deformable convolution. The build script reads this file too.

/// Each type, and a tier that has tensor cores for it.
pub const ELEMENTS: [(&str, u32); 3] = [("F16", 75), ("F16", 80), ("BF16", 80)];

pub fn module(element: &str) -> String {
    format!("images/deform_conv-{element}")
}

/// The name, tier and macro definitions of each module.
#[allow(dead_code, reason = "only the build script calls it")]
pub fn modules() -> Vec<(String, u32, Vec<String>)> {
    ELEMENTS.map(|(element, tier)| (module(element), tier, vec![format!("ELEMENT={}", element.to_lowercase())])).into()
}
