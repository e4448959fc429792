# `cmake --install build`, and `cpack -G DEB` in the build folder.
include(GNUInstallDirs)

install(TARGETS reviewfleet)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The reviewfleet project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Multi-tenant document review by AI agents, on Kafka and Redis")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "One program holds the producer, the worker, the merger and the client.")
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

# The libraries come from dpkg-shlibdeps, and the programs from the lists that scripts/build installs.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages/run scripts/packages/readers)
file(STRINGS scripts/packages/run programs REGEX "^[a-z0-9]")
list(JOIN programs ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# Only workers use these, and only for some formats, which they otherwise refuse by naming the package.
file(STRINGS scripts/packages/readers readers REGEX "^[a-z0-9]")
list(JOIN readers ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

include(CPack)
