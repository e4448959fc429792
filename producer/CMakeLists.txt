reviewfleet_library(producer . role)
