# One image for every service: docker build -f deploy/Dockerfile -t sylbus .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends libatomic1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home sylbus \
    && install -d -o sylbus -g sylbus -m 700 /data /cache

COPY pyproject.toml constraints.txt README.md LICENSE NOTICE.md /source/
COPY services /source/services
RUN pip install --no-cache-dir -c /source/constraints.txt /source && rm -r /source

ENV SYLBUS_HOST=0.0.0.0 \
    SYLBUS_DATA_DIR=/data \
    SYLBUS_CACHE_DIR=/cache/sylbus \
    HF_HOME=/cache/huggingface \
    NUMBA_CACHE_DIR=/cache/numba
USER 10001
ENTRYPOINT ["sylbus"]
CMD ["--help"]
