find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# reviewfleet_package(NAME MODULE...): PkgConfig::NAME is the first of the pkg-config modules that exists.
function(reviewfleet_package name)
    pkg_search_module(${name} REQUIRED IMPORTED_TARGET GLOBAL ${ARGN})
    # Debian 13's msgpack-c.pc says "-Iinclude", and CMake refuses a relative path.
    set(includes ${${name}_INCLUDE_DIRS})
    list(FILTER includes INCLUDE REGEX "^/")
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${includes})
endfunction()

# reviewfleet_library(NAME FOLDER USES...): a static library of every C file under FOLDER.
function(reviewfleet_library name folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    if(sources)
        add_library(${name} STATIC ${sources})
        target_link_libraries(${name} PUBLIC ${ARGN})
    else()
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${ARGN})
    endif()
endfunction()

# reviewfleet_embed(TARGET SYMBOL FILE...): compiles the files, joined in order, into TARGET as
# `const char SYMBOL[]`, which ends in a NUL, and `const size_t SYMBOL_size`, which does not count it.
function(reviewfleet_embed target symbol)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]" OUTPUT_VARIABLE files)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
    add_custom_command(OUTPUT ${output} DEPENDS ${files} ${script} VERBATIM
        COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} "-Dfiles=${files}" -Doutput=${output} -P ${script})
    target_sources(${target} PRIVATE ${output})
endfunction()
