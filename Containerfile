# A hub, with the compiled engine and every library that a hub can use.
ARG BASE=debian:trixie-slim

FROM $BASE AS build
COPY . /source
RUN /source/scripts/build-deb /packages && \
    /source/scripts/build-deb --native "$(dpkg --print-architecture)" /packages

FROM $BASE
COPY --from=build /packages /tmp/packages
# The user has a fixed number, so that its volumes still fit after an upgrade.
RUN groupadd --system --gid 990 aismixer && \
    useradd --system --uid 990 --gid 990 --home-dir /nonexistent aismixer && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/packages/*.deb \
        apprise ca-certificates libjs-leaflet python3-aiohttp python3-paho-mqtt \
        python3-prometheus-client python3-redis && \
    apt-get clean && rm -rf /tmp/packages /var/lib/apt/lists/* && \
    install -d -o aismixer -g aismixer /run/aismixer && \
    chown -R aismixer:aismixer /etc/aismixer

USER aismixer
VOLUME /etc/aismixer /var/lib/aismixer
ENTRYPOINT ["aismixer"]
CMD ["run"]
