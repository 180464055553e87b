# The command-line program.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS host/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/(main|write_manual).cpp")
add_library(keysieve_cli STATIC ${cli_sources})
keysieve_target(keysieve_cli)
target_link_libraries(keysieve_cli PUBLIC keysieve fmt::fmt
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(keysieve_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
# Nothing here is hot, and the parser is slow to optimise.
target_compile_options(keysieve_cli PRIVATE $<$<CONFIG:Release>:-Og>)

if(SKBUILD)
  return()
endif()
function(keysieve_add_program target)
  add_executable(${target} host/cli/main.cpp)
  keysieve_target(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME keysieve)
  target_link_libraries(${target} PRIVATE keysieve_cli)
  keysieve_own_runtime(${target})
endfunction()
keysieve_add_program(keysieve_program)
