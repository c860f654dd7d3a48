"""Finds the parts of CUDA, and compiles through NVRTC with the flags that `heddle build` uses."""

import ctypes
import os
import re
import shutil
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

from bench.report import BenchError
from bench.suite import ROOT


def homes() -> list[Path]:
    """The places that Heddle itself searches, in its order."""
    if only := os.environ.get("HEDDLE_CUDA_HOME"):
        return [Path(only)]
    found = [Path(os.environ[name]) for name in ["CUDA_HOME", "CUDA_PATH"] if os.environ.get(name)]
    if nvcc := shutil.which("nvcc"):
        found.append(Path(nvcc).resolve().parents[1])
    return [*found, Path("/usr/local/cuda"), ROOT / ".tools" / "cuda"]


def find(*patterns: str) -> Path | None:
    """The first match in a toolkit, or in a folder of NVIDIA's Python packages."""
    layouts = ["", "targets/*/", "nvidia/*/"]
    for home in homes():
        for pattern in [layout + pattern for layout in layouts for pattern in patterns]:
            if matches := sorted(home.glob(pattern)):
                return matches[0]
    return None


def find_library(name: str) -> Path | None:
    return find(f"lib64/lib{name}.so.*", f"lib/lib{name}.so.*")


def load_library(name: str) -> ctypes.CDLL:
    """From a toolkit, else by the loader's own path."""
    reasons = []
    path = find_library(name)
    for candidate in [str(path)] if path else [f"lib{name}.so{version}" for version in [".13", ".12", ""]]:
        try:
            return ctypes.CDLL(candidate)
        except OSError as error:
            reasons.append(str(error))
    raise BenchError(f"cannot load lib{name}; set CUDA_HOME to a toolkit that has it ({reasons[0]})")


@dataclass(frozen=True)
class Cubin:
    image: bytes
    registers: int
    local_bytes: int
    """A thread's stack frame: spilled registers, and arrays that could not be kept in registers."""


class Nvrtc:
    def __init__(self) -> None:
        # NVRTC opens this one by name, which the loader finds only if it is loaded already or on its path.
        builtins = find_library("nvrtc-builtins")
        self.builtins = ctypes.CDLL(str(builtins)) if builtins else None
        self.library = load_library("nvrtc")
        headers = [find("include/cuda_fp16.h"), find("include/cccl/cuda", "include/cuda")]
        self.includes = [f"--include-path={header.parent}" for header in headers if header]

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise BenchError(f"{name} failed with status {status}")

    def version(self) -> str:
        major, minor = c_int(), c_int()
        self.call("nvrtcVersion", byref(major), byref(minor))
        return f"{major.value}.{minor.value}"

    def fetch(self, program: c_void_p, what: str) -> bytes:
        size = c_size_t()
        self.call(f"nvrtcGet{what}Size", program, byref(size))
        content = ctypes.create_string_buffer(size.value)
        self.call(f"nvrtcGet{what}", program, content)
        return content.raw

    def compile(self, source: Path, arch: str) -> Cubin:
        flags = [f"--gpu-architecture={arch}", "--std=c++17", "--ptxas-options=-v", *self.includes]
        if tuple(map(int, self.version().split("."))) >= (12, 9):
            flags.append("--no-cache")  # A cubin from the cache would come without its report.
        options = (c_char_p * len(flags))(*map(os.fsencode, flags))
        program = c_void_p()
        self.call("nvrtcCreateProgram", byref(program), source.read_bytes(), os.fsencode(source.name), 0, None, None)
        try:
            status = self.library.nvrtcCompileProgram(program, len(flags), options)
            log = self.fetch(program, "ProgramLog").decode(errors="replace")
            if status != 0:
                raise BenchError(f"NVRTC cannot compile {source}:\n{log[-3000:]}")
            image = self.fetch(program, "CUBIN")
        finally:
            self.call("nvrtcDestroyProgram", byref(program))

        def largest(pattern: str) -> int:
            if not (figures := re.findall(pattern, log)):
                raise BenchError(f"NVRTC's report on {source} lacks '{pattern}':\n{log}")
            return max(map(int, figures))

        return Cubin(image, largest(r"Used (\d+) registers"), largest(r"(\d+) bytes stack frame"))
