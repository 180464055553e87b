// The filters and the sets, as one class that the Python package derives its own from.
#include "keysieve/structures.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "host/cli/console.h"
#include "host/cli/results.h"
#include "host/cli/values.h"
#include "python/binding/given_keys.h"

namespace keysieve::python {
namespace {

class Holder {
 public:
  // Calls make(arguments), with the options as the command takes them.
  template <class Open>
  void open(std::string_view command, const OptionArguments& options, Open make) {
    cli::Arguments arguments = get_arguments(command_named(command), options);
    // Only the opening waits for other writers, so this is not asked again.
    const std::stop_source stop;
    arguments.resources.stop = stop.get_token();
    structure_ =
        interruptibly(stop, [&]() -> std::shared_ptr<Structure> { return make(arguments); });
  }

  void close() { structure_.reset(); }

  // Calls work(structure), which releases the GIL.
  template <class Kind = Structure, class Work>
  auto share(Work work) {
    const std::shared_ptr<Kind> structure = std::dynamic_pointer_cast<Kind>(structure_);
    if (!structure) throw UsageError("the filter or set has been closed");
    return work(*structure);
  }

  template <class Kind, class Work>
  auto without_gil(Work work) {
    return share<Kind>(
        [&](Kind& structure) { return run_without_gil([&] { return work(structure); }); });
  }

  std::vector<uint8_t> feed(KeyArgument& keys, bool inserts) {
    return share([&](Structure& structure) {
      if (inserts && dynamic_cast<ResidentFilter*>(&structure) == nullptr) keys.check_items();
      return keys.use({}, [&](const AnyKeys& any) {
        return inserts ? structure.test_and_insert(any) : structure.query(any);
      });
    });
  }

  // It keeps the GIL, unless another thread's call, which may need that, is under way.
  bool feed_one(PyObject* value, bool inserts) {
    nb::object spelled;
    const std::optional<std::string_view> key = key_bytes(value, spelled);
    if (key && structure_.use_count() == 1 && structure_->settings().type == KeyType::text)
      return inserts ? structure_->test_and_insert(*key) : structure_->query(*key) != 0;
    KeyArgument keys;
    keys.take_list(nb::make_tuple(nb::handle(value)));
    return feed(keys, inserts)[0] != 0;
  }

 private:
  std::shared_ptr<Structure> structure_;  // each call that has released the GIL shares it
};

// These two skip nanobind's dispatch, which would take as long as they do.
int answer(PyObject* self, PyObject* key, bool inserts) {
  try {
    if (!nb::inst_ready(self)) throw UsageError("it has not been opened");
    return nb::inst_ptr<Holder>(self)->feed_one(key, inserts) ? 1 : 0;
  } catch (...) {
    raise_current();
    return -1;
  }
}

int contains(PyObject* self, PyObject* key) { return answer(self, key, false); }

PyObject* add(PyObject* self, PyObject* key) {
  const int is_new = answer(self, key, true);
  return is_new < 0 ? nullptr : Py_NewRef(is_new != 0 ? Py_True : Py_False);
}

template <class Filter>
std::shared_ptr<Structure> make_filter(const cli::Arguments& a, const std::string& path) {
  return std::make_shared<Filter>(path.empty() ? Filter(a.sizing, a.input.settings, a.resources)
                                               : Filter::load(path, a.resources));
}

void bind_opening(nb::class_<Holder>& holder) {
  holder.def(nb::init<>()).def("_close", &Holder::close);
  holder.def(
      "_open_filter", [](Holder& self, const nb::bytes& path, const OptionArguments& options) {
        self.open("filter build", options, [name = get_string(path)](const cli::Arguments& a) {
          return (a.kind == FilterKind::bloom ? make_filter<BloomFilter>
                                              : make_filter<CounterFilter>)(a, name);
        });
      });
  holder.def("_open_set", [](Holder& self, const nb::bytes& path, const OptionArguments& options) {
    self.open("dedup", options, [name = get_string(path)](const cli::Arguments& a) {
      return std::make_shared<ExactSet>(name.empty() ? ExactSet(a.input.settings, a.resources)
                                                     : ExactSet::load(name, a.resources));
    });
  });
  holder.def("_open_seen", [](Holder& self, const OptionArguments& options) {
    self.open("dedup", options, [](cli::Arguments& a) {
      if (!a.quiet)
        a.resources.on_notice = [](const std::string& text) { cli::Console().print_message(text); };
      const bool has_settings = a.input.settings != KeySettings{};
      const SeenOptions own{has_settings ? std::optional(a.input.settings) : std::nullopt,
                            a.dedup.read_only, a.expire};
      return std::make_shared<SeenSet>(a.dedup.seen, own, a.resources);
    });
  });
}

void bind_seen_set(nb::class_<Holder>& holder) {
  const auto statistics = [](SeenChange change) {
    return std::pair(change.keys_before, change.keys);
  };
  holder.def("_seen_size",
             [](Holder& self) { return self.without_gil<SeenSet>(std::mem_fn(&SeenSet::size)); });
  holder.def("_commit",
             [](Holder& self) { self.without_gil<SeenSet>(std::mem_fn(&SeenSet::commit)); });
  holder.def("_remove", [](Holder& self, KeyArgument& keys) {
    keys.check_items();
    return get_array(self.share<SeenSet>([&](SeenSet& seen) {
      return keys.use({}, [&](const AnyKeys& any) { return seen.remove(any); });
    }));
  });
  holder.def("_expire", [=](Holder& self, const std::string& text) {
    const Lifetime lifetime = cli::parse_lifetime("expire", text);
    return statistics(
        self.without_gil<SeenSet>([&](SeenSet& seen) { return seen.expire(lifetime); }));
  });
  holder.def("_merge", [=](Holder& self, const std::vector<nb::bytes>& paths) {
    const std::vector<std::string> others = get_strings(paths);
    return statistics(self.without_gil<SeenSet>([&](SeenSet& seen) { return seen.merge(others); }));
  });
}

template <class Kind>
void save(Holder& self, const nb::bytes& path) {
  const std::string name = get_string(path);
  self.without_gil<Kind>([&](const Kind& structure) { structure.save(name); });
}

}  // namespace

void bind_structures(nb::module_& module) {
  static PyMethodDef methods[] = {
      {"add", add, METH_O, "Adds one key, and returns whether it was new."}, {}};
  const PyType_Slot slots[] = {
      {Py_sq_contains, reinterpret_cast<void*>(contains)}, {Py_tp_methods, methods}, {}};
  nb::class_<Holder> holder(module, "Structure", nb::type_slots(slots));
  bind_opening(holder);
  bind_seen_set(holder);
  holder.def("_feed", [](Holder& self, KeyArgument& keys, bool inserts) {
    return get_array(self.feed(keys, inserts));
  });
  holder.def("_save_filter", save<ResidentFilter>).def("_save_set", save<ExactSet>);
  holder.def("_reserve", [](Holder& self, uint64_t key_count) {
    self.without_gil<ExactSet>([=](ExactSet& set) { set.reserve(key_count); });
  });
  holder.def("_set_size",
             [](Holder& self) { return self.without_gil<ExactSet>(std::mem_fn(&ExactSet::size)); });
  holder.def("_filter_info", [](Holder& self) {
    return cli::get_statistics(
        self.without_gil<ResidentFilter>(std::mem_fn(&ResidentFilter::info)));
  });
}

}  // namespace keysieve::python
