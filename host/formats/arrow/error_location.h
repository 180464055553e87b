// Says where in its input an error arose.
#pragma once

#include "host/io/file.h"

namespace keysieve {

// Puts place() before the message of an Error of the call's, unless that names its file already.
template <class Place, class Call>
auto with_error_location(Place place, Call call) {
  try {
    return call();
  } catch (const SystemError&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(place() + ": " + error.what(), error.cause());
  }
}

}  // namespace keysieve
