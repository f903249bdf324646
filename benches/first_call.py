"""SECOND's first forward pass, in which the driver compiles the kernels. Usage: first_call.py [float16|float32]"""

import os
import sys
import tempfile
import time

with tempfile.TemporaryDirectory() as empty_cache:
    os.environ["CUDA_CACHE_PATH"] = empty_cache
    import spconv.pytorch as sp
    import torch
    from sparse_conv import backbone, kitti

    dtype = getattr(torch, sys.argv[1] if sys.argv[1:] else "float32")
    indices, shape, batch = kitti(1)
    net, features = backbone().eval().to(dtype), torch.randn(len(indices), 4).to(indices.device, dtype)
    start = time.perf_counter()
    with torch.no_grad():
        net(sp.SparseConvTensor(features, indices, shape, batch)).features.cpu()
    print(f"first forward pass in {dtype}: {time.perf_counter() - start:.2f} s")
