# The image of grade/action.yml: the action, with Chromium. The runner builds it with no build arguments.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# Playwright's own Node needs libatomic1. Without fonts, a screenshot shows no text.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        ca-certificates chromium fonts-liberation libatomic1 python3 python3-venv >/dev/null \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

ARG BYTECODE=--no-compile
COPY requirements/grade.txt /opt/grade.txt
RUN python3 -m venv /opt/expertbank \
    && /opt/expertbank/bin/pip install --quiet --no-cache-dir --disable-pip-version-check "${BYTECODE}" \
        --no-deps --require-hashes --only-binary :all: -r /opt/grade.txt

COPY . /opt/source
RUN /opt/expertbank/bin/pip install --quiet --no-cache-dir --disable-pip-version-check \
        --no-deps --no-index --no-build-isolation /opt/source \
    && install -m 755 /opt/source/src/expertbank/candidates/browser/as_nobody.sh /usr/local/bin/chromium-as-nobody

# An action has to run as root. The browser does not, so it cannot read our environment or the Docker socket.
ENV EXPERTBANK_CHROMIUM=/usr/local/bin/chromium-as-nobody
# Run as docker://, the image gets none of the defaults in grade/action.yml.
ENV INPUT_MODE=grade
ENTRYPOINT ["/opt/expertbank/bin/python", "-I", "-m", "expertbank", "action"]
