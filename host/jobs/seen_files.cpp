// The jobs on seen-sets that read no records.
#include "host/runtime/text.h"
#include "host/seen/near_index.h"
#include "host/seen/seen_store.h"

namespace keysieve {
namespace {

SeenChange rewrite(SeenStore& seen, const std::vector<std::string>& others, Resources resources) {
  resources.device = DeviceChoice::cpu;
  Engine planner(resources, {});
  seen.attach(planner);
  const uint64_t before = seen.keys();
  seen.rewrite(others);
  seen.prepare();
  if (resources.stop.stop_requested()) throw Stopped();
  seen.commit(std::nullopt);
  return {before, seen.keys()};
}

}  // namespace

void init_seen(const std::string& path, const std::string& like, const Resources& resources) {
  Manifest empty{random_hash_key()};
  if (!like.empty()) {
    const Manifest other = SeenSnapshot(like).manifest;
    other.require_exact(like);
    empty = {.hash_key = other.hash_key, .settings = other.settings, .columns = other.columns};
  }
  if (lock_or_create(path, empty, resources).second) return;
  // The same command may have failed after it made the set.
  const Manifest found = SeenSnapshot(path).manifest;
  if (!found.runs.empty() || (!like.empty() && found.hash_key != empty.hash_key))
    throw Error(quote(path) + " is a seen-set already; name a new directory");
}

SeenChange expire_seen(const std::string& path, Lifetime lifetime, const Resources& resources) {
  const SeenInfo info = seen_info(path);
  if (info.near) {
    NearIndex index(path, info.settings, *info.near, NearIndex::Access::write, lifetime, resources);
    const uint64_t keys_before = index.manifest().keys;
    index.remove_expired();
    index.prepare();
    if (resources.stop.stop_requested()) throw Stopped();
    index.commit(std::nullopt);
    return {keys_before, index.manifest().keys};
  }
  SeenStore seen(path, info.settings, SeenStore::Access::write, resources);
  seen.set_clock(lifetime);
  return rewrite(seen, {}, resources);
}

SeenChange merge_seen(const std::string& path, const std::vector<std::string>& others,
                      const Resources& resources) {
  if (others.empty()) throw UsageError("there are no seen-sets to merge");
  // The first that has keys tells the settings.
  std::optional<Manifest> model = Manifest::read(path);
  for (const std::string& other : others) {
    const SeenSnapshot snapshot(other);
    snapshot.manifest.require_exact(other);
    if (!model || model->runs.empty()) model = snapshot.manifest;
  }
  SeenStore seen(path, model->settings, SeenStore::Access::write, resources, model->hash_key);
  return rewrite(seen, others, resources);
}

SeenUndo undo_seen(const std::string& path, const Resources& resources) {
  SeenDirectory seen(path, seen_info(path).settings, SeenDirectory::Access::write, resources,
                     random_hash_key());
  const uint64_t keys = seen.manifest().keys;
  seen.undo();
  return {keys - seen.manifest().keys, seen.manifest().keys};
}

SeenInfo seen_info(const std::string& path) { return get_info(SeenSnapshot(path).manifest); }

SeenInfo check_seen(const std::string& path) {
  const SeenSnapshot snapshot(path);
  if (const std::optional<Near> near = snapshot.manifest.get_near()) {
    for (size_t i = 0; i < snapshot.files.size(); ++i)
      NearSegment(snapshot.manifest.runs[i], snapshot.files[i], Bands(near->similarity)).check();
  } else {
    for (const OpenRun& run : snapshot.runs()) check_run(run);
  }
  return get_info(snapshot.manifest);
}

}  // namespace keysieve
