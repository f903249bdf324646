//! Compiles every kernel to PTX, for every tier, and embeds it. The build machine's GPU plays no part.

mod nvrtc;
#[path = "../src/tiers.rs"]
mod tiers;
mod units;

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rayon::prelude::*;

use tiers::HOPPER;
use units::Unit;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// A source's text, and that of all that it includes.
fn with_includes(source: &Path) -> Result<String> {
    let mut files = vec![source.to_owned()];
    let mut all = String::new();
    let mut next = 0;
    while let Some(file) = files.get(next) {
        let text = fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
        for header in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"')) {
            let header = Path::new("src").join(header);
            if !files.contains(&header) {
                files.push(header);
            }
        }
        all += &text;
        next += 1;
    }
    Ok(all)
}

/// NVRTC 11.8 passes inline `wgmma` through unread, but has no name for the target and the PTX version that allow it.
fn for_hopper_alone(ptx: Vec<u8>) -> Result<Vec<u8>> {
    let text = String::from_utf8(ptx)?;
    let (old, new) = (".version 7.8\n.target sm_90\n", ".version 8.0\n.target sm_90a\n");
    let (start, rest) = text.split_once(old).ok_or(format!("the PTX has no {old:?}"))?;
    Ok([start, new, rest].concat().into())
}

/// Returns the Rust expression for the module.
fn embed(compiler: &nvrtc::Compiler, unit: &Unit, out: &Path) -> Result<String> {
    let Unit { name, tier, source, defines } = unit;
    let mut options = vec![format!("--gpu-architecture=compute_{tier}")];
    options.extend(["--std=c++17", "--device-as-default-execution-space", "-Isrc"].map(String::from));
    options.extend(defines.iter().map(|define| format!("-D{define}")));
    let path = out.join(format!("{}.{tier}.deflate", name.replace('/', "-")));
    // Any change in `src` runs this script, and compiling everything takes a minute.
    let inputs = format!("{options:?}\n{}{}", with_includes(source)?, include_str!("main.rs"));
    let inputs_path = path.with_extension("inputs");
    if !fs::read_to_string(&inputs_path).is_ok_and(|earlier| earlier == inputs) {
        let ptx = compiler.compile(&source.to_string_lossy(), &options).map_err(|log| format!("{name}: {log}"))?;
        let ptx = if *tier == HOPPER { for_hopper_alone(ptx)? } else { ptx };
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&ptx)?;
        fs::write(&inputs_path, "")?;
        fs::write(&path, encoder.finish()?)?;
        fs::write(&inputs_path, inputs)?;
    }
    Ok(format!("Module {{ name: {name:?}, tier: {tier}, ptx: || inflated(include_bytes!({path:?})) }}"))
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=src");
    let units = units::all()?;
    let mut modules = Vec::new();
    // Clippy would wait minutes for text that it does not read.
    if env::var_os("CARGO_FEATURE_CUDA").is_some() && !cfg!(clippy) {
        let compiler = nvrtc::Compiler::find()?;
        modules = units.par_iter().map(|unit| embed(&compiler, unit, &out)).collect::<Result<_>>()?;
    }
    Ok(fs::write(out.join("modules.rs"), format!("&[{}]", modules.join(",\n")))?)
}

fn main() {
    if let Err(error) = build() {
        eprintln!("keel3d could not compile its GPU kernels: {error}");
        std::process::exit(1);
    }
}
