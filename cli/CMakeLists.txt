reviewfleet_library(cli . producer worker merger)
