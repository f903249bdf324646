"""The whole programs that are tested: which version, what is installed for it, and the commands that run it.

Each row is also a recipe in docs/recipes.md. What only makes a test small belongs to the test.
"""

from __future__ import annotations

from typing import Mapping, NamedTuple


class Command(NamedTuple):
    # Of `keel3d run`. The test fills in the braces, and the recipe takes `example`.
    arguments: str
    # Where it starts, within the checkout.
    folder: str = ""


class Repository(NamedTuple):
    # Registry packages only. A checkout is never built or installed.
    install: str
    commands: dict[str, Command]
    python: str = "3.11"
    # Installed afterwards, without their stale requirements. Those with no wheel are plain Python that imports torch.
    then_alone: str = ""
    # A repository that is on PyPI has its version in `install` instead.
    url: str = ""
    commit: str = ""
    # The URL and commit of a second checkout that it needs, which goes inside the first and in PYTHONPATH.
    needs: tuple[str, ...] = ()
    # Whether the checkout has to be in PYTHONPATH.
    is_on_path: bool = False
    # Shell lines that make folders and configs, once the data is in place.
    setup: tuple[str, ...] = ()
    # Dependencies that the commands never import, left out to save time and disk.
    unused: str = "triton"
    example: Mapping[str, object] = {}

    @property
    def needed_folder(self) -> str:
        return self.needs[0].rpartition("/")[2]


BEVDEPTH = "bev_depth_lss_r50_256x704_128x128_20e_cbgs_2key_da_ema"
BEVDEPTH_SCRIPT = f"bevdepth/exps/nuscenes/mv/{BEVDEPTH}.py --gpus 1 --precision 32"
BEVFORMER = "projects/configs/bevformer/bevformer_tiny.py"
POINTPILLARS = "configs/pointpillars/pointpillars_hv_secfpn_8xb6-160e_kitti-3d-3class.py"
POINTCEPT = "--config-file configs/scannet/semseg-{model}-0-base.py --options save_path=out"
MODELNET = "--config cfgs/finetune_modelnet.yaml --exp_name first"
# What mmdetection3d imports, in any release.
MM_IMPORTS = (
    "torch torchvision numba scipy scikit-learn scikit-image pandas matplotlib shapely opencv-python-headless"
    " pycocotools addict pyyaml yapf terminaltables tqdm pyquaternion cachetools fire six trimesh 'setuptools<81'"
)
MM_KITS = "nuscenes-devkit==1.2.0 lyft_dataset_sdk==0.0.8"
MMDET3D = Repository(
    install=f"{MM_IMPORTS} rich termcolor",
    then_alone=f"mmcv-lite==2.1.0 mmengine==0.10.7 mmdet==3.3.0 {MM_KITS}",
    is_on_path=True,
    example=dict(data="kitti", config=POINTPILLARS, epochs=80),
    commands={
        "prepare": Command(
            "tools/create_data.py {data} --root-path data/{data} --out-dir data/{data} --extra-tag {data} --with-plane"
        ),
        "train": Command("tools/train.py {config} --work-dir out"),
        "test": Command("tools/test.py {config} out/epoch_{epochs}.pth"),
    },
)

# What Inria's gaussian-splatting and its descendants import.
GAUSSIAN_IMPORTS = "torch torchvision plyfile tqdm opencv-python-headless"
GAUSSIANS = Repository(
    install=GAUSSIAN_IMPORTS,
    commands={
        "train": Command("train.py -s my_scene -m out/first --eval"),
        "render": Command("render.py -m out/first"),
    },
)

REPOSITORIES = {
    "openpcdet": Repository(
        url="https://github.com/open-mmlab/OpenPCDet",
        commit="8cacccec11db6f59bf6934600c9a175dae254806",
        install="torch torchvision numba scipy scikit-image pandas pyquaternion easydict pyyaml tqdm tensorboardX"
        " opencv-python-headless kornia open3d matplotlib",
        is_on_path=True,
        example=dict(data="kitti", model="second", epochs=80),
        commands={
            "prepare": Command(
                "-m pcdet.datasets.kitti.kitti_dataset create_kitti_infos tools/cfgs/dataset_configs/kitti_dataset.yaml"
            ),
            "train": Command("train.py --cfg_file cfgs/{data}_models/{model}.yaml --epochs {epochs}", "tools"),
            "test": Command(
                "test.py --cfg_file cfgs/kitti_models/{model}.yaml"
                " --ckpt ../output/kitti_models/{model}/default/ckpt/checkpoint_epoch_{epochs}.pth",
                "tools",
            ),
            "demo": Command(
                "demo.py --cfg_file cfgs/kitti_models/{model}.yaml"
                " --ckpt ../output/kitti_models/{model}/default/ckpt/checkpoint_epoch_{epochs}.pth"
                " --data_path ../data/kitti/training/velodyne/000000.bin",
                "tools",
            ),
        },
    ),
    "second": Repository(
        url="https://github.com/traveller59/second.pytorch",
        commit="1b2b58bec1c535a06d7785043664c0fc2ee375f9",
        install="torch torchvision numba scipy scikit-image matplotlib seaborn psutil fire tensorboardX"
        " opencv-python-headless protobuf==3.20.3",
        is_on_path=True,
        setup=(
            "mkdir -p data/training/velodyne_reduced data/testing/velodyne_reduced",
            'sed "s|/media/yy/960evo/datasets/kitti|data|" second/configs/car.fhd.config > car.config',
        ),
        commands={
            "prepare": Command("second/create_data.py kitti_data_prep --root_path=data"),
            "train": Command("second/pytorch/train.py train --config_path=car.config --model_dir=car"),
            "evaluate": Command("second/pytorch/train.py evaluate --config_path=car.config --model_dir=car"),
        },
    ),
    "bevdepth": Repository(
        url="https://github.com/Megvii-BaseDetection/BEVDepth",
        commit="d78c7b58b10b9ada940462ba83ab24d99cae5833",
        install="torch torchvision torchmetrics numba scipy scikit-learn scikit-image pandas matplotlib shapely"
        " opencv-python-headless pycocotools tensorboard addict pyyaml yapf terminaltables prettytable tqdm"
        " pyquaternion cachetools fire six trimesh pyDeprecate 'setuptools<81'",
        then_alone=f"mmcv==1.7.0 mmdet==2.28.2 mmsegmentation==0.30.0 mmdet3d==1.0.0rc4 {MM_KITS}"
        " pytorch-lightning==1.6.5.post0",
        is_on_path=True,
        example=dict(batch=8, epochs=20, last=19),
        commands={
            "prepare": Command("scripts/gen_info.py"),
            "train": Command(f"{BEVDEPTH_SCRIPT} -b {{batch}} --max_epochs {{epochs}}"),
            "evaluate": Command(
                f"{BEVDEPTH_SCRIPT} -b {{batch}} -e"
                f" --ckpt_path outputs/{BEVDEPTH}/lightning_logs/version_0/{{last}}.pth"
            ),
        },
    ),
    "mmdet3d": MMDET3D._replace(
        url="https://github.com/open-mmlab/mmdetection3d", commit="fe25f7a51d36e3702f961e198894580d83c4387b"
    ),
    "mmdet3d_wheel": MMDET3D._replace(
        then_alone=f"{MMDET3D.then_alone} mmdet3d==1.4.0",
        setup=("""cp -R "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"/mmdet3d/.mim/* .""",),
    ),
    "bevdet": Repository(
        url="https://github.com/HuangJunJie2017/BEVDet",
        commit="f71858d02eb0fbd09860150ade67558d7984b1be",
        install=f"{MM_IMPORTS} prettytable tensorboard",
        then_alone=f"mmcv==1.7.0 mmdet==2.28.2 mmsegmentation==0.30.0 {MM_KITS}",
        is_on_path=True,
        commands={
            "prepare": Command("tools/create_data_bevdet.py"),
            "train": Command("tools/train.py configs/bevdet/bevdet-r50.py --work-dir out"),
            "test": Command("tools/test.py configs/bevdet/bevdet-r50.py out/latest.pth --eval mAP"),
        },
    ),
    "bevformer": Repository(
        url="https://github.com/fundamentalvision/BEVFormer",
        commit="66b65f3a1f58caf0507cb2a971b9c0e7f842376c",
        # Release 0.17.1, whose package on PyPI would compile.
        needs=("https://github.com/open-mmlab/mmdetection3d", "f1107977dfd26155fc1f83779ee6535d2468f449"),
        install=f"{MM_IMPORTS} prettytable tensorboard ipython seaborn fvcore",
        then_alone=f"mmcv==1.4.0 mmdet==2.14.0 mmsegmentation==0.14.1 {MM_KITS}",
        is_on_path=True,
        commands={
            "prepare": Command(
                "tools/create_data.py nuscenes --root-path data/nuscenes --out-dir data/nuscenes --extra-tag nuscenes"
                " --version v1.0 --canbus data"
            ),
            "train": Command(f"tools/dist_train.sh {BEVFORMER} 1"),
            "test": Command(f"tools/dist_test.sh {BEVFORMER} work_dirs/bevformer_tiny/latest.pth 1"),
        },
    ),
    "gaussian_splatting": GAUSSIANS._replace(
        url="https://github.com/graphdeco-inria/gaussian-splatting", commit="54c035f7834b564019656c3e3fcc3646292f727d"
    ),
    "mip_splatting": GAUSSIANS._replace(
        url="https://github.com/autonomousvision/mip-splatting",
        commit="dda02ab5ecf45d6edb8c540d9bb65c7e451345a9",
        install=f"{GAUSSIAN_IMPORTS} open3d",
    ),
    "scaffold_gs": GAUSSIANS._replace(
        url="https://github.com/city-super/Scaffold-GS",
        commit="59c833b56bbbf510f3f64d40f81721995caced66",
        install=f"{GAUSSIAN_IMPORTS} colorama einops jaxtyping laspy lpips wandb",
    ),
    "surfel_splatting": GAUSSIANS._replace(
        url="https://github.com/hbb1/2d-gaussian-splatting",
        commit="1920a2395f13a285da80982acdb13a8b9e12f1cf",
        install=f"{GAUSSIAN_IMPORTS} matplotlib mediapy open3d trimesh",
    ),
    "pointcept": Repository(
        url="https://github.com/Pointcept/Pointcept",
        commit="d74c646db6abec569d0f23e0c34e7ddfce142789",
        install="torch torchvision torch_geometric timm transformers peft scipy pandas einops addict yapf termcolor"
        " h5py tensorboardX wandb open3d opencv-python-headless",
        is_on_path=True,
        example=dict(model="spunet-v1m1"),
        commands={
            "train": Command(f"tools/train.py {POINTCEPT} enable_wandb=False"),
            "test": Command(f"tools/test.py {POINTCEPT} weight=out/model/model_last.pth"),
        },
    ),
    "point_mae": Repository(
        url="https://github.com/Pang-Yatian/Point-MAE",
        commit="7445a68068d707da6d959b66773bfef84c4e3e32",
        install="torch torchvision timm==0.4.5 easydict h5py matplotlib opencv-python-headless pyyaml scikit-learn"
        " tensorboardX termcolor tqdm",
        commands={
            "pretrain": Command("main.py --config cfgs/pretrain.yaml --exp_name first"),
            "finetune": Command(
                f"main.py --finetune_model {MODELNET} --ckpts experiments/pretrain/cfgs/first/ckpt-last.pth"
            ),
            "test": Command(
                f"main.py --test {MODELNET} --ckpts experiments/finetune_modelnet/cfgs/first/ckpt-last.pth"
            ),
        },
    ),
    "votenet": Repository(
        url="https://github.com/facebookresearch/votenet",
        commit="2f6d6d36ff98d96901182e935afe48ccee82d566",
        install="torch scipy matplotlib opencv-python-headless plyfile trimesh tensorboard",
        commands={
            "train": Command("train.py --dataset scannet --log_dir out"),
            "eval": Command(
                "eval.py --dataset scannet --checkpoint_path out/checkpoint.tar --dump_dir seen --use_3d_nms"
            ),
        },
    ),
    "cylinder3d": Repository(
        url="https://github.com/xinge008/Cylinder3D",
        commit="30a0abb2ca4c657a821a5e9a343934b0789b2365",
        install="torch numba pyyaml strictyaml tqdm",
        setup=(
            "mkdir -p model_save_dir",
            'sed "s|/data/dataset/semantic_kitti/data_semkitti/dataset|data|" config/semantickitti.yaml > kitti.yaml',
        ),
        commands={"train": Command("train_cylinder_asym.py -y kitti.yaml")},
    ),
    "fcgf": Repository(
        url="https://github.com/chrischoy/FCGF",
        commit="499813ea35f57d885cbc3458cd74fc57dae860c7",
        install="torch scipy scikit-learn matplotlib open3d tensorboardX future-fstrings easydict",
        commands={"train": Command("train.py --threed_match_dir data")},
    ),
    "openscene": Repository(
        url="https://github.com/pengsongyou/openscene",
        commit="0f369bc73d0724ae24b5e46bbada193f8ee9d193",
        install="torch",
        is_on_path=True,
        example=dict(script="my_training.py"),
        commands={"train": Command("{script}")},
    ),
    "spconv1": Repository(
        url="https://github.com/traveller59/spconv",
        commit="fad3000249d27ca918f2655ff73c41f39b0f3127",
        install="torch pytest",
        # That test compares with SparseConvNet, which the file never imports.
        commands={"test": Command("pytest test/test_conv.py -k 'not testSpCpConv3d'")},
    ),
    "spconv2": Repository(
        url="https://github.com/traveller59/spconv",
        commit="263d6b47425ef843c82f997b12d8b714013d216c",
        install="torch pytest",
        commands={"test": Command("pytest test/test_conv.py")},
    ),
    "nerfstudio": Repository(
        # It imports PyYAML and scikit-learn without requiring them, and later versions of fpsample have to be compiled.
        install="nerfstudio==1.1.5 pyyaml scikit-learn fpsample==0.3.3",
        unused="av comet-ml cryptography gdown h5py ipywidgets jupyterlab mediapy nuscenes-devkit open3d plotly"
        " pyliblzfse pymeshlab pyngrok timm triton wandb xatlas",
        example=dict(model="nerfacto", device="cuda"),
        commands={
            "train": Command(
                "ns-train {model} --data scene --vis tensorboard --timestamp first --machine.device-type {device}"
            ),
            "eval": Command("ns-eval --load-config outputs/scene/{model}/first/config.yml --output-path scores.json"),
        },
    ),
    "sdfstudio": Repository(
        url="https://github.com/autonomousvision/sdfstudio",
        commit="370902a10dbef08cb3fe4391bd3ed1e227b5c165",
        # Earlier versions of torchtyping do not import, and later ones of tyro need another typeguard than it does.
        install="torch torchvision torchmetrics torchtyping==0.1.5 tyro==0.9.1 nerfacc==0.3.5 pyyaml matplotlib"
        " scikit-image opencv-python-headless trimesh imageio pymeshlab tensorboard wandb pyzmq tornado pyngrok"
        " u-msgpack-python",
        is_on_path=True,
        commands={
            "train": Command("scripts/train.py neus-facto --data scene --vis tensorboard --timestamp first"),
            "eval": Command(
                "scripts/eval.py --load-config outputs/scene/neus-facto/first/config.yml --output-path scores.json"
            ),
        },
    ),
    "deep_sfm": Repository(
        url="https://github.com/jytime/Deep-SfM-Revisited",
        commit="ab3063e8e6cd77376c8194ecc225f601136df4b5",
        install="torch torchvision scipy matplotlib imageio path easydict pyyaml tensorboardX opencv-python-headless",
        setup=('sed "s|YOUR PATH TO KITTI OFFICIAL GT DEPTH|data/depth|" cfgs/kitti.yml > kitti.yml',),
        example=dict(planes=128),
        commands={
            "train": Command("main.py --data data --cfg kitti.yml -b 1 --nlabel {planes} --epochs 1"),
            "validate": Command(
                "main.py --data data --cfg kitti.yml -b 1 --nlabel {planes} --validate"
                " --pretrained output/kitti/checkpoint0.pth.tar"
            ),
        },
    ),
}
