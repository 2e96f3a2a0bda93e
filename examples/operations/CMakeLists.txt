cmake_minimum_required(VERSION 3.22)
project(kernels CXX)
enable_testing()

find_package(tensorvet REQUIRED)
tensorvet_add_conformance_test(conformance SOURCES softmax.cpp DEFINE ops.json REFERENCE reference.py)
tensorvet_add_fuzzer(fuzzer SOURCES softmax.cpp DEFINE ops.json REFERENCE reference.py CASES 10000)
