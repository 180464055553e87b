find_package(GTest REQUIRED)
find_package(OpenSSL 3 REQUIRED)

add_library(keysieve_simulator STATIC support/null_device.cpp support/simulated_device.cpp support/tuning_override.cpp)
target_compile_options(keysieve_simulator PRIVATE $<$<CONFIG:Release>:-O1>)
keysieve_target(keysieve_simulator)
target_link_libraries(keysieve_simulator PUBLIC keysieve)

# The linker sends these system calls through fault_injection.cpp, so the product has no test hooks.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/wrapped_calls.txt)
file(STRINGS support/wrapped_calls.txt wrapped_calls)
list(TRANSFORM wrapped_calls PREPEND "LINKER:--wrap=")
add_executable(keysieve_tuned support/tuned_main.cpp support/fault_injection.cpp support/serial_time.cpp)
keysieve_target(keysieve_tuned)
set_target_properties(keysieve_tuned PROPERTIES OUTPUT_NAME keysieve-tuned)
target_link_libraries(keysieve_tuned PRIVATE keysieve_cli keysieve_simulator)
target_link_options(keysieve_tuned PRIVATE ${wrapped_calls})

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(keysieve_tests ${unit_sources} support/backend_test.cpp support/seeded_main.cpp)
keysieve_target(keysieve_tests)
set_target_properties(keysieve_tests PROPERTIES OUTPUT_NAME keysieve-tests UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(keysieve_tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(keysieve_tests PRIVATE keysieve_simulator ${KEYSIEVE_LIBRARIES} GTest::gtest OpenSSL::Crypto)
target_link_options(keysieve_tests PRIVATE LINKER:--wrap=getentropy)

set(environment KEYSIEVE_BUILD=${PROJECT_BINARY_DIR} KEYSIEVE_DATA=${PROJECT_SOURCE_DIR}/../shared/data PYTHONDONTWRITEBYTECODE=1)
if(KEYSIEVE_SANITIZE)
  # A sanitizer's dlopen does not follow the program's run path.
  list(APPEND environment LD_LIBRARY_PATH=${KEYSIEVE_MODULE_FOLDER})
  # TSan would otherwise wait a second at each exit, for the thread that awaits signals.
  list(APPEND environment KEYSIEVE_SANITIZED=1 KEYSIEVE_TEST_QUICK=1 TSAN_OPTIONS=atexit_sleep_ms=0
       ASAN_OPTIONS=handle_sigill=1)
endif()

# The real GPU and each instruction set are tests of their own, so that a skip shows.
add_test(NAME unit COMMAND keysieve_tests --gtest_filter=-Backends/*:Long*)
foreach(backend avx512 avx2 baseline simulated real_gpu)
  add_test(NAME backend.${backend} COMMAND keysieve_tests --gtest_filter=Backends/*/${backend})
  set_tests_properties(backend.${backend} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME long CONFIGURATIONS Long COMMAND keysieve_tests --gtest_filter=Long*)

add_subdirectory(fuzz)

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
# These start the program often, on inputs that one thread reads, where TSan has nothing to find.
if(KEYSIEVE_SANITIZE STREQUAL "thread")
  list(FILTER cli_tests EXCLUDE REGEX
       "test_(accounts|command_line|data_frames|dialects|except|help|json|key_fields|key_options|parquet_keys|privacy|tables|urls|written_tables)\\.py$")
endif()
foreach(path IN LISTS cli_tests)
  cmake_path(GET path STEM module)
  string(REPLACE "test_" "cli." name ${module})
  add_test(NAME ${name} COMMAND Python::Interpreter -m unittest ${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
endforeach()

if(NOT KEYSIEVE_SANITIZE)
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(path IN LISTS python_tests)
    cmake_path(GET path STEM module)
    string(REPLACE "test_" "python." name ${module})
    add_test(NAME ${name} COMMAND Python::Interpreter -m unittest ${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
  endforeach()
  list(APPEND environment PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}/cli)
endif()

get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT "${environment}")
