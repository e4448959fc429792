FROM debian:13-slim AS build
WORKDIR /src
COPY scripts/packages/build /tmp/packages
RUN apt-get update && grep -v '^#' /tmp/packages | xargs apt-get install -y --no-install-recommends
COPY . .
RUN cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release && cmake --build build && cd build && cpack -G DEB

FROM debian:13-slim
COPY --from=build /src/build/*.deb /src/scripts/packages/readers /tmp/
RUN apt-get update && grep -v '^#' /tmp/readers \
    | DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends /tmp/*.deb \
    && rm -r /tmp/*.deb /tmp/readers /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin reviewfleet
USER 10001
EXPOSE 8080 9090
ENTRYPOINT ["reviewfleet"]
CMD ["--help"]
