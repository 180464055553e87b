# With -DKEYSIEVE_SANITIZE=fuzzer-no-link,... (clang only) these are libFuzzer programs. Otherwise
# mutation_main.cpp drives them, and each is a test.
foreach(name table json decimal filter manifest)
  add_executable(fuzz_${name} ${name}.cpp)
  keysieve_target(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE keysieve ${KEYSIEVE_LIBRARIES})
  target_compile_options(fuzz_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(KEYSIEVE_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_mutation_main)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endforeach()

add_library(fuzz_mutation_main OBJECT EXCLUDE_FROM_ALL mutation_main.cpp)
keysieve_target(fuzz_mutation_main)
