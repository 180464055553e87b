# What cmake --install puts in place.
include(GNUInstallDirs)
include(cmake/install_library.cmake)
if(TARGET keysieve_program)
  include(cmake/install_program.cmake)
endif()
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
