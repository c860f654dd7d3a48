# What `cmake --install` lays down, and so what the archive, the .deb and the wheel hold.

include(CMakePackageConfigHelpers)

# A wheel's two folders become bin/ and share/ of the Python environment, so every install has one layout.
if(SKBUILD)
  set(bin "${SKBUILD_SCRIPTS_DIR}")
  set(share "${SKBUILD_DATA_DIR}/share")
else()
  set(bin bin)
  set(share share)
endif()
set(doc "${share}/doc/heddle")

install(TARGETS heddle DESTINATION "${bin}")

write_basic_package_version_file(HeddleConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/HeddleConfig.cmake cmake/HeddleEmbed.cmake cmake/HeddleKernels.cmake
              "${PROJECT_BINARY_DIR}/HeddleConfigVersion.cmake" DESTINATION "${share}/cmake/Heddle")

install(FILES README.md DESTINATION "${doc}")
install(DIRECTORY docs examples DESTINATION "${doc}" PATTERN __pycache__ EXCLUDE)

# Installs the notice of a library that is compiled into the program, from the first of the packages that has one.
function(heddle_notice name)
  foreach(package IN LISTS ARGN)
    file(GLOB files /usr/share/doc/${package}/copyright /usr/share/licenses/${package}/*)
    foreach(file IN LISTS files)
      file(REAL_PATH "${file}" file)
      install(FILES "${file}" DESTINATION "${doc}/notices/${name}")
    endforeach()
    if(files)
      return()
    endif()
  endforeach()
  message(WARNING "No notice was found for ${name}. If you pass this build on, add one to ${doc}/notices.")
endfunction()

heddle_notice(llvm llvm-${llvm_major}-dev llvm-libs llvm)
heddle_notice(tree-sitter libtree-sitter-dev libtree-sitter tree-sitter)
heddle_notice(utf8proc libutf8proc-dev utf8proc libutf8proc)
heddle_notice(isl libisl-dev libisl isl)
heddle_notice(nlohmann-json nlohmann-json3-dev json-devel nlohmann-json)
heddle_notice(spdlog libspdlog-dev spdlog)
heddle_notice(fmt libfmt-dev fmt)
heddle_notice(tomlplusplus libtomlplusplus-dev tomlplusplus)
# Debian's notice for LLVM only refers to this.
install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION "${doc}/notices/llvm" OPTIONAL)

set(CPACK_PACKAGE_NAME heddle)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "linter, language server and CUDA compiler for TVM schedules")
set(CPACK_PACKAGE_DESCRIPTION "Heddle reads Apache TVM schedule scripts without running them, says which
schedule call is illegal, and compiles the good ones to CUDA.")
set(CPACK_PACKAGE_CONTACT "Heddle's maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_FILE_NAME heddle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A strict umask would otherwise close the packages' folders to their users.
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_BINARY_DIR}/OpenFolders.cmake")
file(WRITE "${CPACK_PRE_BUILD_SCRIPTS}" [[execute_process(COMMAND chmod -R go=u-w "${CPACK_TEMPORARY_DIRECTORY}")]])
include(CPack)
