// Trains two models that predict the next character of a text, then lets the larger one write.
//
//     next_character [FILE]      FILE is any text in UTF-8; the default is README.md

#include <lanewise/gemm.hpp>
#include <lanewise/lanewise.hpp>

#include <cmath>
#include <cstdio>

#include "common.hpp"
#include "text.hpp"

namespace {

using lw::Index;
using Tensor = lw::Tensor<float>;

constexpr Index context = 8;  // The characters that a prediction sees.
constexpr Index width = 16;   // Of a character's embedding.
constexpr Index inputs = context * width;
constexpr Index hidden = 128;
constexpr Index batch_size = 128;
constexpr int steps = 6000;

/// Pieces of the text from random places, and the character that follows each.
struct Batch {
  lw::Tensor<int> windows{lw::Dims{batch_size, context}};
  lw::Tensor<int> labels{lw::Dims{batch_size}};

  explicit Batch(const Text& text) {
    std::uniform_int_distribution<std::size_t> start(0, text.tokens.size() - context - 1);
    for (Index i = 0; i < batch_size; ++i) {
      const int* piece = &text.tokens[start(generator)];
      std::copy_n(piece, context, &windows(i, 0));
      labels(i) = piece[context];
    }
  }
};

/// The baseline: a row of logits for each character, trained by plain gradient descent.
class Bigram {
 public:
  explicit Bigram(Index classes) : table_({classes, classes}), rows_({batch_size, classes}) {}

  double train(const Batch& batch) {
    const auto previous = batch.windows.select(1, context - 1);
    lw::embedding(table_, previous, rows_);
    lw::softmax(rows_, rows_);
    double loss = 0;
    for (Index i = 0; i < batch_size; ++i) loss -= std::log(rows_(i, batch.labels(i))) / batch_size;
    lw::softmax_grad(rows_, batch.labels, lw::through([](auto gradient) { return gradient * -0.1f; }, rows_));
    lw::embedding_grad(previous, rows_, table_);
    return loss;
  }

 private:
  Tensor table_, rows_;
};

/// Values and the gradient of the loss with respect to them.
struct Variable {
  Tensor value;
  Tensor gradient{value.shape()};
};

struct Parameter : Variable {
  Tensor average{value.shape()};
  Tensor power{value.shape()};

  /// Adam, in one pass over memory: `tee` stores each moment on its way into the update.
  void update(int step) {
    const double rate = 0.003 * std::sqrt(1 - std::pow(0.99, step)) / (1 - std::pow(0.9, step));
    const auto first = lw::tee(0.9 * average + 0.1 * gradient, average);
    const auto second = lw::tee(0.99 * power + 0.01 * lw::square(gradient), power);
    value -= rate * first / (lw::sqrt(second) + 1e-8);
  }
};

/// embedding -> linear -> layer_norm -> relu -> linear
class Network {
 public:
  explicit Network(Index classes)
      : table_{{noise({classes, width})}},
        output_weights_{{noise({hidden, classes}, 0, 0.01f)}},
        logits_{Tensor({batch_size, classes})} {}

  /// Returns the logits of each window's next character.
  lw::View<const float> predict(lw::View<const int> windows) {
    const auto used = [&](Variable& x) { return x.value.slice(0, 0, windows.extent(0)); };
    lw::embedding(table_.value, windows, used(embedded_).reshape({-1, context, width}));
    lw::batch_gemm(used(embedded_), hidden_weights_.value, used(mixed_));
    lw::layer_norm(used(mixed_), gamma_.value, beta_.value, lw::through(lw::relu, used(active_)));
    lw::batch_gemm(used(active_), output_weights_.value, used(logits_));
    return used(logits_);
  }

  double train(const Batch& batch, int step) {
    const double loss = lw::cross_entropy(predict(batch.windows), batch.labels, logits_.gradient);
    linear_backward(logits_, active_, output_weights_);
    lw::layer_norm_backward(lw::where(active_.value > 0, active_.gradient, 0), mixed_.value, gamma_.value,
                            mixed_.gradient, gamma_.gradient, beta_.gradient);
    linear_backward(mixed_, embedded_, hidden_weights_);
    lw::copy(0, table_.gradient);
    lw::embedding_grad(batch.windows, embedded_.gradient.reshape({-1, context, width}), table_.gradient);
    for (Parameter* p : {&table_, &hidden_weights_, &gamma_, &beta_, &output_weights_}) p->update(step);
    return loss;
  }

 private:
  /// For `y = x * weights`.
  static void linear_backward(const Variable& y, Variable& x, Parameter& weights) {
    lw::batch_gemm(x.value.transpose(0, 1), y.gradient, weights.gradient);
    lw::batch_gemm(y.gradient, weights.value.transpose(0, 1), x.gradient);
  }

  Parameter table_;
  Parameter hidden_weights_{{noise({inputs, hidden}, 0, 0.1f)}};
  Parameter gamma_{{Tensor({hidden}, 1)}};
  Parameter beta_{{Tensor({hidden})}};
  Parameter output_weights_;
  Variable embedded_{Tensor({batch_size, inputs})};
  Variable mixed_{Tensor({batch_size, hidden})};
  Variable active_{Tensor({batch_size, hidden})};
  Variable logits_;
};

/// Trains both models on the same batches.
Network train(const Text& text) {
  Bigram bigram(std::ssize(text.alphabet));
  Network network(std::ssize(text.alphabet));
  std::printf("Training loss, in nats a character:\n%9s %8s %8s\n", "step", "bigram", "network");
  double bigram_loss = 0, network_loss = 0;
  for (int step = 1, shown = 0; step <= steps; ++step) {
    const Batch batch(text);
    bigram_loss += bigram.train(batch);
    network_loss += network.train(batch, step);
    if (step > 1 && step % 500 != 0) continue;
    std::printf("%4d/%d %8.3f %8.3f\n", step, steps, bigram_loss / (step - shown),
                network_loss / (step - shown));
    std::fflush(stdout);
    bigram_loss = network_loss = 0;
    shown = step;
  }
  return network;
}

/// Continues the start of the text.
std::string sample(Network& network, const Text& text, std::size_t length) {
  std::vector<int> tokens(text.tokens.begin(), text.tokens.begin() + context);
  Tensor chances({1, std::ssize(text.alphabet)});
  while (tokens.size() < length) {
    lw::softmax(network.predict(lw::view(&tokens[tokens.size() - context], {1, context})), chances);
    tokens.push_back(std::discrete_distribution(chances.data(), chances.data() + chances.size())(generator));
  }
  std::string result;
  for (const int token : tokens) result += text.alphabet[static_cast<std::size_t>(token)];
  return result;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "README.md";
  if (argc > 2 || path == "--help") throw std::runtime_error("usage: next_character [FILE], a text in UTF-8");
  const Text text = read_text(path, 512);
  if (std::ssize(text.tokens) <= context) {
    throw std::runtime_error(path + " is too short: it needs " + std::to_string(context + 1) +
                             " characters or more");
  }
  std::printf("%s: %zu characters, an alphabet of %zu\n\n", path.c_str(), text.tokens.size(),
              text.alphabet.size());
  // The steps are so short that on a busy machine, threads would spend them waiting for each other.
  const lw::ExecutorScope scope(lw::serial);
  Network network = train(text);
  std::printf("\nThe network writes:\n%s\n", sample(network, text, 400).c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "next_character: %s\n", error.what());
  return 1;
}
