# Run by reviewfleet_embed.
foreach(file IN LISTS files)
    file(READ ${file} hex HEX)
    string(APPEND digits ${hex})
endforeach()
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${digits}")
file(WRITE ${output} "#include <stddef.h>\n"
    "const char ${symbol}[] = {${bytes} 0};\n"
    "const size_t ${symbol}_size = sizeof ${symbol} - 1;\n")
