# The toolchain of `scripts/wheel --old-glibc`: conda-forge's clang 19 with glibc 2.28 and the headers
# of libstdc++ 12. That script makes the folder TENSORVET_OLD_ROOT.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENSORVET_OLD_ROOT)
set(tools ${TENSORVET_OLD_ROOT}/toolchain)
set(CMAKE_C_COMPILER ${tools}/bin/clang)
set(CMAKE_CXX_COMPILER ${tools}/bin/clang++)
list(APPEND CMAKE_PREFIX_PATH ${tools})
set(fmt_DIR /usr/lib/x86_64-linux-gnu/cmake/fmt CACHE PATH "")

# The header-only libraries are the system's, since those are what the tests ran with.
foreach(name IN ITEMS CLI boost fmt hwy nlohmann utf8cpp)
  file(MAKE_DIRECTORY ${TENSORVET_OLD_ROOT}/include)
  file(CREATE_LINK /usr/include/${name} ${TENSORVET_OLD_ROOT}/include/${name} SYMBOLIC)
endforeach()
set(CMAKE_CXX_FLAGS_INIT "-isystem ${TENSORVET_OLD_ROOT}/include")
set(TENSORVET_HIGHWAY_INCLUDE ${TENSORVET_OLD_ROOT}/include CACHE PATH "")
set(TENSORVET_UTFCPP_INCLUDE ${TENSORVET_OLD_ROOT}/include/utf8cpp CACHE PATH "")
set(TENSORVET_BOOST_INCLUDE ${TENSORVET_OLD_ROOT}/include CACHE PATH "")
set(TENSORVET_BOOST_CONTEXT /usr/lib/x86_64-linux-gnu/libboost_context.a CACHE FILEPATH "")

# Programs with sanitizers must share the system's C++ runtime with the plug-ins that they load. They
# link to that of g++ 7, and take from the archive only what it lacks, as Red Hat's toolsets do.
set(runtime ${TENSORVET_OLD_ROOT}/runtime/lib)
file(WRITE ${TENSORVET_OLD_ROOT}/lib/libstdc++.so "INPUT(${runtime}/libstdc++.so.6 -l:libstdc++.a)\n")
file(WRITE ${TENSORVET_OLD_ROOT}/lib/libgcc_s.so "INPUT(${runtime}/libgcc_s.so.1 -lgcc)\n")
foreach(kind IN ITEMS EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${TENSORVET_OLD_ROOT}/lib -Wl,--exclude-libs,libstdc++.a")
endforeach()
