#ifndef TARRY_RUNTIME_DIST_SOCKETS_H_
#define TARRY_RUNTIME_DIST_SOCKETS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/dist/links.h"

namespace tarry::runtime::dist {

// Gives every rank's bytes, which are equally long, to every rank.
using Gather = std::function<std::vector<std::string>(const std::string&)>;

// A channel over TCP, for GPUs with no MPI. Each rank listens on a port of its
// own, on the loopback interface alone if all share a machine, and admits only
// those that know a random number sent by `gather`. `first_host` names rank 0's
// machine; if it is empty, that machine's own name does.
std::shared_ptr<Channel> ConnectBySockets(int rank, std::string first_host,
                                          const Gather& gather);

}  // namespace tarry::runtime::dist

#endif  // TARRY_RUNTIME_DIST_SOCKETS_H_
