# Everything that the harness runs.
add_custom_target(bench_programs)
add_dependencies(bench_programs keysieve_program keysieve_tuned keysieve_python)

# The arguments after the source are libraries.
function(bench_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source}.cpp)
  keysieve_target(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_dependencies(bench_programs ${name})
endfunction()

find_package(OpenSSL 3 REQUIRED)
bench_program(programs/generate fmt::fmt)
bench_program(programs/oracle fmt::fmt OpenSSL::Crypto)
bench_program(programs/copy_bytes Threads::Threads)
bench_program(programs/library_job keysieve fmt::fmt)
bench_program(programs/filter_rates keysieve ${KEYSIEVE_LIBRARIES})

add_test(NAME bench.harness COMMAND Python::Interpreter -B -m unittest test_harness
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/harness)
set_tests_properties(bench.harness PROPERTIES ENVIRONMENT KEYSIEVE_BUILD=${PROJECT_BINARY_DIR})

# bench/run.sh puts a Boost with Bloom here. It picks its vector code at compile time.
set(boost_headers ${PROJECT_BINARY_DIR}/boost/include)
if(EXISTS ${boost_headers})
  bench_program(peers/peer_boost)
  foreach(program filter_rates peer_boost)
    target_include_directories(${program} SYSTEM PRIVATE ${boost_headers})
    target_compile_options(${program} PRIVATE -march=native)
  endforeach()
endif()
