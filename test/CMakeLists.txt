find_package(Boost ${bellows_boost_floor} CONFIG REQUIRED COMPONENTS context unit_test_framework)

# Builds everything that ctest runs.
add_custom_target(tests)

function(bellows_add_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES
        TIMEOUT 300
        ENVIRONMENT "TSAN_OPTIONS=halt_on_error=1 suppressions='${PROJECT_SOURCE_DIR}/test/tsan.supp'")
endfunction()

# What every test file is compiled with. One set of flags lets them share one precompiled header.
add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE . ../src)
target_link_libraries(test_settings INTERFACE bellows::bellows Boost::context Boost::unit_test_framework)
target_compile_definitions(test_settings INTERFACE
    BELLOWS_TEST_PLATFORM_LINUX=$<STREQUAL:${BELLOWS_PLATFORM},linux>)
# A debug build optimises the library alone: the Asio templates compile much faster without.
target_compile_options(test_settings INTERFACE $<$<CONFIG:Debug>:-O0>)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC test_settings)
target_precompile_headers(test_main PRIVATE <boost/asio.hpp> <boost/test/unit_test.hpp>)

# Code that several programs link, compiled once.
function(bellows_add_test_library name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PUBLIC test_settings)
    target_precompile_headers(${name} REUSE_FROM test_main)
endfunction()

bellows_add_test_library(test_asio_harness support/asio_harness.cpp)

file(GLOB replay_sources CONFIGURE_DEPENDS jdk/*.cpp)
list(FILTER replay_sources EXCLUDE REGEX "_(main|test)\\.cpp$")
bellows_add_test_library(test_replay ${replay_sources})

foreach(suite platform queue scheduler admission asio convenience pool jdk stress example)
    file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
    list(REMOVE_ITEM sources ${replay_sources} ${CMAKE_CURRENT_SOURCE_DIR}/jdk/replay_main.cpp)
    add_executable(test_${suite} ${sources})
    target_link_libraries(test_${suite} PRIVATE test_main)
    target_precompile_headers(test_${suite} REUSE_FROM test_main)
    # These suites call functions that the shared library hides.
    if(BUILD_SHARED_LIBS AND suite MATCHES "platform|queue|scheduler|admission|pool")
        target_sources(test_${suite} PRIVATE $<TARGET_OBJECTS:bellows>)
        target_link_options(test_${suite} PRIVATE LINKER:--as-needed)
    endif()
    add_dependencies(tests test_${suite})
    bellows_add_test(${suite} test_${suite})
endforeach()

target_link_libraries(test_asio PRIVATE test_asio_harness)
target_link_libraries(test_pool PRIVATE test_asio_harness)

find_package(Boost CONFIG QUIET OPTIONAL_COMPONENTS cobalt)
if(TARGET Boost::cobalt)
    target_link_libraries(test_asio PRIVATE Boost::cobalt)
    set_source_files_properties(asio/awaiter_test.cpp PROPERTIES COMPILE_DEFINITIONS BELLOWS_TEST_COBALT)
endif()

target_link_libraries(test_jdk PRIVATE test_replay)
target_compile_definitions(test_jdk PRIVATE BELLOWS_TEST_JDK_DIR="${CMAKE_CURRENT_SOURCE_DIR}/jdk")

add_executable(replay jdk/replay_main.cpp)
target_link_libraries(replay PRIVATE test_replay)

target_compile_definitions(test_example PRIVATE BELLOWS_HTTP_SERVER="$<TARGET_FILE:http_server>")
add_dependencies(test_example http_server)

foreach(example IN LISTS short_examples)
    add_dependencies(tests ${example})
    bellows_add_test(${example} ${example})
endforeach()

file(GLOB misuses CONFIGURE_DEPENDS compile_fail/*.cpp)
foreach(source IN LISTS misuses)
    file(STRINGS ${source} only_gcc12 REGEX "^// only: gcc12$")
    if(only_gcc12 AND NOT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^GNU 12\\.")
        continue()
    endif()
    cmake_path(GET source STEM name)
    set(target compile_fail_${name})
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${target} PRIVATE test_settings)
    target_precompile_headers(${target} REUSE_FROM test_main)
    bellows_add_test(${target} ${CMAKE_COMMAND} -DSOURCE=${source} -DTARGET=${target}
        -DBUILD_DIR=${CMAKE_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/expect_compile_error.cmake)
    # Two builds must not run in one directory at once.
    set_tests_properties(${target} PROPERTIES RESOURCE_LOCK build_directory)
endforeach()

# Relacy simulates threads and memory, so sanitizers and other versions of Boost have nothing to add to it.
option(BELLOWS_BUILD_MODEL "Build the Relacy model check with the tests" ON)
if(BELLOWS_BUILD_MODEL)
    add_subdirectory(model)
endif()
