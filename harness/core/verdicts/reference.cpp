#include "core/verdicts/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/cases/arrange.hpp"
#include "core/error.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

using Width = Reference::Width;

constexpr size_t kRecentAnswers = 3;
constexpr int kDrawsOfLonger = 6;
/// The changed copies of a case that are sent at once have about so many elements together.
constexpr int64_t kBatchElements = 1 << 18;

DType widened(DType dtype, Width width) {
  if (width == Width::kFloat64 && is_complex(dtype)) return DType::kComplex128;
  if (width == Width::kFloat64 && is_float(dtype)) return DType::kFloat64;
  return width == Width::kFloat32 && is_half(dtype) ? DType::kFloat32 : dtype;
}

bool is_plain(const Tensor& tensor) {
  int64_t packed = 1;
  for (size_t axis = tensor.rank(); axis-- > 0; packed *= tensor.shape[axis]) {
    if (tensor.strides[axis] != packed) return false;
  }
  return !tensor.null_strides && tensor.byte_offset == 0 && storage_size(tensor) == packed;
}

/// The same elements, listed one by one, dense and at offset 0.
Tensor plain_copy(const Tensor& tensor, DType dtype) {
  Tensor copy = describe(dtype, tensor.shape);
  make_literal(copy);
  const int parts = components_of(dtype);
  int64_t next = 0;
  for_each_element(tensor, [&](int64_t at) {
    if (is_integer(dtype)) return store(dtype, copy.data.data(), next++, tensor.at(at));
    for (int part = 0; part < parts; ++part) {
      store(dtype, copy.data.data(), next++, tensor.at<double>(at, part));
    }
  });
  return copy;
}

/// A plain copy in which each float has moved by its own share of `change`, relative to its size.
Case perturbed(Case plain, double change, int draw) {
  SeededChoices choices(static_cast<uint64_t>(draw));
  for (Tensor& tensor : plain.inputs) {
    if (!is_float(component_of(tensor.dtype))) continue;
    const Tensor old = tensor;
    fill_elements(tensor, [&](int64_t flat, int part) {
      return old.at<double>(flat, part) * (1 + change * (2 * choices.unit() - 1));
    });
  }
  return plain;
}

int64_t elements_of(const Case& c) {
  int64_t total = 0;
  for (const Tensor& tensor : c.inputs) total += count_of(tensor.shape);
  return total;
}

bool is_comparable(const Case& c) { return elements_of(c) <= Reference::kMaxElements; }

bool has_coarse_floats(const Case& c) {
  return std::ranges::any_of(c.inputs, [](const Tensor& tensor) {
    return is_float(component_of(tensor.dtype)) && component_of(tensor.dtype) != DType::kFloat64;
  });
}

/// What keeps an observation from being an answer with these shapes. Empty if nothing does.
std::string problem_with(const Observation& seen, const Operation& op,
                         const std::vector<Dims>& shapes) {
  using enum Fault::Type;
  if (seen.has(kSignal) || seen.has(kExit)) return "it " + death_text(seen.fault);
  if (seen.has(kHang)) return "it hangs";
  if (seen.has(kExtraOutput)) return "it gives more outputs than the operation has";
  if (seen.ending == Ending::kFaulted && !seen.has(kInternalError)) {
    return "it breaks the rule on safety, as a run with it as --impl will show";
  }
  if (seen.ending != Ending::kReturned) return seen.message.empty() ? "it refuses" : seen.message;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::string_view name = op.spec().outputs[i];
    if (i >= seen.outputs.size()) return fmt::format("it gives no {}", name);
    const Output& output = seen.outputs[i];
    if (output.shape != shapes[i]) {
      return fmt::format("its {} has the shape {}, and the declaration gives {}", name,
                         to_text(output.shape), to_text(shapes[i]));
    }
    const std::optional<DType> dtype = dtype_of(output.dtype);
    if (!dtype || !has_values(*dtype) ||
        output.values.size() != static_cast<size_t>(count_of(output.shape)) * size_of(*dtype)) {
      return fmt::format("its {} is no array of numbers", name);
    }
  }
  return {};
}

}  // namespace

double largest_magnitude(const Tensor& tensor) {
  if (tensor.empty()) return 0;
  if (tensor.storage == Tensor::Storage::kRandom) {
    return std::max(std::fabs(tensor.random.low), std::fabs(tensor.random.high));
  }
  double largest = 0;
  const auto add = [&](int64_t at) {
    for (int part = 0; part < components_of(tensor.dtype); ++part) {
      const double size = std::fabs(tensor.at<double>(at, part));
      if (size > largest && std::isfinite(size)) largest = size;
    }
  };
  if (tensor.storage == Tensor::Storage::kFill || is_plain(tensor)) {
    const auto stored = static_cast<int64_t>(tensor.data.size() / size_of(tensor.dtype));
    for (int64_t at = 0; at < stored; ++at) add(at);
  } else {
    for_each_element(tensor, add);
  }
  return largest;
}

double half_rounding(const Case& c) {
  double rounding = 0;
  for (const Tensor& tensor : c.inputs) {
    if (is_half(tensor.dtype)) {
      rounding = std::max(rounding, std::ldexp(1.0, -precision_of(tensor.dtype)));
    }
  }
  return rounding;
}

std::vector<double> components_in(DType dtype, std::span<const std::byte> values) {
  std::vector<double> all(values.size() / size_of(component_of(dtype)));
  for (size_t i = 0; i < all.size(); ++i) {
    if (dtype == DType::kFloat32) {
      float value = 0;
      std::memcpy(&value, &values[i * sizeof value], sizeof value);
      all[i] = value;
    } else {
      all[i] = load<double>(dtype, values.data(), static_cast<int64_t>(i));
    }
  }
  return all;
}

double largest_difference(const Output& a, const Output& b) {
  const std::vector<double> one = components_in(dtype_of(a.dtype).value(), a.values);
  const std::vector<double> other = components_in(dtype_of(b.dtype).value(), b.values);
  double largest = 0;
  for (size_t i = 0; i < one.size() && one.size() == other.size(); ++i) {
    const double difference = std::fabs(one[i] - other[i]);
    if (difference > largest && std::isfinite(difference)) largest = difference;
  }
  return largest;
}

Width Reference::first_width(const Operation& op) const {
  if (is_itself()) return Width::kOwn;
  const auto known = widths_.find(&op);
  return known == widths_.end() ? Width::kFloat64 : known->second;
}

/// Nothing if the reference cannot be sent that call.
std::optional<Case> Reference::call_for(const Case& c, Width width) const {
  Case call{c.op, c.attributes};
  for (const Tensor& tensor : c.inputs) {
    const DType dtype = widened(tensor.dtype, width);
    call.inputs.push_back(dtype == tensor.dtype && is_plain(tensor) ? tensor
                                                                    : plain_copy(tensor, dtype));
  }
  // Native code that does not expect float64 would read it as something else.
  const bool sent =
      (width != Width::kOwn && source_.takes_float64(*c.op)) ||
      ((width == Width::kOwn || !c.op->plan(call).is_invalid) && source_.covers(call));
  return sent ? std::optional(std::move(call)) : std::nullopt;
}

void Reference::prepare(std::span<const Case* const> cases) {
  std::vector<const Case*> asked;
  std::vector<const Case*> calls;
  std::deque<Case> copies;
  for (const Case* c : cases) {
    // An operation's first answer settles its width.
    if (!c->op->is_generic() || !(is_itself() || widths_.contains(c->op))) continue;
    const CallPlan plan = c->op->plan(*c);
    if (plan.is_invalid || plan.output_bytes == 0 || !is_comparable(*c)) continue;
    if (is_itself() && std::ranges::all_of(c->inputs, is_plain)) {
      calls.push_back(c);
    } else if (std::optional<Case> call = call_for(*c, first_width(*c->op))) {
      calls.push_back(&copies.emplace_back(std::move(*call)));
    } else {
      continue;
    }
    asked.push_back(c);
  }
  std::vector<Observation> seen = source_.call(calls);
  for (size_t i = 0; i < asked.size(); ++i) {
    prepared_[asked[i]] = {first_width(*asked[i]->op), std::move(seen[i])};
  }
}

Reference::Answer Reference::ask(const Case& c, const std::vector<Dims>& shapes) {
  std::string problem;
  Observation last;
  for (const Width width : {Width::kFloat64, Width::kFloat32, Width::kOwn}) {
    if (width < first_width(*c.op)) continue;
    Observation seen;
    if (auto ready = prepared_.extract(&c); ready && ready.mapped().width == width) {
      seen = std::move(ready.mapped().seen);
    } else if (const std::optional<Case> call = call_for(c, width)) {
      const Case* const one = &*call;
      seen = std::move(source_.call({&one, 1})[0]);
    } else {
      continue;
    }
    std::string own = problem_with(seen, *c.op, shapes);
    if (own.empty()) {
      widths_.try_emplace(c.op, width);
      return {std::move(seen.outputs), width};
    }
    if (problem.empty()) problem = std::move(own);
    last = std::move(seen);
    if (last.has(Fault::Type::kHang)) break;
  }
  if (!is_itself()) {
    throw SetupError(
        fmt::format("the reference {} fails on a valid call of {}: {}. The call is {}",
                    source_.name, c.op->name(),
                    problem.empty() ? "it declares no support for it" : problem,
                    fmt::join(to_lines(c), "; ")),
        R"(mend the reference, or rule such calls out in the declaration, as with an axis's "min")");
  }
  if (problem.empty()) return {};
  // Calls with the same features are avoided together, so one stands for them all.
  Case call = call_for(c, Width::kOwn).value_or(c.bare());
  const auto is_alike = [&, features = c.op->features(call)](const Failure& kept) {
    return kept.c.op == c.op && kept.seen.ending == last.ending &&
           c.op->features(kept.c) == features;
  };
  if (std::ranges::none_of(failed_, is_alike))
    failed_.push_back({std::move(call), std::move(last)});
  return {};
}

std::shared_ptr<Reference::Answer> Reference::answer(const Case& c,
                                                     const std::vector<Dims>& shapes) {
  const auto is_large = [](const Dims& shape) { return count_of(shape) > kMaxElements; };
  if (!is_comparable(c) || std::ranges::any_of(shapes, is_large)) return std::make_shared<Answer>();
  if (prepared_.contains(&c)) return std::make_shared<Answer>(ask(c, shapes));
  for (const auto& [earlier, answer] : recent_) {
    if (earlier.op == c.op && earlier.attributes == c.attributes && earlier.inputs == c.inputs) {
      return answer;
    }
  }
  auto answer = std::make_shared<Answer>(ask(c, shapes));
  if (recent_.size() == kRecentAnswers) recent_.pop_front();
  return recent_.emplace_back(c.bare(), std::move(answer)).second;
}

/// A call that fails gives no outputs. That is no error, since a changed input may lie outside its
/// bounds.
std::vector<std::vector<Output>> Reference::try_calls(std::span<const Case> calls) const {
  std::vector<const Case*> batch(calls.size());
  std::ranges::transform(calls, batch.begin(), [](const Case& call) { return &call; });
  std::vector<std::vector<Output>> all;
  for (Observation& seen : source_.call(batch)) {
    std::vector<Dims> shapes(calls[0].op->spec().outputs.size());
    for (size_t i = 0; i < std::min(shapes.size(), seen.outputs.size()); ++i) {
      shapes[i] = seen.outputs[i].shape;
    }
    if (!problem_with(seen, *calls[0].op, shapes).empty()) seen.outputs.clear();
    all.push_back(std::move(seen.outputs));
  }
  return all;
}

/// Raises the sensitivities to what so many draws show. Without `centre`, it asks for that too.
void Reference::draw(const Case& c, std::vector<Output> centre, int first, int end,
                     Answer& answer) const {
  const bool is_wider = has_coarse_floats(c) && answer.width == Width::kFloat64;
  const double coarse = std::max(has_coarse_floats(c) ? 0x1p-20 : 0x1p-49, 2 * half_rounding(c));
  const auto is_fine = [&](int number) { return is_wider && number % 2 == 1; };
  const auto change = [&](int number) { return is_fine(number) ? 0x1p-26 : coarse; };
  const std::optional<Case> plain = call_for(c, answer.width);
  if (plain && centre.empty()) centre = std::move(try_calls({&*plain, 1})[0]);
  if (!plain || centre.empty()) return;
  const auto at_once =
      static_cast<int>(std::max<int64_t>(kBatchElements / (1 + elements_of(c)), 1));
  for (int next = first; next < end;) {
    std::vector<Case> calls;
    for (int number = next; number < std::min(end, next + at_once); ++number) {
      calls.push_back(perturbed(*plain, change(number), number));
    }
    for (const std::vector<Output>& outputs : try_calls(calls)) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        double& most = is_fine(next) ? answer.sensitivity[i].fine : answer.sensitivity[i].coarse;
        most = std::max(most, largest_difference(outputs[i], centre[i]) / change(next));
      }
      ++next;
    }
  }
}

void Reference::measure(const Case& c, Answer& answer, int draws) const {
  if (answer.draws >= draws) return;
  answer.sensitivity.resize(answer.outputs.size());
  draw(c, answer.outputs, std::exchange(answer.draws, draws), draws, answer);
  if (draws < kAllDraws) return;
  // On an axis of one entry, x - mean(x) is 0 whatever x is. A kernel rounds there as on any other.
  const Sizes& sizes = c.op->part<Sizes>();
  const Dims extents = sizes.sizes_of(c);
  // Listed values repeat along a longer axis, where seeded ones would change.
  Case listed = c.bare();
  for (Tensor& tensor : listed.inputs) tensor = plain_copy(tensor, tensor.dtype);
  for (size_t i = 0; i < extents.size() && elements_of(c) <= kBatchElements; ++i) {
    const std::optional<Case> longer = extents[i] == 1 ? sizes.resized(listed, i, 3) : std::nullopt;
    if (longer) draw(*longer, {}, 0, kDrawsOfLonger, answer);
  }
  if (answer.width != Width::kFloat64 || !has_coarse_floats(c)) return;
  const std::optional<Case> call = call_for(c, Width::kFloat32);
  std::vector<Output> narrow = call ? try_calls({&*call, 1})[0] : std::vector<Output>();
  if (std::ranges::equal(narrow, answer.outputs, {}, &Output::shape, &Output::shape)) {
    answer.narrow = std::move(narrow);
  }
}

}  // namespace tensorvet
