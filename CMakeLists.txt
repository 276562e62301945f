cmake_minimum_required(VERSION 3.25)

# The version is not given to project(), which would write it to the cache of a parent that has none.
project(bellows LANGUAGES CXX)
set(bellows_VERSION 0.1.0)
set(bellows_boost_floor 1.81)

option(BELLOWS_BUILD_TESTS "Build the tests, and the examples that they run" ${PROJECT_IS_TOP_LEVEL})
option(BELLOWS_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(BELLOWS_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(BELLOWS_INSTALL "Generate the install rules and the CMake package" ${PROJECT_IS_TOP_LEVEL})
set(BELLOWS_PLATFORM linux CACHE STRING "Implementation of the system calls: linux or standard")

if(NOT BELLOWS_PLATFORM MATCHES "^(linux|standard)$")
    message(FATAL_ERROR "BELLOWS_PLATFORM is '${BELLOWS_PLATFORM}'; it must be linux or standard")
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CXX_EXTENSIONS OFF)
    add_compile_options(-Wall -Wextra -Wconversion -Werror)
endif()

find_package(Threads REQUIRED)
find_package(Boost ${bellows_boost_floor} CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp src/platform/${BELLOWS_PLATFORM}/*.cpp)
add_library(bellows ${sources})
add_library(bellows::bellows ALIAS bellows)
target_compile_features(bellows PUBLIC cxx_std_20)
target_include_directories(bellows PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(bellows PUBLIC Boost::headers Threads::Threads)
# As one translation unit the library builds in a third of the time, and its hot paths inline across layers.
if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    set_target_properties(bellows PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
set_target_properties(bellows PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    VERSION ${bellows_VERSION}
    SOVERSION 0.1)
if(BUILD_SHARED_LIBS)
    target_compile_definitions(bellows PUBLIC BELLOWS_SHARED)
endif()

if(BELLOWS_INSTALL)
    include(cmake/install.cmake)
endif()
if(BELLOWS_BUILD_EXAMPLES OR BELLOWS_BUILD_TESTS)
    add_subdirectory(example)
endif()
if(BELLOWS_BUILD_TESTS)
    enable_testing()
    add_subdirectory(test)
endif()
if(BELLOWS_BUILD_BENCHMARKS)
    add_subdirectory(perf)
endif()
