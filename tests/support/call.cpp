#include "support/call.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace lanewise_test {
namespace {

Type type_of(const Slot& slot, const Types& types) {
  switch (slot.content) {
    case Content::mask: return Type::boolean;
    case Content::labels:
    case Content::indices:
    case Content::sorted_indices:
    case Content::positions: return types.index;
    default: break;
  }
  switch (slot.role) {
    case Role::input: return types.input;
    case Role::output: return types.output;
    case Role::returned: return Type::f64;
    default: return types.parameter;
  }
}

Operand allocate(const Slot& slot, const Types& types, const Shape& strides, Index misalignment) {
  // Outputs have another filler than inputs, or copying a gap to a gap would go unseen.
  const auto filler = is_read_only(slot.role) ? std::byte{0xff} : std::byte{0x5a};
  return {slot.name, slot.role, slot.content,
          Array(type_of(slot, types), slot.shape, strides, misalignment, filler)};
}

}  // namespace

void host_parallel_for(Index count, const std::function<void(Index)>& task) {
  std::atomic<Index> left = count;
  const auto work = [&] {
    for (Index i = --left; i >= 0; i = --left) task(i);
  };
  const std::jthread first(work), second(work);
  work();
}

Call::Call(const Kernel& called, const Problem& posed, Layout layout) : kernel(called), problem(posed) {
  for (const Slot& slot : kernel.operation->slots(problem)) {
    operands.push_back(allocate(slot, kernel.types, strides_of(slot.shape, layout), 0));
    operands.back().array.fill(neutral_value(slot.content));
  }
}

Call::Call(const Kernel& called, Draw& draw) : kernel(called), problem(called.operation->pose(draw)) {
  const std::optional<Layout> layout = draw.shared_layout();
  for (const Slot& slot : kernel.operation->slots(problem)) {
    const Shape strides =
        layout ? strides_of(slot.shape, *layout) : draw.strides(slot.shape, is_read_only(slot.role));
    operands.push_back(allocate(slot, kernel.types, strides, draw.random.integer(0, 17)));
    draw_values(operands.back(), draw.random, draw.size != Size::tail);
  }
}

void Call::draw_values(Operand& operand, Random& random, bool hard) const {
  const Array& array = operand.array;
  const Sample sample = draw_content(random, operand.content, array.type(), array.shape(), problem, hard);
  if (sample.values.shape.empty()) {
    array.fill(sample.values[0]);
  } else {
    array.assign(sample.values);
  }
  operand.description = sample.description;
}

const Array& Call::operator[](std::string_view name) const {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  if (found == operands.end()) throw std::logic_error("no operand is named " + std::string(name));
  return found->array;
}

Array& Call::operator[](std::string_view name) { return const_cast<Array&>(std::as_const(*this)[name]); }

Call& Call::set(std::string_view name, const Values& values) {
  (*this)[name].assign(values);
  return *this;
}

Call& Call::randomize(Random& random) {
  for (Operand& operand : operands) draw_values(operand, random, false);
  return *this;
}

const Call& Call::run() const {
  kernel.run(*this);
  return *this;
}

Call Call::clone(Index misalignment) const {
  Call copy = *this;
  for (Operand& operand : copy.operands) operand.array = operand.array.clone(misalignment);
  return copy;
}

Type Call::arithmetic() const {
  const auto is_double = [](const Operand& o) {
    return o.role != Role::returned && o.array.type() == Type::f64;
  };
  return std::ranges::any_of(operands, is_double) ? Type::f64 : Type::f32;
}

Values Call::slack(Values scale) const {
  const Format& of = format(arithmetic());
  return maximum(std::move(scale), of.smallest_normal) * (8 * of.epsilon);
}

Values Call::unless_overflowing(Values step) const {
  const Real highest = format(arithmetic()).highest;
  return each(std::move(step),
              [=](Real v) { return std::isfinite(v) && std::abs(v) > highest ? infinity : 0; });
}

std::string to_string(const Call& call) {
  constexpr Index most_values_shown = 12;
  std::ostringstream text;
  text << call.kernel.operation->name << ": " << to_string(call.problem);
  for (const Operand& operand : call.operands) {
    const Array& array = operand.array;
    text << "\n  " << operand.name << ": " << format(array.type()).name << " " << to_string(array.shape())
         << " strides " << to_string(array.strides()) << " " << operand.description;
    if (operand.content == Content::unwritten || size_of(array.shape()) > most_values_shown) continue;
    text << " =" << std::setprecision(array.type() == Type::f64 ? 17 : 9);
    for (const Real value : array.values().data) text << " " << value;
  }
  return text.str();
}

}  // namespace lanewise_test
