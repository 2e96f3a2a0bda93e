add_subdirectory(planted)
add_subdirectory(runner)
add_subdirectory(unit)

# Each of these folders drives the built command from outside.
foreach(folder IN ITEMS fuzzing reports release1)
  tensorvet_pytest(harness.${folder} ${folder})
endforeach()
foreach(folder IN ITEMS runner libraries package cuda)
  tensorvet_pytest(harness.${folder} ${folder} SLOW_PART)
endforeach()
