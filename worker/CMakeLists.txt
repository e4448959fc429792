# Every role loads what is linked here, so these are small libraries. The heavy readers are programs: document/tool.c.
reviewfleet_package(expat expat)
reviewfleet_package(gumbo gumbo)
reviewfleet_package(zip libzip)

reviewfleet_library(worker . role PkgConfig::expat PkgConfig::gumbo PkgConfig::zip)
