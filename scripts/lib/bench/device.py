"""The first GPU through the driver API, and cuBLAS. Every call is checked, and all work goes to the null stream."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from itertools import pairwise
from typing import Any

from bench.report import BenchError
from bench.toolkit import load_library

# The names without _v2 are those of an older interface, with 32-bit pointers and sizes.
SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorName": [c_int, c_void_p],
    "cuDeviceGet": [c_void_p, c_int],
    "cuDeviceGetName": [c_void_p, c_int, c_int],
    "cuDeviceGetAttribute": [c_void_p, c_int, c_int],
    "cuDevicePrimaryCtxRetain": [c_void_p, c_int],
    "cuDevicePrimaryCtxRelease_v2": [c_int],
    "cuCtxSetCurrent": [c_void_p],
    "cuCtxSynchronize": [],
    "cuModuleLoadData": [c_void_p, c_void_p],
    "cuModuleUnload": [c_void_p],
    "cuModuleGetFunction": [c_void_p, c_void_p, c_char_p],
    "cuFuncSetAttribute": [c_void_p, c_int, c_int],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p],
    "cuMemAlloc_v2": [c_void_p, c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemsetD8_v2": [c_uint64, c_ubyte, c_size_t],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
    "cuMemcpyDtoDAsync_v2": [c_uint64, c_uint64, c_size_t, c_void_p],
    "cuEventCreate": [c_void_p, c_uint],
    "cuEventRecord": [c_void_p, c_void_p],
    "cuEventElapsedTime": [c_void_p, c_void_p, c_void_p],
    "cuEventDestroy_v2": [c_void_p],
}
L2_CACHE_SIZE, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 38, 75, 76  # CUdevice_attribute
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # CUfunction_attribute

DATA_TYPES = {"float32": 0, "float16": 2}  # cudaDataType
COMPUTE_32F = 68  # cublasComputeType_t. With float32 operands it does not take the tensor cores.
GEMM_DEFAULT = -1  # cublasGemmAlgo_t


class Device:
    def __init__(self) -> None:
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise BenchError(f"there is no CUDA driver here ({error})") from error
        for name, parameters in SIGNATURES.items():
            getattr(self.driver, name).argtypes = parameters
        self.cleanups = ExitStack()
        self.call("cuInit", 0)
        self.number = self.get(c_int, "cuDeviceGet", 0)
        name_text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name_text, len(name_text), self.number)
        self.name = name_text.value.decode()
        self.arch = f"sm_{self.attribute(COMPUTE_CAPABILITY_MAJOR)}{self.attribute(COMPUTE_CAPABILITY_MINOR)}"
        self.cache_bytes = self.attribute(L2_CACHE_SIZE)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            text = c_char_p()
            self.driver.cuGetErrorName(status, byref(text))
            raise BenchError(f"{name} failed with {text.value.decode() if text.value else status}")

    def get(self, kind: Any, name: str, *arguments: object) -> Any:
        """What a call leaves in its first parameter."""
        result = kind()
        self.call(name, byref(result), *arguments)
        return result.value

    def attribute(self, which: int) -> int:
        return int(self.get(c_int, "cuDeviceGetAttribute", which, self.number))

    def release_later(self, name: str, handle: int) -> int:
        """The status is ignored: after a kernel's fault each call fails, and the first failure is the one to show."""
        self.cleanups.callback(getattr(self.driver, name), handle)
        return handle

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is made inside is released at its end."""
        outer, self.cleanups = self.cleanups, ExitStack()
        try:
            with self.cleanups:
                yield
        finally:
            self.cleanups = outer

    @contextmanager
    def context(self) -> Iterator[None]:
        """A scope in which the primary context is current."""
        with self.scope():
            context = self.get(c_void_p, "cuDevicePrimaryCtxRetain", self.number)
            self.release_later("cuDevicePrimaryCtxRelease_v2", self.number)
            self.call("cuCtxSetCurrent", context)
            yield

    def allocate(self, size: int) -> int:
        return self.release_later("cuMemFree_v2", self.get(c_uint64, "cuMemAlloc_v2", size))

    def upload(self, address: int, content: bytes) -> None:
        self.call("cuMemcpyHtoD_v2", address, content, len(content))

    def download(self, address: int, size: int) -> bytearray:
        self.call("cuCtxSynchronize")
        content = bytearray(size)
        self.call("cuMemcpyDtoH_v2", (ctypes.c_char * size).from_buffer(content), address, size)
        return content

    def fill(self, address: int, byte: int, size: int) -> None:
        self.call("cuMemsetD8_v2", address, byte, size)

    def copy(self, target: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoDAsync_v2", target, source, size, None)

    def load(self, cubin: bytes) -> int:
        return self.release_later("cuModuleUnload", self.get(c_void_p, "cuModuleLoadData", cubin))

    def function(self, module: int, symbol: str, shared_bytes: int) -> int:
        function = int(self.get(c_void_p, "cuModuleGetFunction", module, symbol.encode()))
        if shared_bytes:
            self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
        return function

    def launch(self, function: int, shape: Sequence[int], shared_bytes: int, values: Sequence[Any]) -> None:
        """`shape` is the grid and then the block, and `values` are of ctypes."""
        parameters = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", function, *shape, shared_bytes, None, parameters, None)

    def time(self, step: Callable[[], None], untimed: int, timed: int) -> list[float]:
        """The seconds of each timed step. The untimed ones let the host get ahead, so the device never waits for it."""
        with self.scope():
            events = [self.get(c_void_p, "cuEventCreate", 0) for _ in range(timed + 1)]
            for event in events:
                self.release_later("cuEventDestroy_v2", event)
            for _ in range(untimed - 1):
                step()
            for event in events:
                step()
                self.call("cuEventRecord", event, None)
            self.call("cuCtxSynchronize")
            return [self.get(c_float, "cuEventElapsedTime", *pair) / 1e3 for pair in pairwise(events)]


class Cublas:
    """A handle in the current context, until the end of the device's current scope."""

    def __init__(self, device: Device) -> None:
        self.library = load_library("cublas")
        matrix: list[Any] = [c_void_p, c_int, c_int]  # Its address, its type and its leading dimension.
        factors = [c_void_p, *matrix, *matrix, c_void_p, *matrix]  # alpha, A, B, beta, C
        self.library.cublasGemmEx.argtypes = [c_void_p, c_int, c_int, c_int, c_int, c_int, *factors, c_int, c_int]
        self.handle = c_void_p()
        self.call("cublasCreate_v2", byref(self.handle))
        device.cleanups.callback(self.library.cublasDestroy_v2, self.handle)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise BenchError(f"{name} failed with status {status}")

    def gemm(self, a: int, b: int, c: int, sizes: tuple[int, int, int], dtype: str, b_is_transposed: bool) -> None:
        """C = A @ B in float32, all by rows. cuBLAS goes by columns, so it is asked for C.T = B.T @ A.T."""
        m, n, k = sizes
        self.call(
            "cublasGemmEx",
            *[self.handle, int(b_is_transposed), 0, n, m, k, byref(c_float(1))],
            *[b, DATA_TYPES[dtype], k if b_is_transposed else n],
            *[a, DATA_TYPES[dtype], k, byref(c_float(0))],
            *[c, DATA_TYPES["float32"], n, COMPUTE_32F, GEMM_DEFAULT],
        )
