"""That data goes one way through the folders, and that the analysis reaches nothing outside itself."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Where each library's headers may be included.
LIBRARIES = {
    "isl/": ("analysis/arith/exact.cpp",),
    "tree_sitter/": ("analysis/script/syntax/",),
    "utf8proc.h": ("analysis/script/syntax/names.cpp",),
    "nlohmann/": ("server/", "codegen/"),
    "spdlog/": ("server/",),
    "toml++/": ("server/",),
}

# Files, processes, the network, the environment and the clock, as the linker names them.
OUTSIDE = re.compile(
    r"(f?open(at)?(64)?|creat|f?read|f?write|unlink|remove|rename|mkdir|[fl]?stat(64)?|opendir|f?printf|f?puts"
    r"|system|popen|v?fork|exec[lv]p?e?|posix_spawnp?|dlopen|socket|connect|getaddrinfo|syscall"
    r"|getenv|getcwd|time|clock|clock_gettime|gettimeofday|s?rand(om)?)$"
    r"|std::(cin|cout|cerr|random_device|chrono::|basic_[io]?fstream|basic_filebuf)"
    r"|std::filesystem::(status|current_path|absolute|canonical|weakly_canonical|remove|create_|.*directory_iterator)"
    r"|llvm::(sys::(fs::|Process::|Execute)|raw_fd_ostream|MemoryBuffer::get(File|STDIN)|outs|errs)"
)


def read_layers():
    """For each layer's name, its folder and the layers that it may include from."""
    layers = {"grammar": ("grammar/", {"grammar/"})}
    rows = re.findall(r"heddle_layer\((\w+)\s+(\S+)\s+USES (.*)\)", (ROOT / "CMakeLists.txt").read_text())
    for name, folder, uses in rows:
        below = [layers[used][1] for used in re.findall(r"heddle_(\w+)", uses)]
        layers[name] = (folder + "/", {folder + "/"}.union(*below))
    del layers["grammar"]
    return layers


def includes():
    for top in ("analysis", "codegen", "server"):
        for path in sorted([*(ROOT / top).rglob("*.h"), *(ROOT / top).rglob("*.cpp")]):
            for bracket, header in re.findall(r'^#include (["<])(.*)[">]', path.read_text(), re.MULTILINE):
                yield str(path.relative_to(ROOT)), bracket, header


class Layout(unittest.TestCase):
    def test_a_layer_includes_only_from_those_that_it_uses(self):
        layers = read_layers().values()
        seen = 0
        for path, bracket, header in includes():
            (allowed,) = (allowed for folder, allowed in layers if path.startswith(folder))
            if bracket == '"' and (ROOT / header).exists():
                seen += 1
                self.assertTrue(header.startswith(tuple(allowed)), f"{path} includes {header}")
            else:
                self.assertFalse(((ROOT / path).parent / header).exists(), f"{path}: name {header} from the root")
        self.assertGreater(seen, 1000)

    def test_the_layers_that_must_not_meet(self):
        layers = read_layers()
        for name, strangers in {
            "python": ["ir"],
            "schedule": ["syntax", "lower"],
            "te": ["syntax", "schedule"],
            "lower": ["schedule", "te", "proof"],
            "tvm": ["lower"],
            "codegen": ["syntax"],
        }.items():
            for stranger in strangers:
                self.assertNotIn(layers[stranger][0], layers[name][1], name)

    def test_libraries_stay_behind_their_layer(self):
        for path, _, header in includes():
            for library, homes in LIBRARIES.items():
                self.assertTrue(path.startswith(homes) or not header.startswith(library), f"{path} includes {header}")

    def test_the_analysis_does_no_io(self):
        build = Path(os.environ["HEDDLE"]).parents[1]
        for name, (folder, _) in read_layers().items():
            command = ["nm", "--undefined-only", "--demangle", "--just-symbols", build / f"libheddle_{name}.a"]
            symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
            outside = sorted({symbol for symbol in symbols if OUTSIDE.match(symbol)})
            self.assertEqual(bool(outside), not folder.startswith("analysis/"), f"{name}: {outside}")
