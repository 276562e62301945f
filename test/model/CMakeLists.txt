find_path(BELLOWS_RELACY_DIR relacy/context.hpp)
if(NOT BELLOWS_RELACY_DIR OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    message(STATUS "The model check is left out: it needs g++ and Relacy's headers (relacy-dev)")
    return()
endif()

# The model has its own platform layer, and Boost's lock-free queue bypasses the seam.
file(GLOB library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
    ${PROJECT_SOURCE_DIR}/src/queue/*.cpp
    ${PROJECT_SOURCE_DIR}/src/scheduler/*.cpp
    ${PROJECT_SOURCE_DIR}/src/admission/*.cpp
    ${PROJECT_SOURCE_DIR}/src/pool/*.cpp)
list(APPEND library_sources
    convenience/schedule.cpp convenience/schedule_entry.cpp convenience/stats.cpp platform/error.cpp platform/text.cpp)
file(GLOB scenario_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} scenarios/*.cpp)

# One translation unit, so that the common headers are compiled once. The include path decides which
# version of each it gets: the seam's, a mutated copy, or the shipped one.
set(includes ${library_sources} ${scenario_sources})
list(TRANSFORM includes REPLACE ".+" "#include <\\0>\n")
list(JOIN includes "" includes)
set(unit ${CMAKE_CURRENT_BINARY_DIR}/unit.cpp)
set(mutated_unit ${CMAKE_CURRENT_BINARY_DIR}/mutated_unit.cpp)
file(GENERATE OUTPUT ${unit} CONTENT "${includes}")
file(GENERATE OUTPUT ${mutated_unit} CONTENT "${includes}")
# For the calls that checker/hooks.cpp receives. ThreadSanitizer itself is not linked.
set_source_files_properties(${unit} ${mutated_unit} PROPERTIES COMPILE_OPTIONS
    "-O1;-fsanitize=thread;--param=tsan-instrument-func-entry-exit=0;-Wno-subobject-linkage")

# An archive, so that it is linked last and the instrumented copy of each inline function is the one kept.
add_library(model_checker STATIC
    checker/hooks.cpp checker/memory.cpp checker/system.cpp checker/threads.cpp checker/word.cpp)
target_compile_features(model_checker PUBLIC cxx_std_20)
target_include_directories(model_checker PUBLIC seam . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(model_checker SYSTEM PRIVATE ${BELLOWS_RELACY_DIR})
target_link_libraries(model_checker PUBLIC Boost::headers Threads::Threads)
# Relacy switches stacks with longjmp, which the fortified one refuses to do.
target_compile_options(model_checker PRIVATE -U_FORTIFY_SOURCE)
# Fixed addresses, so that a report's can be given to addr2line.
target_link_options(model_checker INTERFACE -no-pie)

add_executable(model ${unit} main.cpp)
target_link_libraries(model PRIVATE model_checker)
add_dependencies(tests model)
bellows_add_test(model model 2000)

set(mutated ${CMAKE_CURRENT_BINARY_DIR}/mutated)
file(GLOB_RECURSE originals CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/src/*.?pp)
add_custom_command(OUTPUT ${mutated}/mutation_table.inc
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT_DIR=${mutated}
        -P ${CMAKE_CURRENT_SOURCE_DIR}/mutations/apply.cmake
    DEPENDS mutations/apply.cmake mutations/list.cmake ${originals})
set_source_files_properties(${mutated_unit} PROPERTIES OBJECT_DEPENDS ${mutated}/mutation_table.inc)

add_executable(model_mutations ${mutated_unit} mutations/main.cpp ${mutated}/mutation_table.inc)
target_include_directories(model_mutations PRIVATE ${mutated} ${mutated}/include ${mutated}/src)
target_link_libraries(model_mutations PRIVATE model_checker)
add_dependencies(tests model_mutations)
bellows_add_test(model_mutations model_mutations)
