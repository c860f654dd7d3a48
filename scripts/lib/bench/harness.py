"""A kernel's buffers on the GPU, and launches on them: the same for whoever made the kernel."""

import itertools
import json
import operator
import struct
from collections.abc import Callable, Mapping
from ctypes import c_int32, c_int64, c_uint64
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from bench.device import Device
from bench.references import Input
from bench.report import BenchError

PERIOD = 65521  # A prime, so that no wrong stride or tile finds the same values.
POISON = 0xFF  # Four of these are a NaN.
CACHE_MULTIPLE = 4  # A buffer is used again only after this many times the L2 cache has been gone through.
FORMATS = {"float32": "f", "float16": "e"}
SIZE_TYPES = {"int32": c_int32, "int64": c_int64}
OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "min": min,
    "max": max,
    **dict.fromkeys(["floor_div", "div"], operator.floordiv),  # No extent is negative.
    **dict.fromkeys(["floor_mod", "mod"], operator.mod),
}

Addresses = Mapping[str, int]
Contender = Callable[[Addresses], None]
"""Queues the computation on one set of buffers."""


def evaluate(formula: Any, sizes: Mapping[str, int]) -> int:
    if isinstance(formula, list):
        return OPERATORS[formula[0]](evaluate(formula[1], sizes), evaluate(formula[2], sizes))
    return sizes[formula] if isinstance(formula, str) else int(formula)


@dataclass(frozen=True)
class Built:
    cubin: bytes
    manifest: dict[str, Any]

    @staticmethod
    def read(path: Path) -> "Built":
        """What `heddle build` made for one architecture, from its manifest's path."""
        manifest = json.loads(path.read_text())
        if not manifest["targets"]:
            raise BenchError("heddle build wrote no cubin: it does not find NVRTC")
        return Built(path.with_name(manifest["targets"][0]["cubin"]).read_bytes(), manifest)


class Problem:
    """The buffers of one of Heddle's manifests: seeded inputs between -1 and 1, and one output in float32."""

    def __init__(self, device: Device, manifest: dict[str, Any], sizes: Mapping[str, int], cold: bool) -> None:
        """If `cold`, there are so many sets of buffers that launches which take turns on them find none cached."""
        self.device, self.sizes = device, sizes
        self.arguments = {argument["id"]: argument for argument in manifest["arguments"]}
        buffers = {name: argument for name, argument in self.arguments.items() if argument["kind"] == "buffer"}
        self.bytes = {name: evaluate(buffer["bytes"], sizes) for name, buffer in buffers.items()}
        self.shapes = {name: tuple(evaluate(e, sizes) for e in buffer["shape"]) for name, buffer in buffers.items()}
        written = [name for name, buffer in buffers.items() if buffer["access"] != "read"]
        if len(written) != 1 or buffers[written[0]]["dtype"] != "float32" or manifest["workspace"]["buffers"]:
            raise BenchError(f"{manifest['name']} must write one buffer, of float32, and need no workspace")
        self.output = written[0]
        self.traffic = sum(self.bytes.values())
        count = 1 + CACHE_MULTIPLE * device.cache_bytes // self.traffic if cold else 1
        self.sets = [{name: device.allocate(size) for name, size in self.bytes.items()} for _ in range(count)]
        self.turns = itertools.cycle(self.sets)
        self.inputs = {name: self.make_input(name) for name in buffers if name != self.output}

    def make_input(self, name: str) -> Input:
        random = Random(name)
        layout = f"{PERIOD}{FORMATS[self.arguments[name]['dtype']]}"
        period = struct.pack(layout, *(random.uniform(-1, 1) for _ in range(PERIOD)))
        whole, rest = divmod(self.bytes[name], len(period))
        content = period * whole + period[:rest]
        for addresses in self.sets:
            self.device.upload(addresses[name], content)
        return Input(self.shapes[name], list(struct.unpack(layout, period)))

    def contender(self, built: Built) -> Contender:
        module = self.device.load(built.cubin)
        launches = []
        for kernel in built.manifest["kernels"]:
            shared_bytes = evaluate(kernel["dynamic_shared_bytes"], self.sizes)
            shape = [evaluate(extent, self.sizes) for extent in kernel["grid"] + kernel["block"]]
            function = self.device.function(module, kernel["symbol"], shared_bytes)
            launches.append((function, shape, shared_bytes, kernel["parameters"]))
        sizes = {name: SIZE_TYPES[self.arguments[name]["dtype"]](size) for name, size in self.sizes.items()}

        def launch(addresses: Addresses) -> None:
            for function, shape, shared_bytes, parameters in launches:
                values = [sizes[name] if name in sizes else c_uint64(addresses[name]) for name in parameters]
                self.device.launch(function, shape, shared_bytes, values)

        return launch

    def result(self, contender: Contender) -> bytearray:
        """What one launch leaves in an output that was poisoned."""
        address, size = self.sets[0][self.output], self.bytes[self.output]
        self.device.fill(address, POISON, size)
        contender(self.sets[0])
        return self.device.download(address, size)

    def time(self, contender: Contender, untimed: int, timed: int) -> list[float]:
        return self.device.time(lambda: contender(next(self.turns)), untimed, timed)
