#pragma once

// Opt-in: records work and runs it later, independent tasks side by side.

#include <lanewise/core/tensor.hpp>
#include <lanewise/engine/executor.hpp>
#include <lanewise/graph/schedule.hpp>

#include <memory>
#include <tuple>

namespace lanewise::inline LANEWISE_ISA {

/// Names a task of the graph that returned it, until that is cleared.
struct TaskHandle {
  std::size_t node = SIZE_MAX;

  bool operator==(const TaskHandle&) const = default;
};

/// What `reads`, `writes` and `after` tell a graph about a task.
template <class... Views>
struct TaskAccess {
  std::tuple<Views...> views;
  bool writes = false;
  detail::NodeList earlier = {};
};

/// The task reads these, and gets them as views of const elements.
template <LastingView... Xs>
TaskAccess<View<const ValueOf<Xs>>...> reads(Xs&&... xs) {
  return {{detail::as_view(xs)...}};
}

/// The task writes these, and may read them too.
template <LastingView... Xs>
  requires(WritableView<Xs> && ...)
TaskAccess<View<ValueOf<Xs>>...> writes(Xs&&... xs) {
  return {{detail::as_view(xs)...}, true};
}

/// The task waits for these, whatever memory they touch.
inline TaskAccess<> after(std::same_as<TaskHandle> auto... handles) { return {{}, false, {handles.node...}}; }

struct GraphOptions {
  Executor on = {};
};

/// A list of tasks that gives the same results as running them in the order they were added. A task waits for
/// an earlier one if one of them writes an element that the other reads or writes. The graph holds views, so
/// their memory must outlive its runs.
class Graph {
 public:
  /// Records a call of `function` with the views of `accesses`, in the order given, or with no arguments if
  /// it takes none.
  ///
  /// Errors: a handle names no task; the graph is running.
  template <class Function, class... Accesses>
  TaskHandle add(Function function, const Accesses&... accesses) {
    require_idle("Graph::add");
    std::vector<detail::RegionUse> uses;
    detail::NodeList earlier;
    (describe(accesses, uses, earlier), ...);
    auto views = std::tuple_cat(accesses.views...);
    auto task = std::make_unique<TypedTask<Function, decltype(views)>>(std::move(function), views);
    hazards_.add(std::move(uses), std::move(earlier));
    tasks_.resize(hazards_.predecessors().size());
    tasks_.back() = std::move(task);
    levels_.clear();
    ++size_;
    return {tasks_.size() - 1};
  }

  /// Runs every task once, and may be called again. A task that nothing can run beside has all of the
  /// executor's threads for its operations; the others have one each. If a task throws, no further task
  /// starts, and the exception reaches the caller once those under way have ended.
  void run(const GraphOptions& options = {}) {
    require_idle("Graph::run");
    const Running running(running_);
    const ExecutorScope scope(options.on);
    if (detail::thread_count(options.on) == 1) {
      for (detail::NodeId node = 0; node < tasks_.size(); ++node) run_node(node);
      return;
    }
    if (levels_.empty()) levels_ = detail::levels_of(hazards_.predecessors());
    for (auto begin = levels_.begin(), end = begin; begin != levels_.end(); begin = end) {
      end = std::find_if(begin, levels_.end(), [](const detail::Level& level) { return level.stands_alone; });
      begin == end ? run_node((end++)->nodes[0]) : run_side_by_side({begin, end}, options.on);
    }
  }

  /// Drops all tasks.
  void clear() {
    require_idle("Graph::clear");
    *this = Graph();
  }

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  struct Task {
    virtual ~Task() = default;
    virtual void run() = 0;
  };

  template <class Function, class Tuple>
  struct TypedTask;

  template <class Function, class... Views>
  struct TypedTask<Function, std::tuple<Views...>> final : Task {
    TypedTask(Function&& given_function, const std::tuple<Views...>& given_views)
        : function(std::move(given_function)), views(given_views) {}

    void run() override {
      if constexpr (std::is_invocable_v<Function&, const Views&...>) {
        std::apply(function, views);
      } else {
        static_assert(std::is_invocable_v<Function&>,
                      "lanewise: a task takes the views of its reads() and writes(), or nothing");
        function();
      }
    }

    Function function;
    const std::tuple<Views...> views;
  };

  struct Running {
    explicit Running(bool& given) : flag(given) { flag = true; }
    ~Running() { flag = false; }
    bool& flag;
  };

  void require_idle(const char* operation) const {
    detail::require(!running_, operation, "the graph is running");
  }

  template <class... Views>
  void describe(const TaskAccess<Views...>& access, std::vector<detail::RegionUse>& uses,
                detail::NodeList& earlier) const {
    const auto use = [&](const auto& x) {
      uses.push_back({{x.data(), sizeof(*x.data()), x.layout()}, access.writes});
    };
    std::apply([&](const auto&... views) { (use(views), ...); }, access.views);
    for (const detail::NodeId node : access.earlier) {
      detail::require(node < tasks_.size() && tasks_[node] != nullptr, "Graph::add",
                      "a handle names no task of this graph");
      earlier.push_back(node);
    }
  }

  void run_node(detail::NodeId node) {
    if (tasks_[node] != nullptr) tasks_[node]->run();
  }

  void run_side_by_side(std::span<const detail::Level> levels, const Executor& on) {
    detail::Delegation delegation;
    const auto run_one = [&](detail::NodeId node) {
      if (!delegation.failed()) delegation.run([&] { run_node(node); });
    };
    const int threads = detail::thread_count(on);
#if LANEWISE_OPENMP && _OPENMP >= 201511
    if (!detail::ExecutorAccess::has_host(detail::ExecutorAccess::resolve(on))) {
#pragma omp parallel num_threads(threads)
#pragma omp single
      for (const detail::Level& level : levels) {
        for (const detail::NodeId node : level.nodes) spawn(node, &run_one);
      }
      return delegation.rethrow();
    }
#endif
    // A host's pool knows no dependences, so it takes a level at a time.
    for (const detail::Level& level : levels) {
      std::atomic<std::size_t> next = 0;
      detail::parallel_for(on, std::ssize(level.nodes), threads, [&](Index, Index) {
        for (std::size_t i = next++; i < level.nodes.size(); i = next++) run_one(level.nodes[i]);
      });
    }
    delegation.rethrow();
  }

#if LANEWISE_OPENMP && _OPENMP >= 201511
  /// OpenMP orders tasks by addresses, so each node's entry in `tasks_` stands for its completion.
  template <class RunOne>
  void spawn(detail::NodeId node, const RunOne* run_one) {
    [[maybe_unused]] const auto* done = tasks_.data();
    [[maybe_unused]] const detail::NodeId* earlier = hazards_.predecessors()[node].data();
    [[maybe_unused]] const std::size_t count = hazards_.predecessors()[node].size();
#pragma omp task firstprivate(node, run_one) depend(out : done[node]) \
    depend(iterator(std::size_t i = 0 : count), in : done[earlier[i]])
    (*run_one)(node);
  }
#endif

  detail::Hazards hazards_;
  std::vector<std::unique_ptr<Task>> tasks_;  // By node; null for one that only joins others.
  std::vector<detail::Level> levels_;         // Kept from one run to the next.
  Index size_ = 0;
  bool running_ = false;
};

}  // namespace lanewise::inline LANEWISE_ISA
