find_package(SQLite3 REQUIRED)

# A debug build optimises the library alone: the Asio templates compile much faster without.
add_compile_options($<$<CONFIG:Debug>:-O0>)
link_libraries(bellows::bellows)

# Holds the precompiled header that the examples share.
file(GENERATE OUTPUT empty.cpp CONTENT "")
add_library(example_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_precompile_headers(example_headers PRIVATE <boost/asio.hpp>)

function(add_example name)
    add_executable(${name} ${ARGN})
    target_precompile_headers(${name} REUSE_FROM example_headers)
endfunction()

file(GLOB short_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS short_sources)
    cmake_path(GET source STEM name)
    add_example(example_${name} ${source})
    list(APPEND short_examples example_${name})
endforeach()
set(short_examples ${short_examples} PARENT_SCOPE)

foreach(program demo http_server)
    file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
    add_example(${program} ${sources})
endforeach()
target_link_libraries(http_server PRIVATE SQLite::SQLite3)
