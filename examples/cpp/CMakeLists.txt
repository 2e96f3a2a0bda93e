cmake_minimum_required(VERSION 3.22)
project(sampler CXX)
enable_testing()

find_package(tensorvet REQUIRED)
tensorvet_add_conformance_test(conformance SOURCES plugin.cpp sampler.cpp)
tensorvet_add_fuzzer(fuzzer SOURCES plugin.cpp sampler.cpp OP grid_sample)
