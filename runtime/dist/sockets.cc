#include "runtime/dist/sockets.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "runtime/os/file.h"
#include "tarry/error.h"

namespace tarry::runtime::dist {
namespace {

constexpr size_t kHostBytes = 256;
constexpr const char* kLoopback = "127.0.0.1";
// A stranger who connects and says nothing holds a rank up this long.
constexpr std::chrono::seconds kGreetingTime(5);

struct Place {
  char host[kHostBytes] = {};
  uint16_t port = 0;
  char secret[16] = {};  // Rank 0's is everyone's.
};

struct Greeting {
  char secret[sizeof(Place::secret)] = {};
  int32_t rank = 0;
};

[[noreturn]] void FailSystem(std::string_view doing) {
  throw DeviceError(absl::StrCat("cannot ", doing, ": ", SystemError()));
}

File NewSocket(int type) {
  return File(socket(AF_INET, type | SOCK_CLOEXEC, 0));
}

sockaddr_in Resolve(const std::string& host, uint16_t port) {
  const addrinfo hints = {.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found)) {
    throw DeviceError(absl::StrCat("cannot find the machine '", host,
                                   "': ", gai_strerror(error)));
  }
  sockaddr_in address = *reinterpret_cast<sockaddr_in*>(found->ai_addr);
  freeaddrinfo(found);
  address.sin_port = htons(port);
  return address;
}

bool Connect(const File& socket, sockaddr_in address) {
  return connect(socket.descriptor(), reinterpret_cast<sockaddr*>(&address),
                 sizeof address) == 0;
}

sockaddr_in AddressOf(const File& socket) {
  sockaddr_in address = {};
  socklen_t length = sizeof address;
  getsockname(socket.descriptor(), reinterpret_cast<sockaddr*>(&address),
              &length);
  return address;
}

// How those who reach `first_host` reach this machine. Connecting a datagram
// socket chooses a route, and sends nothing.
std::string OwnAddress(const std::string& first_host) {
  const File probe = NewSocket(SOCK_DGRAM);
  if (!Connect(probe, Resolve(first_host, 1))) FailSystem("reach rank 0");
  const in_addr own = AddressOf(probe).sin_addr;
  if (ntohl(own.s_addr) >> 24 == IN_LOOPBACKNET) return first_host;
  char text[INET_ADDRSTRLEN] = {};
  return inet_ntop(AF_INET, &own, text, sizeof text);
}

// The first of the descriptors that can be read, or -1 at the deadline.
int FirstReadable(std::initializer_list<int> descriptors,
                  Clock::time_point deadline) {
  constexpr int kPollMilliseconds = 100;
  std::vector<pollfd> wanted;
  for (const int descriptor : descriptors)
    wanted.push_back({descriptor, POLLIN});
  do {
    if (poll(wanted.data(), wanted.size(), kPollMilliseconds) <= 0) continue;
    return std::ranges::find_if(wanted, &pollfd::revents)->fd;
  } while (Clock::now() < deadline);
  return -1;
}

enum class Reading : uint8_t { kDone, kLate, kClosed };

Reading Read(const File& socket, void* data, size_t bytes,
             Clock::time_point deadline) {
  for (auto* next = static_cast<char*>(data); bytes > 0;) {
    if (FirstReadable({socket.descriptor()}, deadline) < 0)
      return Reading::kLate;
    const ssize_t count = recv(socket.descriptor(), next, bytes, 0);
    if (count <= 0) return Reading::kClosed;
    next += count;
    bytes -= count;
  }
  return Reading::kDone;
}

// Messages are short, so the system takes each whole, at once.
bool Send(const File& socket, const void* data, size_t bytes) {
  return std::cmp_equal(send(socket.descriptor(), data, bytes, MSG_NOSIGNAL),
                        bytes);
}

[[noreturn]] void ThrowGone(int rank) {
  throw DeviceError(absl::StrCat("rank ", rank, " has died or failed"));
}

// A pair of ranks gets a connection in each direction when it first needs one.
class SocketChannel final : public Channel {
 public:
  SocketChannel(int rank, File listener, std::vector<Place> places)
      : rank_(rank),
        listener_(std::move(listener)),
        places_(std::move(places)) {}

  std::string Exchange(int to, std::string_view message, int from,
                       Clock::time_point deadline) override {
    if (!Send(Outgoing(to), message.data(), message.size())) ThrowGone(to);
    std::string received(message.size(), 0);
    const File* incoming = Incoming(from, deadline);
    const Reading outcome =
        incoming == nullptr
            ? Reading::kLate
            : Read(*incoming, received.data(), received.size(), deadline);
    if (outcome == Reading::kClosed) ThrowGone(from);
    if (outcome == Reading::kLate)
      ThrowLate(absl::StrCat("rank ", from, " did not answer"));
    return received;
  }

 private:
  const File& Outgoing(int to) {
    File& known = outgoing_[to];
    if (known.is_open()) return known;
    File socket = NewSocket(SOCK_STREAM);
    const int on = 1;
    setsockopt(socket.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    Greeting greeting = {.rank = rank_};
    std::ranges::copy(places_[0].secret, greeting.secret);
    if (!Connect(socket, Resolve(places_[to].host, places_[to].port)) ||
        !Send(socket, &greeting, sizeof greeting))
      FailSystem(absl::StrCat("reach rank ", to, " at ", places_[to].host));
    return known = std::move(socket);
  }

  // Nothing comes back on an outgoing connection, but its end shows a death.
  const File* Incoming(int from, Clock::time_point deadline) {
    while (!incoming_.contains(from)) {
      const int ready = FirstReadable(
          {listener_.descriptor(), Outgoing(from).descriptor()}, deadline);
      if (ready < 0) return nullptr;
      if (ready != listener_.descriptor()) ThrowGone(from);
      File socket(accept4(ready, nullptr, nullptr, SOCK_CLOEXEC));
      Greeting greeting;
      if (Read(socket, &greeting, sizeof greeting,
               Clock::now() + kGreetingTime) == Reading::kDone &&
          std::ranges::equal(greeting.secret, places_[0].secret))
        incoming_[greeting.rank] = std::move(socket);
    }
    return &incoming_[from];
  }

  const int rank_;
  const File listener_;
  const std::vector<Place> places_;
  std::map<int, File> outgoing_;
  std::map<int, File> incoming_;
};

}  // namespace

std::shared_ptr<Channel> ConnectBySockets(int rank, std::string first_host,
                                          const Gather& gather) {
  std::string name(kHostBytes, 0);
  gethostname(name.data(), name.size() - 1);
  const std::vector<std::string> names = gather(name);
  const bool together = std::ranges::count(names, name) == std::ssize(names);
  if (first_host.empty()) first_host = names[0].substr(0, names[0].find('\0'));

  File listener = NewSocket(SOCK_STREAM);
  sockaddr_in address = Resolve(together ? kLoopback : "0.0.0.0", 0);
  if (bind(listener.descriptor(), reinterpret_cast<sockaddr*>(&address),
           sizeof address) != 0 ||
      listen(listener.descriptor(), SOMAXCONN) != 0)
    FailSystem("listen for the other ranks");
  Place own = {.port = ntohs(AddressOf(listener).sin_port)};
  (together ? kLoopback : OwnAddress(first_host))
      .copy(own.host, kHostBytes - 1);
  if (getentropy(own.secret, sizeof own.secret) != 0)
    FailSystem("get random bytes");

  std::vector<Place> places;
  for (const std::string& bytes :
       gather({reinterpret_cast<const char*>(&own), sizeof own}))
    std::memcpy(&places.emplace_back(), bytes.data(), sizeof own);
  return std::make_shared<SocketChannel>(rank, std::move(listener),
                                         std::move(places));
}

}  // namespace tarry::runtime::dist
