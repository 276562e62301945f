# A user's project. ROUTE says how it gets Bellows, and FROM where.

cmake_minimum_required(VERSION 3.25)
project(adopter LANGUAGES CXX)
include(FetchContent)

function(list_cache result)
    get_cmake_property(names CACHE_VARIABLES)
    list(FILTER names EXCLUDE REGEX "^(BELLOWS|bellows|FETCHCONTENT)_")
    foreach(name IN LISTS names)
        list(APPEND entries "${name}=$CACHE{${name}}")
    endforeach()
    set(${result} "${entries}" PARENT_SCOPE)
endfunction()

# Found first, so that any later change to the cache is Bellows's own.
find_package(Boost CONFIG REQUIRED)
find_package(Git REQUIRED)
find_package(Threads REQUIRED)
list_cache(cache_before)

if(ROUTE STREQUAL "find_package")
    find_package(bellows 0.1 REQUIRED PATHS ${FROM} NO_DEFAULT_PATH)
elseif(ROUTE STREQUAL "FetchContent")
    FetchContent_Declare(bellows GIT_REPOSITORY ${FROM} GIT_TAG ${COMMIT})
    FetchContent_MakeAvailable(bellows)
elseif(ROUTE STREQUAL "add_subdirectory")
    add_subdirectory(${FROM} bellows)
endif()

list_cache(changed)
list(REMOVE_ITEM changed ${cache_before})
if(changed)
    message(FATAL_ERROR "Bellows changed the cache: ${changed}")
endif()

add_executable(server server.cpp)
target_link_libraries(server PRIVATE bellows::bellows)
