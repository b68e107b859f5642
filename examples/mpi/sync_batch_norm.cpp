// Batch normalization of a batch that is spread over MPI ranks, forward and backward. Ranks exchange a few
// numbers per channel, and get what one process would compute from the whole batch.
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <span>
#include <vector>

#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

namespace {

using Input = lw::View<const float>;
using Output = lw::View<float>;

constexpr int channels = 8;
constexpr double eps = 1e-5;

/// Per-channel statistics of the whole batch. A mean rounded to `float` would shift every term of `dgamma`.
struct Statistics {
  lw::Tensor<double> mean{lw::Dims{channels}};
  lw::Tensor<double> variance{lw::Dims{channels}};
  double count = 0;
};

Statistics gather_statistics(Input x, int ranks) {
  std::vector<lw::Moments> mine(channels);
  lw::moments(x, std::span(mine), {.axes = {0, 2, 3}});

  std::vector<lw::Moments> all(mine.size() * static_cast<std::size_t>(ranks));
  constexpr int bytes = channels * sizeof(lw::Moments);
  MPI_Allgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, MPI_COMM_WORLD);

  // Merging in rank order gives every rank the same bits. An empty batch's state changes nothing.
  Statistics statistics;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    lw::Moments merged;
    for (std::size_t i = channel; i < all.size(); i += channels) merged.merge(all[i]);
    statistics.mean(channel) = merged.mean;
    statistics.variance(channel) = merged.variance();
    statistics.count = static_cast<double>(merged.count);
  }
  return statistics;
}

void backward(Input dy, Input x, Input gamma, const Statistics& statistics, Output dx, Output dgamma,
              Output dbeta) {
  const auto by_channel = [&](const auto& values) { return lw::per_channel(values, x); };
  const auto rstd = lw::rsqrt(by_channel(statistics.variance) + eps);
  const auto xhat = (x - by_channel(statistics.mean)) * rstd;

  lw::sum(dy * xhat, dgamma, {.axes = {0, 2, 3}});
  lw::sum(dy, dbeta, {.axes = {0, 2, 3}});
  for (const Output& sums : {dgamma, dbeta}) {
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), channels, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  const auto through_statistics = (by_channel(dbeta) + xhat * by_channel(dgamma)) / statistics.count;
  lw::copy((dy - through_statistics) * by_channel(gamma) * rstd, dx);
}

/// The same values on every rank.
lw::Tensor<float> sample_data(const lw::Dims& shape, float offset, float phase) {
  lw::Tensor<float> data(shape);
  for (lw::Index i = 0; i < data.size(); ++i) {
    data.data()[i] = offset + std::sin(0.37f * static_cast<float>(i) + phase);
  }
  return data;
}

/// Where a rank's samples begin. Ranks 1, 4, 7... get none; the others get 3 or 5.
int first_sample(int rank) { return rank / 3 * 8 + (rank % 3 == 0 ? 0 : 3); }

/// The norm of the error, as a share of the reference's.
float relative_error(Input result, Input reference) {
  return result.empty() ? 0 : lw::nrm2(result - reference) / lw::nrm2(reference);
}

bool matches_one_process(int rank, int ranks) {
  const lw::Dims shape{first_sample(ranks), channels, 7, 7};
  const auto x = sample_data(shape, 10, 0), dy = sample_data(shape, 0.5f, 1);
  const auto gamma = sample_data({channels}, 2, 1), beta = sample_data({channels}, 0, 2);
  const auto mine = [&](Input whole) { return whole.slice(0, first_sample(rank), first_sample(rank + 1)); };

  lw::Tensor<float> y(mine(x).shape()), dx(y.shape()), dgamma({channels}), dbeta({channels});
  const Statistics statistics = gather_statistics(mine(x), ranks);
  lw::batch_norm(mine(x), statistics.mean, statistics.variance, gamma, beta, y, {.eps = eps});
  backward(mine(dy), mine(x), gamma, statistics, dx, dgamma, dbeta);

  lw::Tensor<float> whole_y(shape), whole_dx(shape), whole_dgamma({channels}), whole_dbeta({channels});
  lw::Tensor<float> running_mean({channels}, 0), running_variance({channels}, 1);
  lw::batch_norm_train(x, gamma, beta, whole_y, running_mean, running_variance, {.eps = eps});
  lw::batch_norm_train_backward(dy, x, gamma, whole_dx, whole_dgamma, whole_dbeta, {.eps = eps});

  const std::vector errors{relative_error(y, mine(whole_y)), relative_error(dx, mine(whole_dx)),
                           relative_error(dgamma, whole_dgamma), relative_error(dbeta, whole_dbeta)};
  std::printf("rank %d, %d samples, differs from one process by: y %.0e, dx %.0e, dgamma %.0e, dbeta %.0e\n",
              rank, static_cast<int>(y.shape()[0]), errors[0], errors[1], errors[2], errors[3]);
  return lw::max(lw::view(errors)) < 1e-5f;
}

}  // namespace

int main(int argc, char** argv) {
  int thread_support = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool matches = matches_one_process(rank, ranks);
  MPI_Finalize();
  return matches ? 0 : 1;
}
