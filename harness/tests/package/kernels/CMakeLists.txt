# A project whose kernel is in libraries of each kind, in another directory than its tests.
cmake_minimum_required(VERSION 3.22)
project(kernels C CXX)
enable_testing()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_subdirectory(lib)
add_subdirectory(tests)
