"""The compiled kernels. Their sources are in _ext/, at the top of the repository."""

from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
