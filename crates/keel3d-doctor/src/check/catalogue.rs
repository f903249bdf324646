//! What is known of the libraries that checkouts import: which distribution has each, and which are compiled.

/// Modules whose distribution on PyPI has the same name.
const SAME_NAME: &str = "accelerate addict aiohttp albumentations appdirs av av2 black boto3 botocore cachetools \
    camtools chumpy click colorama coloredlogs commentjson configargparse cycler cython dacite dash dearpygui decord \
    descartes diffusers dill e3nn easydict einops evo fire flask flask_cors fpsample ftfy future_fstrings fvcore \
    gdown glfw gputil gradio h5py huggingface_hub imageio imageio_ffmpeg imgaug iopath ipdb ipython jax jaxtyping \
    jinja2 joblib kornia lightning llvmlite lmdb loguru lpips lxml lyft_dataset_sdk matplotlib mayavi mediapy mmdet \
    mmdet3d mmengine moderngl moderngl_window motmetrics moviepy msgpack munch natsort nbformat nerfstudio nerfvis \
    networkx nibabel ninja numba numpy ocnn omegaconf onnx onnxruntime open3d openexr opt_einsum packaging pandas \
    parameterized path peft pickle5 plotly plyfile polyscope prettytable psutil pybind11 pycocotools pycolmap pyglet \
    pygments pykdtree pykitti pymeshlab pyngrok pynvml pyqt5 pyqtgraph pyquaternion pyrender pysdf pytest \
    pytorch_lightning pytorch_msssim pyvista regex requests rich roma safetensors scipy seaborn setuptools shapely \
    sharedarray six smplx strictyaml sympy tabulate taichi tensorboard tensorboardx tensorflow termcolor \
    terminaltables thop timm toml torch torch_efficient_distloss torch_ema torch_geometric torchaudio torchmetrics \
    torchpack torchtyping torchvision tornado tqdm traitlets transformers transforms3d trimesh triton \
    typing_extensions tyro viser vtk wandb websockets wheel xatlas yacs yapf";

/// As `module=distribution`.
const OTHER_NAME: &str = "absl=absl-py attr=attrs bs4=beautifulsoup4 cv2=opencv-python dateutil=python-dateutil \
    distutils=setuptools dotenv=python-dotenv functorch=torch gin=gin-config git=GitPython google.protobuf=protobuf \
    hydra=hydra-core igl=libigl imath=OpenEXR mcubes=PyMCubes mmseg=mmsegmentation mpl_toolkits=matplotlib \
    nuimages=nuscenes-devkit nuscenes=nuscenes-devkit open_clip=open-clip-torch opengl=PyOpenGL pil=pillow \
    pkg_resources=setuptools<81 png=pypng pylab=matplotlib pyximport=cython quaternion=numpy-quaternion \
    ruamel=ruamel.yaml serial=pyserial skimage=scikit-image sklearn=scikit-learn umsgpack=u-msgpack-python \
    yaml=pyyaml zmq=pyzmq";

/// Modules for which PyPI's package of the same name is absent, another project, or the wrong choice.
const ELSEWHERE: &[(&str, &str)] = &[
    ("mmcv", "Without its ops it is 'mmcv<2' for code that imports mmcv.runner, and else mmcv-lite"),
    ("rospy rosbag roslib rclpy cv_bridge ros_numpy sensor_msgs std_msgs nav_msgs geometry_msgs", "It comes with ROS"),
    ("bpy bmesh mathutils", "It comes with Blender, which runs such scripts itself"),
    ("clip", "Its source is github.com/openai/CLIP"),
    ("hloc", "Its source is github.com/cvg/Hierarchical-Localization"),
    ("habitat_sim", "It is habitat-sim in conda's aihabitat channel"),
    ("waymo_open_dataset", "It is waymo-open-dataset-tf-2-12-0, or another that is named for its TensorFlow"),
    ("cupy", "It is cupy-cuda12x, or another that is named for its CUDA"),
    ("faiss", "It is faiss-cpu on PyPI, or faiss-gpu from conda-forge"),
    ("minieigen", "It has no wheel, and builds against Boost.Python and Eigen"),
    ("cpickle stringio cstringio __builtin__ urllib2 urlparse", "Only Python 2 has it"),
    ("imp asyncore cgi imghdr pipes lib2to3 tkinter", "This Python's standard library lacks it"),
];

/// Parts of the standard library that only some systems have.
const OTHER_SYSTEMS: &str = "__main__ msvcrt winreg winsound _winapi nt fcntl termios resource pwd grp";

/// Absent packages that `keel3d run` stands in for, by the path of a file that marks their repository.
const SHIMMED: [(&str, &str); 4] = [
    ("models/detectors/detector3d_template.py", "SharedArray av2 kornia"),
    ("models/SFMnet.py", "minieigen"),
    ("bevformer/detectors/bevformer.py", "detectron2 tkinter"),
    ("tf_logger.py", "tensorflow"),
];

/// Plain packages that cannot be used without another's compiled part.
const USERS: [(&str, &str); 1] = [("mmdet mmdet3d mmseg", "mmcv._ext")];

/// Parts of the names in `mmcv.ops` that keel3d serves, without their capitals and underscores.
const SERVED_OF_MMCV: &str = "ballquery batchednms boxesiou3d boxesoverlapbev boxiourotated deformconv diffiourotated \
    dynamicscatter furthestpointsample gatherpoints groupall groupingoperation knn multiscaledeform nms3d nmsrotated \
    pointsinboxes pointssampler queryandgroup roiawarepool roipointpool sigmoidfocalloss threeinterpolate threenn \
    voxeliz getcompil roialign sparseconv sparseinverse sparsemaxpool sparsemodule sparsesequential submconv scatternd \
    boxesioubev nmsbev nmsnormalbev pointsample";

/// A package with a compiled part.
pub(super) struct Library {
    /// Imports of this module, or of one under it, load the compiled part.
    user: &'static str,
    pub compiled: &'static str,
    /// The distribution that has its Python alone.
    pub python_part: Option<&'static str>,
    /// Its Python compiles the rest at first use.
    pub is_built_at_first_use: bool,
}

const fn whole(name: &'static str) -> Library {
    part(name, name)
}

const fn part(user: &'static str, compiled: &'static str) -> Library {
    Library { user, compiled, python_part: None, is_built_at_first_use: false }
}

const fn first_use(user: &'static str, compiled: &'static str) -> Library {
    Library { python_part: Some(user), is_built_at_first_use: true, ..part(user, compiled) }
}

/// Beyond those in `known::extensions`, whose top-level module is all that need be said.
const LIBRARIES: &[Library] = &[
    part("mmcv.ops", "mmcv._ext"),
    first_use("nerfacc", "nerfacc.csrc"),
    first_use("gsplat", "gsplat.csrc"),
    Library { python_part: None, ..first_use("nvdiffrast", "nvdiffrast") },
    whole("apex"),
    whole("lietorch"),
    whole("emd"),
    whole("chamfer"),
    whole("frnn"),
    whole("inplace_abn"),
    whole("pointnet2"),
    whole("sparseconvnet"),
    whole("torch_points_kernels"),
    whole("torchsearchsorted"),
    whole("spatial_correlation_sampler"),
    whole("xformers"),
    whole("torchmcubes"),
    whole("dwconv"),
    whole("Swin3D"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed.eq_ignore_ascii_case(name))
}

pub(super) fn top(module: &str) -> &str {
    module.split('.').next().unwrap_or_default()
}

pub(super) fn is_in(module: &str, package: &str) -> bool {
    module.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Library {
    /// The one with the same top-level package.
    pub fn of(module: &str) -> Option<&'static Self> {
        LIBRARIES.iter().find(|library| top(library.user) == top(module))
    }

    pub fn is_loaded_by(&self, module: &str) -> bool {
        is_in(module, self.user) || is_in(module, self.compiled)
    }
}

pub(super) fn distribution(module: &str) -> Option<String> {
    let lower = module.to_ascii_lowercase();
    let mut pairs = OTHER_NAME.split(' ').filter_map(|pair| pair.split_once('='));
    let other = pairs.find(|(name, _)| is_in(&lower, name)).map(|(_, distribution)| distribution);
    let other = other.or_else(|| Library::of(module)?.python_part).map(String::from);
    other.or_else(|| lists(SAME_NAME, top(module)).then(|| top(module).replace('_', "-")))
}

pub(super) fn compiled_part_behind(module: &str) -> Option<&'static str> {
    USERS.iter().find(|(names, _)| lists(names, top(module))).map(|row| row.1)
}

pub(super) fn whereabouts(module: &str) -> Option<&'static str> {
    ELSEWHERE.iter().find(|(names, _)| lists(names, top(module))).map(|row| row.1)
}

pub(super) fn is_of_another_system(module: &str) -> bool {
    lists(OTHER_SYSTEMS, top(module))
}

/// The marks of the repositories in which a shim stands in for the module.
pub(super) fn shimmed_in(module: &str) -> impl Iterator<Item = &'static str> {
    SHIMMED.iter().filter(move |(_, names)| lists(names, top(module))).map(|row| row.0)
}

pub(super) fn is_lacked_of_mmcv(whole: &str) -> bool {
    let Some(name) = whole.strip_prefix("mmcv.ops.") else { return false };
    let plain = name.to_ascii_lowercase().replace('_', "");
    let is_served =
        plain.rsplit('.').next() == Some("nms") || SERVED_OF_MMCV.split(' ').any(|part| plain.contains(part));
    !is_served || plain.contains("roialignrotated")
}
