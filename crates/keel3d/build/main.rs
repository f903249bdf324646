//! Compiles every kernel to PTX, for every tier, and embeds it. The build machine's GPU plays no part.

#[path = "../src/fields/gpu/variants.rs"]
mod field_variants;
mod nvrtc;
#[allow(dead_code, reason = "the launch code uses the rest")]
#[path = "../src/sparse/gpu/variants.rs"]
mod sparse_variants;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Sources with no variants, and the tiers at which their code differs.
const SOURCES: &[(&str, &[u32])] = &[
    ("gpu/pack", &[60]),
    ("gpu/sort", &[60]),
    ("boxes/gpu/nms", &[60]),
    ("boxes/gpu/overlaps", &[60]),
    ("fields/gpu/basis", &[60]),
    ("points/gpu/grouping", &[60]),
    ("points/gpu/in_boxes", &[60]),
    ("points/gpu/neighbours", &[60]),
    ("points/gpu/sampling", &[60, 80]),
    ("pooling/gpu/gradients", &[60]),
    ("pooling/gpu/planned", &[60]),
    ("pooling/gpu/scattered", &[60]),
    ("pose/gpu/draw", &[60]),
    ("pose/gpu/refine", &[60]),
    ("sparse/gpu/map", &[60]),
    ("sparse/gpu/pool", &[60]),
    ("sparse/gpu/voxelize", &[60]),
];

/// One PTX module to be made.
struct Unit {
    name: String,
    tier: u32,
    source: &'static str,
    defines: Vec<String>,
}

fn field_units() -> Vec<Unit> {
    use field_variants::{FIXED_SHAPES, FIXED_TIER, FUSED_GRID, grid_module, mlp_module};

    let of_grid = |[dims, features]: [usize; 2], is_directed| {
        vec![format!("DIMS={dims}"), format!("FEATURES={features}"), format!("DIRECTED={is_directed}")]
    };
    let mut units = Vec::new();
    for grid in (2..=4).flat_map(|dims| [1, 2, 4, 8].map(|features| [dims, features])) {
        for is_directed in [false, true] {
            units.push(Unit {
                name: grid_module(grid, is_directed),
                tier: 60,
                source: "fields/gpu/grid",
                defines: of_grid(grid, is_directed),
            });
        }
    }
    for (element, tier) in [("F16", 75), ("F16", 80), ("BF16", 80)] {
        let defines = vec![format!("ELEMENT={}", element.to_lowercase())];
        units.push(Unit { name: mlp_module("mlp", element, None), tier, source: "fields/gpu/mlp", defines });
    }
    for shape in FIXED_SHAPES {
        let mut defines = of_grid(FUSED_GRID, false);
        defines.extend(["ELEMENT=f16".into(), format!("FIXED_SHAPE={}", shape.map(|size| size.to_string()).join(","))]);
        for (name, source) in [("mlp", "fields/gpu/mlp"), ("field", "fields/gpu/field")] {
            units.push(Unit {
                name: mlp_module(name, "F16", Some(shape)),
                tier: FIXED_TIER,
                source,
                defines: defines.clone(),
            });
        }
    }
    units
}

fn units() -> Vec<Unit> {
    let plain = SOURCES.iter().flat_map(|&(source, tiers)| {
        tiers.iter().map(move |&tier| Unit { name: source.replace("gpu/", ""), tier, source, defines: vec![] })
    });
    let tiled = sparse_variants::all().map(|variant| Unit {
        name: variant.name(),
        tier: variant.tier,
        source: variant.source(),
        defines: variant.defines(),
    });
    plain.chain(tiled).chain(field_units()).collect()
}

/// Returns the Rust expression for the module.
fn embed(compiler: &nvrtc::Compiler, unit: &Unit, out: &Path) -> Result<String> {
    let Unit { name, tier, source, defines } = unit;
    let mut options = vec![format!("--gpu-architecture=compute_{tier}")];
    options.extend(["--std=c++17", "--device-as-default-execution-space", "-Isrc"].map(String::from));
    options.extend(defines.iter().map(|define| format!("-D{define}")));
    let ptx = compiler.compile(&format!("src/{source}.cu"), &options).map_err(|log| format!("{name}: {log}"))?;
    let path = out.join(format!("{}.{tier}.ptx.deflate", name.replace('/', "-")));
    fs::write(&path, miniz_oxide::deflate::compress_to_vec(&ptx, 9))?;
    Ok(format!("Module {{ name: {name:?}, tier: {tier}, deflated: include_bytes!({path:?}) }}"))
}

fn watch_kernels(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            watch_kernels(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "cu" || extension == "cuh") {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    }
    Ok(())
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    watch_kernels(Path::new("src"))?;
    let mut modules = Vec::new();
    if env::var_os("CARGO_FEATURE_CUDA").is_some() {
        let compiler = nvrtc::Compiler::find()?;
        modules = units().par_iter().map(|unit| embed(&compiler, unit, &out)).collect::<Result<_>>()?;
    }
    Ok(fs::write(out.join("modules.rs"), format!("&[{}]", modules.join(",\n")))?)
}

fn main() {
    if let Err(error) = build() {
        eprintln!("keel3d could not compile its GPU kernels: {error}");
        std::process::exit(1);
    }
}
