#include "python/binding/cluster.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "host/engine/engine.h"

namespace keysieve::python {
namespace {

nb::bytes as_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

std::string device_option(const Resources& resources) {
  if (resources.device == DeviceChoice::gpu) return "gpu:" + std::to_string(resources.gpu);
  return resources.device == DeviceChoice::cpu ? "cpu" : "auto";
}

Stage stage_named(const std::string& name) {
  for (const Stage stage : {Stage::partition, Stage::settle, Stage::decide, Stage::write})
    if (name_of(stage) == name) return stage;
  throw UsageError("there is no such stage");
}

Resources get_resources(const OptionArguments& options) {
  return get_arguments(command_named("count"), options).resources;
}

void run_one(const nb::bytes& directory, const std::string& stage, uint64_t index,
             const OptionArguments& options) {
  const Task task{get_string(directory), stage_named(stage), index};
  const Resources resources = get_resources(options);
  run_without_gil([&] { run_task(task, resources); });
}

bool can_use_gpu(const OptionArguments& options) {
  const Resources resources = get_resources(options);
  const nb::gil_scoped_release released;
  try {
    return Engine(resources, {}).device() != nullptr;
  } catch (const GpuUnusable&) {
    return false;
  }
}

}  // namespace

Workers get_workers(const cli::Command& command, nb::handle cluster, Resources& resources) {
  if (!std::ranges::contains(std::array{"dedup", "count", "intersect", "subtract", "filter build"},
                             command.name))
    throw UsageError(command.name + " runs on one machine only");
  const auto [threads, task_bytes] =
      nb::cast<std::tuple<unsigned, uint64_t>>(cluster.attr("connect")());
  const std::string device = device_option(resources);
  resources.device = DeviceChoice::cpu;
  const auto check = [=](const std::string& directory) {
    const nb::gil_scoped_acquire held;
    if (!held) throw Stopped();
    suspend_on_thread_exit([&] { cluster.attr("check")(as_bytes(directory)); });
  };
  const auto run = [=, &resources](std::span<const Task> tasks, const Workers::OnDone& on_done) {
    const nb::gil_scoped_acquire held;
    if (!held) throw Stopped();
    nb::list shares;
    for (const Task& task : tasks) shares.append(nb::make_tuple(task.index, task.share));
    suspend_on_thread_exit([&] {
      cluster.attr("run")(as_bytes(tasks[0].folder), name_of(tasks[0].stage), shares, device,
                          std::function([&](size_t place) { return on_done(tasks[place]); }),
                          std::function([&] { return resources.stop.stop_requested(); }));
    });
    if (resources.stop.stop_requested()) throw Stopped();
  };
  return {threads, task_bytes, check, run};
}

void bind_tasks(nb::module_& module) {
  module.def("run_task", &run_one);
  module.def("can_use_gpu", &can_use_gpu);
  module.def("check_worker", [](const nb::bytes& directory) {
    const std::string path = get_string(directory);
    run_without_gil([&] { check_worker(path); });
  });
}

}  // namespace keysieve::python
