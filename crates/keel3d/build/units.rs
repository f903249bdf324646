//! Finds the modules to compile.
//!
//! A `.cu` file's name is its path in `src`, less `.cu` or `/kernels.cu`. Either it has a line such as
//! `// Tiers: 60, 80`, for the tiers at which its code differs, or a `variants.rs` lists modules called `name-...`.

#[path = "../src/images/deform_conv/variants.rs"]
mod deform_variants;
#[path = "../src/fields/variants.rs"]
mod field_variants;
#[allow(dead_code, reason = "the launch code uses the rest")]
#[path = "../src/sparse/conv/variants.rs"]
mod sparse_variants;

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;

/// One PTX module to be made.
pub struct Unit {
    pub name: String,
    pub tier: u32,
    pub source: PathBuf,
    pub defines: Vec<String>,
}

fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            sources.extend(sources_in(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "cu") {
            sources.push(path);
        }
    }
    sources.sort();
    Ok(sources)
}

pub fn all() -> Result<Vec<Unit>> {
    let variants = [deform_variants::modules(), field_variants::modules(), sparse_variants::modules()].concat();
    let mut units = Vec::new();
    for source in sources_in(Path::new("src"))? {
        let path = source.strip_prefix("src")?.with_extension("").to_string_lossy().replace('\\', "/");
        let name = path.trim_end_matches("/kernels");
        let mut modules: Vec<_> =
            variants.iter().filter(|(variant, ..)| variant.split('-').next() == Some(name)).cloned().collect();
        if let Some(tiers) = fs::read_to_string(&source)?.lines().find_map(|line| line.strip_prefix("// Tiers:")) {
            for tier in tiers.split(',') {
                modules.push((name.into(), tier.trim().parse()?, Vec::new()));
            }
        }
        if modules.is_empty() {
            return Err(format!("{} has no `// Tiers:` line, and no variants", source.display()).into());
        }
        let unit = |(name, tier, defines)| Unit { name, tier, source: source.clone(), defines };
        units.extend(modules.into_iter().map(unit));
    }
    // A launch finds its module by bisection.
    units.sort_by(|a, b| (&a.name, a.tier).cmp(&(&b.name, b.tier)));
    Ok(units)
}
