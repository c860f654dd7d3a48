# Prints the abstract syntax of a file, for scripts/check-grammar.
add_executable(dump_syntax EXCLUDE_FROM_ALL analysis/script/syntax/dump/main.cpp analysis/script/syntax/dump.cpp)
target_link_libraries(dump_syntax PRIVATE heddle_syntax)
