#pragma once

#include <string>
#include <vector>

/// Where CUDA's files lie under one of `CudaSearch::roots`.
namespace heddle::codegen {

/// The files of NVRTC, newest first.
std::vector<std::string> nvrtc_files(const std::string& root);

/// The companions of an NVRTC file, which it loads by their names alone.
std::vector<std::string> builtins_files(const std::string& nvrtc_file);

std::vector<std::string> header_folders(const std::string& root);

}  // namespace heddle::codegen
