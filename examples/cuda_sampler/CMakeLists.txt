cmake_minimum_required(VERSION 3.22)
project(cuda_sampler CXX)
enable_testing()

find_package(tensorvet REQUIRED)
tensorvet_add_conformance_test(conformance SOURCES plugin.cu sampler.cu EMULATE_CUDA)
tensorvet_add_fuzzer(fuzzer SOURCES plugin.cu sampler.cu EMULATE_CUDA OP grid_sample CASES 20000)
