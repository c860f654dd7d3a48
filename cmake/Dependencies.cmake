# Third-party libraries. LLVM Support, Tree-sitter, utf8proc and isl are linked statically: loading the shared libLLVM
# takes longer than a whole check. GMP stays dynamic, as its licence prefers.

# Notes a Debian package as missing unless the variable `found` is true, so that one error can name them all.
set(missing_packages)
macro(heddle_need package found)
  if(NOT ${found})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_program(LLVM_CONFIG NAMES llvm-config llvm-config-19 llvm-config-18 llvm-config-17 llvm-config-16 llvm-config-15
                               llvm-config-14)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version)
  string(REGEX MATCH "^[0-9]+" llvm_major "${llvm_version}")
  execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_include OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles support
                  OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE)
  separate_arguments(llvm_libraries)
endif()
heddle_need(llvm-dev llvm_libraries)
find_library(TINFO_LIBRARY tinfo)
heddle_need(libncurses-dev TINFO_LIBRARY)
find_library(TREE_SITTER_LIBRARY libtree-sitter.a)
heddle_need(libtree-sitter-dev TREE_SITTER_LIBRARY)
find_library(UTF8PROC_LIBRARY libutf8proc.a)
heddle_need(libutf8proc-dev UTF8PROC_LIBRARY)
find_library(ISL_LIBRARY libisl.a)
heddle_need(libisl-dev ISL_LIBRARY)
find_library(GMP_LIBRARY gmp)
heddle_need(libgmp-dev GMP_LIBRARY)
find_package(nlohmann_json 3.11 QUIET)
heddle_need(nlohmann-json3-dev nlohmann_json_FOUND)
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h)
heddle_need(libspdlog-dev SPDLOG_INCLUDE_DIR)
find_path(TOML_INCLUDE_DIR toml++/toml.h)
heddle_need(libtomlplusplus-dev TOML_INCLUDE_DIR)
if(HEDDLE_TESTS)
  find_package(GTest QUIET)
  heddle_need("libgtest-dev;libgmock-dev" GTest_FOUND)
  enable_testing()
  include(GoogleTest)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Heddle needs libraries that were not found. On Debian or Ubuntu, install them with:\n"
                      "  sudo apt-get install ${missing_packages}\n"
                      "Elsewhere, install their equivalents; see docs/install.md.")
endif()

find_package(Threads REQUIRED)
add_library(llvm_support INTERFACE)
target_include_directories(llvm_support SYSTEM INTERFACE ${llvm_include})
target_link_libraries(llvm_support INTERFACE ${llvm_libraries} ${TINFO_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

# The scanner recovers from errors with empty tokens, which the runtime keeps from 0.20.7 on. The library states no
# version, so it is known by the log message that came with that change.
file(STRINGS ${TREE_SITTER_LIBRARY} keeps_empty_tokens REGEX ignore_empty_external_token LIMIT_COUNT 1)
if(NOT keeps_empty_tokens)
  message(WARNING "${TREE_SITTER_LIBRARY} seems older than Tree-sitter 0.20.7. With it, a syntax error may spoil the "
                  "statements after it, and the parser's tests fail.")
endif()
add_library(tree_sitter INTERFACE)
target_link_libraries(tree_sitter INTERFACE ${TREE_SITTER_LIBRARY})

add_library(utf8proc INTERFACE)
target_link_libraries(utf8proc INTERFACE ${UTF8PROC_LIBRARY})

add_library(isl INTERFACE)
target_link_libraries(isl INTERFACE ${ISL_LIBRARY} ${GMP_LIBRARY})

# As headers only, and fmt with it: spdlog's own CMake target would make the program need both shared libraries.
add_library(spdlog_headers INTERFACE)
target_include_directories(spdlog_headers SYSTEM INTERFACE ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(spdlog_headers INTERFACE FMT_HEADER_ONLY)

# As headers only too.
add_library(toml_headers INTERFACE)
target_include_directories(toml_headers SYSTEM INTERFACE ${TOML_INCLUDE_DIR})
