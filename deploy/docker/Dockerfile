# From the repository's root: docker build -f deploy/docker/Dockerfile -t thaw .
ARG BASE=debian:bookworm-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /src
# Debian's gRPC lacks years of security fixes, so it and what it is built on come from conda-forge.
ARG FROM_CONDA='^lib(absl|grpc\+\+|protobuf|re2|ssl)-dev$|^protobuf-compiler'
COPY scripts/packages.txt scripts/
RUN apt-get update \
 && grep -vE "^#|$FROM_CONDA" scripts/packages.txt \
    | DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends ca-certificates
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# Behind a proxy with an authority of its own: --secret id=certificates,src=BUNDLE
RUN --mount=type=secret,id=certificates \
    if [ -s /run/secrets/certificates ]; then export MAMBA_SSL_VERIFY=/run/secrets/certificates; fi \
 && micromamba create --yes --quiet --prefix /opt/thaw --channel conda-forge 'libgrpc=1.83' \
 && micromamba clean --yes --quiet --all
COPY . .
RUN --mount=type=cache,target=/ccache export CCACHE_DIR=/ccache CCACHE_DEPEND=1 CCACHE_COMPILERCHECK=content \
 && cmake --preset release -DTHAW_BUILD_TESTS=OFF -DTHAW_STATIC_LIBRARIES=OFF \
      -DCMAKE_PREFIX_PATH=/opt/thaw -DCMAKE_FIND_PACKAGE_PREFER_CONFIG=ON \
      -DCMAKE_EXE_LINKER_FLAGS="-L/opt/thaw/lib -Wl,-rpath,/opt/thaw/lib" \
 && cmake --build --preset release --parallel "$(nproc)" --target thaw thaw-server -- -k 0 \
 && install -D --strip -t /out/bin build/release/bin/thaw build/release/bin/thaw-server
# The shared libraries that the programs load: conda-forge's as files, and Debian's as packages.
RUN ldd /out/bin/* | awk '$2 == "=>" { print $3 }' | xargs realpath -s | sort -u > /loaded \
 && grep '^/opt/thaw/' /loaded | xargs install -D --strip -t /out/lib \
 && grep -v '^/opt/thaw/' /loaded | sed 's|.*/|*/|' \
    | xargs dpkg -S | cut -d: -f1 | sort -u > /out/packages.txt

FROM ${BASE}
COPY --from=build /out/packages.txt /usr/local/share/thaw/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive \
    xargs apt-get install -y --no-install-recommends < /usr/local/share/thaw/packages.txt \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && install -d -m 1777 /scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# The records say which versions the libraries have, as scanners need to know.
COPY --from=build /opt/thaw/conda-meta/ /opt/thaw/conda-meta/
COPY --from=build /out/lib/ /opt/thaw/lib/
COPY --from=build /out/bin/ /usr/local/bin/
COPY LICENSE examples/shapes.pb /usr/local/share/thaw/
USER 65532:65532
ENV TMPDIR=/scratch
VOLUME /scratch
EXPOSE 50051 9090
ENTRYPOINT ["thaw-server"]
# Serving beyond loopback needs TLS and authentication, or --insecure: whoever runs it chooses.
CMD ["--help"]
