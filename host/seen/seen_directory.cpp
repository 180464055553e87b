#include "host/seen/seen_directory.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "host/runtime/text.h"
#include "host/seen/near_segment.h"

namespace keysieve {
namespace {

// NFS passes on only the locks of regular files.
constexpr const char* kLockName = "lock";

bool is_ours(const std::string& name) {
  return name.starts_with("run-") || name.starts_with(".keysieve-");
}

// For a directory that has no manifest.
void validate_no_orphaned_runs(const std::string& directory,
                               const std::vector<std::string>& names) {
  const auto is_run = [](const std::string& name) { return name.starts_with("run-"); };
  // A writer may have made the set meanwhile.
  if (std::any_of(names.begin(), names.end(), is_run) && !Manifest::read(directory))
    fail_as_damaged(quote(directory), "has lost its manifest");
}

uint64_t count_run_bytes(const Manifest& manifest, const RunName& run) {
  return manifest.near ? SegmentLayout(run, Bands(manifest.near->near.similarity)).bytes()
                       : RunLayout(run).bytes();
}

void write_manifest(const std::string& directory, const Manifest& manifest) {
  NewFile file(directory + "/" + kManifestName, OutputPermissions::owner());
  manifest.write(file.file());
  file.commit(Durability::durable);
}

void remove_unlisted_files(const std::string& directory, const Manifest& manifest) {
  for (const std::string& name : names_in(directory)) {
    const auto is_it = [&](const RunName& run) { return run.file_name() == name; };
    if (!is_ours(name) || std::any_of(manifest.runs.begin(), manifest.runs.end(), is_it)) continue;
    sync_directory(directory);  // an older manifest, which may list it, must not come back
    remove_quietly(fmt::format("{}/{}", directory, name));
  }
}

void validate_is_seen_directory(const std::string& directory) {
  const std::vector<std::string> names = names_in(directory);
  validate_no_orphaned_runs(directory, names);
  for (const std::string& name : names) {
    if (!is_ours(name) && name != kLockName && name != "lost+found" && !Manifest::read(directory))
      throw Error(quote(directory) + " is not a seen-set, and is not empty; name a new directory");
  }
}

}  // namespace

SeenSnapshot::SeenSnapshot(const std::string& directory) {
  // A writer may merge a run away between the reading of the manifest and the opening of the run.
  for (std::string missing;;) {
    std::optional<Manifest> found = Manifest::read(directory);
    if (!found) {
      const std::optional<struct stat> about = get_file_status(directory);
      if (about && S_ISDIR(about->st_mode))
        validate_no_orphaned_runs(directory, names_in(directory));
      throw Error(
          fmt::format("{} is not a seen-set; \"keysieve seen add\" makes one", quote(directory)));
    }
    if (!missing.empty() && found->runs == manifest.runs)
      fail_as_damaged(quote(missing), "is missing");
    manifest = std::move(*found);
    files.clear();
    for (const RunName& run : manifest.runs) {
      missing = directory + "/" + run.file_name();
      std::optional<File> file = File::try_open(missing, O_RDONLY, 0, {ENOENT});
      if (!file) break;
      const auto size = static_cast<uint64_t>(file->status().st_size);
      if (run.keys > size || size != count_run_bytes(manifest, run))
        fail_as_damaged(file->name(), "has the wrong size");
      files.push_back(std::move(*file));
    }
    if (files.size() == manifest.runs.size()) return;
  }
}

std::vector<OpenRun> SeenSnapshot::runs() const {
  std::vector<OpenRun> all;
  all.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i) all.push_back({&files[i], RunLayout(manifest.runs[i])});
  return all;
}

SeenInfo get_info(const Manifest& manifest) {
  SeenInfo info{manifest.keys, manifest.bytes, manifest.runs.size(), manifest.settings,
                manifest.get_near()};
  for (const RunName& run : manifest.runs) info.bytes += count_run_bytes(manifest, run);
  return info;
}

Date current_date() {
  const auto now = std::chrono::floor<Lifetime>(std::chrono::system_clock::now());
  return static_cast<Date>(std::max<int64_t>(now.time_since_epoch().count(), 1000));
}

Date compute_cutoff(std::optional<Lifetime> lifetime, Date now) {
  if (!lifetime) return kNoDate;
  if (lifetime->count() < 0) throw UsageError("a key's lifetime cannot be negative");
  return now - std::min(now, static_cast<Date>(lifetime->count()));
}

std::pair<File, bool> lock_or_create(const std::string& directory, const Manifest& empty,
                                     const Resources& resources) {
  make_directory(directory, 0700);
  if (!Manifest::read(directory)) validate_is_seen_directory(directory);
  File lock = File::open(directory + "/" + kLockName, O_CREAT | O_RDWR, 0600, quote(directory));
  wait_for_lock(lock, resources);
  if (Manifest::read(directory)) return {std::move(lock), false};
  sync_directory(get_parent(directory));
  write_manifest(directory, empty);
  return {std::move(lock), true};
}

SeenDirectory::SeenDirectory(std::string directory, const KeySettings& settings, Access access,
                             const Resources& resources, HashKey key_if_new)
    : directory_(std::move(directory)) {
  bool is_new = false;
  if (access == Access::write)
    std::tie(lock_, is_new) = lock_or_create(directory_, {key_if_new, settings}, resources);
  if (is_new && resources.on_notice)
    resources.on_notice(quote(directory_) +
                        " was not there, so it starts as a new, empty seen-set");
  SeenSnapshot snapshot(directory_);
  manifest_ = std::move(snapshot.manifest);
  run_files_ = std::move(snapshot.files);
  if (manifest_.runs.empty()) manifest_.settings = settings;
  *columns_ = manifest_.columns;
  if (!manifest_.runs.empty()) columns_->mark_as_having_saved_keys();
  if (manifest_.settings != adopt_url_version(settings, manifest_.settings)) {
    throw Error(
        fmt::format("the keys in {} were made with {}, and this job has {}; give the same options",
                    quote(directory_), describe(manifest_.settings), describe(settings)));
  }
  if (lock_) remove_unlisted_files(directory_, manifest_);
}

void SeenDirectory::commit(const std::optional<std::string>& output) {
  publish([&] {
    Manifest next = manifest_;
    const std::optional<Change> change = commit_runs(next);
    std::optional<struct stat> about;
    if (output)
      about = is_standard_output(*output) ? regular_output_at(*output) : get_file_status(*output);
    if (about) {
      if (next.outputs.size() >= Manifest::kMaxOutputs) next.outputs.erase(next.outputs.begin());
      next.outputs.push_back(OutputStamp::of(*about));
    }
    if (!change) return next;
    sync_directory(directory_);
    next.undo.reset();
    if (change->can_undo) next.undo = {about ? next.outputs.back() : OutputStamp{}, next.keys};
    next.keys = change->keys;
    next.columns = *columns_;
    return next;
  });
}

void SeenDirectory::undo() {
  Manifest earlier = manifest_;
  if (!earlier.undo) {
    throw Error(fmt::format(
        "{} has no commit to undo: only the last one that added keys can be, once, and none of "
        "format version 1, nor one that a removal, an expiry or a merge has followed",
        quote(directory_)));
  }
  earlier.runs.pop_back();
  earlier.keys = earlier.undo->keys;
  std::erase(earlier.outputs, std::exchange(earlier.undo, std::nullopt)->output);
  publish([&] { return earlier; });
}

// A signal waits for the end of this, or it could leave runs that the manifest does not list.
void SeenDirectory::publish(const std::function<Manifest()>& make) {
  const std::optional<struct stat> about = get_file_status(directory_ + "/" + kLockName);
  if (!about || !same_file(*about, lock_.status()))
    throw Error(quote(directory_) +
                " has been moved or replaced while it was open, so nothing is saved");
  TemporaryPath::create([&] {
    try {
      Manifest next = make();
      write_manifest(directory_, next);
      manifest_ = std::move(next);
    } catch (...) {
      remove_stale_files();
      throw;
    }
    remove_stale_files();
  });
}

// After a failed commit, only the manifest on disk knows which runs count.
void SeenDirectory::remove_stale_files() const noexcept {
  try {
    const std::optional<Manifest> manifest = Manifest::read(directory_);
    if (manifest &&
        std::ranges::equal(manifest->runs, manifest_.runs, {}, &RunName::id, &RunName::id))
      remove_unlisted_files(directory_, *manifest);
  } catch (const std::exception&) {
    // The next writer removes them.
  }
}

}  // namespace keysieve
