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
#include "absl/strings/str_cat.h"
#include "tarry/error.h"

namespace tarry::frontend {
namespace {

// A string grows by this much at a time, so that a false length costs nothing.
constexpr int64_t kChunkBytes = 1 << 20;

[[noreturn]] void FailWithErrno(std::string_view verb, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw IoError(absl::StrCat("cannot ", verb, " '", path, "': ", cause));
}

bool WriteAll(int descriptor, std::initializer_list<std::string_view> parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(descriptor, part.data(), part.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) part.remove_prefix(written);
    }
  }
  return true;
}

// For a device or a pipe, which a rename would replace.
void WriteThrough(const std::string& path,
                  std::initializer_list<std::string_view> parts) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) FailWithErrno("write", path);
  const absl::Cleanup closer = [&] { close(descriptor); };
  if (!WriteAll(descriptor, parts)) FailWithErrno("write", path);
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

int64_t InputFile::Read(char* out, int64_t bytes) {
  int64_t done = 0;
  while (done < bytes) {
    const ssize_t count = read(descriptor_, out + done, bytes - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) FailWithErrno("read", path_);
    if (count > 0) done += count;
  }
  return done;
}

std::string InputFile::Read(int64_t bytes) {
  std::string text;
  while (std::ssize(text) < bytes) {
    const int64_t done = std::ssize(text);
    const int64_t wanted = std::min(bytes - done, kChunkBytes);
    text.resize(done + wanted);
    const int64_t count = Read(text.data() + done, wanted);
    text.resize(done + count);
    if (count < wanted) break;
  }
  return text;
}

void ReplaceFile(const std::string& path,
                 std::initializer_list<std::string_view> parts) {
  struct stat old;
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return WriteThrough(path, parts);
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
  // The old contents are given up only for data that has reached the disk.
  if (!WriteAll(descriptor, parts) || (exists && fsync(descriptor) != 0) ||
      close(std::exchange(descriptor, -1)) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    FailWithErrno("write", path);
  }
  std::move(discard).Cancel();
}

}  // namespace tarry::frontend
