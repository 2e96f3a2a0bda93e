# seeds/ holds libFuzzer inputs. They are disposable: scripts/minimize-corpus makes them anew.
# regressions/ holds confirmed findings as case files. They are permanent.

file(GLOB seed_folders CONFIGURE_DEPENDS seeds/*)
file(REMOVE_RECURSE ${TENSORVET_SHARE_DIR}/corpus)
file(COPY ${seed_folders} DESTINATION ${TENSORVET_SHARE_DIR}/corpus PATTERN *_reader EXCLUDE)
install(DIRECTORY ${TENSORVET_SHARE_DIR}/corpus DESTINATION share/tensorvet)

if(TENSORVET_BUILD_TESTS)
  foreach(implementation IN ITEMS cpu cuda-emulation)
    add_test(NAME corpus.${implementation}
             COMMAND tensorvet_cli replay --impl ${implementation} ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(corpus.${implementation} PROPERTIES LABELS corpus)
  endforeach()
endif()
