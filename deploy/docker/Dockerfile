# From the repository's root: docker build -f deploy/docker/Dockerfile -t thaw .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/packages.txt scripts/
RUN apt-get update \
 && grep -v '^#' scripts/packages.txt \
    | DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends
COPY . .
RUN cmake --preset release -DTHAW_BUILD_TESTS=OFF \
 && cmake --build --preset release --parallel "$(nproc)" --target thaw thaw-server \
 && install -D --strip -t /out/bin build/release/bin/thaw build/release/bin/thaw-server
# The packages of the shared libraries that the programs load.
RUN objdump -p /out/bin/* | awk '$1 == "NEEDED" { print "*/" $2 }' \
    | xargs dpkg -S | cut -d: -f1 | sort -u > /out/packages.txt

FROM ${BASE}
COPY --from=build /out/packages.txt /usr/local/share/thaw/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive \
    xargs apt-get install -y --no-install-recommends < /usr/local/share/thaw/packages.txt \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -m 1777 /scratch
COPY --from=build /out/bin/ /usr/local/bin/
COPY LICENSE examples/shapes.pb /usr/local/share/thaw/
USER 65532:65532
ENV TMPDIR=/scratch
VOLUME /scratch
EXPOSE 50051 9090
ENTRYPOINT ["thaw-server"]
# Serving beyond loopback needs TLS and authentication, or --insecure: whoever runs it chooses.
CMD ["--help"]
