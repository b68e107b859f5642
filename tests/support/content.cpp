#include "support/content.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace lanewise_test {
namespace {

template <class Function>
Values generate(const Shape& shape, Function function) {
  return each(broadcast_to(0, shape), [&](Real) { return static_cast<Real>(function()); });
}

Values bell(Random& random, const Shape& shape, Real centre = 0, Real spread = 1) {
  return generate(shape, [&] { return centre + spread * random.bell(); });
}

/// Fills one stretch of data in one manner, and says in which.
std::string fill_stretch(Random& random, const Format& type, std::span<Real> stretch) {
  const auto fill = [&](const char* manner, Real centre, Real spread, auto noise) {
    for (Real& value : stretch) value = centre + spread * noise();
    return (std::ostringstream{} << centre << " + " << spread << " * " << manner).str();
  };
  const auto noise = [&] { return random.bell(); };
  const Real any = random.magnitude(type.smallest(), type.highest / 4);
  const Real offset = random.sign() * random.magnitude(1, std::min(1e9L, type.highest / 2));
  Real step = 0;
  switch (random.integer(0, 13)) {
    case 0:
    case 1: return fill("noise", offset, 1, noise);
    case 2: return fill("noise", offset, offset * type.epsilon * random.magnitude(0.2L, 100), noise);
    case 3: return fill("noise", 0, any, noise);
    case 4: return fill("noise", any, any / 1000, noise);
    case 5: return fill("noise", random.pick<Real>({0, type.highest / 2}), type.highest / 4, noise);
    case 6: return fill("noise", 0, random.magnitude(type.smallest(), type.smallest_normal), noise);
    case 7: return fill("noise", random.pick<Real>({0, 0.1L, offset, any}), 0, noise);
    case 8: return fill("ramp", 0, random.sign() * random.magnitude(1e-3L, 1), [&] { return ++step; });
    case 9: return fill("small integers", 0, 1, [&] { return random.integer(-2, 2); });
    case 10: return fill("many scales", 0, 1, [&] { return std::exp2(random.uniform(-40, 14)) * noise(); });
    case 11: return fill("noise", 0, random.magnitude(1, 50), noise);
    default: return fill("noise", 0, 1, noise);
  }
}

Real& any_element(Random& random, Values& values) {
  const Index last = values.size() - 1;
  return values[random.pick({Index{0}, last, random.integer(0, last), random.integer(0, last)})];
}

void add_outlier(Random& random, Sample& sample, Real largest_factor) {
  Real& value = any_element(random, sample.values);
  value = (value == 0 ? 1 : value) * random.sign() * random.magnitude(10, largest_factor);
  sample.description += ", an outlier";
}

Sample finite_data(Random& random, const Format& type, const Shape& shape) {
  Sample sample{broadcast_to(0, shape)};
  std::span<Real> rest = sample.values.data;
  while (random.chance(0.2)) {
    const std::size_t length = random.bits() % (rest.size() + 1);
    sample.description += fill_stretch(random, type, rest.first(length)) + ", then ";
    rest = rest.subspan(length);
  }
  sample.description += fill_stretch(random, type, rest);
  if (random.chance(0.25)) add_outlier(random, sample, 1e9L);
  for (Real& value : sample.values.data) value = std::clamp(value, type.lowest, type.highest);
  return sample;
}

Sample integer_data(Random& random, const Format& type, const Shape& shape) {
  // Neighbours that neither float nor double tells apart, yet small enough for 64-bit sums.
  const Real limit = std::min(type.highest, 0x1p62L / static_cast<Real>(size_of(shape)));
  const Real centre = random.pick<Real>({0, limit - 3, -limit + 3}),
             spread = random.pick<Real>({1, limit / 3});
  return {bell(random, shape, spread == 1 ? centre : 0, spread), "integers"};
}

Sample hard_data(Random& random, const Format& type, const Shape& shape) {
  if (!type.is_float()) return integer_data(random, type, shape);
  Sample sample = finite_data(random, type, shape);
  for (double chance = 0.12; random.chance(chance); chance = 0.4) {
    const Real special = random.pick({infinity, -infinity, not_a_number});
    any_element(random, sample.values) = special;
    sample.description += ", " + std::to_string(special);
  }
  return sample;
}

Sample logits(Random& random, const Format& type, const Shape& shape) {
  Sample sample = hard_data(random, type, shape);
  if (random.chance(0.7)) return sample;
  const Real mask = random.pick({-infinity, -infinity, type.lowest});
  const double share = random.pick({0.1, 0.5, 0.95});
  const Index prefix = random.chance(0.5) ? random.integer(0, size_of(shape)) : 0;
  for (Index i = 0; i < size_of(shape); ++i) {
    if (i < prefix || random.chance(share)) sample.values[i] = mask;
  }
  sample.description += ", masked";
  return sample;
}

Sample gradient(Random& random, const Shape& shape) {
  const Real scale = random.chance(0.5) ? 1 : random.magnitude(1e-3L, 10);
  const Real centre = random.pick<Real>({0, 0, 1, 100}), spread = random.chance(0.1) ? 0 : 1;
  Sample sample{bell(random, shape, centre * scale, spread * scale)};
  if (random.chance(0.15)) add_outlier(random, sample, 50);
  return sample;
}

Values log_probabilities(Random& random, const Shape& shape, const Shape& axes) {
  const Values x = bell(random, shape, 0, random.pick<Real>({0.1L, 1, 8}));
  return x - log(sum(exp(x), axes));
}

Values labels(Random& random, const Shape& shape, const Problem& problem) {
  const double ignored = problem.ignore ? random.pick({0.0, 0.3, 0.3, 1.0}) : 0;
  const Index classes = problem.block_size();
  return generate(shape,
                  [&] { return random.chance(ignored) ? *problem.ignore : random.integer(0, classes - 1); });
}

Values indices(Random& random, const Shape& shape, const Problem& problem) {
  const Index beyond = problem.bad_index == BadIndex::error ? 0 : 3 * problem.table_rows;
  const auto any = [&] { return random.integer(-beyond, problem.table_rows - 1 + beyond); };
  const Index frequent = any();
  const double share = random.pick({0.0, 0.0, 0.5, 0.95});
  return generate(shape, [&] { return random.chance(share) ? frequent : any(); });
}

Values sorted(Values values) {
  std::ranges::sort(values.data);
  return values;
}

Values permutation(Random& random, const Shape& shape) {
  const Shape order = random.shuffled(all_axes(Shape(static_cast<std::size_t>(size_of(shape)))));
  return {shape, {order.begin(), order.end()}};
}

}  // namespace

Real neutral_value(Content content) {
  using enum Content;
  if (content == unwritten) return 9;
  return content == gain || content == variance || content == gradient || content == mask ? 1 : 0;
}

Sample draw_content(Random& random, Content content, Type type, const Shape& shape, const Problem& problem,
                    bool hard) {
  const Format& of = format(type);
  if (size_of(shape) == 0) return {broadcast_to(0, shape)};
  const auto ordinary = [&] { return Sample{bell(random, shape, 3, of.is_float() ? 1 : 30)}; };
  switch (content) {
    case Content::data: return hard ? hard_data(random, of, shape) : ordinary();
    case Content::logits: return hard ? logits(random, of, shape) : ordinary();
    case Content::factors:
      if (hard && random.chance(0.4)) return hard_data(random, of, shape);
      return {generate(shape, [&] { return random.sign() * std::exp(random.bell() / 30); }), "near 1 or -1"};
    case Content::mean: return hard ? finite_data(random, of, shape) : ordinary();
    case Content::variance: return {abs((hard ? finite_data(random, of, shape) : ordinary()).values)};
    case Content::gain:
      return {bell(random, shape, random.pick<Real>({0, 1}), random.pick<Real>({0.1L, 1, 5}))};
    case Content::bias: return {bell(random, shape, 0, random.pick<Real>({0, 0.01L, 1}))};
    case Content::gradient: return hard ? gradient(random, shape) : Sample{bell(random, shape)};
    case Content::probabilities: return {exp(log_probabilities(random, shape, problem.axes))};
    case Content::log_probabilities: return {log_probabilities(random, shape, problem.axes)};
    case Content::mask: return {generate(shape, [&] { return random.chance(0.7); })};
    case Content::labels: return {labels(random, shape, problem)};
    case Content::indices: return {indices(random, shape, problem)};
    case Content::sorted_indices: return {sorted(indices(random, shape, problem))};
    case Content::positions: return {permutation(random, shape)};
    case Content::unwritten: break;
  }
  return {of.is_float() && random.chance(0.5) ? not_a_number : neutral_value(content)};
}

}  // namespace lanewise_test
