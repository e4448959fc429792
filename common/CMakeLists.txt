reviewfleet_package(crypto libcrypto)
reviewfleet_package(curl libcurl)
reviewfleet_package(event libevent_core)
reviewfleet_package(glib glib-2.0)
reviewfleet_package(hiredis hiredis)
reviewfleet_package(jansson jansson)
reviewfleet_package(microhttpd libmicrohttpd)
reviewfleet_package(msgpack msgpack-c msgpack)
reviewfleet_package(rdkafka rdkafka)
reviewfleet_package(ssl libssl)
reviewfleet_package(yaml yaml-0.1)

# A folder includes only those above it.
reviewfleet_library(base base PkgConfig::crypto PkgConfig::event PkgConfig::glib PkgConfig::jansson PkgConfig::msgpack
    Threads::Threads m)
reviewfleet_library(review review base)
reviewfleet_library(config config review PkgConfig::yaml PkgConfig::curl)
reviewfleet_embed(config default_plan_yaml config/default_plan.yaml)
reviewfleet_library(net net config PkgConfig::curl PkgConfig::hiredis PkgConfig::microhttpd PkgConfig::rdkafka
    PkgConfig::ssl)
reviewfleet_library(store store net)
reviewfleet_library(role role store)

# One script, in which a file uses only those before it.
set(lua begin keys formats records outbox allowance gate admission steps views ends runs results claims reviews listing fleet
    sweep finish)
list(TRANSFORM lua REPLACE ".+" "store/lua/\\0.lua")
reviewfleet_embed(store store_script ${lua})
