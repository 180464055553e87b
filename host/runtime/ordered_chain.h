// Like an ordered section, but only for the batches that join it. The others neither wait nor are
// waited for.
#pragma once

#include <memory>
#include <optional>

#include "host/runtime/pipeline.h"

namespace keysieve {

class OrderedChain {
  struct Link {
    std::atomic<bool> passed{false};
    std::mutex mutex;
    std::optional<SequenceToken> next;
  };

 public:
  class ChainEntry {
   public:
    // Runs `section` after each batch that joined earlier has run its own.
    template <class Section>
    void run(Section&& section) const {
      if (previous_) sequence_token_.wait_until([&] { return previous_->passed.load(); });
      section();
      const std::lock_guard lock(own_->mutex);
      own_->passed = true;
      if (own_->next) own_->next->wake();
    }

   private:
    friend class OrderedChain;

    SequenceToken sequence_token_;
    std::shared_ptr<Link> previous_;
    std::shared_ptr<Link> own_ = std::make_shared<Link>();
  };

  // Within an ordered section. The batch must then run its leg, or fail.
  ChainEntry join(const SequenceToken& sequence_token) {
    ChainEntry chain_entry;
    chain_entry.sequence_token_ = sequence_token;
    chain_entry.previous_ = std::exchange(last_, chain_entry.own_);
    if (chain_entry.previous_) {
      const std::lock_guard lock(chain_entry.previous_->mutex);
      chain_entry.previous_->next = sequence_token;
    }
    return chain_entry;
  }

 private:
  std::shared_ptr<Link> last_;
};

}  // namespace keysieve
