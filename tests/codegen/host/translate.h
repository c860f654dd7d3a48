// From emitted CUDA to C++ for the host.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

namespace heddle::codegen::test {

/// The compiler also needs the project's root among its include folders.
inline constexpr std::string_view kHostFlags = "-std=c++17 -w -fwrapv -fno-strict-aliasing -ffp-contract=off";

inline constexpr std::string_view kHostIncludes =
    "#include \"tests/codegen/host/warp.h\"\n#include \"tests/codegen/host/async.h\"\n";

/// Makes each `(T*)&element` test that the element is aligned for a T.
inline std::string with_alignment_checks(std::string line) {
  for (size_t end = 0; (end = line.find("*)&", end)) != std::string::npos; end += 2) {
    const size_t begin = line.rfind('(', end) + 1;
    line.insert(end + 2, "(HeddleAligned<" + line.substr(begin, end - begin) + ">)");
  }
  return line;
}

/// The text in a namespace, which lets several programs share a translation unit. After it stands, for each kernel,
/// `extern "C" void PREFIXSYMBOL(const unsigned* shape, void** arguments)`, which is called like `heddle_launch`.
inline std::string host_kernels(const std::string& cuda, const std::string& prefix) {
  constexpr std::string_view kLinkage = "extern \"C\" ";
  std::string text = "namespace " + prefix + "kernels {\n";
  std::string launchers;
  size_t function = 0;  // Where the last device function starts.
  std::istringstream lines(cuda);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include <") || line.find("extern __shared__") != std::string::npos) continue;
    if (line.starts_with("static __device__")) function = text.size();
    if (line.starts_with("  asm")) {
      // The headers stand in for the functions that are written in PTX.
      if (text.compare(function - 2, 2, ">\n") == 0) function = text.rfind("template", function);
      text.resize(function);
      while (line != "}" && std::getline(lines, line)) continue;
      continue;
    }
    if (line.starts_with(kLinkage)) line.erase(0, kLinkage.size());
    if (line.starts_with("__global__")) {
      const size_t end = line.rfind('(');
      const size_t begin = line.rfind(' ', end) + 1;
      const std::string symbol = line.substr(begin, end - begin);
      launchers.append(kLinkage).append("void ").append(prefix).append(symbol);
      launchers.append("(const unsigned* shape, void** arguments) { heddle_launch(").append(prefix);
      launchers.append("kernels::").append(symbol).append(", shape, arguments); }\n");
    }
    text.append(with_alignment_checks(line)).append("\n");
  }
  return text + "}\n" + launchers;
}

/// A whole translation unit, with `run_SYMBOL` for each kernel.
inline std::string host_source(const std::string& cuda) {
  return std::string(kHostIncludes) + host_kernels(cuda, "run_");
}

}  // namespace heddle::codegen::test
