"""Turns the drop-ins on in a Python started under keel3d, then gives way to the user's own sitecustomize.

Any Python that the program starts runs this, so it keeps to syntax that all of them accept.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]

if sys.version_info >= (3, 8):  # noqa: UP036
    from importlib.machinery import SourceFileLoader

    _hook = type(sys)("_keel3d_hook")
    _hook.__file__ = os.path.join(os.path.dirname(_folder), "_hook.py")
    SourceFileLoader(_hook.__name__, _hook.__file__).exec_module(_hook)
    _hook.activate_inherited()

_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as _error:
    sys.modules[__name__] = _this
    if getattr(_error, "name", __name__) != __name__:
        raise
