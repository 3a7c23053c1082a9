ARG PYTHON_IMAGE=docker.io/library/python:3.13-slim
ARG OPA_IMAGE=docker.io/openpolicyagent/opa:1.17.0-static

FROM ${OPA_IMAGE} AS opa

FROM ${PYTHON_IMAGE} AS build
WORKDIR /source
COPY requirements.txt .
RUN python3 -m venv /venv && /venv/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /venv/bin/pip install --no-cache-dir --no-deps . && /venv/bin/pip uninstall --yes pip

FROM ${PYTHON_IMAGE}
COPY --from=opa /opa /usr/local/bin/opa
COPY --from=build /venv /venv
RUN useradd --uid 10001 --no-create-home gate && install -d -o gate /data
USER 10001
WORKDIR /data
VOLUME /data
# The server refuses these addresses until it has GATE_ACCESS or GATE_ALLOW_UNAUTHENTICATED.
ENV PATH=/venv/bin:/usr/local/bin:/usr/bin:/bin \
    GATE_ENGINE=opa \
    GATE_LEDGER=/data/ledger.db \
    GATE_LISTEN=0.0.0.0:50051 \
    GATE_HTTP=0.0.0.0:8080
EXPOSE 50051 8080
ENTRYPOINT ["gate"]
CMD ["serve"]
