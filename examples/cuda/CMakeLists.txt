cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 75-virtual CACHE STRING "GPU architectures")
project(importer CXX CUDA)
enable_testing()

find_package(tensorvet REQUIRED)
tensorvet_add_conformance_test(conformance SOURCES importer.cu)
tensorvet_add_fuzzer(fuzzer SOURCES importer.cu OP from_dlpack)
