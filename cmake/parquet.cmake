# The module that reads and writes Parquet. A program loads it through its run path.
find_package(Parquet 27 QUIET)
set(KEYSIEVE_MODULE_FOLDER ${PROJECT_BINARY_DIR}/parquet)
set(KEYSIEVE_ARROW_FOLDER ${PROJECT_BINARY_DIR}/arrow CACHE PATH "Where Apache's libraries are fetched to")

file(GLOB parquet_sources CONFIGURE_DEPENDS host/formats/parquet/module/*.cpp)
add_library(keysieve_parquet MODULE ${parquet_sources})
keysieve_target(keysieve_parquet)
set_target_properties(keysieve_parquet PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${KEYSIEVE_MODULE_FOLDER} INSTALL_RPATH $ORIGIN
                      BUILD_WITH_INSTALL_RPATH ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON
                      UNITY_BUILD_BATCH_SIZE 6)
target_compile_options(keysieve_parquet PRIVATE $<$<CONFIG:Release>:-O2>)
find_package(nlohmann_json REQUIRED)
target_link_libraries(keysieve_parquet PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(keysieve_parquet PRIVATE KEYSIEVE_VERSION="${PROJECT_VERSION}")
target_include_directories(keysieve_parquet PRIVATE include)
keysieve_own_runtime(keysieve_parquet)

if(Parquet_FOUND AND NOT SKBUILD)
  target_link_libraries(keysieve_parquet PRIVATE Parquet::parquet_shared Arrow::arrow_shared)
  set_target_properties(keysieve_parquet PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  if(SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0], end='')"
                    OUTPUT_VARIABLE installed_pyarrow COMMAND_ERROR_IS_FATAL ANY)
  endif()
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-arrow.sh ${KEYSIEVE_ARROW_FOLDER} ${installed_pyarrow}
                  RESULT_VARIABLE fetch_failed)
  if(fetch_failed)
    message(FATAL_ERROR "Apache's Parquet library could not be fetched; -DKEYSIEVE_PARQUET=OFF builds without it")
  endif()
  file(GLOB KEYSIEVE_ARROW_LIBRARIES ${KEYSIEVE_ARROW_FOLDER}/lib/*.so)
  target_include_directories(keysieve_parquet SYSTEM PRIVATE ${KEYSIEVE_ARROW_FOLDER}/include)
  target_link_libraries(keysieve_parquet PRIVATE ${KEYSIEVE_ARROW_LIBRARIES})
  # The module's run path is $ORIGIN in the build directory too.
  file(MAKE_DIRECTORY ${KEYSIEVE_MODULE_FOLDER})
  foreach(library IN LISTS KEYSIEVE_ARROW_LIBRARIES)
    cmake_path(GET library FILENAME name)
    file(CREATE_LINK ${library} ${KEYSIEVE_MODULE_FOLDER}/${name} SYMBOLIC)
  endforeach()
endif()

add_dependencies(keysieve keysieve_parquet)
if(NOT PROJECT_IS_TOP_LEVEL)
  target_link_options(keysieve INTERFACE LINKER:-rpath,${KEYSIEVE_MODULE_FOLDER})
endif()

function(keysieve_install_parquet directory licences)
  install(TARGETS keysieve_parquet DESTINATION ${directory})
  if(KEYSIEVE_ARROW_LIBRARIES)
    install(FILES ${KEYSIEVE_ARROW_LIBRARIES} DESTINATION ${directory})
    install(DIRECTORY ${KEYSIEVE_ARROW_FOLDER}/licenses/ DESTINATION ${licences}/apache-arrow)
  endif()
endfunction()
