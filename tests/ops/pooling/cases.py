from contract.case import Case
from keel3d import pooling

from ops.pooling.reference import dense_pool, dense_splat

SHAPE = (5, 4, 2)


def grid(draw, *sizes):
    """Some cells are outside it."""
    return dict(cells=draw.integers(*sizes, 3, low=[-1, 0, 0], high=[6, 4, 3]), shape=SHAPE)


def images(draw, width, depths=4, height=5, channels=6):
    return dict(depth=draw.floats(2, 1, depths, height, width), context=draw.normal(2, 1, channels, height, width))


def slow_images(draw):
    sizes = dict(depths=4000, height=16, width=32)
    return dict(images(draw, channels=16_000, **sizes), **grid(draw, 2, 1, *sizes.values()))


OF_POOL = dict(reference=dense_pool, gradients=("features",), second_derivatives=True)
OF_LIFT_SPLAT = dict(reference=dense_splat, gradients=("depth", "context"), second_derivatives=True, slow=slow_images)

CASES = [
    Case(
        pooling.pool,
        lambda draw: dict(features=draw.normal(2, 4, draw.rows, 6), **grid(draw, 2, 4, draw.rows)),
        **OF_POOL,
    ),
    Case(
        pooling.lift_splat,
        lambda draw: dict(images(draw, draw.rows // 8), **grid(draw, 2, 1, 4, 5, draw.rows // 8)),
        **OF_LIFT_SPLAT,
    ),
    Case(
        pooling.Plan,
        lambda draw: dict(features=draw.normal(2, 4, draw.rows, 6)),
        settings=lambda draw: grid(draw, 2, 4, draw.rows),
        method="pool",
        **OF_POOL,
    ),
    Case(
        pooling.Plan,
        lambda draw: images(draw, draw.rows // 8),
        settings=lambda draw: grid(draw, 2, 1, 4, 5, draw.rows // 8),
        method="lift_splat",
        **OF_LIFT_SPLAT,
    ),
]
