//! Whose a C++ name or a header is.

pub(crate) struct Library {
    pub name: &'static str,
    /// Parts of the paths of its headers, in lower case.
    folders: &'static str,
    /// The starts of its names.
    names: &'static str,
    /// What is known to go wrong between its releases, or nothing.
    pub advice: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Owner {
    Torch,
    Toolkit,
    Python,
    Numpy,
    Std,
    Library(&'static Library),
}

const fn library(name: &'static str, folders: &'static str, names: &'static str, advice: &'static str) -> Library {
    Library { name, folders, names, advice }
}

/// A `^` stands for a capital letter. Of two that fit, the first counts, so one that carries others' headers leads.
#[rustfmt::skip]
const LIBRARIES: &[Library] = &[
    library("TensorFlow", "/tensorflow/include/ /tensorflow_core/include/", "tensorflow:: tsl::",
        "Take the flags from tf.sysconfig.get_compile_flags(). From 2.10 it needs -std=c++17, and under nvcc -DNDEBUG helps"),
    library("Eigen", "eigen/src/ eigen/cxx11/src/", "Eigen:: EIGEN_",
        "Take Eigen 3.4: releases before 3.3.9 fail under newer toolkits and compilers"),
    library("pybind11", "include/pybind11/", "pybind11:: py:: PYBIND11_",
        "Upgrade pybind11, or the checkout's copy of it. For a torch extension, use the copy that torch has"),
    library("OpenCV", "/opencv2/", "cv:: cv^ CV_ IplImage",
        "OpenCV 4 dropped the C names of OpenCV 3, and cv::cuda needs a build with CUDA and opencv_contrib"),
    library("Ceres", "/ceres/", "ceres::", "Ceres 2.2 has Manifold for LocalParameterization, which 2.1 is the last to have"),
    library("PCL", "/pcl/", "pcl::", "PCL needs C++14 from 1.10, and takes std::shared_ptr for Boost's from 1.11"),
    library("CGAL", "/cgal/", "CGAL::", "CGAL needs C++14 from 5, and C++17 from 6"),
    library("Boost", "/boost/", "boost:: BOOST_", ""),
    library("nanoflann", "/nanoflann", "nanoflann::", ""),
    library("FLANN", "/flann/", "flann::", ""),
    library("gflags", "/gflags/", "gflags::", ""),
    library("GLM", "/glm/", "glm:: GLM_", ""),
    library("CUTLASS", "/cutlass/ /cute/", "cutlass:: cute:: CUTLASS_", "CUTLASS 3 needs C++17 and CUDA 11.4 or later"),
    library("OptiX", "/optix_ /optix.h", "optix^ Optix^ OPTIX_", "Each release of the SDK renames functions. Set OptiX_INSTALL_DIR to the right one"),
    library("Vulkan", "/vulkan/", "Vk^ vk^ VK_", "Install a newer Vulkan SDK, or turn off the part that uses it"),
    library("TensorRT", "/nvinfer", "nvinfer1:: nvonnxparser::", "TensorRT 8 and 10 each dropped many functions"),
    library("FFmpeg", "/libavcodec/ /libavformat/ /libavutil/", "av_ avcodec_ avformat_ AVStream AVCodec AVFrame AV_ CODEC_",
        "FFmpeg 5 dropped many names of FFmpeg 4"),
    library("protobuf", "/google/protobuf/ .pb.h .pb.cc", "google::protobuf:: PROTOBUF_", "Make the .pb files again with that release's protoc"),
    library("glog", "/glog/", "google:: GLOG_", ""),
    library("fmt", "/fmt/", "fmt:: FMT_", ""),
    library("spdlog", "/spdlog/", "spdlog::", ""),
    library("TBB", "/tbb/", "tbb::", "oneTBB, from 2021, dropped many names of TBB 2020"),
    library("Open3D", "/include/open3d/", "open3d::", ""),
    library("libigl", "/igl/", "igl::", ""),
    library("g2o", "/g2o/", "g2o::", ""),
    library("GTSAM", "/gtsam/", "gtsam::", ""),
    library("Sophus", "/sophus/", "Sophus::", ""),
    library("Pangolin", "/pangolin/", "pangolin::", ""),
    library("VTK", "/include/vtk", "vtk^", ""),
    library("Embree", "/embree", "rtc^ RTC_", ""),
    library("GLFW", "/glfw/", "glfw^ GLFW_", ""),
    library("OpenGL", "/include/gl/ /include/egl/", "gl^ egl^ GL_ EGL_", ""),
];

#[rustfmt::skip]
const OTHERS: &[(&str, Owner)] = &[
    ("at:: c10:: torch:: caffe2:: TH^ AT_ C10_", Owner::Torch),
    ("cub:: thrust:: cuda:: cooperative_groups:: nvcuda:: cuda^ cu^ CU_ CUmem CUfunc cublas^ cusparse^ cudnn^ CUDNN_ nvrtc^", Owner::Toolkit),
    ("PyArray _PyArray PyDataType NPY_ npy_", Owner::Numpy),
    ("Py^ Py_ _Py __pyx __Pyx", Owner::Python),
    ("std::", Owner::Std),
];

fn starts_as(name: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| match start.strip_suffix('^') {
        Some(start) => name.strip_prefix(start).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase())),
        None => name.starts_with(start),
    })
}

/// `name` is written with its namespace.
pub(crate) fn of_name(name: &str) -> Option<Owner> {
    // A project's own constants begin so too.
    if ["THREAD", "THRESH", "THETA"].iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let of_library = LIBRARIES.iter().find(|library| starts_as(name, library.names)).map(Owner::Library);
    of_library.or_else(|| OTHERS.iter().find(|(starts, _)| starts_as(name, starts)).map(|row| row.1))
}

/// Whether a package put the header there, so that an edit would reach other builds, and be lost with an upgrade.
/// `path` is in lower case.
pub(crate) fn is_installed(path: &str) -> bool {
    let Some((prefix, _)) = path.split_once("/include/") else { return false };
    let prefixes = ["/usr", "/usr/local", "/opt/conda", "/opt/homebrew", "/library", "conda3"];
    let folders = ["-packages/", "/usr/lib/", "/usr/local/cuda", "/opt/ros/", "/targets/", "/msvc/"];
    prefixes.iter().any(|end| prefix.ends_with(end))
        || folders.iter().any(|folder| prefix.contains(folder))
        || prefix.rsplit('/').nth(1) == Some("envs")
}

/// `path` is in lower case.
pub(crate) fn of_header(path: &str) -> Option<Owner> {
    let of_library = LIBRARIES.iter().find(|library| library.folders.split(' ').any(|folder| path.contains(folder)));
    match of_library {
        Some(library) => Some(Owner::Library(library)),
        None if path.contains("/include/numpy/") => Some(Owner::Numpy),
        None => path.contains("/include/python3.").then_some(Owner::Python),
    }
}
