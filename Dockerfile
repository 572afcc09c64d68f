# The runner builds this for every job, with no build arguments, so it holds no browser and no local model.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# Node runs legacy JavaScript experts. Without recommended packages there is no npm.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        ca-certificates nodejs python3 python3-venv >/dev/null \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

# An image that runs once imports a fraction of what it would compile. The prebuilt one passes --compile.
ARG BYTECODE=--no-compile
COPY requirements/action.txt /opt/action.txt
RUN python3 -m venv /opt/expertbank \
    && /opt/expertbank/bin/pip install --quiet --no-cache-dir --disable-pip-version-check "${BYTECODE}" \
        --no-deps --require-hashes --only-binary :all: -r /opt/action.txt

COPY . /opt/source
RUN /opt/expertbank/bin/pip install --quiet --no-cache-dir --disable-pip-version-check \
        --no-deps --no-index --no-build-isolation /opt/source

# No USER: the runner's files belong to another user, and only root can write them.
# -I keeps the working directory, which may hold a pull request's files, off the import path.
ENTRYPOINT ["/opt/expertbank/bin/python", "-I", "-m", "expertbank", "action"]
