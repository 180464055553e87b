# The library, its headers and the files for find_package(keysieve).
include(CMakePackageConfigHelpers)

# The archive fits only the ABI that it was compiled against, so consumers link each dependency by
# its soname. They then need no development packages.
get_target_property(fmt_file fmt::fmt LOCATION)
get_target_property(simdjson_file simdjson::simdjson LOCATION)
set(needed_files)
foreach(path IN LISTS BZIP2_LIBRARIES fmt_file simdjson_file keysieve_system_LINK_LIBRARIES)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${path} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +([^\n]+)")
    set(name ${CMAKE_MATCH_1})
  else()
    cmake_path(GET path FILENAME name)
  endif()
  list(APPEND needed_files ${name})
endforeach()

# The CUDA runtime goes along, so that consumers need no toolkit.
set(bundled_directory ${CMAKE_INSTALL_LIBDIR}/keysieve)
if(KEYSIEVE_HAS_CUDA)
  file(REAL_PATH ${CUDA_cudart_static_LIBRARY} cuda_runtime)
  install(FILES ${cuda_runtime} DESTINATION ${bundled_directory} RENAME libcudart_static.a)
  list(APPEND needed_files libcudart_static.a)
endif()

if(KEYSIEVE_PARQUET)
  keysieve_install_parquet(${bundled_directory} ${CMAKE_INSTALL_DOCDIR}/licences)
endif()

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/keysieve)
configure_package_config_file(cmake/keysieve-config.cmake.in keysieve-config.cmake
                              INSTALL_DESTINATION ${config_directory} NO_SET_AND_CHECK_MACRO
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR bundled_directory)
write_basic_package_version_file(keysieve-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS keysieve)
install(DIRECTORY include/keysieve TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/keysieve-config.cmake ${PROJECT_BINARY_DIR}/keysieve-config-version.cmake
        DESTINATION ${config_directory})
