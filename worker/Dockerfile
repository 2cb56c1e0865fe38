# A worker: the target `cpu` or `gpu`. Python 3.11 has a wheel of every Triton release. Build from the repository's root.
FROM python:3.11-slim-bookworm AS base

# Triton compiles its launchers with gcc.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap gcc git libc6-dev \
    && rm -rf /var/lib/apt/lists/*

# Empty means PyPI, whose torch is the CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch==2.13.0 \
    && pip install --no-cache-dir einops numpy pytest

RUN --mount=target=/source pip install --no-cache-dir "/source[server]"

ENV TRIMTON_CACHE=/var/cache/trimton
RUN useradd --uid 10001 --create-home trimton && install --directory --owner trimton $TRIMTON_CACHE
WORKDIR /home/trimton
CMD ["trimton-worker"]


FROM base AS gpu

# From NVIDIA's signed repository, for the CUDA that torch is built with. The sandbox reads /usr/local/cuda*.
RUN python -c "import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])" \
        "https://developer.download.nvidia.com/compute/cuda/repos/debian12/$(uname -m | sed s/aarch64/sbsa/)/cuda-keyring_1.1-1_all.deb" \
        /tmp/cuda-keyring.deb \
    && dpkg --install /tmp/cuda-keyring.deb \
    && apt-get update \
    && apt-get install --yes --no-install-recommends cuda-sanitizer-13-0 \
    && rm -rf /tmp/cuda-keyring.deb /var/lib/apt/lists/* \
    && ln --symbolic --force --no-target-directory /usr/local/cuda-13.0 /usr/local/cuda \
    && /usr/local/cuda/bin/compute-sanitizer --version
USER 10001


FROM base AS cpu
USER 10001
