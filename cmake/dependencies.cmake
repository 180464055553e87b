# The libraries that keysieve links.
find_package(Threads REQUIRED)
find_package(BZip2 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
# Only Highway's headers are used.
pkg_check_modules(keysieve_highway REQUIRED libhwy>=1.0)
pkg_check_modules(keysieve_system REQUIRED IMPORTED_TARGET libisal liblzma liburiparser libzstd libutf8proc)
set(KEYSIEVE_LIBRARIES Threads::Threads BZip2::BZip2 fmt::fmt simdjson::simdjson PkgConfig::keysieve_system
                       ${CMAKE_DL_LIBS})
