#include <fstream>

#include "tests/support/backend_test.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"

namespace keysieve::testing {
namespace {

Lines keys_of_every_length(size_t up_to, std::initializer_list<size_t> others) {
  Random random = seeded(5);
  Lines keys;
  for (size_t size = 0; size <= up_to; ++size) keys.push_back(random_bytes(random, size));
  for (const size_t size : others) keys.push_back(random_bytes(random, size));
  std::shuffle(keys.begin(), keys.end(), random);
  return keys;
}

Lines compute_digests(const Lines& keys, Digest digest, const Resources& resources) {
  Engine engine(resources, {});
  const PackedKeys packed(keys);
  const std::unique_ptr<KeyBatch> batch = engine.backend().make_batch({});
  batch->load_packed({packed.text.data(), packed.starts.data(), false}, keys.size());
  const uint8_t* bytes = batch->digests(digest);
  Lines hex;
  for (size_t i = 0; i < keys.size(); ++i)
    hex.push_back(oracle::hex(bytes + i * digest_bytes(digest), digest_bytes(digest)));
  return hex;
}

TEST_P(OnBackend, FingerprintsAreOpenSslsSipHashAndItsTree) {
  const Lines keys =
      keys_of_every_length(2100, {3072, 3073, 65'535, 65'536, 65'537, 66'561, 1'000'000});
  const oracle::Words key{0x0706050403020100, 0xfedcba9876543210};
  Engine engine(resources(), {});
  const PackedKeys packed(keys);
  const std::unique_ptr<KeyBatch> batch = engine.backend().make_batch({key[0], key[1]});
  batch->load_packed({packed.text.data(), packed.starts.data(), false}, keys.size());
  const Fingerprint* prints = batch->fingerprints();
  for (size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ((oracle::Words{prints[i].first, prints[i].second}), oracle::fingerprint(key, keys[i]))
        << keys[i].size();
  }
}

TEST_P(OnBackend, DigestsAreOpenSsls) {
  const Lines keys = keys_of_every_length(
      300, {950, 1000, 1100, 1200, 5000, 5100, 200'000, 262'000, 1'000'000, 1'048'576});
  for (const auto& [digest, name] :
       {std::pair{Digest::md5, "MD5"}, {Digest::sha1, "SHA1"}, {Digest::sha256, "SHA256"}}) {
    const Lines hex = compute_digests(keys, digest, resources());
    for (size_t i = 0; i < keys.size(); ++i)
      ASSERT_EQ(hex[i], oracle::digest(name, keys[i])) << name << " " << keys[i].size();
  }
}

void read_nist_vectors(const std::filesystem::path& path, Lines& messages, Lines& digests) {
  std::ifstream file(path);
  size_t bits = 0;
  for (std::string name, equals, value; file >> name;) {
    if (name == "Len") file >> equals >> bits;
    if (name == "MD" && file >> equals >> value) digests.push_back(value);
    if (name != "Msg" || !(file >> equals >> value)) continue;
    std::string& message = messages.emplace_back();
    for (size_t at = 0; at < bits / 4; at += 2)
      message += static_cast<char>(std::stoi(value.substr(at, 2), nullptr, 16));
  }
}

TEST_P(OnBackend, DigestsMatchThePublishedVectors) {
  if (public_data().empty()) GTEST_SKIP() << "the public test data is absent";
  for (const auto& [digest, name] : {std::pair{Digest::sha1, "SHA1"}, {Digest::sha256, "SHA256"}}) {
    Lines messages;
    Lines digests;
    for (const char* kind : {"ShortMsg.rsp", "LongMsg.rsp"})
      read_nist_vectors(public_data() / "nist-shs" / (std::string(name) + kind), messages, digests);
    ASSERT_EQ(messages.size(), 129);
    EXPECT_EQ(compute_digests(messages, digest, resources()), digests);
  }
  Lines messages;
  Lines digests;
  std::ifstream file(public_data() / "rfc1321/md5.tsv");
  for (std::string message, digest;
       std::getline(file, message, '\t') && std::getline(file, digest);) {
    messages.push_back(message);
    digests.push_back(digest);
  }
  ASSERT_EQ(messages.size(), 7);
  EXPECT_EQ(compute_digests(messages, Digest::md5, resources()), digests);
}

}  // namespace
}  // namespace keysieve::testing
