# Adds the CUDA layer to the library, or its stand-in where there is no toolkit.
if(KEYSIEVE_CUDA)
  include(CheckLanguage)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(nvcc_program nvcc PATHS /usr/local/cuda/bin)
    if(nvcc_program)
      set(ENV{CUDACXX} ${nvcc_program})
    endif()
  endif()
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12 QUIET)
  endif()
endif()

if(NOT KEYSIEVE_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "keysieve: building for the CPU only (CUDA 12 or later adds the GPU backend)")
  set(KEYSIEVE_HAS_CUDA OFF)
  target_sources(keysieve PRIVATE kernels/cuda/absent.cpp)
  return()
endif()

set(KEYSIEVE_HAS_CUDA ON)
# The driver compiles the oldest PTX for any other card, so the default build runs everywhere.
set(KEYSIEVE_GPUS "75-virtual;90-real" CACHE STRING "CUDA architectures, or \"all\" for a release")
set(CMAKE_CUDA_ARCHITECTURES ${KEYSIEVE_GPUS})
if(KEYSIEVE_GPUS STREQUAL "all")
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120)
  endif()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

function(keysieve_cuda_target target)
  keysieve_target(${target})
  # CMake 3.25 passes no flag for CUDA_STANDARD 20.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  if(KEYSIEVE_WERROR)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  target_include_directories(${target} PRIVATE ${keysieve_SOURCE_DIR}/include)
  # The static runtime loads the driver on demand, so the program starts without one.
  target_link_libraries(${target} PRIVATE fmt::fmt CUDA::cudart_static)
endfunction()

add_library(keysieve_cuda OBJECT kernels/cuda/cuda_device.cpp kernels/cuda/launch.cu kernels/cuda/algorithms.cu
                                kernels/cuda/group_tiles.cu)
keysieve_cuda_target(keysieve_cuda)
# Our own kernels must keep everything in registers.
set_source_files_properties(kernels/cuda/launch.cu kernels/cuda/group_tiles.cu PROPERTIES
                            COMPILE_OPTIONS "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage")
target_sources(keysieve PRIVATE $<TARGET_OBJECTS:keysieve_cuda>)
target_link_libraries(keysieve PRIVATE CUDA::cudart_static)

if(KEYSIEVE_TESTS)
  find_package(Threads REQUIRED)
  add_executable(gpu_limits bench/programs/gpu_limits.cu)
  keysieve_cuda_target(gpu_limits)
  target_link_libraries(gpu_limits PRIVATE keysieve Threads::Threads)
  set_target_properties(gpu_limits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

  # `make gpu-bundle` puts cuCollections here.
  set(cuco_headers ${PROJECT_BINARY_DIR}/gpu-peers/libraft/include)
  if(EXISTS ${cuco_headers})
    add_executable(peer_cuco bench/peers/peer_cuco.cu)
    target_include_directories(peer_cuco PRIVATE ${keysieve_SOURCE_DIR})
    target_include_directories(peer_cuco SYSTEM PRIVATE ${cuco_headers})
    target_compile_options(peer_cuco PRIVATE -std=c++20 --expt-extended-lambda --expt-relaxed-constexpr)
    target_link_libraries(peer_cuco PRIVATE CUDA::cudart_static)
    set_target_properties(peer_cuco PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  endif()
endif()
