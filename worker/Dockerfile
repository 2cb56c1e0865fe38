# A worker. Python 3.11 has a wheel of every Triton release. Build from the repository's root.
FROM python:3.11-slim-bookworm

# Triton compiles its launchers with gcc, and up to 3.3 it links for AMD with lld.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap gcc libc6-dev lld \
    && rm -rf /var/lib/apt/lists/*

# Empty means PyPI, whose torch is the CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch==2.13.0 \
    && pip install --no-cache-dir einops numpy pytest

RUN --mount=target=/source pip install --no-cache-dir "/source[server]"

ENV TRIMTON_CACHE=/var/cache/trimton
RUN useradd --uid 10001 --create-home trimton && install --directory --owner trimton $TRIMTON_CACHE
USER 10001
WORKDIR /home/trimton

CMD ["trimton-worker"]
