find_package(SQLite3 REQUIRED)

# A debug build optimises the library alone: the Asio templates compile much faster without.
add_compile_options($<$<CONFIG:Debug>:-O0>)
link_libraries(bellows::bellows)

file(GLOB short_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS short_sources)
    cmake_path(GET source STEM name)
    add_executable(example_${name} ${source})
    list(APPEND short_examples example_${name})
endforeach()
set(short_examples ${short_examples} PARENT_SCOPE)

foreach(program demo http_server)
    file(GLOB sources CONFIGURE_DEPENDS ${program}/*.cpp)
    if(sources)
        add_executable(${program} ${sources})
    endif()
endforeach()

if(TARGET http_server)
    target_link_libraries(http_server PRIVATE SQLite::SQLite3)
endif()
