# Compiler settings for keysieve's own targets.
function(keysieve_target target)
  target_include_directories(${target} PRIVATE ${keysieve_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${keysieve_highway_INCLUDE_DIRS})
  # Highway's assertions would need its library.
  target_compile_definitions(${target} PRIVATE HWY_IS_DEBUG_BUILD=0)
  # Vector code is built for AVX-512, AVX2 and the baseline, which on arm64 is NEON.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_definitions(${target} PRIVATE "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR))")
  else()
    target_compile_definitions(${target} PRIVATE HWY_COMPILE_ONLY_STATIC)
  endif()
  set(options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
              -ffile-prefix-map=${keysieve_SOURCE_DIR}/= -fno-semantic-interposition)
  if(KEYSIEVE_WERROR)
    list(APPEND options -Werror)
  endif()
  if(KEYSIEVE_SANITIZE)
    list(APPEND options -fsanitize=${KEYSIEVE_SANITIZE} -fno-sanitize-recover=all)
    # The tests start the program thousands of times, and relocating and scanning UBSan's messages
    # is most of a start. A check traps instead, and ASan prints the stack.
    list(APPEND options -fsanitize-trap=undefined -fno-sanitize-trap=vptr)
    target_link_options(${target} PRIVATE -fsanitize=${KEYSIEVE_SANITIZE})
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")
endfunction()

# Packages must run where the system's C++ library is older than the compiler's. Shared libraries
# keep using the system's, so ours is hidden from them.
function(keysieve_own_runtime target)
  if(NOT KEYSIEVE_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  endif()
endfunction()
