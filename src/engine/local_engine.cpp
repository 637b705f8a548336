#include "engine/local_engine.hpp"

#include <mutex>

namespace liftwood {
namespace {

using Blocks = std::vector<BlockPtr>;

Task posting_to(std::map<Key, std::vector<Parcel>>& mail, std::mutex& mutex, Runtime& runtime) {
  return {runtime, [&](Key key, Parcel parcel) {
            const std::scoped_lock lock(mutex);
            mail[key].push_back(std::move(parcel));
          }};
}

}  // namespace

LocalEngine::Mail LocalEngine::map_all(Pass& pass, const Rows* rows) {
  Mail mail;
  std::mutex mutex;
  Task task = posting_to(mail, mutex, runtime());
  if (rows == nullptr) {
    source_.scan(pass.columns(), [&](const Batch& batch) { pass.read(batch, task); });
  } else {
    for (const BlockPtr& block : *static_cast<const Blocks*>(rows->kept.get())) {
      task.send_value(kFingerprintKey, block->fingerprint);
      pass.map(block, task);
    }
  }
  pass.finish(task);
  return mail;
}

LocalEngine::Mail LocalEngine::reduce_all(Pass& pass, Mail mail) {
  Mail reduced;
  std::mutex mutex;
  Task task = posting_to(reduced, mutex, runtime());
  std::vector<Mail::value_type*> groups;
  for (auto& group : mail) {
    // A lone key of the pass's own is left all the threads.
    if (group.first == kFingerprintKey) {
      reduce_parcels(pass, group.first, group.second, task);
    } else {
      groups.push_back(&group);
    }
  }
  runtime().parallel_for(groups.size(), [&](size_t i, size_t /*worker*/) {
    std::vector<Parcel> parcels = std::move(groups[i]->second);
    reduce_parcels(pass, groups[i]->first, parcels, task);
  });
  return reduced;
}

Results LocalEngine::run(Pass& pass, const Rows* rows) {
  Results results;
  for (auto& [key, parcels] : reduce_all(pass, map_all(pass, rows))) {
    LIFTWOOD_ASSERT(parcels.size() == 1);
    results[key] = std::move(parcels.front().bytes);
  }
  return results;
}

std::shared_ptr<void> LocalEngine::store(Pass& pass, const Rows* rows, Regroup regroup) {
  Mail mail = map_all(pass, rows);
  mail.erase(kFingerprintKey);
  if (regroup == Regroup::kYes) mail = reduce_all(pass, std::move(mail));
  auto blocks = std::make_shared<Blocks>();
  for (auto& [key, parcels] : mail) {
    for (Parcel& parcel : parcels) blocks->push_back(std::move(parcel.rows));
  }
  return blocks;
}

}  // namespace liftwood
