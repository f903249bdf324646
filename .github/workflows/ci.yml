# Runs .ci/run, with the real scans from the repositories that publish them.
name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      # A new release of clippy brings new warnings, which fail the run.
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - name: Fetch the scans
        run: |
          mkdir "$RUNNER_TEMP/scans" && cd "$RUNNER_TEMP/scans"
          get() { curl --fail --silent --show-error --retry 3 --output "$1" "https://raw.githubusercontent.com/$2"; }
          demo=open-mmlab/mmdetection3d/fe25f7a51d36e3702f961e198894580d83c4387b/demo/data
          get kitti_000008.bin "$demo/kitti/000008.bin"
          get nuscenes_lidar_top.bin "$demo/nuscenes/n015-2018-07-24-11-22-45%2B0800__LIDAR_TOP__1532402927647951.pcd.bin"
          get scannet_0000_00.bin "$demo/scannet/scene0000_00.bin"
          get waymo.npz traveller59/spconv/263d6b47425ef843c82f997b12d8b714013d216c/test/data/benchmark-pc.npz
      - run: .ci/run
        env:
          KEEL3D_SCANS: ${{ runner.temp }}/scans
