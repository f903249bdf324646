//! Reads the messages of CUDA, torch and compilers, and CUDA's error numbers.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading, advice, crashes, numpy};
use crate::finding::Cause::{self, *};
use crate::known::cuda::{self, Arch};
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::known::torch_builds::Needs;
use crate::known::{Release, number_after, remedies};

/// What a number means, and the clue that its text would be. CUDA 10.1 renumbered most errors.
fn decode(number: u32) -> Option<(&'static str, Clue)> {
    Some(match number {
        8 | 98 => ("invalid device function", Clue::DeviceFunction),
        13 => ("invalid device symbol", Clue::DeviceFunction),
        48 | 209 => ("no kernel image is available for execution on the device", Clue::NoKernel),
        47 | 200 => ("device kernel image is invalid", Clue::NoKernel),
        78 | 218 => ("a PTX JIT compilation failed", Clue::Plainly(PtxNewerThanDriver)),
        222 => ("the provided PTX was compiled with an unsupported toolchain", Clue::Plainly(PtxNewerThanDriver)),
        223 => ("PTX JIT compilation was disabled", Clue::JitDisabled),
        34 => ("the CUDA driver is a stub library", Clue::Plainly(DriverNotVisible)),
        35 => ("the CUDA driver's version is insufficient", Clue::Plainly(DriverTooOld)),
        38 | 100 => ("no CUDA-capable device is detected", Clue::Plainly(DriverNotVisible)),
        83 | 802 => ("system not yet initialized", Clue::Plainly(FabricManagerNotRunning)),
        803 => ("unsupported display driver and CUDA driver combination", Clue::Plainly(DriverLibraryMismatch)),
        804 => ("forward compatibility was attempted on hardware without it", Clue::ForwardCompatibility),
        _ => return None,
    })
}

/// The GPU in any of torch's wordings: "sm_61 is not", "capability (CC) 6.1" or "cuda capability 7.0".
fn gpu_of_warning(hit: &Hit) -> Option<Arch> {
    let dotted = |text: &str| Arch::parse(text.get(..text.find('.')? + 2)?);
    let named = hit.before.rsplit_once("whichisofcudacapability").map(|(_, rest)| rest);
    let stated = hit.text.strip_prefix("(cc)").or(named).and_then(dotted);
    number_after(&hit.text, "sm_").map(Arch).or(stated)
}

fn of_torch_arch(known: &Circumstances, hit: &Hit) -> Reading {
    let gpu = known.clues.all(Clue::Plainly(TorchArchMissing)).iter().find_map(gpu_of_warning);
    let fix = Needs { gpu, ..Needs::default() }.for_gpu(&known.installer);
    let reading = Reading::new(Rank::Direct, TorchArchMissing, hit).fix(fix);
    match gpu {
        Some(gpu) => reading.summary(format!("This build of torch has no code for {gpu}")),
        None => reading,
    }
}

/// torch's build helper has its own list of GPUs, which no toolkit adds to.
fn of_unknown_arch(known: &Circumstances, hit: &Hit) -> Reading {
    let reading = Reading::among(Rank::Direct, &[TorchArchMissing, ToolkitArchUnsupported], hit);
    let gpu = hit.text.split_once('(').and_then(|(_, arch)| Arch::parse(arch));
    // No torch takes a list with commas, or a number without its dot.
    let gpu = gpu.filter(|gpu| *gpu >= Arch(75) && !hit.text.ends_with(',') && hit.text.contains('.'));
    let Some(gpu) = gpu else {
        return Reading::new(Rank::Direct, ToolkitArchUnsupported, hit)
            .fix([r#"# Set TORCH_CUDA_ARCH_LIST, here or in setup.py, to current GPUs alone, with semicolons between, as in "7.5;8.6+PTX""#])
            .fix(["# Each has its dot and no sm_, and the value itself holds no quotes"]);
    };
    let older = [120, 90, 86, 80, 75, 70].map(Arch).into_iter().find(|older| *older < gpu).unwrap_or(gpu);
    reading
        .summary(format!("This torch is too old to build for {gpu}, so it takes a newer torch"))
        .fix(Needs { gpu: Some(gpu), ..Needs::default() }.for_gpu(&known.installer))
        .fix([format!(
            "# Or, if torch's own ops run on this GPU, build PTX for it: export {}",
            remedies::arch_list(older)
        )])
}

fn of_toolkit_arch(known: &Circumstances, hit: &Hit) -> Reading {
    let arch = number_after(&hit.text, "compute_").or(number_after(&hit.text, "sm_")).map(Arch);
    let reading = Reading::new(Rank::Direct, ToolkitArchUnsupported, hit);
    let Some((arch, toolkits)) = arch.and_then(|arch| Some((arch, arch.toolkits_in_words()?))) else {
        let is_ancient = arch.is_some_and(|arch| arch < Arch(30));
        if hit.just_before(20).contains("nvrtc:") {
            return reading
                .fix(["# That NVRTC came with torch, so take a newer torch, of a CUDA that knows the GPU"])
                .fix(["# For CuPy or KeOps, point CUDA_PATH at a newer toolkit"]);
        }
        return reading
            .fix(is_ancient.then_some(
                "# Take that GPU off the build's list, and name your own: only a much older toolkit has it",
            ));
    };
    let reading = reading.summary(format!("The toolkit cannot compile for {arch}, which needs {toolkits}"));
    let list =
        format!("take {} out of TORCH_CUDA_ARCH_LIST and setup.py, and list what the toolkit knows", arch.dotted());
    let is_dropped = arch.toolkits().is_some_and(|(_, dropped)| dropped.is_some());
    if is_dropped {
        let older = format!("# If it is, take a toolkit and a torch of {toolkits}, and set CUDA_HOME to that toolkit");
        return reading.fix([format!("# Unless that is your GPU, {list}"), older]);
    }
    let known_to_it =
        |older: &Arch| *older < arch && known.cudas.first().is_none_or(|&cuda| !older.is_refused_by(cuda));
    let older = [90, 86, 80, 75, 70].map(Arch).into_iter().find(known_to_it);
    let as_ptx =
        older.map(|older| format!("# The driver then compiles PTX for it, as with {}", remedies::arch_list(older)));
    reading.fix(remedies::toolkit(Some(toolkits))).fix([format!("# Or {list}")]).fix(as_ptx)
}

/// From "The detected CUDA version (12.4) mismatches the version that was used to compile PyTorch (11.8)".
/// Some releases of torch leave "%s" there, and quote the two versions after the message.
fn of_toolkit_mismatch(hit: &Hit) -> Reading {
    let reading = Reading::new(Rank::Direct, CudaVersionMismatch, hit);
    let in_brackets = |text: &str| Release::parse(text.split_once('(')?.1);
    let mut quoted = hit.just_after(200).split('\'').filter_map(Release::parse);
    let versions = in_brackets(&hit.text).zip(in_brackets(hit.just_after(60)));
    let Some((toolkit, torch)) = versions.or_else(|| quoted.next().zip(quoted.next())) else {
        let is_of_build = !hit.text.starts_with("compiledwithdifferent");
        return reading.fix(is_of_build.then(|| remedies::toolkit(None)).into_iter().flatten());
    };
    reading
        .summary(format!("The toolkit is CUDA {toolkit}, and torch was built with CUDA {torch}"))
        .fix(remedies::toolkit(Some(format!("CUDA {torch}"))))
        .fix([format!("# Or keep the toolkit, and install a torch for CUDA {}.x (cu{0}...)", toolkit.0)])
}

fn is_of_spconv(hit: &Hit) -> bool {
    let message = format!("{}{}", hit.just_before(300), hit.text);
    ["spconv", "cumm", "tv::", "tensor.h(", "n'tcompiled", "cpuonlybuild"].iter().any(|mark| message.contains(mark))
}

fn of_plain(known: &Circumstances, cause: Cause, hit: &Hit) -> Option<Reading> {
    let among = |rank, causes: &[_]| Reading::among(rank, causes, hit);
    let clues = known.clues;
    Some(match cause {
        BuiltWithoutCuda if hit.before.ends_with("torch") => return None,
        // A remark on the way to another error.
        BuiltWithoutCuda if !hit.before.contains("error") && hit.after.contains("error:") => return None,
        // MinkowskiEngine says so as its build starts.
        BuiltWithoutCuda if hit.text == "cpu_onlybuild" && hit.after.starts_with("set") => return None,
        BuiltWithoutCuda if is_of_spconv(hit) && known.has_two_spconvs() => {
            among(Rank::Direct, &[ConflictingPackages, cause])
        }
        BuiltWithoutCuda if hit.before.ends_with("notimplementedfor") => Reading {
            extension: Extension::named("spconv"),
            drop_in: DropIn::of_module("spconv"),
            ..among(Rank::Direct, &[cause, TorchCpuOnly, ConflictingPackages])
        },
        BuiltWithoutCuda => among(Rank::Direct, &[cause, TorchCpuOnly, ConflictingPackages]),
        ConflictingPackages if !hit.text.starts_with("generic_type") => among(Rank::Direct, &[cause])
            .summary("Two copies of an extension were loaded, and both register its ops")
            .fix(["# Keep one copy: uninstall the other, or start from another folder than its checkout. This lists them:", "keel3d doctor"]),
        ConflictingPackages if is_of_spconv(hit) => among(Rank::Direct, &[cause]).fix(remedies::ONE_SPCONV),
        // A torch without CUDA says this whatever the variable holds, and any other would find an nvcc on PATH.
        ToolkitMissing if hit.text.contains("isnotset") && (known.torch_lacks_cuda || known.has_run_nvcc()) => {
            among(Rank::Direct, &[TorchCpuOnly, cause])
        }
        ToolkitMissing if hit.text.contains("isnotset") => among(Rank::Direct, &[cause, TorchCpuOnly])
            .fix(remedies::toolkit(None))
            .fix(["# A torch for the CPU says so too: if torch.version.cuda is None, install a CUDA build of torch"]),
        NumpyAbiMismatch => numpy::of_message(known, hit)?,
        ExtensionNotBuilt if hit.text.starts_with("warning") => among(Rank::Survived, &[cause, TorchVersionMismatch]),
        ExtensionNotBuilt => among(Rank::Symptom, &[cause, PythonAbiMismatch]),
        PythonAbiMismatch if hit.text.starts_with("mach-o") => among(Rank::Direct, &[cause])
            .summary("The extension was built for another processor than this Python")
            .fix(["# Rebuild it with a Python for arm64 that does not run under Rosetta, and with ARCHFLAGS='-arch arm64'"]),
        PythonAbiMismatch if hit.text.starts_with("doesnotdefine") => among(Rank::Direct, &[cause, StaleBuild])
            .fix(advice::fix(cause, &known.installer, None))
            .fix(["# If that does not help, its source gives it another name: write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)"]),
        PythonAbiMismatch => among(Rank::Direct, &[cause, StaleBuild]),
        TorchArchMissing => of_torch_arch(known, hit),
        ToolkitArchUnsupported => of_toolkit_arch(known, hit),
        // A build without CUDA has this for its version.
        CudaVersionMismatch if ["version0.0", "version-1"].iter().any(|it| hit.just_after(120).contains(it)) => {
            among(Rank::Direct, &[BuiltWithoutCuda, cause])
        }
        CudaVersionMismatch => of_toolkit_mismatch(hit),
        ExtensionArchMissing => among(Rank::Crash, &[cause]).summary("The extension refuses this GPU").fix([
            "# Take a release of it that knows this GPU, or a GPU that it names, such as Ampere or later. Or have the program",
            "# do without it: for attention, choose torch's own sdpa or eager",
        ]),
        NumbaNvvmMismatch if clues.has(Clue::Plainly(ToolkitArchUnsupported)) => return None,
        NumbaNvvmMismatch if hit.text.contains("nosupportedgpu") => among(Rank::Direct, &[cause, ToolkitMissing])
            .summary("The toolkit is too old for this numba, or numba finds no CUDA runtime")
            .fix(remedies::newer_nvvm(&known.installer, Release(11, 2))),
        PtxNewerThanDriver => {
            let ptx = hit.text.split_once(".version").and_then(|(_, version)| Release::parse(version));
            let needed = ptx.map(cuda::toolkit_of_ptx);
            let origin = ptx.zip(needed).map(|(ptx, needed)| format!("PTX {ptx} is from CUDA {needed}"));
            among(Rank::Direct, &[cause, DriverTooOld]).evidence(origin).fix(remedies::newer_driver(needed, None, None))
        }
        DriverTooOld => match number_after(&hit.text, "foundversion").map(Release::from_cuda_number) {
            Some(supported) => among(Rank::Machine, &[cause])
                .evidence([format!("The driver supports CUDA {supported}")])
                .fix(remedies::newer_driver(
                    known.cudas.last().map(|&cuda| cuda::runtime_floor(cuda)).filter(|&c| c > supported),
                    Some(supported),
                    None,
                )),
            None => among(Rank::Machine, &[cause, DriverNotVisible]),
        },
        DriverNotVisible if hit.text.contains("stub") || hit.word == "34" => {
            among(Rank::Machine, &[cause]).fix(remedies::STUB_DRIVER)
        }
        DriverNotVisible if hit.text.contains("selectdevicedriver") => among(Rank::Machine, &[cause])
            .fix(["# Install the NVIDIA Container Toolkit, run `nvidia-ctk runtime configure --runtime=docker`, and restart Docker"]),
        DriverNotVisible if hit.text.starts_with("cudaunknown") => among(Rank::Machine, &[cause, DriverLibraryMismatch])
            .fix(["# If nvidia-smi lists the GPU, as after a suspend, reload the kernel module nvidia_uvm, or reboot. Otherwise:"])
            .fix(remedies::DRIVER_MISSING),
        DriverNotVisible | DriverLibraryMismatch | FabricManagerNotRunning => among(Rank::Machine, &[cause]),
        ExecutableStackRefused => {
            let file = hit.file().map_or("THE_LIBRARY".into(), crate::shell::quote);
            among(Rank::Direct, &[cause]).fix(remedies::clear_executable_stack(&known.installer, &[file]))
        }
        _ => among(Rank::Direct, &[cause]),
    })
}

fn of_missing_kernel(known: &Circumstances, clue: Clue, hit: &Hit) -> Reading {
    let clues = known.clues;
    let nearby = hit.just_before(160).to_string() + hit.just_after(160);
    let plain_ops = ["aten/src/", "torch.zeros(", "torch.ones(", "torch.rand", "torch.tensor(", "torch/_tensor_str.py"];
    let is_torchs_op = plain_ops.iter().any(|op| nearby.contains(op)) || clues.has(Clue::Plainly(TorchArchMissing));
    let clash = known.clashing_cudas().filter(|_| clue == Clue::DeviceFunction);
    let mut causes = match clash {
        _ if is_torchs_op => vec![TorchArchMissing, ExtensionArchMissing],
        Some(_) => vec![CudaVersionMismatch, ExtensionArchMissing],
        None if clue == Clue::DeviceFunction => vec![ExtensionArchMissing, CudaVersionMismatch],
        None => vec![ExtensionArchMissing, TorchArchMissing],
    };
    let no_compiler = clues.first(Clue::NothingCompiled);
    if no_compiler.is_some() {
        causes.insert(1, StaleBuild);
    }
    let mut reading = Reading::among(Rank::Symptom, &causes, hit);
    if hit.text.contains("tinycudann") {
        (reading.extension, reading.drop_in) = (Extension::named("tinycudann"), DropIn::of_module("tinycudann"));
    }
    reading
        .evidence(clash.map(|(a, b)| format!("The log shows both CUDA {a} and {b}, whose runtimes do not mix")))
        .evidence(
            no_compiler
                .map(|hit| format!("The rebuild compiled nothing, so new flags had no effect: \"{}\"", hit.quote)),
        )
}

/// Whether the statement that failed reached into a compiled module.
fn is_call_of_module(hit: &Hit) -> bool {
    let statement = hit.before_as_written.rsplit("',line").next().unwrap_or_default();
    let is_wrapper = |frame: &str| frame.ends_with("/cuda/__init__.py") || frame.ends_with("/cuda/_wrapper.py");
    // That is the first name that gsplat takes from its module.
    hit.word == "CameraModelType"
        || hit.word.starts_with("projection_") && hit.word.ends_with("_fwd")
        || ["getattr(_C,", "=_C.", "return_C."].iter().any(|call| statement.contains(call))
        || hit.last_frame().is_some_and(|frame| is_wrapper(frame) && !frame.contains("/torch/"))
}

fn of_clue(known: &Circumstances, clue: Clue, hit: &Hit) -> Option<Reading> {
    let among = |rank, causes: &[_]| Reading::among(rank, causes, hit);
    Some(match clue {
        Clue::Plainly(cause) => of_plain(known, cause, hit)?,
        // No kernel has been asked for yet.
        Clue::NoKernel if hit.just_before(200).contains("cudagetdevicecount") && hit.text.starts_with("named") => {
            among(Rank::Machine, &[DriverNotVisible]).fix([
                "# In WSL, drivers from 555 need a newer NVIDIA Container Toolkit or Docker Desktop. Upgrade that, or start",
                "# the container with: -v /usr/lib/wsl:/usr/lib/wsl:ro",
            ])
        }
        Clue::NoKernel | Clue::DeviceFunction => of_missing_kernel(known, clue, hit),
        Clue::ForwardCompatibility if known.clues.has(Clue::Container) => {
            among(Rank::Machine, &[DriverTooOld, DriverLibraryMismatch])
        }
        Clue::ForwardCompatibility => among(Rank::Machine, &[DriverLibraryMismatch, DriverTooOld]),
        Clue::NoCudaLibraryVersion if hit.text.contains("libcudart") => {
            among(Rank::Direct, &[CudaVersionMismatch, LibraryShadowed])
                .evidence(["The file of that name is another CUDA's runtime, as when it is a link made by hand"])
        }
        Clue::NoCudaLibraryVersion => among(Rank::Direct, &[LibraryShadowed, DependencyVersionMismatch]),
        Clue::NoOperator if hit.text.contains("aten") => return None,
        Clue::NoOperator if known.torch_lacks_cuda && hit.text.ends_with("wasbuiltfor") => {
            among(Rank::Symptom, &[TorchCpuOnly, TorchVersionMismatch])
        }
        // A package's own private ops are absent from its builds for other hardware, and from its checkout.
        Clue::NoOperator if hit.text.starts_with("'_opnamespace''_") => {
            among(Rank::Symptom, &[ExtensionNotBuilt, TorchVersionMismatch, BuiltWithoutCuda])
        }
        // torchvision and PyG go on where their library does not load. Most others would have stopped at their import.
        Clue::NoOperator if hit.text.starts_with("'_opnamespace''") && !hit.text.contains("'torch") => {
            among(Rank::Symptom, &[ExtensionApiMismatch, TorchVersionMismatch, ExtensionNotBuilt])
                .summary("The extension has not registered an op that its caller expects")
        }
        Clue::NoOperator => {
            among(Rank::Symptom, &[TorchVersionMismatch, Cxx11AbiMismatch, CudaVersionMismatch, ExtensionNotBuilt])
                .evidence(["The package hid the loader's own error, and so never registered its operators"])
        }
        Clue::NoCudaBackend if ["'aten::", "'quantized::"].iter().any(|own| hit.text.contains(own)) => return None,
        Clue::NoCudaBackend => among(Rank::Direct, &[BuiltWithoutCuda, TorchCpuOnly]),
        Clue::UnknownType if is_of_spconv(hit) && known.has_two_spconvs() => {
            among(Rank::Direct, &[ConflictingPackages, DependencyVersionMismatch])
        }
        Clue::UnknownType if is_of_spconv(hit) => {
            among(Rank::Direct, &[DependencyVersionMismatch, ConflictingPackages]).fix(remedies::ONE_SPCONV)
        }
        Clue::UnknownType => among(Rank::Direct, &[DependencyVersionMismatch, ConflictingPackages]),
        Clue::JitDisabled => among(Rank::Direct, &[DriverNotVisible])
            .summary("The driver has been told not to compile PTX")
            .fix(remedies::ALLOW_PTX),
        // Packages that compile at first use leave their module as `None` when they find no nvcc.
        Clue::NoneForModule if is_call_of_module(hit) => {
            let mut reading = among(Rank::Symptom, &[ToolkitMissing, ExtensionNotBuilt])
                .summary("The package has no compiled module, and found no CUDA toolkit to build one with");
            if hit.last_frame().is_some_and(|frame| frame.contains("/nerfacc/")) {
                reading.drop_in = DropIn::of_module("nerfacc.csrc");
            }
            reading
        }
        // Others leave it so where its import fails.
        Clue::NoneForModule if hit.just_before(200).contains(&format!("_cuda.{}(", hit.word.to_ascii_lowercase())) => {
            among(Rank::Symptom, &[ExtensionNotBuilt, TorchVersionMismatch])
                .summary("The code goes on without a compiled module, which is not installed or does not load")
        }
        // A package that looks for its binary by name, and takes the answer on trust.
        Clue::NoneForModule if hit.word == "origin" && hit.last_frame().and_then(Extension::of_path).is_some() => {
            among(Rank::Symptom, &[BuiltWithoutCuda, ExtensionNotBuilt, PythonAbiMismatch])
                .summary("The package has no compiled module for this torch, as when it was built without CUDA")
        }
        Clue::DivisionByZero => numpy::of_division_by_zero(known, hit)?,
        Clue::SegmentationFault => crashes::of_segmentation_fault(hit)?,
        Clue::UnknownArch => of_unknown_arch(known, hit),
        _ => return None,
    })
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    use Clue::*;
    let clues = known.clues;
    let kinds = [
        NoKernel,
        DeviceFunction,
        ForwardCompatibility,
        NoCudaLibraryVersion,
        NoOperator,
        NoCudaBackend,
        UnknownType,
        NoneForModule,
        DivisionByZero,
        SegmentationFault,
        JitDisabled,
        UnknownArch,
    ];
    let worded = kinds.into_iter().flat_map(|clue| clues.all(clue).iter().map(move |hit| (clue, hit)));
    let worded = worded.chain(clues.plain().map(|(cause, hit)| (Plainly(cause), hit)));
    let lead_with = |mut reading: Reading, line: String| {
        reading.finding.evidence.insert(0, line);
        reading
    };
    let mut readings: Vec<_> = worded
        .filter_map(|(clue, hit)| {
            Some(lead_with(of_clue(known, clue, hit)?, format!("The log says \"{}\"", hit.quote)))
        })
        .collect();
    for hit in clues.all(ErrorNumber) {
        let Some(number) = hit.word.parse().ok() else { continue };
        let Some((meaning, clue)) = decode(number) else { continue };
        let era = if matches!(number, 8 | 38 | 47 | 48 | 78 | 83) { ", as CUDA numbered it up to 10.0" } else { "" };
        let line = format!("CUDA error {number} is \"{meaning}\"{era}");
        readings.extend(of_clue(known, clue, hit).map(|reading| lead_with(reading, line)));
    }
    readings
}
