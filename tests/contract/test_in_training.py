"""Every op inside real training code. Each test compares with the same job run plainly."""

import functools
import gc
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from helpers import assert_close, output_of, two_processes, variables_for
from torch.utils.checkpoint import checkpoint

from contract.catalogue import IN_TRAINING, each, each_family
from contract.job import Job, assert_same, is_float, loss_of

EVERY_CASE = each(IN_TRAINING)
WITH_GRADIENTS = each(IN_TRAINING, lambda case: case.gradients)


def learning(case, device):
    return Job(case, device).learning()


@EVERY_CASE
def test_several_threads(device, case):
    # Each has its own leaves: torch 2.16 can deadlock when two threads first use one, with or without keel3d.
    copies = [learning(case, device) for _ in range(8)]
    wanted = learning(case, device).step()
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(Job.step, copies):
            assert_same(got, wanted, case.tolerance)


@EVERY_CASE
def test_side_streams(gpu, case):
    wanted, side = learning(case, gpu).step(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        job = learning(case, gpu)
        inputs = [*job.tensors.values(), *job.parameters]
        values = [x.detach().clone() for x in inputs]
        for x in inputs:
            x.data.zero_()
        # Work on any other stream would run too early, and read the zeros.
        torch.cuda._sleep(50_000_000)
        for x, value in zip(inputs, values):
            x.data.copy_(value)
        got = job.step()
    side.synchronize()
    assert_same(got, wanted, case.tolerance)


def autocast(device):
    if device == "cpu" and not hasattr(getattr(torch, "amp", None), "GradScaler"):
        pytest.skip("needs torch 2.3")
    return torch.cuda.amp.autocast() if device == "cuda" else torch.autocast("cpu", torch.float16)


@each(IN_TRAINING, lambda case: not case.gradients)
def test_autocast_leaves_geometry_alone(device, case):
    job = Job(case, device)
    with autocast(device):
        result = job.result()
    assert_same(job.read(result), job.run(), case.tolerance)


@WITH_GRADIENTS
def test_autocast_with_a_scaler(device, case):
    autocast(device)
    job = learning(case, device)
    wanted = job.step()[-len(job.leaves) :]
    optimiser = torch.optim.SGD(job.leaves, lr=0)
    scaler = torch.cuda.amp.GradScaler(2.0**40) if device == "cuda" else torch.amp.GradScaler("cpu", 2.0**40)
    for _ in range(50):
        optimiser.zero_grad()
        scale = scaler.get_scale()
        with autocast(device):
            loss = loss_of(job.run())
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        if scaler.get_scale() == scale:
            break
    assert_same([leaf.grad for leaf in job.leaves], wanted, 3e-2)


@WITH_GRADIENTS
@pytest.mark.parametrize("options", [{"use_reentrant": False}, {"use_reentrant": True}], ids=str)
def test_gradient_checkpointing(device, case, options):
    if "use_reentrant" not in checkpoint.__doc__:
        options = {}
    job = learning(case, device)
    wanted, function = job.step()[-len(job.leaves) :], job.as_function()
    outputs = checkpoint(lambda *inputs: tuple(filter(is_float, function(*inputs))), *job.tensors.values(), **options)
    loss_of(outputs).backward()
    assert_same([leaf.grad for leaf in job.leaves], wanted, case.tolerance)


@EVERY_CASE
def test_inference_mode(device, case):
    wanted = learning(case, device).run()
    with torch.inference_mode():
        assert_same(Job(case, device).run(), wanted, case.tolerance)


@functools.lru_cache(maxsize=None)
def on_cpu(index):
    """A forked child inherits these. It could not make tinycudann's modules, which are born on the GPU."""
    return Job(IN_TRAINING[index], "cpu")


class Outputs(torch.utils.data.Dataset):
    def __len__(self):
        return len(IN_TRAINING)

    def __getitem__(self, index):
        return [out.detach() for out in on_cpu(index).run()]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_data_loader_workers(monkeypatch, method):
    monkeypatch.setenv("KEEL3D_NUM_THREADS", "3")
    wanted = [Outputs()[index] for index in range(len(Outputs()))]
    loader = torch.utils.data.DataLoader(Outputs(), None, num_workers=1, multiprocessing_context=method, timeout=120)
    for got, outputs, case in zip(loader, wanted, IN_TRAINING):
        assert_same(got, outputs, case.tolerance)


@pytest.mark.large
@pytest.mark.skipif(sys.platform != "linux", reason="needs gloo's defaults")
def test_distributed_data_parallel(device, tmp_path):
    launcher = ["torchrun"] if (Path(sys.executable).parent / "torchrun").exists() else ["-m", "torch.distributed.run"]
    script = Path(__file__).with_name("train_in_parallel.py")
    output_of("-m", "keel3d", "run", *launcher, *two_processes(), script, device, tmp_path, **variables_for(device))
    for rank in range(2):
        for got, wanted in zip(*torch.load(tmp_path / f"{rank}.pt")):
            assert_close(got, wanted, 2e-3)


@pytest.mark.skipif(not hasattr(torch.cuda, "is_current_stream_capturing"), reason="needs torch 1.12")
@each(IN_TRAINING, lambda case: case.fixed_shape)
def test_cuda_graphs(gpu, case):
    job, graph, side = learning(case, gpu), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        job.step()
    if len(set(job.inputs.get("counts", []))) > 1:
        with pytest.raises(ValueError, match="under CUDA graph capture"), torch.cuda.graph(graph, stream=side):
            job.step()
        return
    with torch.cuda.graph(graph, stream=side):
        got = job.step()
    for x, value in zip(job.tensors.values(), Job(case, gpu, seed=1).tensors.values()):
        x.data.copy_(value)
    graph.replay()
    assert_same(got, job.step(), case.tolerance)


@pytest.mark.large
@EVERY_CASE
def test_running_out_of_gpu_memory_raises_torchs_error(gpu, case):
    job = learning(case, gpu)
    wanted, hoard = job.step(), []
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(
        torch.cuda.memory_reserved() / torch.cuda.get_device_properties(0).total_memory
    )
    # Earlier tests' garbage would free memory, if it were collected now.
    gc.disable()
    try:
        for size in (2**20, 2**14, 1):
            with pytest.raises(RuntimeError, match="out of memory"):
                while True:
                    hoard.append(torch.empty(size, dtype=torch.uint8, device=gpu))
        with pytest.raises(RuntimeError, match="out of memory"):
            job.run()
    finally:
        gc.enable()
        hoard.clear()
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert_same(job.step(), wanted, case.tolerance)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.large
@each_family(IN_TRAINING)
def test_steps_leak_nothing(device, cases):
    """KEEL3D_LEAK_STEPS asks for a longer run."""
    jobs = [learning(case, device) for case in cases]

    def used_after(steps):
        for job in jobs * steps:
            job.step()
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return resident, sys.getallocatedblocks(), torch.cuda.memory_allocated() if device == "cuda" else 0

    before, after = used_after(50), used_after(int(os.environ.get("KEEL3D_LEAK_STEPS", 300)))
    assert after[0] - before[0] < 4e6 and after[1] - before[1] < 150 and after[2] <= before[2]
