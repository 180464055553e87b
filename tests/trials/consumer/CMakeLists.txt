# A project that uses keysieve: an installed one, or with REPOSITORY and REVISION its source.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(keysieve GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${REVISION})
  FetchContent_MakeAvailable(keysieve)
else()
  find_package(keysieve ${VERSION} REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE keysieve::keysieve)
