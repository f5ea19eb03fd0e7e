ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM $BASE AS build
RUN python3 -m venv --without-pip /opt/trainguard
COPY requirements.txt /src/
RUN python3 -m pip --python /opt/trainguard/bin/python install --no-cache-dir --no-deps -r /src/requirements.txt
COPY pyproject.toml README.md LICENSE /src/
COPY app /src/app
RUN python3 -m pip --python /opt/trainguard/bin/python install --no-cache-dir --no-deps /src

FROM $BASE
COPY --from=build /opt/trainguard /opt/trainguard
# The root is read-only, so nothing can be compiled later. The official images ship the standard library as
# source alone, which would triple the start-up time and double the memory.
RUN python3 -m compileall -q -j 0 -x '/(test|tests|lib2to3|site-packages)/' \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
 && python3 -m compileall -q -j 0 /opt/trainguard
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/opt/trainguard/bin/trainguard"]
CMD ["--help"]
