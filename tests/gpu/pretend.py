"""A pretend CUDA device. Its tensors live on the CPU, but say that they do not, and fail wherever CUDA's would."""

from collections import Counter
from contextlib import contextmanager
from unittest import mock

import torch
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda", 0)
_TO_HOST = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "cpu"}
# Their results' shapes, or their checks for errors, make the host wait too.
_WAITING = {"nonzero", "unique", "bincount", "masked_select"} | {
    f"linalg_{name}" for name in ("cholesky", "inv", "solve", "svd", "svdvals", "eigh", "eigvalsh", "lstsq")
}
# These take only a shape, or are meant to cross from one device to another.
_MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "backward", "grad"}
# Even a CPU tensor of no dimensions is refused by these.
_STRICT = {"stack", "cat"}


def _holder(tensor):
    """What carries the mark. It is the storage where there is one, which views and `vmap`'s wrappers share."""
    with torch._C.DisableTorchFunction():
        while _functorch.is_functorch_wrapped_tensor(tensor):
            tensor = _functorch.get_unwrapped(tensor)
        return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def on_gpu(tensor):
    return getattr(_holder(tensor), "is_on_gpu", False)


def _tensors(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _marked(result):
    for tensor in _tensors(result):
        _holder(tensor).is_on_gpu = True
    return result


def _is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value.startswith(("cpu", "cuda")))


class PretendCuda(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0
        # By the name of the call.
        self.waits = Counter()

    def __torch_function__(self, function, types, arguments=(), settings=None):
        settings = dict(settings or {})
        name = getattr(function, "__name__", "")
        if name == "__get__":
            return self._attribute(function, arguments[0])
        tensors = _tensors(arguments, settings)
        is_there = any(map(on_gpu, tensors))
        if name in ("to", "cpu") or _is_device(settings.get("device")):
            return self._placed(function, name, arguments, settings)
        if not is_there:
            return function(*arguments, **settings)

        self.operations += 1
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        self._refuse_cpu_generator(settings)
        self._refuse_mixing(name, arguments, tensors)
        has_mask = name == "__getitem__" and any(at.dtype == torch.bool for at in _tensors(arguments[1]))
        if name in _TO_HOST or name in _WAITING or has_mask:
            self.waits[name] += 1
        result = function(*arguments, **settings)
        if name == "new_tensor":
            result = result.clone()
        return _marked(result) if name != "copy_" else result

    def _attribute(self, getter, tensor):
        name = getattr(getter.__self__, "__name__", "")
        if not on_gpu(tensor):
            return getter(tensor)
        claimed = {"device": GPU, "is_cuda": True, "is_cpu": False}
        return claimed[name] if name in claimed else _marked(getter(tensor))

    def _placed(self, function, name, arguments, settings):
        """A call that may name a device, by itself or by a tensor that is on it."""
        source = arguments[0] if arguments and isinstance(arguments[0], torch.Tensor) else None
        was_there = source is not None and on_gpu(source)
        wanted = was_there and name != "cpu"
        for value in (*(arguments[1:] if name == "to" else ()), settings.get("device")):
            if _is_device(value):
                wanted = torch.device(value).type == "cuda"
            elif isinstance(value, torch.Tensor):
                wanted = on_gpu(value)
        if wanted:
            self._refuse_cpu_generator(settings)
        if was_there and not wanted:
            self.waits["cpu"] += 1
        if "device" in settings:
            settings["device"] = "cpu"
        if name == "to":
            arguments = ["cpu" if _is_device(value) else value for value in arguments]
        result = function(*arguments, **settings)
        if wanted != was_there:
            result = result.clone()
        return _marked(result) if wanted else result

    @staticmethod
    def _refuse_cpu_generator(settings):
        if settings.get("generator") is not None:
            raise AssertionError("Expected a 'cuda' device type for generator but found 'cpu'")

    @staticmethod
    def _refuse_mixing(name, arguments, tensors):
        """Not by CUDA's RuntimeError, from which the product would quietly recover on the CPU."""
        if name in _MAY_MIX:
            return
        if name in ("__getitem__", "__setitem__"):
            # Indices may come from the host, and a plain slice is filled by a copy.
            has_index_arrays = bool(_tensors(arguments[1]))
            tensors = _tensors(arguments[0], arguments[2:] if has_index_arrays else ())
            if name == "__setitem__" and not has_index_arrays:
                return
        if any(not on_gpu(tensor) and (tensor.dim() or name in _STRICT) for tensor in tensors):
            raise AssertionError(f"Expected all tensors to be on the same device, in {name}")


@contextmanager
def pretend_cuda():
    """Only the product is told that there is one, so that torch's own code does not go looking for it."""
    from itemlake.measure.core import devices

    with mock.patch.object(devices, "has_cuda", lambda: True), PretendCuda() as device:
        yield device
