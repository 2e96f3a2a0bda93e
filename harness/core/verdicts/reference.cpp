#include "core/verdicts/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/cases/arrange.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

using Width = Reference::Width;

constexpr size_t kRecentAnswers = 3;
constexpr size_t kMaxFailedKept = 4;

DType widened(DType dtype, Width width) {
  if (width == Width::kFloat64 && is_complex(dtype)) return DType::kComplex128;
  if (width == Width::kFloat64 && is_float(dtype)) return DType::kFloat64;
  return width == Width::kFloat32 && is_half(dtype) ? DType::kFloat32 : dtype;
}

/// The same elements, dense and at offset 0.
Tensor plain_copy(const Tensor& tensor, DType dtype) {
  Tensor copy = describe(dtype, tensor.shape);
  if (dtype == tensor.dtype && tensor.byte_offset == 0 && is_dense(tensor) && !tensor.empty() &&
      storage_size(tensor) == count_of(tensor.shape)) {
    copy.storage = tensor.storage;
    copy.data = tensor.data;
    copy.random = tensor.random;
    return copy;
  }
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

bool is_comparable(const Case& c) {
  int64_t total = 0;
  for (const Tensor& tensor : c.inputs) total += count_of(tensor.shape);
  return total <= Reference::kMaxElements;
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
  tensor.storage == Tensor::Storage::kFill ? add(0) : for_each_element(tensor, add);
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

Width Reference::first_width(const Operation& op) const {
  if (is_itself()) return Width::kOwn;
  const auto known = widths_.find(&op);
  return known == widths_.end() ? Width::kFloat64 : known->second;
}

/// Nothing if the reference cannot be sent that call.
std::optional<Case> Reference::call_for(const Case& c, Width width) const {
  Case call{c.op, c.attributes};
  for (const Tensor& tensor : c.inputs) {
    call.inputs.push_back(plain_copy(tensor, widened(tensor.dtype, width)));
  }
  // Native code that does not expect float64 would read it as something else.
  const bool sent =
      (width != Width::kOwn && source_.takes_float64(*c.op)) ||
      ((width == Width::kOwn || !c.op->plan(call).is_invalid) && source_.covers(call));
  return sent ? std::optional(std::move(call)) : std::nullopt;
}

void Reference::prepare(std::span<const Case* const> cases) {
  std::vector<const Case*> asked;
  std::vector<Case> calls;
  for (const Case* c : cases) {
    // An operation's first answer settles its width.
    if (!c->op->is_generic() || !(is_itself() || widths_.contains(c->op))) continue;
    const CallPlan plan = c->op->plan(*c);
    if (plan.is_invalid || plan.output_bytes == 0 || !is_comparable(*c)) continue;
    if (std::optional<Case> call = call_for(*c, first_width(*c->op))) {
      asked.push_back(c);
      calls.push_back(std::move(*call));
    }
  }
  std::vector<const Case*> batch(calls.size());
  std::ranges::transform(calls, batch.begin(), [](const Case& call) { return &call; });
  std::vector<Observation> seen = source_.call(batch);
  for (size_t i = 0; i < asked.size(); ++i) {
    prepared_[asked[i]] = {first_width(*asked[i]->op), std::move(seen[i])};
  }
}

Reference::Answer Reference::ask(const Case& c, const std::vector<Dims>& shapes) {
  std::string problem;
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
    if (seen.has(Fault::Type::kHang)) break;
  }
  if (!is_itself()) {
    throw SetupError(
        fmt::format("the reference {} fails on a valid call of {}: {}. The call is {}",
                    source_.name, c.op->name(),
                    problem.empty() ? "it declares no support for it" : problem,
                    fmt::join(to_lines(c), "; ")),
        R"(mend the reference, or rule such calls out in the declaration, as with an axis's "min")");
  }
  if (!problem.empty() && failed_.size() < kMaxFailedKept) {
    failed_.push_back(call_for(c, Width::kOwn).value());
  }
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

void Reference::measure(const Case& c, Answer& answer, int draws) const {
  if (answer.draws >= draws) return;
  const auto is_coarse = [](const Tensor& tensor) {
    return is_float(component_of(tensor.dtype)) && component_of(tensor.dtype) != DType::kFloat64;
  };
  const bool coarse = std::ranges::any_of(c.inputs, is_coarse);
  // Several roundings, so that a result which is about to jump does.
  const double change = std::max(coarse ? 0x1p-20 : 0x1p-49, 2 * half_rounding(c));
  std::vector<Dims> shapes;
  std::vector<std::vector<double>> centres;
  for (const Output& output : answer.outputs) {
    shapes.push_back(output.shape);
    centres.push_back(components_in(dtype_of(output.dtype).value(), output.values));
  }
  // A call that fails tells nothing here: a changed input may lie outside its bounds.
  const auto outputs_of = [&](const Case& call) {
    const Case* const one = &call;
    Observation seen = std::move(source_.call({&one, 1})[0]);
    return problem_with(seen, *c.op, shapes).empty() ? std::move(seen.outputs)
                                                     : std::vector<Output>();
  };
  const Case plain = call_for(c, answer.width).value();
  answer.sensitivity.resize(shapes.size());
  for (; answer.draws < draws; ++answer.draws) {
    const std::vector<Output> outputs = outputs_of(perturbed(plain, change, answer.draws));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::vector<double> moved =
          components_in(dtype_of(outputs[i].dtype).value(), outputs[i].values);
      for (size_t k = 0; k < std::min(moved.size(), centres[i].size()); ++k) {
        const double ratio = std::fabs(moved[k] - centres[i][k]) / change;
        if (std::isfinite(ratio)) answer.sensitivity[i] = std::max(answer.sensitivity[i], ratio);
      }
    }
  }
  if (draws < kAllDraws || answer.width != Width::kFloat64 || !coarse) return;
  if (const std::optional<Case> call = call_for(c, Width::kFloat32))
    answer.narrow = outputs_of(*call);
}

}  // namespace tensorvet
