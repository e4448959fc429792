# Built only on request: cmake --build DIR --target instruments
add_executable(bench-endpoint EXCLUDE_FROM_ALL endpoint.c answer.c wire.c)
add_executable(bench-load EXCLUDE_FROM_ALL load.c topics.c wire.c)
target_link_libraries(bench-endpoint PRIVATE base)
target_link_libraries(bench-load PRIVATE base PkgConfig::rdkafka)
set_target_properties(bench-endpoint bench-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_target(instruments DEPENDS bench-endpoint bench-load)
