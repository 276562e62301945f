# Passes if TARGET fails to build in BUILD_DIR with the message that SOURCE names on its first line.

file(READ ${SOURCE} text)
if(NOT text MATCHES "^// expect: ([^\n]+)")
    message(FATAL_ERROR "${SOURCE} must begin with '// expect: REGEX'")
endif()
set(expected "${CMAKE_MATCH_1}")

execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD_DIR} --target ${TARGET}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)

if(status EQUAL 0)
    message(FATAL_ERROR "${SOURCE} compiled")
elseif(NOT output MATCHES "${expected}")
    message(FATAL_ERROR "The errors do not match '${expected}':\n${output}")
endif()
