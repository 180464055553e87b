# The program, its man page and its shell completions.
file(RELATIVE_PATH way_to_bundled ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/keysieve)
# The installed program is linked separately. CMake pads the run path of a target that it rewrites
# on installation with an empty entry, which the loader reads as the current directory.
keysieve_add_program(keysieve_installed_program)
set_target_properties(keysieve_installed_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY installed
                      INSTALL_RPATH $ORIGIN/${way_to_bundled} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS keysieve_installed_program)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "keysieve: no man page or completions (CMAKE_CROSSCOMPILING_EMULATOR adds them)")
  return()
endif()

add_executable(keysieve_write_manual host/cli/write_manual.cpp)
keysieve_target(keysieve_write_manual)
target_link_libraries(keysieve_write_manual PRIVATE keysieve_cli)
add_custom_command(OUTPUT keysieve.1 keysieve.bash _keysieve COMMAND keysieve_write_manual
                   DEPENDS keysieve_write_manual)
add_custom_target(keysieve_manual ALL DEPENDS keysieve.1)

install(FILES ${PROJECT_BINARY_DIR}/keysieve.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/keysieve.bash RENAME keysieve
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/_keysieve DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
