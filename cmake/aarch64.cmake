# The toolchain of scripts/test-aarch64: clang 19 compiles for aarch64, and qemu-user runs the result.
# TENSORVET_ARM_ROOT is a folder into which Debian's arm64 libraries are unpacked.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_LINKER aarch64-linux-gnu-ld CACHE FILEPATH "")

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENSORVET_ARM_ROOT)
# Headers that are the same for every processor come from the host.
set(CMAKE_FIND_ROOT_PATH ${TENSORVET_ARM_ROOT} /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

set(libraries ${TENSORVET_ARM_ROOT}/usr/lib/aarch64-linux-gnu:${TENSORVET_ARM_ROOT}/lib/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-L${TENSORVET_ARM_ROOT}/usr/lib/llvm-19/lib -Wl,-rpath-link,${libraries}")
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=${libraries})
set(CMAKE_PROJECT_tensorvet_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/Emulated.cmake)
