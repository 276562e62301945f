# Copies the files that list.cmake names from SOURCE_DIR to OUTPUT_DIR, with every mutation behind a run-time
# switch, so that one build serves them all. It also writes the table that main.cpp reads.
cmake_minimum_required(VERSION 3.25)

# The mutations that follow are in this file.
macro(in_file path)
    set(file ${path})
    if(NOT file IN_LIST files)
        list(APPEND files ${file})
        file(READ ${SOURCE_DIR}/${file} text_of_${file})
    endif()
endmacro()

# Starts a mutation with one change, and names the scenario that must catch it.
function(mutation name scenario code mutant)
    math(EXPR number "${number} + 1")
    string(APPEND table "{\"${name}\", \"${scenario}\"},\n")
    also("${code}" "${mutant}")
    return(PROPAGATE number table text_of_${file})
endfunction()

# Adds a change to the last mutation: the expression between the two @ of `code` is switched to `mutant`. The
# code must occur exactly once, and a space in it stands for any white space.
function(also code mutant)
    string(REGEX REPLACE "[][().*+?^$|\\]" "\\\\\\0" pattern "${code}")
    string(REPLACE " " "[ \n]+" pattern "${pattern}")
    string(REGEX REPLACE "^(.*)@(.*)@(.*)$" "(\\1)(\\2)(\\3)" pattern "${pattern}")

    string(REGEX REPLACE "${pattern}" "<match>" marked "${text_of_${file}}")
    string(REGEX MATCHALL "<match>" matches "${marked}")
    list(LENGTH matches count)
    if(NOT count EQUAL 1)
        message(SEND_ERROR "A mutation matches ${file} ${count} times. Update it in list.cmake:\n  ${code}")
    endif()

    string(REGEX REPLACE "${pattern}" "\\1(::bellows::model::active_mutation == ${number} ? ${mutant} : \\2)\\3"
        text_of_${file} "${text_of_${file}}")
    return(PROPAGATE text_of_${file})
endfunction()

set(number 0)
foreach(order relaxed acquire release acq_rel)
    set(${order} std::memory_order_${order})
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/list.cmake)

file(REMOVE_RECURSE ${OUTPUT_DIR})
foreach(file IN LISTS files)
    file(WRITE ${OUTPUT_DIR}/${file} "${text_of_${file}}")
endforeach()
file(WRITE ${OUTPUT_DIR}/mutation_table.inc "${table}")
