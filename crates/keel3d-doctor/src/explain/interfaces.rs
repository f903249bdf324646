//! Reads the failures of an extension that loads, but is not the one that its caller was written for.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading};
use crate::finding::Cause::*;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::known::symbols::{names_compiled_module, names_gpu_code};
use crate::known::{Release, module_names, remedies};

/// Gaussian splatting's kernels do not check their launches, and size a buffer from what the failed one left.
const SPLATTING: [&str; 5] = ["distcuda2", "simple_knn", "rasterize_gaussians", "_rasterization/", "rasterizer("];

/// Where a package's releases broke with each other, by its top-level module.
#[rustfmt::skip]
const BREAKS: &[(&str, &str)] = &[
    ("gsplat", "project_gaussians, rasterize_gaussians and cuda_legacy are of gsplat==0.1.11 or 1.0, and 1.4 has only rasterization"),
    ("nerfacc", "OccupancyGrid, ContractionType and ray_marching are of nerfacc==0.3.5, and OccGridEstimator of 0.5"),
    ("MinkowskiEngine", "coords and CoordsManager are of MinkowskiEngine 0.4.3, and coordinates and CoordinateManager of 0.5"),
    ("torchsparse", "From torchsparse 1.4, sparse_quantize is in utils.quantize and sparse_collate_fn in utils.collate. 1.2.0 has both in utils"),
    ("flash_attn", "flash_attn_unpadded_... is of flash-attn 1.0.9, and flash_attn_varlen_... of 2"),
    ("mamba_ssm", "Take mamba-ssm and causal-conv1d in matching releases. Vim and others have a fork of both in their checkout"),
];

/// A call that only one package has, and that package.
const CALLS: &[(&str, &str)] = &[
    ("rasterizationsettings", RASTERISER),
    ("=rasterizer(", RASTERISER),
    ("rasterize_gaussians", RASTERISER),
    ("_rasterizegaussians", RASTERISER),
    ("gaussianrasterizer.forward(", RASTERISER),
    ("error:rasterization(", "gsplat"),
    ("me.sparsetensor(", "MinkowskiEngine"),
    ("mamba.__init__(", "mamba_ssm"),
    ("causal_conv1d_fwd(", "mamba_ssm"),
    ("causal_conv1d_bwd(", "mamba_ssm"),
    ("selective_scan_cuda.fwd(", "mamba_ssm"),
];
const RASTERISER: &str = "diff_gaussian_rasterization";

fn break_of(module: &str) -> Option<&'static str> {
    BREAKS.iter().find(|(top, _)| module.split('.').next() == Some(top)).map(|row| row.1)
}

fn mismatch(hit: &Hit, module: &str) -> Reading {
    let mut reading = Reading::new(Rank::Symptom, ExtensionApiMismatch, hit).quoting_line(hit);
    let pinned = "# Reinstall it in the release or fork that the project's requirements or submodules name";
    reading = reading.fix(break_of(module).into_iter().flat_map(|note| [pinned.into(), format!("# {note}")]));
    reading.drop_in = DropIn::of_module(module);
    reading.extension = Extension::of_module(module);
    reading
}

/// A name that a module lacks.
fn of_name(hit: &Hit) -> Option<Reading> {
    let module = hit.sought_in()?;
    // A drop-in's own error says what to do.
    if hit.just_after(300).contains("keel3d") || names_compiled_module(&hit.word) && hit.word.starts_with('_') {
        return None;
    }
    match module {
        // An import in a circle lacks names too.
        _ if hit.just_after(120).contains("'frompartially") => None,
        // It has a verdict of its own.
        "spconv" if hit.word == "__version__" => None,
        "spconv" | "spconv.utils" => {
            Some(mismatch(hit, module).summary("The code was written for another major version of spconv").fix([
                "# For spconv 2, write `import spconv.pytorch as spconv`, x = x.replace_feature(f) for x.features = f,",
                "# and spconv.pytorch.utils.PointToVoxel for VoxelGenerator",
            ]))
        }
        _ if module.split('.').next().is_some_and(|top| matches!(top, "cumm" | "pccm"))
            && !names_compiled_module(&hit.word) =>
        {
            let mut reading = mismatch(hit, "spconv").summary(format!("This spconv was written for another {module}"));
            reading.finding.cause = DependencyVersionMismatch;
            Some(reading.fix(remedies::ONE_SPCONV))
        }
        _ if module.ends_with("_plugin") && Extension::named(module).is_some() => Some(mismatch(hit, module).fix([
            "# Install the release that the code was written for, and delete its .o and .so files in torch_extensions,",
            "# torch's cache, so that it builds again",
        ])),
        _ if module.ends_with("_rasterization") && hit.word != "_C" => Some(mismatch(hit, RASTERISER)),
        _ => of_function(hit, module),
    }
}

/// A function that a compiled module lacks.
fn of_function(hit: &Hit, module: &str) -> Option<Reading> {
    let is_backend = module.ends_with("backend") && Extension::of_module(module).is_some();
    let is_torchs = matches!(module.split('.').next(), Some("torch" | "torchvision" | "torchaudio"));
    let is_compiled = names_compiled_module(module) && !is_torchs || is_backend || module.ends_with(".csrc");
    if !is_compiled {
        // Most of mmcv is plain Python, and says nothing of its ops.
        let is_known =
            Extension::of_module(module).is_some() && !module.starts_with("mmcv") || break_of(module).is_some();
        let is_at_import = hit.just_before(30).contains("partially");
        return (is_known && !is_at_import && hit.word != "csrc").then(|| mismatch(hit, module));
    }
    let mut reading = mismatch(hit, module);
    // The binary does not suit the package's own Python, so it needs a rebuild and no other release.
    reading.finding.fix.clear();
    // A module with halves for the CPU and the GPU leaves the second out if its build finds no CUDA.
    if names_gpu_code(module) {
        return Some(reading);
    }
    reading.look_alikes = vec![BuiltWithoutCuda];
    if is_backend || names_gpu_code(&hit.word) {
        reading.finding.cause = BuiltWithoutCuda;
        reading.finding.summary = format!("{module} lacks a function, as a build without its CUDA half does");
        reading.look_alikes = vec![ExtensionApiMismatch];
    }
    Some(reading)
}

/// Python has found the package, or it would miss that, and a part of plain Python is not in this release.
fn of_submodule(hit: &Hit) -> Option<Reading> {
    let module = hit.word.as_str();
    let is_plain = !module.split('.').any(names_compiled_module) && !module_names::is_compiled(module);
    (module.contains('.') && is_plain && break_of(module).is_some()).then(|| mismatch(hit, module))
}

/// pybind11 refuses the arguments that a compiled function's own wrapper passes.
fn of_binding(hit: &Hit) -> Option<Reading> {
    let (statement, function) = hit.just_before(400).rsplit_once("typeerror:")?;
    let is_of_module =
        ["_cuda", "_ext", "_c", "_backend"].iter().any(|end| statement.contains(&format!("{end}.{function}(")));
    let passed = statement.rsplit_once(&format!(".{function}(")).filter(|(_, rest)| rest.ends_with(')'));
    let taken = hit.after.split("->").next()?.matches(',').count();
    let is_of_a_type = passed.is_some_and(|(_, passed)| passed.matches(',').count() == taken);
    // Without its call, only its name or its arguments show that it is an op's.
    let endings = ["fwd", "bwd", "forward", "backward", "_cuda", "_gpu", "_wrapper"];
    let takes_tensors = hit.just_after(120).contains("(arg0:torch.tensor,arg1:torch.tensor");
    let is_of_op = passed.is_none() && (takes_tensors || endings.iter().any(|end| function.ends_with(end)));
    (hit.text.contains("incompatible") && (is_of_module && !is_of_a_type || is_of_op)).then(|| {
        Reading::new(Rank::Symptom, ExtensionApiMismatch, hit)
            .quoting_line(hit)
            .evidence(["If the number of arguments is right, one of them is of the wrong type instead"])
    })
}

/// Whether it asked for more than the whole card has.
fn is_absurd(hit: &Hit) -> bool {
    let gigabytes = |text: &str| text.split_once("gib").and_then(|(number, _)| number.parse::<f64>().ok());
    let message = hit.just_after(200);
    // torch 2.1 spells it "capacty".
    let total = message.split_once("tyof").or(message.split_once(';')).and_then(|(_, rest)| gigabytes(rest));
    let largest_card = 300.0;
    message.starts_with("morethan1eb")
        || gigabytes(message).is_some_and(|asked| asked > 2.0 * total.unwrap_or(largest_card))
}

fn of_allocation(hit: &Hit) -> Option<Reading> {
    let is_splatting = SPLATTING.iter().any(|mark| hit.before.contains(mark));
    let is_telling = match hit.text.starts_with("tried") {
        true => is_absurd(hit),
        false => hit.text.starts_with("numel") || hit.just_before(300).contains("distcuda2"),
    };
    let mut reading = Reading::new(Rank::Symptom, ExtensionArchMissing, hit)
        .quoting_line(hit)
        .evidence(["This extension does not check that its kernels started, and then sizes a buffer from garbage"]);
    reading.extension = Extension::named("simple_knn");
    (is_splatting && is_telling).then_some(reading)
}

/// From "MMCV==2.2.0 is used but incompatible. Please install mmcv>=2.0.0rc4, <2.2.0."
fn of_version_check(known: &Circumstances, hit: &Hit) -> Reading {
    let reading = Reading::new(Rank::Direct, DependencyVersionMismatch, hit)
        .summary("A package refuses the installed version of one that it needs")
        .quoting_line(hit);
    let asked = hit.just_after(120).split_once("pleaseinstall").map_or("", |(_, asked)| asked);
    // Early releases print each bound as a list, as in "[1, 3, 7]".
    let bounds: Vec<_> = asked.split("],").map(|bound| bound.replace(',', ".").replace(['[', ']'], "")).collect();
    let asked = if asked.contains("=[") { bounds.join(",") } else { asked.into() };
    let Some(found) =
        crate::ascii_regex(r"^([a-z0-9]+)((?:,?[<>=]=?\d+(?:\.\d+)*(?:rc\d+)?)+)").captures(asked.as_bytes())
    else {
        return reading;
    };
    let [name, mut versions] = [1, 2].map(|group| String::from_utf8_lossy(&found[group]).into_owned());
    // mmseg leaves out the upper bound that it has just enforced.
    let installed = hit.just_before(20).rsplit_once("==").map(|(_, version)| version);
    let is_too_new = |installed: &&str| Release::parse(installed) > Release::parse(versions.trim_start_matches(">="));
    if let Some(bound) = installed.filter(|installed| !versions.contains('<') && is_too_new(installed)) {
        versions += &format!(",<{bound}");
    }
    let name = if name == "mmcv" && versions.starts_with(">=1.") { "mmcv-full".into() } else { name };
    let wider = "# Or keep it, and widen the bound in the file that raises this, such as mmcv_maximum_version. Its authors never tried that";
    let install = known.installer.install("--no-build-isolation", &[&format!("{name}{versions}")]);
    let mut reading = reading.fix([install.as_str(), wider]);
    reading.extension = Extension::named(&name);
    reading
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let all = |clue| known.clues.all(clue).iter();
    let calls = all(Clue::OtherSignature).filter_map(|hit| {
        let statement = format!("{}{}", hit.just_before(260), hit.text);
        let called = CALLS.iter().find(|(call, _)| statement.contains(call));
        called.map(|(_, module)| mismatch(hit, module)).or_else(|| of_binding(hit))
    });
    let names = all(Clue::NoName).filter_map(of_name).chain(all(Clue::NoModule).filter_map(of_submodule));
    let checks = all(Clue::VersionCheck).map(|hit| of_version_check(known, hit));
    let of_op = |hit| {
        mismatch(hit, "mmcv._ext").summary("mmcv's compiled ops are of another release than its Python files").fix([
            "# Keep one of mmcv, mmcv-full and mmcv-lite, uninstall any other, and reinstall it. This checks for two:",
            "keel3d doctor",
        ])
    };
    let of_weight = |hit| {
        mismatch(hit, "spconv").summary("The checkpoint most likely has spconv 1's order of a weight's axes").fix([
            "# For spconv 2, permute each such weight as it is loaded, with weight.permute(4, 0, 1, 2, 3). Or use spconv 1",
        ])
    };
    calls
        .chain(all(Clue::OtherAxes).map(of_weight))
        .chain(all(Clue::MissingOp).map(of_op))
        .chain(names)
        .chain(checks)
        .chain(all(Clue::Allocation).filter_map(of_allocation))
        .collect()
}
