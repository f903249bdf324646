"""ResNet's blocks (He et al., 2016). Subclasses swap layers by their names: `conv1`, `norm1` and so on."""

from __future__ import annotations

from typing import Any

from torch import nn

from keel3d._runtime.hooks import is_unobserved
from keel3d._runtime.torch_versions import autocast_dtype
from keel3d.compat._dropins import _fusion
from keel3d.sparse._internal import Epilogue

from .._activations import MinkowskiReLU
from .._convolution import MinkowskiConvolution
from .._normalization import MinkowskiBatchNorm
from .._tensors import SparseTensor


def _epilogue(conv: Any, norm: Any, relu: Any) -> Epilogue | None:
    """What can be folded into the convolution. Only this package's own layers are known to do nothing else."""
    if type(conv) is not MinkowskiConvolution or conv.use_mm or type(norm) is not MinkowskiBatchNorm:
        return None
    if not (is_unobserved(conv) and is_unobserved(norm)):
        return None
    is_plain = type(relu) is MinkowskiReLU and is_unobserved(relu)
    return _fusion.epilogue_of([norm._modules.get("bn"), relu._modules.get("module") if is_plain else None])


def _can_join(conv: MinkowskiConvolution, input: Any, shortcut: Any) -> bool:
    """Whether the shortcut has the rows, shape and type of the convolution's output."""
    if not (type(input) is type(shortcut) is SparseTensor and input._has_rows_of(shortcut)):
        return False
    features, added = input._F, shortcut._F
    is_alike = added.shape[1] == conv.out_channels and added.dtype == (autocast_dtype(features) or features.dtype)
    return is_alike and max(conv.kernel_generator.kernel_stride) == 1


def _folded(conv: MinkowskiConvolution, epilogue: Epilogue, relu: Any, input: SparseTensor, shortcut: Any) -> Any:
    """The convolution, its norm, any shortcut and the ReLU, with as many of them in one kernel as can be."""
    if shortcut is not None and not _can_join(conv, input, shortcut):
        out = conv._convolve(input, None, Epilogue(epilogue.norm, False))
        out += shortcut
        return relu(out)
    if shortcut is not None:
        epilogue = Epilogue(epilogue.norm, epilogue.relu, shortcut._F)
    out = conv._convolve(input, None, epilogue)
    return out if epilogue.relu else relu(out)


class _Block(nn.Module):
    expansion: int
    # Each layer's kernel size. The first that is over 1 has the stride.
    _KERNELS: tuple[int, ...]

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        dilation: int = 1,
        downsample: nn.Module | None = None,
        bn_momentum: float = 0.1,
        dimension: int = -1,
    ) -> None:
        super().__init__()
        widths = [inplanes, *[planes] * (len(self._KERNELS) - 1), planes * self.expansion]
        for place, size in enumerate(self._KERNELS):
            window = size, stride if place == self._KERNELS.index(3) else 1, dilation if size > 1 else 1
            self.add_module(
                f"conv{place + 1}", MinkowskiConvolution(widths[place], widths[place + 1], *window, dimension=dimension)
            )
            self.add_module(f"norm{place + 1}", MinkowskiBatchNorm(widths[place + 1], momentum=bn_momentum))
        self.relu, self.downsample = MinkowskiReLU(inplace=True), downsample

    def forward(self, x: SparseTensor) -> SparseTensor:
        out, may_fuse, last, relu = x, _fusion.is_allowed(), len(self._KERNELS), self.relu
        for number in range(1, last + 1):
            conv, norm = getattr(self, f"conv{number}"), getattr(self, f"norm{number}")
            epilogue = _epilogue(conv, norm, relu) if may_fuse else None
            if epilogue is not None:
                out = _folded(conv, epilogue, relu, out, self._shortcut(x) if number == last else None)
                continue
            out = norm(conv(out))
            if number == last:
                out += self._shortcut(x)
            out = relu(out)
        return out

    def _shortcut(self, x: SparseTensor) -> Any:
        downsample = self.downsample
        return x if downsample is None else downsample(x)


class BasicBlock(_Block):
    expansion, _KERNELS = 1, (3, 3)


class Bottleneck(_Block):
    expansion, _KERNELS = 4, (1, 3, 1)
