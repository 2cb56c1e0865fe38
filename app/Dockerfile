# The API and the dashboard. It runs no uploaded code, so it has no torch. Build from the repository's root.
FROM python:3.11-slim-bookworm

RUN --mount=target=/source pip install --no-cache-dir "/source[server]"

RUN useradd --uid 10001 --create-home trimton
USER 10001
WORKDIR /home/trimton

EXPOSE 8000
CMD ["trimton-server", "--host", "0.0.0.0", "--port", "8000"]
