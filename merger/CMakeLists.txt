reviewfleet_library(merger . role)
