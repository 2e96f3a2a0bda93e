// tensorvet's generators as RapidCheck's. Link tensorvet::generators and rapidcheck.
#pragma once

#include <rapidcheck.h>

#include <tensorvet/generators.hpp>

namespace tensorvet::gen {

/// Calls of an operation, valid and not. They shrink as cases, not as random numbers.
/// Example::generate() says what `ownership` adds.
inline rc::Gen<Example> example(std::string op, bool ownership = false) {
  return [op = std::move(op), ownership](rc::Random random, int /*size*/) {
    return rc::shrinkable::shrinkRecur(
        Example::generate(
            op, [&](uint64_t count) { return random.next() % count; }, ownership),
        [](const Example& from) { return rc::seq::fromContainer(from.simpler()); });
  };
}

/// Calls that must be accepted, and that have all of `features`.
inline rc::Gen<Example> valid_example(std::string op, std::vector<std::string> features = {}) {
  const auto fits = [features = std::move(features)](const Example& example) {
    bool all = example.valid();
    for (const std::string& feature : features) all = all && example.has(feature);
    return all;
  };
  // rc::gen::suchThat gives up after 100 tries, which a few features together need.
  return [any = example(std::move(op)), fits](rc::Random random, int size) {
    for (int tries = 0; tries < 100'000; ++tries) {
      if (auto kept = rc::shrinkable::filter(any(random.split(), size), fits)) return *kept;
    }
    throw rc::GenerationFailure("no generated example has all of these features");
  };
}

}  // namespace tensorvet::gen
