reviewfleet_package(crypto libcrypto)
reviewfleet_package(curl libcurl)
reviewfleet_package(event libevent_core)
reviewfleet_package(glib glib-2.0)
reviewfleet_package(hiredis hiredis)
reviewfleet_package(jansson jansson)
reviewfleet_package(lz4 liblz4)
reviewfleet_package(microhttpd libmicrohttpd)
reviewfleet_package(msgpack msgpack-c msgpack)
reviewfleet_package(rdkafka rdkafka)
reviewfleet_package(ssl libssl)
reviewfleet_package(yaml yaml-0.1)
reviewfleet_package(zstd libzstd)

# A folder includes only those above it.
reviewfleet_library(base base PkgConfig::crypto PkgConfig::event PkgConfig::glib PkgConfig::jansson PkgConfig::msgpack
    Threads::Threads m)
reviewfleet_library(review review base)
reviewfleet_library(config config review PkgConfig::yaml PkgConfig::curl)
reviewfleet_embed(config default_plan_yaml config/default_plan.yaml)
reviewfleet_library(net net config PkgConfig::curl PkgConfig::hiredis PkgConfig::microhttpd PkgConfig::rdkafka
    PkgConfig::ssl)
reviewfleet_library(store store net PkgConfig::lz4 PkgConfig::zstd)
reviewfleet_library(role role store)

# One script. Its modules go between begin.lua and finish.lua, and each uses only those before it.
set(modules keys tokens formats upgrade sets enclosures plans holdings records outbox allowance gate admission steps views
    ends runs results claims reviews listing limits backlog sweep)
set(script store/lua/begin.lua)
foreach(name IN LISTS modules)
    file(CONFIGURE OUTPUT lua/${name} CONTENT "local ${name} = module(function(${name})\n")
    list(APPEND script ${CMAKE_CURRENT_BINARY_DIR}/lua/${name} store/lua/${name}.lua ${CMAKE_CURRENT_BINARY_DIR}/lua/end)
endforeach()
file(CONFIGURE OUTPUT lua/end CONTENT "end)\n")
reviewfleet_embed(store store_script ${script} store/lua/finish.lua)
