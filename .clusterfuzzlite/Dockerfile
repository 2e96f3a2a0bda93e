FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends \
    ninja-build nlohmann-json3-dev libcli11-dev libfmt-dev libhwy-dev libdw-dev libelf-dev libutfcpp-dev
COPY . $SRC/tensorvet
WORKDIR $SRC/tensorvet
COPY .clusterfuzzlite/build.sh $SRC/
