FROM python:3.11-slim-trixie AS build
COPY requirements/run.txt /source/requirements/run.txt
RUN python -m venv /opt/pagebell \
    && /opt/pagebell/bin/pip install --no-cache-dir --no-deps -r /source/requirements/run.txt
COPY . /source
RUN /opt/pagebell/bin/pip install --no-cache-dir --no-deps /source \
    && install -m 644 /source/docker/mongodb_user.py /opt/pagebell/

FROM python:3.11-slim-trixie
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell fonts-liberation \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 pagebell \
    && install -d -o pagebell -g pagebell -m 700 /data
COPY --from=build /opt/pagebell /opt/pagebell
ENV PATH=/opt/pagebell/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    PAGEBELL_HOME=/data \
    PAGEBELL_LISTEN=127.0.0.1:8470
USER pagebell
WORKDIR /data
# To publish the dashboard, make an account and set PAGEBELL_LISTEN=0.0.0.0:8470.
EXPOSE 8470
# http.client, because urllib would send the request through a configured proxy.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os, sys; c = h.HTTPConnection('127.0.0.1', int(os.environ['PAGEBELL_LISTEN'].rpartition(':')[2]), timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pagebell"]
CMD ["run"]
