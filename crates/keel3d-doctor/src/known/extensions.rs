//! Well-known extensions, and where each really comes from.

use super::cuda::Arch;
use super::symbols::names_compiled_module;
use super::{Release, remedies};

pub(crate) struct Extension {
    /// Top-level modules, in lower case.
    modules: &'static str,
    /// A comment for a fix.
    pub source: &'static str,
    pub has_wheels: bool,
}

const fn built(modules: &'static str, source: &'static str) -> Extension {
    Extension { modules, source, has_wheels: false }
}

const fn ready(modules: &'static str, source: &'static str) -> Extension {
    Extension { modules, source, has_wheels: true }
}

/// Packages with compiled parts that pip installs as any other, and that nobody builds to mend them.
#[rustfmt::skip]
const ORDINARY: &[Extension] = &[
    ready(
        "torchvision",
        "# Reinstall torchvision for this torch, from torch's own index, such as download.pytorch.org/whl/cu126",
    ),
    ready(
        "torchaudio libtorchaudio",
        "# Reinstall torchaudio for this torch, from torch's own index, such as download.pytorch.org/whl/cu126",
    ),
    ready(
        "torchtext libtorchtext",
        "# Reinstall torchtext for this torch. Its last release, torchtext==0.18, is for torch 2.3, so with a later torch do without it",
    ),
    ready("xformers", "# Reinstall xformers in its wheel for this torch and CUDA, from torch's own index, such as download.pytorch.org/whl/cu126"),
    ready("torchao", "# Reinstall torchao in its release for this torch, which github.com/pytorch/ao lists"),
    ready("torchcodec", "# Reinstall torchcodec in its release for this torch, which its README lists"),
    ready("dgl", "# Reinstall dgl in its wheel for this torch and CUDA, as with -f https://data.dgl.ai/wheels/torch-2.4/cu121/repo.html"),
    ready("bitsandbytes", "# Upgrade bitsandbytes, whose wheel has a library for each CUDA. If it picks the wrong one, set BNB_CUDA_VERSION"),
    ready("vllm", "# Reinstall vllm in a new environment, and let it bring the torch that it pins. For another torch, rebuild it from source"),
    ready("deepspeed", "# Reinstall deepspeed with --no-cache-dir and --no-build-isolation, so that it rebuilds its ops for this torch"),
];

#[rustfmt::skip]
const EXTENSIONS: &[Extension] = &[
    built("tinycudann tinycudann_bindings", "# Its source is bindings/torch in a recursive clone of github.com/NVlabs/tiny-cuda-nn"),
    built(
        "simple_knn diff_gauss fused_ssim",
        "# Its source is among the checkout's own submodules, which this fetches: git submodule update --init --recursive",
    ),
    built(
        "gridencoder raymarching shencoder freqencoder pointops pointops2 pointgroup_ops pointnet2_ops chamfer_3d curope \
         multiscaledeformableattention droid_backends pg_op custom_rasterizer chamfer emd svox2",
        "# Its source is a folder of the checkout, with a setup.py of its own",
    ),
    built("pytorch3d", "# Its source is github.com/facebookresearch/pytorch3d"),
    built("detectron2", "# Its source is github.com/facebookresearch/detectron2"),
    built("lietorch lietorch_backends", "# Its source is a recursive clone of github.com/princeton-vl/lietorch"),
    built("neural_renderer", "# Its source is github.com/daniilidis-group/neural_renderer, or the checkout's own copy"),
    built("soft_renderer", "# Its source is github.com/ShichenLiu/SoftRas"),
    built("sparseconvnet", "# Its source is github.com/facebookresearch/SparseConvNet"),
    built("torchmcubes torchmcubes_module", "# Its source is github.com/tatsy/torchmcubes"),
    built("diffoctreerast", "# Its source is a recursive clone of github.com/JeffreyXiang/diffoctreerast"),
    built("cubvh", "# Its source is a recursive clone of github.com/ashawkey/cubvh"),
    built("nvdiffrast nvdiffrast_plugin nvdiffrast_plugin_gl", "# Its source is github.com/NVlabs/nvdiffrast"),
    built("minkowskiengine minkowskienginebackend", "# Its source is github.com/NVIDIA/MinkowskiEngine"),
    built("torchsparse torchsparse_backend torchsparse_cuda", "# Its source is github.com/mit-han-lab/torchsparse"),
    built(
        "apex amp_c apex_c fused_layer_norm_cuda fused_adam_cuda",
        "# Its source is github.com/NVIDIA/apex, not PyPI's apex. It builds its ops only with APEX_CPP_EXT=1 APEX_CUDA_EXT=1, or --cpp_ext --cuda_ext in older commits",
    ),
    built(
        "dropout_layer_norm rotary_emb fused_dense_lib xentropy_cuda_lib",
        "# Its source is a folder under csrc in github.com/Dao-AILab/flash-attention, with a setup.py of its own",
    ),
    ready("spconv cumm", "# Its wheels for a GPU are named for their CUDA, as spconv-cu118 and spconv-cu126 are"),
    ready(
        "mmcv mmcv_full",
        "# Only mmcv from 2.0, and mmcv-full before, have ops; mmcv-lite has none. `mim install` finds their wheels",
    ),
    ready(
        "torch_scatter torch_sparse torch_cluster torch_spline_conv pyg_lib",
        "# It has wheels for each torch and CUDA. Give pip the page for yours, as in -f https://data.pyg.org/whl/torch-2.4.0+cu121.html",
    ),
    ready("kaolin", "# It has wheels for each torch and CUDA, which kaolin.readthedocs.io lists"),
    ready("gsplat gsplat_cuda", "# It has wheels for some releases of torch and CUDA, at docs.gsplat.studio/whl"),
    ready("flash_attn flash_attn_2_cuda", "# flash-attn has wheels for each torch, CUDA and string ABI, among its releases on GitHub"),
    ready(
        "mamba_ssm selective_scan_cuda causal_conv1d causal_conv1d_cuda",
        "# mamba-ssm and causal-conv1d have wheels for each torch, CUDA and string ABI, among their releases on GitHub. Take both of one time",
    ),
];

impl Extension {
    /// By its top-level module, or its distribution.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::among(EXTENSIONS, name)
    }

    /// The same, or an ordinary package.
    pub fn of_any_name(name: &str) -> Option<&'static Self> {
        Self::named(name).or_else(|| Self::among(ORDINARY, name))
    }

    fn among(table: &'static [Self], name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase().replace('-', "_");
        // The binary of `gridencoder` is `_gridencoder`.
        let name = name.trim_start_matches('_');
        // Each fork of the rasteriser takes a name of this form.
        let name = if name.starts_with("diff_") && name.contains("_rasteriz") { "diff_gauss" } else { name };
        table.iter().find(|extension| extension.modules.split(' ').any(|module| module == name))
    }

    pub fn of_module(module: &str) -> Option<&'static Self> {
        Self::named(module.split('.').next()?)
    }

    pub fn of_path(path: &str) -> Option<&'static Self> {
        let inside = path.rsplit("-packages/").next()?;
        inside.rsplit(['/', '.']).find_map(Self::named)
    }

    pub fn of_any_path(path: &str) -> Option<&'static Self> {
        // Ordinary packages carry copies of others.
        installed_package(path).and_then(|top| Self::among(ORDINARY, top)).or_else(|| Self::of_path(path))
    }

    /// Its main module.
    pub fn name(&self) -> &'static str {
        self.modules.split(' ').next().unwrap_or_default()
    }

    pub fn is_ordinary(&self) -> bool {
        Self::among(ORDINARY, self.name()).is_some()
    }

    /// tiny-cuda-nn's setup.py blanks torch's variable, and reads its own.
    pub fn has_own_arch_variable(&self) -> bool {
        self.modules.starts_with("tinycudann")
    }
}

/// The release of one of torch's own companions that goes with a torch.
pub(crate) fn in_step(name: &str, torch: Release) -> Option<Release> {
    match (name, torch) {
        ("torchvision", Release(1, minor)) => Some(Release(0, minor + 1)),
        ("torchvision", Release(2, minor)) => Some(Release(0, minor + 15)),
        ("torchaudio", Release(1, minor)) => Some(Release(0, minor)),
        ("torchaudio", Release(2, minor)) => Some(Release(2, minor)),
        _ => None,
    }
}

/// The package, or egg, in site-packages that holds a file.
pub(crate) fn installed_package(path: &str) -> Option<&str> {
    path.rsplit_once("-packages/")?.1.split(['/', '-']).next()
}

/// The extension that code usually imports under a name.
pub(crate) fn imported_as(name: &str) -> Option<&str> {
    match name {
        "tcnn" => Some("tinycudann"),
        "ME" => Some("MinkowskiEngine"),
        "MSDA" => Some("MultiScaleDeformableAttention"),
        "spconv" | "pointops" | "torchsparse" | "torch_scatter" | "flash_attn" => Some(name),
        // A variable may end so too, but seldom has so long a name.
        _ => (names_compiled_module(name) && name.matches('_').count() > 1 && !name.ends_with("_gpu")).then_some(name),
    }
}

/// The setting that makes a module's build compile for a GPU.
pub(crate) fn arch_setting(extension: Option<&Extension>, gpu: Arch) -> String {
    match extension.is_some_and(Extension::has_own_arch_variable) {
        true => format!("TCNN_CUDA_ARCHITECTURES={}", gpu.0),
        false => remedies::arch_list(gpu),
    }
}

/// The same, for the GPUs of the machine that runs the command.
pub(crate) fn own_arch_setting(extension: Option<&Extension>) -> String {
    let list = "nvidia-smi --query-gpu=compute_cap --format=csv,noheader | sort -u";
    match extension.is_some_and(Extension::has_own_arch_variable) {
        true => format!(r#"TCNN_CUDA_ARCHITECTURES="$({list} | tr -d . | paste -sd,)""#),
        false => format!(r#"TORCH_CUDA_ARCH_LIST="$({list} | xargs)""#),
    }
}

/// The distribution with compiled ops, for one that can never be built with them.
pub(crate) fn with_ops(name: &str, version: &str) -> Option<&'static str> {
    match name {
        "mmcv-lite" => Some("mmcv"),
        "mmcv" if version.starts_with("1.") => Some("mmcv-full"),
        _ => None,
    }
}
