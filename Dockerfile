# The Dataflow worker image. For CPU workers: docker build --build-arg RUNTIME=cpu .
# The Python and Beam versions must be the launcher's.
ARG PYTHON=3.11

FROM apache/beam_python${PYTHON}_sdk:2.79.0 AS beam

FROM python:${PYTHON}-slim-bookworm
ARG RUNTIME=cuda12

# CUDA and cuDNN come as wheels with the runtime. Dataflow mounts the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=/usr/local/nvidia/bin:${PATH} \
    ORT_DISABLE_TELEMETRY=1 \
    OPENBLAS_NUM_THREADS=1 \
    RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1

COPY . /src
WORKDIR /src
# constraints.txt pins every version.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt ".[gcp,${RUNTIME}]" \
    && pip check \
    && tagbeam tag "Maria Lopez lives in Paris."

WORKDIR /
COPY --from=beam /opt/apache/beam /opt/apache/beam
ENTRYPOINT ["/opt/apache/beam/boot"]
