# Lets a cross-compiled build tree run where the kernel does not know its programs' format. An
# emulated process cannot start such a program, but it can start a script. So each program gets a
# suffix, and a script of its usual name runs it in the emulator.

set(CMAKE_EXECUTABLE_SUFFIX .${CMAKE_SYSTEM_PROCESSOR})
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
foreach(program IN ITEMS bin/tensorvet lib/tensorvet/tensorvet-worker)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/${program}
       CONTENT "#!/bin/sh\nexec '${emulator}' -0 \"$0\" \"$0${CMAKE_EXECUTABLE_SUFFIX}\" \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
