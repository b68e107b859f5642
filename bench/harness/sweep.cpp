#include "harness/sweep.hpp"

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

Index at_least(Index least, Index value) { return std::max(least, value); }

/// (rows, columns) of about `size` elements.
Shape draw_table(Index size, Random& random) {
  const auto rows_of = [=](Index columns) { return Shape{at_least(2, size / columns), columns}; };
  const Index few = random.between(2, 5);
  switch (random.between(0, 7)) {
    case 0: return {1, size | 1};
    case 1: return {few, size / few};
    case 2: return rows_of(few);
    case 3: return rows_of(random.between(6, 40));
    case 4:
    case 5: return rows_of(random.log_between(41, std::min<Index>(size / 2, 60'000)) | 1);
    default: return rows_of(64 * random.log_between(1, std::min<Index>(size / 128, 128)));
  }
}

/// (N, C, H, W) of about `size` elements.
Shape draw_image(Index size, Random& random) {
  const auto planes_of = [&](Index batch, Index channels) {
    const Index plane = at_least(4, size / batch / channels);
    const auto side = static_cast<Index>(std::sqrt(static_cast<double>(plane)));
    const Index height = random.one_of({side, side | 1});
    return Shape{batch, channels, height, at_least(2, plane / height)};
  };
  const Index batch = random.log_between(1, std::min<Index>(size / 256, 32));
  const Index channels = 8 * random.log_between(1, std::clamp<Index>(size / batch / 256, 1, 128));
  switch (random.between(0, 5)) {
    case 0: return planes_of(batch, random.between(2, 5));
    case 1: return {at_least(1, size / 49 / channels), channels, 7, 7};
    case 2: return planes_of(1, channels);
    case 3: return planes_of(batch, channels + random.between(1, 7));
    default: return planes_of(batch, channels);
  }
}

Index draw_divisor(Index number, Random& random) {
  Index divisor = random.one_of<Index>({1, 32, 32, random.log_between(1, number)});
  while (number % divisor != 0) --divisor;
  return divisor;
}

/// Sets the shape and the parameters.
void draw_shape(Case& spec, Form form, Random& random) {
  const Index size = random.log_between(1 << 10, 1 << 24);
  const bool image = form == Form::groups || form == Form::channels || form == Form::spatial ||
                     ((form == Form::one_axis || form == Form::any_axes) && random.between(0, 2) == 0);
  spec.shape = image ? draw_image(size, random) : draw_table(size, random);
  if (image) spec.layout = random.one_of({Layout::nchw, Layout::nhwc});

  switch (form) {
    case Form::groups: spec.parameters = {draw_divisor(spec.shape[1], random)}; break;
    case Form::one_axis: spec.parameters = {image ? 1 : random.one_of<Index>({0, 1, 1})}; break;
    case Form::any_axes:
      spec.parameters = image ? random.one_of<Shape>({{1}, {2, 3}, {0, 2, 3}})
                              : random.one_of<Shape>({{}, {0}, {0}, {1}, {1}});
      break;
    case Form::spatial:
      std::rotate(spec.shape.begin() + 1, spec.shape.begin() + 2, spec.shape.end());
      spec.layout = Layout::rows;
      break;
    case Form::table: {
      const Index width = random.one_of({random.log_between(2, 200), 32 * random.log_between(1, 32)});
      spec.shape = {at_least(1, size / 2 / width), width};
      spec.parameters = {random.log_between(spec.shape[0], (1 << 25) / width)};
      break;
    }
    case Form::keys:
      spec.shape = {size / 8};
      spec.parameters = {random.log_between(2, Index{1} << 40)};
      break;
    case Form::top: spec.parameters = {random.log_between(1, std::min<Index>(spec.shape[1], 100))}; break;
    case Form::matrices: {
      const Index side = random.log_between(4, 256);
      const auto near_side = [&] { return random.between(side / 2, 2 * side); };
      spec.shape = {at_least(1, size / 8 / side / side), near_side(), near_side()};
      spec.parameters = {near_side()};
      break;
    }
    default: break;
  }

  // An axis of one element leaves nothing to reduce.
  if ((form == Form::one_axis || form == Form::any_axes) && spec.shape[0] == 1 && spec.parameters == Shape{0})
    spec.parameters = {1};
}

}  // namespace

Case draw_case(const Operation& operation, Random& random) {
  Case spec{operation.name,
            random.one_of({Type::f32, Type::f32, Type::f32, Type::f64, Type::f16, Type::bf16}),
            Layout::rows,
            {},
            {}};
  draw_shape(spec, operation.form, random);
  if (operation.form != Form::keys && random.between(0, 4) == 0)
    spec.layout = random.one_of(
        {Layout::sliced, Layout::sliced, Layout::transposed, Layout::transposed, Layout::stepped});
  return spec;
}

}  // namespace bench
