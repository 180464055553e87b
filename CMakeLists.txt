cmake_minimum_required(VERSION 4.4)
project(keysieve VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Exact dedup, counting and membership for billions of keys")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "keysieve needs GCC 16, not ${CMAKE_CXX_COMPILER_VERSION}; name it with CXX in a new build directory")
endif()

option(KEYSIEVE_CUDA "Build the CUDA backend if the toolkit is found" ON)
option(KEYSIEVE_PARQUET "Build the Parquet module" ON)
option(KEYSIEVE_PROGRAM "Build the program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(KEYSIEVE_TESTS "Build the tests and benchmarks" OFF)
option(KEYSIEVE_WERROR "Treat warnings as errors" OFF)
set(KEYSIEVE_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(KEYSIEVE_CCACHE ccache)
if(KEYSIEVE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these settings, ccache does not cache a file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${KEYSIEVE_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${KEYSIEVE_CCACHE})
endif()

if(SKBUILD)
  # pip cannot install system packages, but can say how.
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-packages.sh --missing build python
                  OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(missing)
    message(FATAL_ERROR "Building keysieve needs some packages. Install them, and run pip again:\n"
                        "  sudo apt-get install ${missing}")
  endif()
elseif(KEYSIEVE_TESTS)
  set(KEYSIEVE_TEST_TOOLS ${PROJECT_BINARY_DIR}/test-tools CACHE PATH "The tests' Python environment")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tests/requirements.txt)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-test-tools.sh ${KEYSIEVE_TEST_TOOLS}
                  COMMAND_ERROR_IS_FATAL ANY)
  set(Python_EXECUTABLE ${KEYSIEVE_TEST_TOOLS}/bin/python)
endif()
if(SKBUILD OR KEYSIEVE_TESTS)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

include(cmake/dependencies.cmake)
include(cmake/flags.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS host/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/host/(cli|formats/parquet/module)/")
add_library(keysieve STATIC ${library_sources})
add_library(keysieve::keysieve ALIAS keysieve)
keysieve_target(keysieve)
# The public headers and kernels/ keep to C++20, the newest that nvcc takes.
target_compile_features(keysieve PUBLIC cxx_std_20)
target_include_directories(keysieve PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(keysieve PRIVATE ${KEYSIEVE_LIBRARIES})
# Highway includes these once for each instruction set, so they can't be joined with others.
file(GLOB vector_sources host/simd/*.cpp host/backend/cpu/*.cpp)
set_source_files_properties(${vector_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(keysieve PROPERTIES UNITY_BUILD ON)
# Parsing these is most of the time that a small file takes to compile.
target_precompile_headers(keysieve PRIVATE <algorithm> <charconv> <chrono> <cmath> <condition_variable> <deque>
                          <filesystem> <functional> <map> <memory_resource> <mutex> <numeric> <ranges> <set> <thread>
                          <variant> <vector> <fmt/format.h>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_precompile_headers(keysieve PRIVATE <immintrin.h>)
endif()
if("${CMAKE_BUILD_TYPE}" MATCHES "^(Debug)?$")
  # Intrinsics that take a constant do not compile without optimisation.
  set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
target_compile_definitions(keysieve PRIVATE KEYSIEVE_VERSION="${PROJECT_VERSION}")
if(KEYSIEVE_SANITIZE)
  # GCC does not finish instrumenting the digests' unrolled vector steps.
  set_source_files_properties(host/simd/digests.cpp PROPERTIES COMPILE_OPTIONS "-O1;-g0;-fno-sanitize=all"
                              SKIP_PRECOMPILE_HEADERS ON)
endif()
include(cmake/cuda.cmake)
if(KEYSIEVE_PARQUET)
  include(cmake/parquet.cmake)
  set(CMAKE_BUILD_RPATH ${KEYSIEVE_MODULE_FOLDER})
endif()

if(KEYSIEVE_PROGRAM OR KEYSIEVE_TESTS)
  include(cmake/program.cmake)
endif()

if(SKBUILD OR (KEYSIEVE_TESTS AND NOT KEYSIEVE_SANITIZE))
  include(cmake/python.cmake)
endif()

if(KEYSIEVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT KEYSIEVE_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT KEYSIEVE_SANITIZE AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
