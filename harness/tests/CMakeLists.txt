add_subdirectory(runner)
add_subdirectory(unit)

# Each of these folders drives the built command from outside.
foreach(folder IN ITEMS runner fuzzing reports libraries package release1 cuda)
  tensorvet_pytest(harness.${folder} ${folder})
endforeach()
