#include "frontend/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "tarry/error.h"

namespace tarry::frontend {
namespace {

// A string grows by this much at a time, so that a false length costs nothing.
constexpr int64_t kChunkBytes = 1 << 20;

[[noreturn]] void FailWithErrno(std::string_view verb, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw IoError(absl::StrCat("cannot ", verb, " '", path, "': ", cause));
}

void WriteAll(int descriptor, const std::string& path,
              absl::FunctionRef<void(Append)> fill) {
  fill([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) FailWithErrno("write", path);
      if (written > 0) bytes.remove_prefix(written);
    }
  });
}

// For a device or a pipe, which a rename would replace.
void WriteThrough(const std::string& path,
                  absl::FunctionRef<void(Append)> fill) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) FailWithErrno("write", path);
  const absl::Cleanup closer = [&] { close(descriptor); };
  WriteAll(descriptor, path, fill);
}

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) FailWithErrno("read", path_);
}

InputFile::~InputFile() { close(descriptor_); }

std::optional<int64_t> InputFile::Remaining() const {
  struct stat status;
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return status.st_size - lseek(descriptor_, 0, SEEK_CUR);
}

int64_t InputFile::ReadInto(char* out, int64_t bytes) {
  int64_t done = 0;
  while (done < bytes) {
    const ssize_t count = read(descriptor_, out + done, bytes - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) FailWithErrno("read", path_);
    if (count > 0) done += count;
  }
  return done;
}

int64_t FileRange::ReadInto(char* out, int64_t bytes) {
  const int64_t start = next_;
  const int64_t stop = start + std::min(bytes, end_ - start);
  while (next_ < stop) {
    const ssize_t count =
        pread(file_.descriptor_, out + (next_ - start), stop - next_, next_);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) FailWithErrno("read", file_.path_);
    if (count > 0) next_ += count;
  }
  return next_ - start;
}

std::string Reader::Read(int64_t bytes) {
  std::string text;
  while (std::ssize(text) < bytes) {
    const int64_t done = std::ssize(text);
    const int64_t wanted = std::min(bytes - done, kChunkBytes);
    text.resize(done + wanted);
    const int64_t count = ReadInto(text.data() + done, wanted);
    text.resize(done + count);
    if (count < wanted) break;
  }
  return text;
}

void ReplaceFile(const std::string& path,
                 absl::FunctionRef<void(Append)> fill) {
  struct stat old;
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return WriteThrough(path, fill);
  if (exists && access(path.c_str(), W_OK) != 0) FailWithErrno("write", path);

  // A link keeps pointing at the file that it names.
  std::error_code unresolved;
  std::filesystem::path target = std::filesystem::canonical(path, unresolved);
  if (unresolved) target = path;
  static std::atomic<int> serial = 0;
  std::filesystem::path draft;
  int descriptor = -1;
  do {
    draft = target.parent_path() /
            absl::StrCat(".tarry-", getpid(), "-", serial++, ".tmp");
    descriptor =
        open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) FailWithErrno("write", path);

  absl::Cleanup discard = [&] {
    if (descriptor >= 0) close(descriptor);
    unlink(draft.c_str());
  };
  // Some file systems have no permissions, which is no reason to fail.
  if (exists) fchmod(descriptor, old.st_mode & 0777);
  WriteAll(descriptor, path, fill);
  // The old contents are given up only for data that has reached the disk.
  if ((exists && fsync(descriptor) != 0) ||
      close(std::exchange(descriptor, -1)) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    FailWithErrno("write", path);
  }
  std::move(discard).Cancel();
}

void FailLoad(std::string_view label, std::string_view cause) {
  throw IoError(absl::StrCat("cannot load ", label, ": ", cause));
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 200;
  return absl::StrCat("'", absl::Utf8SafeCHexEscape(text.substr(0, kLongest)),
                      text.size() > kLongest ? "...'" : "'");
}

}  // namespace tarry::frontend
