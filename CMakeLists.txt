cmake_minimum_required(VERSION 3.25)
project(Heddle VERSION 0.1.0 LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests" ON)
option(HEDDLE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_library(heddle_grammar STATIC grammar/src/parser.c grammar/src/scanner.c)
target_include_directories(heddle_grammar PRIVATE grammar/src)

# The layers, lowest first. Each includes only from the layers that it names, and from theirs.
heddle_layer(base     analysis/base          USES llvm_support)
heddle_layer(ir       analysis/ir            USES heddle_base)
heddle_layer(arith    analysis/arith         USES heddle_ir isl)
heddle_layer(access   analysis/access        USES heddle_arith)
heddle_layer(schedule analysis/schedule      USES heddle_access)
heddle_layer(te       analysis/te            USES heddle_access)
heddle_layer(lower    analysis/lower         USES heddle_access)
heddle_layer(proof    analysis/proof         USES heddle_access)
heddle_layer(rules    analysis/rules         USES heddle_lower heddle_proof heddle_schedule)
heddle_layer(syntax   analysis/script/syntax USES heddle_base heddle_grammar tree_sitter utf8proc)
heddle_layer(python   analysis/script/python USES heddle_syntax)
heddle_layer(tvm      analysis/script/tvm    USES heddle_python heddle_schedule heddle_te)
heddle_layer(hints    analysis/hints         USES heddle_lower heddle_schedule heddle_syntax)
heddle_layer(driver   analysis/driver        USES heddle_tvm heddle_rules heddle_hints)
heddle_layer(ide      analysis/ide           USES heddle_driver)
heddle_layer(codegen  codegen                USES heddle_rules)
heddle_layer(server   server                 USES heddle_ide heddle_codegen)

include(cmake/Models.cmake)

# The simulator's dispatch is a third faster by comparisons than by GCC's table, where indirect jumps predict badly.
set_source_files_properties(codegen/sim/machine.cpp PROPERTIES COMPILE_OPTIONS -fno-jump-tables)

add_subdirectory(codegen)
add_subdirectory(server)
include(cmake/Install.cmake)

if(HEDDLE_TESTS)
  add_subdirectory(tests)
endif()
