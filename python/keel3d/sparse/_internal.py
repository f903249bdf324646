"""What the drop-ins may use beyond the public names."""

from ._conv import Epilogue, checked_conv, fused_conv, input_rows
from ._coordinates import rows_at, without_repeats
from ._maps import reuse_check
from ._max_pool import PoolRule, max_pool_by_rule
from ._to_dense import check_row_per_site, find_duplicates

__all__ = [
    "Epilogue",
    "PoolRule",
    "check_row_per_site",
    "checked_conv",
    "find_duplicates",
    "fused_conv",
    "input_rows",
    "max_pool_by_rule",
    "reuse_check",
    "rows_at",
    "without_repeats",
]
