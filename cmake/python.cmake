# The Python package. A build directory has it under python/, ready for PYTHONPATH.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS python/binding/*.cpp)
nanobind_add_module(keysieve_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN keysieve ${binding_sources})
keysieve_target(keysieve_python)
keysieve_own_runtime(keysieve_python)
target_link_libraries(keysieve_python PRIVATE keysieve_cli)
set(package_directory ${PROJECT_BINARY_DIR}/python/keysieve)
set_target_properties(keysieve_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_directory}
                      INSTALL_RPATH $ORIGIN UNITY_BUILD ON)

if(SKBUILD)
  install(TARGETS keysieve_python DESTINATION keysieve)
  install(FILES ${nanobind_ROOT}/../../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE
          DESTINATION keysieve/licences RENAME nanobind)
  # For a wheel that brings its libraries along.
  if(KEYSIEVE_LICENCES)
    install(CODE "execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/licences.sh $<TARGET_FILE:keysieve_python>
                  \${CMAKE_INSTALL_PREFIX}/keysieve/licences ${CUDA_cudart_static_LIBRARY} COMMAND_ERROR_IS_FATAL ANY)")
  endif()
  if(KEYSIEVE_PARQUET)
    keysieve_install_parquet(keysieve keysieve/licences)
  endif()
else()
  file(GLOB package_sources CONFIGURE_DEPENDS python/keysieve/*.py)
  file(MAKE_DIRECTORY ${package_directory})
  foreach(path IN LISTS package_sources)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${package_directory}/${name} SYMBOLIC)
  endforeach()
endif()
