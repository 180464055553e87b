// The normal form of a URL. Saved filters and seen-sets depend on every rule here: docs/urls.md
// specifies the same.
#pragma once

#include <vector>

#include "host/simd/url_scan.h"
#include "keysieve/options.h"

namespace keysieve {

// One thread's.
class UrlNormaliser {
 public:
  UrlNormaliser(const KeySettings& settings, InstructionSet set);

  // The text is padded. So is the result, which is either that, or lasts until the next call.
  Bytes normalise(Bytes text) {
    const UrlScanResult glance = scans_.glance_at(text);
    const bool is_normal =
        glance.is_plain && text.back() != '?' &&
        (!glance.has_escapes || has_normal_escapes(to_text(text))) &&
        (!(glance.has_ampersand || !dropped_.empty()) || has_normal_query(to_text(text))) &&
        (dropped_.empty() || !to_text(text).contains(';'));
    return is_normal ? text : rewrite(text);
  }

 private:
  static bool has_normal_escapes(std::string_view url);
  bool has_normal_query(std::string_view url) const;
  bool is_dropped(std::string_view name) const;

  Bytes rewrite(Bytes text);
  // These take padded text. The first two return the origin's size, or zero.
  size_t add_simple_origin(std::string_view url);
  size_t add_parsed_origin(std::string_view url);
  void add_host(std::string_view scheme, std::string_view host, std::string_view port);
  void add_path(std::string_view path);
  // Removes the dropped `;name=value` parameters from the output, from `path_offset` on.
  void drop_path_parameters(size_t path_offset);
  void add_query(std::string_view query);

  UrlScans scans_;
  bool is_version_1_;
  std::vector<std::string> dropped_;
  ByteBuffer escaped_;
  ByteBuffer out_;
  std::vector<std::pair<std::string_view, std::string_view>>
      parameters_;  // each name, and all of it
};

}  // namespace keysieve
