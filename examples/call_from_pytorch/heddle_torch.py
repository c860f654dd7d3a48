"""Calls any kernel of `heddle build` on PyTorch's tensors, as its manifest says. It needs no compiler."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import math
import operator
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

INT32_MAX = 2**31 - 1
LAUNCH_LIMITS = (INT32_MAX, 65535, 65535, 1024, 1024, 64)  # Of the grid, then of the block.
THREAD_LIMIT = 1024
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floor_div": operator.floordiv,
    "floor_mod": operator.mod,
    "div": lambda a, b: -(-a // b) if (a < 0) != (b < 0) else a // b,
    "mod": lambda a, b: a - b * OPERATORS["div"](a, b),
    "min": min,
    "max": max,
}
# As the struct module spells them.
FORMATS = {"bool": "?", "float16": "e", "float32": "f", "float64": "d"}
FORMATS |= {"int8": "b", "int16": "h", "int32": "i", "int64": "q"}
FORMATS |= {"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"}


def evaluate(formula: Any, values: dict[str, Any]) -> int:
    if isinstance(formula, list):
        return OPERATORS[formula[0]](evaluate(formula[1], values), evaluate(formula[2], values))
    return int(values[formula] if isinstance(formula, str) else formula)


def pack(value: Any, dtype: str) -> bytes:
    if dtype == "bfloat16":
        (bits,) = struct.unpack("=I", struct.pack("=f", value))
        return struct.pack("=H", (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return struct.pack("=" + FORMATS[dtype], value)


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: Any) -> None:
    """Calls the CUDA driver. A Python integer is passed as a C int, so a handle must be a c_void_p."""
    if result := getattr(driver(), name)(*arguments):
        message = ctypes.c_char_p()
        driver().cuGetErrorString(result, ctypes.byref(message))
        raise RuntimeError(f"{name} failed with {result}: {(message.value or b'unknown').decode()}")


@functools.cache
def primary_context(index: int) -> ctypes.c_void_p:
    """The context that PyTorch uses too. It is held for the rest of the process."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), index)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@contextlib.contextmanager
def on_device(index: int) -> Iterator[None]:
    call("cuCtxPushCurrent_v2", primary_context(index))
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


class Kernel:
    """A built function. Call it with its tensors and scalars in order; autograd does not see the call.

    A size is read from a tensor that has it as a whole extent, stride or offset. Any other is given by keyword.
    """

    def __init__(self, manifest: str | Path) -> None:
        self.folder = Path(manifest).parent
        self.manifest = json.loads(Path(manifest).read_text(encoding="utf-8"))
        if self.manifest["version"] != 1 or not self.manifest["targets"]:
            raise ValueError(f"{manifest} is not a manifest of version 1 with compiled kernels")
        self.functions: dict[int, list[ctypes.c_void_p]] = {}  # By device. They stay loaded.

    def __call__(self, *arguments: Any, **sizes: int) -> None:
        values = self.bind(arguments, sizes)
        buffers = [each for each in self.manifest["arguments"] if each["kind"] == "buffer"]
        device = values[buffers[0]["id"]].device
        for buffer in buffers:
            check_tensor(buffer, values, device)
        if any(values[each["id"]] < 1 for each in self.manifest["arguments"] if each["kind"] == "size"):
            if any(values[buffer["id"]].numel() for buffer in buffers if "write" in buffer["access"]):
                raise ValueError("a size is below 1, although there is output to write")
            return
        if any(evaluate(limit, values) > INT32_MAX for limit in self.manifest["int32_limits"]):
            raise ValueError("at these sizes an index would not fit in an int32")
        shapes = [launch_shape(kernel, values) for kernel in self.manifest["kernels"]]

        # PyTorch aligns what it allocates to 512 bytes, and reuses it only for later work on the same stream.
        for buffer in self.manifest["workspace"]["buffers"]:
            size = max(evaluate(buffer["bytes"], values), 0)
            values[buffer["id"]] = torch.empty(size, dtype=torch.uint8, device=device)
        words = {each["id"]: word_of(each, values) for each in self.manifest["arguments"]}
        words |= {each["id"]: word_of(each, values) for each in self.manifest["workspace"]["buffers"]}
        stream = ctypes.c_void_p(torch.cuda.current_stream(device).cuda_stream)
        with on_device(device.index):
            for kernel, function, shape in zip(self.manifest["kernels"], self.load(device.index), shapes, strict=True):
                if min(shape) < 1:
                    continue
                if shared_bytes := min(evaluate(kernel["dynamic_shared_bytes"], values), INT32_MAX):
                    call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
                addresses = [ctypes.addressof(words[name]) for name in kernel["parameters"]]
                parameters = (ctypes.c_void_p * len(addresses))(*addresses)
                call("cuLaunchKernel", function, *shape, shared_bytes, stream, parameters, None)

    def bind(self, arguments: tuple[Any, ...], sizes: dict[str, int]) -> dict[str, Any]:
        """Each argument's value, by its id."""
        expected = self.manifest["arguments"]
        values = {each["id"]: value for each, value in zip(expected, arguments, strict=False)}
        rest = {each["name"]: each["id"] for each in expected[len(arguments) :] if each["kind"] != "buffer"}
        if len(arguments) + len(rest) != len(expected) or sizes.keys() - rest.keys():
            raise TypeError(f"{self.manifest['name']} takes {', '.join(each['name'] for each in expected)}")
        values |= {rest[name]: value for name, value in sizes.items()}
        for buffer in (each for each in expected if each["kind"] == "buffer"):
            tensor = values[buffer["id"]]
            if not isinstance(tensor, torch.Tensor) or tensor.dim() != len(buffer["shape"]):
                raise TypeError(f"{buffer['name']} must be a tensor of rank {len(buffer['shape'])}")
            for formula, value in layout_of(buffer, tensor):
                if isinstance(formula, str):
                    values.setdefault(formula, value)
        if missing := [name for name, key in rest.items() if key not in values]:
            raise TypeError(f"{self.manifest['name']} needs a value for {', '.join(missing)}")
        return values

    def load(self, index: int) -> list[ctypes.c_void_p]:
        if index not in self.functions:
            module = self.load_module()
            functions = [ctypes.c_void_p() for _ in self.manifest["kernels"]]
            for function, kernel in zip(functions, self.manifest["kernels"], strict=True):
                call("cuModuleGetFunction", ctypes.byref(function), module, kernel["symbol"].encode())
            self.functions[index] = functions
        return self.functions[index]

    def load_module(self) -> ctypes.c_void_p:
        """The driver refuses what its device cannot run. A cubin is better than PTX, and so is a later architecture."""
        targets = sorted(self.manifest["targets"], key=lambda target: -int(target["arch"][3:].rstrip("af")))
        module, failure = ctypes.c_void_p(), None
        for name in [target[kind] for kind in ("cubin", "ptx") for target in targets]:
            try:
                call("cuModuleLoadData", ctypes.byref(module), (self.folder / name).read_bytes())
            except RuntimeError as error:
                failure = error
            else:
                return module
        raise RuntimeError(f"no build of {self.manifest['name']} runs on this GPU; add its --arch") from failure


def layout_of(buffer: dict[str, Any], tensor: torch.Tensor) -> list[tuple[Any, int]]:
    """Each formula of a buffer's layout, with the value that the tensor has for it."""
    pairs = list(zip(buffer["shape"], tensor.shape, strict=True))
    if "strides" in buffer:
        pairs += zip(buffer["strides"], tensor.stride(), strict=True)
    return [*pairs, (buffer.get("offset", 0), 0)]


def check_tensor(buffer: dict[str, Any], values: dict[str, Any], device: torch.device) -> None:
    name, tensor = buffer["name"], values[buffer["id"]]
    if not tensor.is_cuda or tensor.device != device:
        raise ValueError(f"{name} is on {tensor.device}, and all tensors must be on one GPU")
    if str(tensor.dtype) != f"torch.{buffer['dtype']}":
        raise TypeError(f"{name} must be of {buffer['dtype']}, not of {tensor.dtype}")
    if any(evaluate(formula, values) != value for formula, value in layout_of(buffer, tensor)):
        keys = [key for key in ("shape", "strides") if key in buffer]
        wanted = {key: [evaluate(each, values) for each in buffer[key]] for key in keys}
        raise ValueError(f"{name} must have {wanted} and no offset, but its shape is {list(tensor.shape)}")
    if "strides" not in buffer and not tensor.is_contiguous():
        raise ValueError(f"{name} must be contiguous")
    if tensor.data_ptr() % buffer["alignment"]:
        raise ValueError(f"{name} must be aligned to {buffer['alignment']} bytes")


def launch_shape(kernel: dict[str, Any], values: dict[str, Any]) -> list[int]:
    shape = [evaluate(extent, values) for extent in kernel["grid"] + kernel["block"]]
    if any(map(operator.gt, shape, LAUNCH_LIMITS)) or math.prod(shape[3:]) > THREAD_LIMIT:
        raise ValueError(f"{kernel['symbol']} would need a grid of {shape[:3]} and a block of {shape[3:]}")
    return shape


def word_of(argument: dict[str, Any], values: dict[str, Any]) -> ctypes.Array[ctypes.c_char]:
    """An argument as a kernel takes it."""
    value = values[argument["id"]]
    packed = pack(value.data_ptr(), "uint64") if argument["kind"] == "buffer" else pack(value, argument["dtype"])
    return ctypes.create_string_buffer(packed, 8)
