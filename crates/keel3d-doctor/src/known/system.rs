//! The packages that hold the libraries that wheels leave to the system.

/// By the start of a library's name: its package in Debian and Ubuntu, and in conda-forge.
const LIBRARIES: [(&str, &str, &str); 27] = [
    ("libGL.", "libgl1", "libgl"),
    ("libEGL.", "libegl1", "libegl"),
    ("libGLU.", "libglu1-mesa", "libglu"),
    ("libOpenGL.", "libopengl0", "libopengl"),
    ("libOSMesa.", "libosmesa6", "mesalib"),
    ("libglfw.", "libglfw3", "glfw"),
    ("libvulkan.", "libvulkan1", "libvulkan-loader"),
    ("libglib-2.0.", "libglib2.0-0", "glib"),
    ("libgthread-2.0.", "libglib2.0-0", "glib"),
    ("libgomp.", "libgomp1", "libgomp"),
    ("libusb-1.0.", "libusb-1.0-0", "libusb"),
    ("libnuma.", "libnuma1", "libnuma"),
    ("libaio.", "libaio-dev", "libaio"),
    ("libibverbs.", "libibverbs1", "rdma-core"),
    ("libudev.", "libudev1", "libudev1"),
    ("libX11.", "libx11-6", "xorg-libx11"),
    ("libXext.", "libxext6", "xorg-libxext"),
    ("libXi.", "libxi6", "xorg-libxi"),
    ("libXrender.", "libxrender1", "xorg-libxrender"),
    ("libSM.", "libsm6", "xorg-libsm"),
    ("libxcb.", "libxcb1", "libxcb"),
    ("libxkbcommon.", "libxkbcommon0", "libxkbcommon"),
    ("libopenblas.", "libopenblas0", "libopenblas"),
    ("libc++.", "libc++1", "libcxx"),
    ("libmpi", "libopenmpi-dev", "openmpi"),
    ("libav", "ffmpeg", "ffmpeg"),
    ("libturbojpeg.", "libturbojpeg0-dev", "libjpeg-turbo"),
];

/// Only the user may decide to change the system, so these are comments.
pub(crate) fn install(debian: &str, conda: &str) -> Vec<String> {
    vec![
        format!("# Install it. On Debian and Ubuntu: sudo apt-get install {debian}"),
        format!("# conda-forge has it as {conda}"),
    ]
}

pub(crate) fn get_library(name: &str) -> Vec<String> {
    let Some((_, debian, conda)) = LIBRARIES.iter().find(|(start, ..)| name.starts_with(start)) else {
        return vec![format!("# Install the package that has {name}, or add its folder to LD_LIBRARY_PATH")];
    };
    let is_for_display = ["libgl1", "libglib2.0-0", "libsm6", "libxext6", "libxrender1", "libxcb1"].contains(debian);
    let headless = is_for_display.then(|| "# If OpenCV asks for it, opencv-python-headless does without".into());
    install(debian, conda).into_iter().chain(headless).collect()
}
