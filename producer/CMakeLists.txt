reviewfleet_library(producer . role)
reviewfleet_embed(producer openapi_json api/openapi.json)
