language: c++
# The fuzzers must run on the system that the Dockerfile builds them on.
base_os_version: ubuntu-24-04
