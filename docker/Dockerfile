# Build from the repository's root: docker build -f docker/Dockerfile -t evenkeel [--target TARGET] .
#   runtime      the default; downloads its models into the volume
#   with-models  has them baked in, and needs no network
#   cuda         runs them on a GPU
ARG RUST_VERSION=1.95
ARG CUDA_VERSION=12.9.1

FROM rust:${RUST_VERSION}-bookworm AS toolchain

FROM toolchain AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path . --root /out && mkdir /out/data

# No shell and no package manager: the C runtime and the certificates for downloading models.
FROM gcr.io/distroless/cc-debian12:nonroot AS base
COPY --from=build /out/bin/evenkeel /usr/local/bin/evenkeel
COPY --from=build --chown=65532:65532 /out/data /data
ENV EVENKEEL_LISTEN=0.0.0.0:8080 EVENKEEL_MODELS_DIR=/data/models EVENKEEL_DATABASE=sqlite:///data/evenkeel.db
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["evenkeel", "health"]
ENTRYPOINT ["evenkeel"]
CMD ["serve"]

FROM base AS pull
RUN ["evenkeel", "models", "pull"]

FROM base AS with-models
COPY --from=pull --chown=65532:65532 /data/models /models
ENV EVENKEEL_MODELS_DIR=/models EVENKEEL_OFFLINE=true
VOLUME /data

FROM nvidia/cuda:${CUDA_VERSION}-devel-ubuntu24.04 AS build-cuda
COPY --from=toolchain /usr/local/cargo /usr/local/cargo
COPY --from=toolchain /usr/local/rustup /usr/local/rustup
# The card's compute capability: 80 for an A100, 89 for an L4, 90 for an H100.
ARG CUDA_COMPUTE_CAP=80
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:${PATH}
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,id=cuda,target=/source/target \
    cargo install --locked --path . --root /out --features cuda && mkdir /out/data

FROM nvidia/cuda:${CUDA_VERSION}-runtime-ubuntu24.04 AS cuda
COPY --from=build-cuda /out/bin/evenkeel /usr/local/bin/evenkeel
COPY --from=build-cuda --chown=65532:65532 /out/data /data
ENV EVENKEEL_LISTEN=0.0.0.0:8080 EVENKEEL_MODELS_DIR=/data/models EVENKEEL_DATABASE=sqlite:///data/evenkeel.db
# The home folder is where the driver keeps the kernels that it compiles.
ENV EVENKEEL_DEVICE=cuda HOME=/data
USER 65532:65532
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["evenkeel", "health"]
ENTRYPOINT ["evenkeel"]
CMD ["serve"]

# Last, so that it is the default.
FROM base AS runtime
VOLUME /data
