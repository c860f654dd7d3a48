# Third-party libraries. LLVM Support, Tree-sitter and isl are linked statically: loading the shared libLLVM takes
# longer than a whole check. GMP stays dynamic, as its licence prefers.

find_program(LLVM_CONFIG REQUIRED NAMES llvm-config llvm-config-19 llvm-config-18 llvm-config-17 llvm-config-16
                                        llvm-config-15 llvm-config-14)
execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_include OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles support
                OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_libraries)
find_package(Threads REQUIRED)
find_library(TINFO_LIBRARY tinfo REQUIRED)
add_library(llvm_support INTERFACE)
target_include_directories(llvm_support SYSTEM INTERFACE ${llvm_include})
target_link_libraries(llvm_support INTERFACE ${llvm_libraries} ${TINFO_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

find_library(TREE_SITTER_LIBRARY libtree-sitter.a REQUIRED)
add_library(tree_sitter INTERFACE)
target_link_libraries(tree_sitter INTERFACE ${TREE_SITTER_LIBRARY})

find_library(ISL_LIBRARY libisl.a REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
add_library(isl INTERFACE)
target_link_libraries(isl INTERFACE ${ISL_LIBRARY} ${GMP_LIBRARY})

find_package(nlohmann_json 3.11 REQUIRED)

# As headers only, and fmt with it: spdlog's own CMake target would make the program need both shared libraries.
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h REQUIRED)
add_library(spdlog_headers INTERFACE)
target_include_directories(spdlog_headers SYSTEM INTERFACE ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(spdlog_headers INTERFACE FMT_HEADER_ONLY)

# As headers only too.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(toml_headers INTERFACE)
target_include_directories(toml_headers SYSTEM INTERFACE ${TOML_INCLUDE_DIR})

if(HEDDLE_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
  include(GoogleTest)
endif()
