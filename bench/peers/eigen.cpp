// Eigen's side: the array code that a user would write.

#include "peers/eigen.hpp"

#include <unsupported/Eigen/SpecialFunctions>

#include <cmath>

namespace bench::eigen {
namespace {

const auto itself = [](const auto& row) { return row; };
const auto squared = [](const auto& row) { return row.square(); };

template <class T>
T variance(const Row<T>& x, T mean) {
  return (x - mean).square().mean();
}

template <class T>
Columns<T> mean(const StripTask<T>& task) {
  return task.sum(itself) / static_cast<T>(task.x().rows());
}

template <class T>
Columns<T> variance(const StripTask<T>& task) {
  const Columns<T> means = mean(task);
  return task.sum([&](const auto& row) { return (row - means).square(); }) / static_cast<T>(task.x().rows());
}

template <bool Largest, class T>
Columns<T> extremum(const StripTask<T>& task) {
  Columns<T> best = task.x().row(0);
  for (Index row = 1; row < task.x().rows(); ++row) {
    if constexpr (Largest)
      best = best.max(task.x().row(row));
    else
      best = best.min(task.x().row(row));
  }
  return best;
}

template <int Sign, class T>
void arg_extremum(const StripTask<T>& task) {
  Columns<T> best = task.x().row(0) * T{Sign};
  Columns<T> where = Columns<T>::Zero(task.width);
  for (Index row = 1; row < task.x().rows(); ++row) {
    const auto values = task.x().row(row) * T{Sign};
    where = (values > best).select(static_cast<T>(row), where);
    best = best.max(values);
  }
  task.template result<Index>() = where.template cast<Index>();
}

template <class T>
T logsumexp(const Row<T>& x) {
  const T max = x.maxCoeff();
  return max + std::log((x - max).exp().sum());
}

template <class T>
void rms_norm(const RowTask<T>& task, const Row<T>& x) {
  task.y() = x * (1 / std::sqrt(x.square().mean() + static_cast<T>(rms_eps))) * task.parameter(1);
}

const Registration norms(
    Library::eigen,
    {
        offer("layer_norm",
              []<class T>(RowTask<T> t) {
                const T mean = t.x().mean();
                const T rstd = 1 / std::sqrt(variance(t.x(), mean) + static_cast<T>(norm_eps));
                t.y() = (t.x() - mean) * rstd * t.parameter(1) + t.parameter(2);
              }),
        offer("rms_norm", [](auto t) { rms_norm(t, t.x()); }),
        offer("add_rms_norm", [](auto t) { rms_norm(t, t.y(1) = t.x() + t.x(2)); }),
        offer(
            "l2_normalize",
            []<class T>(RowTask<T> t) {
              t.y() = t.x() * (1 / std::sqrt(std::max(t.x().square().sum(), T(1e-12))));
            },
            []<class T>(StripTask<T> t) {
              const Columns<T> scales = t.sum(squared).max(T(1e-12)).rsqrt();
              for (Index row = 0; row < t.x().rows(); ++row) t.y().row(row) = t.x().row(row) * scales;
            }),
        offer("softmax",
              [](auto t) {
                t.y() = (t.x() - t.x().maxCoeff()).exp();
                t.y() *= 1 / t.y().sum();
              }),
        offer("log_softmax", [](auto t) { t.y() = t.x() - logsumexp(t.x()); }),
        offer("softmax_backward", [](auto t) { t.y() = t.x(1) * (t.x() - (t.x() * t.x(1)).sum()); }),
        offer("log_softmax_backward", [](auto t) { t.y() = t.x() - t.x(1).exp() * t.x().sum(); }),
        offer("bias_gelu",
              []<class T>(RowTask<T> t) {
                const auto x = t.x() + t.parameter(1);
                t.y() = x * T(0.5) * ((x * std::sqrt(T(0.5))).erf() + 1);
              }),
    });

const Registration reductions(
    Library::eigen,
    {
        offer(
            "sum", [](auto t) { t.result() = t.x().sum(); }, [](auto t) { t.result() = t.sum(itself); }),
        offer(
            "mean", [](auto t) { t.result() = t.x().mean(); }, [](auto t) { t.result() = mean(t); }),
        offer(
            "mean_spatial", [](auto t) { t.result() = t.x().mean(); }, [](auto t) { t.result() = mean(t); }),
        offer("prod", [](auto t) { t.result() = t.x().prod(); }),
        offer(
            "asum", [](auto t) { t.result() = t.x().abs().sum(); },
            [](auto t) { t.result() = t.sum([](const auto& row) { return row.abs(); }); }),
        offer("dot", [](auto t) { t.result() = (t.x() * t.x(1)).sum(); }),
        offer(
            "min", [](auto t) { t.result() = t.x().minCoeff(); },
            [](auto t) { t.result() = extremum<false>(t); }),
        offer(
            "max", [](auto t) { t.result() = t.x().maxCoeff(); },
            [](auto t) { t.result() = extremum<true>(t); }),
        offer(
            "argmin", [](auto t) { t.x().minCoeff(&t.index()); }, [](auto t) { arg_extremum<-1>(t); }),
        offer(
            "argmax", [](auto t) { t.x().maxCoeff(&t.index()); }, [](auto t) { arg_extremum<1>(t); }),
        offer("count_nonfinite", [](auto t) { t.index() = t.length - t.x().isFinite().count(); }),
        offer(
            "var", [](auto t) { t.result() = variance(t.x(), t.x().mean()); },
            [](auto t) { t.result() = variance(t); }),
        offer(
            "stddev", [](auto t) { t.result() = std::sqrt(variance(t.x(), t.x().mean())); },
            [](auto t) { t.result() = variance(t).sqrt(); }),
        offer("mean_var", [](auto t) { t.result(1) = variance(t.x(), t.result() = t.x().mean()); }),
        offer(
            "nrm2", [](auto t) { t.result() = t.x().matrix().norm(); },
            [](auto t) { t.result() = t.sum(squared).sqrt(); }),
        offer("distance", [](auto t) { t.result() = (t.x() - t.x(1)).matrix().norm(); }),
        offer("logsumexp", [](auto t) { t.result() = logsumexp(t.x()); }),
    });

/// Cuts a dense element-wise problem into pieces for the threads.
template <class Body>
Offer elementwise(const char* operation, Body body) {
  const auto prepare = [=](const Problem& problem) -> Ways {
    if (problem.in[0].strides != problem.out[0].strides) return {};
    constexpr Index piece = 4096;
    const Index size = problem.in[0].size();
    return loop(problem, (size + piece - 1) / piece, [=, p = &problem](Index i) {
      const auto part = [=](const Array& array) {
        return Row<float>(array.as<float>() + i * piece, std::min(piece, size - i * piece));
      };
      part(p->out[0]) = body([&](std::size_t input) { return part(p->in[input]); });
    });
  };
  return {operation, prepare, {Type::f32}};
}

using Matrix = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

Ways transpose(const Problem& problem) {
  constexpr Index tile = 16;
  if (problem.spec.layout != Layout::rows) return {};
  return loop(problem, (problem.spec.shape[1] + tile - 1) / tile, [p = &problem](Index band) {
    const Matrix x(p->in[0].as<float>(), p->spec.shape[0], p->spec.shape[1]);
    Matrix y(p->out[0].as<float>(), x.cols(), x.rows());
    const Index column = band * tile, width = std::min(Index{tile}, x.cols() - column);
    for (Index row = 0; row < x.rows(); row += tile) {
      const Index height = std::min(Index{tile}, x.rows() - row);
      y.block(column, row, width, height) = x.block(row, column, height, width).transpose();
    }
  });
}

Ways batch_gemm(const Problem& problem) {
  if (problem.spec.layout != Layout::rows) return {};
  return loop(problem, problem.spec.shape[0], [p = &problem](Index i) {
    const auto matrix = [=](const Array& array) {
      return Matrix(array.as<float>() + i * array.strides[0], array.shape[1], array.shape[2]);
    };
    matrix(p->out[0]).noalias() = matrix(p->in[0]) * matrix(p->in[1]);
  });
}

const Registration others(Library::eigen,
                          {
                              elementwise("copy", [](auto in) { return in(0); }),
                              elementwise("gated_residual",
                                          [](auto in) { return in(0) + in(1).logistic() * in(2); }),
                              {"transpose", transpose, {Type::f32}},
                              {"batch_gemm", batch_gemm, {Type::f32}},
                          });

}  // namespace
}  // namespace bench::eigen
