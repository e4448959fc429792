# The unit tests link this library too. They have a main of their own, so the linker leaves ours out.
reviewfleet_library(cli . producer worker merger)

add_executable(reviewfleet main.c)
target_link_libraries(reviewfleet PRIVATE cli)
set_target_properties(reviewfleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
