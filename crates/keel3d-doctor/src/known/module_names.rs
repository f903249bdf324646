//! Modules that a traceback may miss, and that are compiled though their names do not end as compiled ones do.

use super::extensions::Extension;

/// Whole names of modules that projects build from a folder of their own, or from a clone.
const BUILT: &str = "\
    DCN DCNv3 DCNv4 dcn_v2 D3D HAIS_OP sptr pointrope pointnet2 knn_pytorch frnn prefix_sum voxel_layer \
    sort_vertices local_aggregate inplace_abn spatial_correlation_sampler corr_sampler lietorch_extras cuda_corr cuda_ba \
    chamferdist chamfer_2D chamfer_5D chamfer_6D chamfer_distance StructuralLossesBackend expansion_penalty gridding \
    gridding_distance cubic_feature_sampling vren ffmlp _ffmlp hashencoder _hash_encoder _raytracing cubemapencoder \
    _cubemapencoder _raymarching_face _raymarching_mob diso cumcubes cumesh flex_gemm o_voxel vox2seq texture_baker \
    uv_unwrapper mesh_inpaint_processor mesh_intersection bvh_distance_queries bvh_tracing fused_bilagrid permutohedral_encoding \
    torch_points_kernels torch_batch_svd torchsearchsorted pydiffvg diffvg voxlib nksr top_pool bottom_pool left_pool right_pool \
    _prroi_pooling swin_window_process fast_layer_norm fused_rotary_positional_embedding fast_hadamard_transform \
    _pvcnn_backend sgl_kernel exllama_kernels exllamav2_kernels tutel_custom_kernel \
    warpctc_pytorch awq_inference_engine transformer_engine_extensions MinkowskiBackend _nvdiffrast_c pycocotools._mask \
    geotransformer.ext softgroup.ops torchsparse.backend sparseconvnet.SCN natten.libnatten compressai._CXX fairseq.libbleu";

/// The same, under any package.
const LAST_PARTS: &str = "\
    cython_nms cython_bbox grid_subsampling radius_neighbors nms_cpu soft_nms_cpu compiling_info csrc \
    libcp libply_c triangle_hash ransac_voting points_cpu";

const FOLDERS: [&str; 7] = ["csrc", "libkdtree", "libmcubes", "libmesh", "libmise", "libsimplify", "libvoxelize"];
const ENDINGS: [&str; 6] = ["_backends", "_cython", "_Cython", "pu_nms", "_cu", "_sampler_backend"];

pub(crate) fn is_compiled(module: &str) -> bool {
    let is_of_sources = |part: &str| FOLDERS.contains(&part) || part.starts_with("cpp_") && part != "cpp_extension";
    let (parents, last) = module.rsplit_once('.').unwrap_or(("", module));
    // Libraries such as numba have a `cuda` of plain Python.
    let is_in_cuda = parents.ends_with(".cuda") && Extension::of_module(module).is_some_and(|it| !it.has_wheels);
    is_in_cuda
        || BUILT.split(' ').any(|listed| listed == module)
        || LAST_PARTS.split(' ').any(|listed| listed == last)
        || parents.split('.').any(is_of_sources)
        || ENDINGS.iter().any(|end| module.ends_with(end))
        || parents.is_empty() && last.contains("_rasteriz")
        || ["MultiScaleDeformableAttention", "tinycudann_bindings"].iter().any(|start| module.starts_with(start))
}
