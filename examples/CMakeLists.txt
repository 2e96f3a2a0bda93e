# Each example is a project of its own. These targets only put them before the compiler's warnings
# and clang-tidy; harness/tests/package builds them against an installation.
add_library(tensorvet_examples OBJECT c/contiguous.c cpp/plugin.cpp cpp/sampler.cpp
            dlpack/vector.c dlpack/vector.cpp gradients/linear.cpp operations/softmax.cpp
            walkthrough/plugin.cpp walkthrough/sampler.c)
target_link_libraries(tensorvet_examples PRIVATE tensorvet::plugin)
target_compile_options(tensorvet_examples PRIVATE -O0)
