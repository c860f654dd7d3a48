target_link_libraries(heddle_codegen PRIVATE nlohmann_json::nlohmann_json)

# The set-up puts NVRTC under the source tree, wherever the build folder is.
set_source_files_properties(toolkit.cpp TARGET_DIRECTORY heddle_codegen
                            PROPERTIES COMPILE_DEFINITIONS HEDDLE_SOURCE_TREE="${PROJECT_SOURCE_DIR}")
