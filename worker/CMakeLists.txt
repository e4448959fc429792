reviewfleet_library(worker . role)
