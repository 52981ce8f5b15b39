/* Turns cctz's zones into plain tables of changes, once for each name. */
#include "column/zone_shim.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <cctz/time_zone.h>

namespace {

struct Zone : TimeZone {
    int32_t fixed_offset;
    bool is_known;
    std::vector<int32_t> offset_list;
    std::vector<int64_t> utc_list, local_list;
};

std::mutex zones_mutex;

Zone *intern(const char *name) {
    // Never destroyed: a host's threads may outlive static destructors.
    static auto *zones = new std::map<std::string, Zone>;
    auto place = zones->find(name);
    if (place == zones->end()) {
        place = zones->emplace(name, Zone{}).first;
        place->second.name = place->first.c_str();
        place->second.offsets = &place->second.fixed_offset;
    }
    return &place->second;
}

bool read_changes(Zone *zone) {
    cctz::time_zone rules;
    if (!cctz::load_time_zone(zone->name, &rules))
        return false;
    cctz::time_point<cctz::seconds> time{cctz::seconds(-(INT64_C(1) << 40))};
    zone->offset_list.push_back(rules.lookup(time).offset);
    cctz::time_zone::civil_transition change;
    while (rules.next_transition(time, &change)) {
        int32_t before = zone->offset_list.back();
        int64_t start = change.from - cctz::civil_second() - before;
        time = cctz::time_point<cctz::seconds>(cctz::seconds(start));
        int32_t after = rules.lookup(time).offset;
        zone->offset_list.push_back(after);
        zone->utc_list.push_back(start);
        zone->local_list.push_back(start + std::max(before, after));
    }
    zone->change_count = zone->utc_list.size();
    zone->offsets = zone->offset_list.data();
    zone->utc_starts = zone->utc_list.data();
    zone->local_starts = zone->local_list.data();
    return true;
}

} // namespace

const TimeZone *shim_zone_fixed(const char *name, int32_t offset) try {
    std::lock_guard<std::mutex> const lock(zones_mutex);
    Zone *zone = intern(name);
    if (!zone->is_loaded) {
        zone->fixed_offset = offset;
        zone->is_known = true;
        __atomic_store_n(&zone->is_loaded, true, __ATOMIC_RELEASE);
    }
    return zone;
} catch (...) {
    return nullptr;
}

const TimeZone *shim_zone_region(const char *name) try {
    std::lock_guard<std::mutex> const lock(zones_mutex);
    return intern(name);
} catch (...) {
    return nullptr;
}

bool shim_zone_load(const TimeZone *zone) try {
    auto *loaded = static_cast<Zone *>(const_cast<TimeZone *>(zone));
    if (__atomic_load_n(&zone->is_loaded, __ATOMIC_ACQUIRE))
        return loaded->is_known;
    std::lock_guard<std::mutex> const lock(zones_mutex);
    if (!loaded->is_loaded) {
        loaded->offset_list.clear();
        loaded->utc_list.clear();
        loaded->local_list.clear();
        loaded->is_known = read_changes(loaded);
        __atomic_store_n(&loaded->is_loaded, true, __ATOMIC_RELEASE);
    }
    return loaded->is_known;
} catch (...) {
    return false;
}

const char *shim_zone_abbreviation(const TimeZone *zone, int64_t utc_seconds) try {
    cctz::time_zone rules;
    if (!cctz::load_time_zone(zone->name, &rules))
        return "";
    return rules.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(utc_seconds))).abbr;
} catch (...) {
    return "";
}
