import Foundation
import Testing

/// A program from the search path, with the system's own libraries and none of this process's other descriptors.
///
/// It is not a `Process`. On Linux that copies 256 bytes from each entry of `/proc/self/fd`, and so reads past its
/// buffer once some 1,350 descriptors are open, as they can be while tests run in parallel.
struct ChildProcess: Sendable {
  private let id: pid_t

  init(_ arguments: [String], in folder: Folder, output: FileHandle) throws {
    #if os(Linux)
      var (actions, attributes) = (posix_spawn_file_actions_t(), posix_spawnattr_t())
    #else
      var (actions, attributes): (posix_spawn_file_actions_t?, posix_spawnattr_t?) = (nil, nil)
    #endif
    posix_spawn_file_actions_init(&actions)
    posix_spawnattr_init(&attributes)
    posix_spawn_file_actions_adddup2(&actions, output.fileDescriptor, STDOUT_FILENO)
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0)
    #if os(Linux)
      // Unsafe invariant: this is the type that glibc, since 2.34, gives the function. Swift does not import it.
      typealias CloseFrom = @convention(c) (UnsafeMutablePointer<posix_spawn_file_actions_t>, Int32) -> Int32
      let closeFrom = try #require(dlsym(nil, "posix_spawn_file_actions_addclosefrom_np"))
      _ = unsafeBitCast(closeFrom, to: CloseFrom.self)(&actions, STDERR_FILENO + 1)
    #else
      posix_spawn_file_actions_addinherit_np(&actions, STDIN_FILENO)
      posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_CLOEXEC_DEFAULT))
    #endif
    let command = ["sh", "-c", #"cd "$0" && exec "$@""#, folder.url.path] + arguments
    let settings = ProcessInfo.processInfo.environment.filter { $0.key != "LD_LIBRARY_PATH" }.map { "\($0)=\($1)" }
    // Unsafe invariant: both lists end in nil, and their strings are freed only after the call.
    let (words, environment) = (command.map { strdup($0) } + [nil], settings.map { strdup($0) } + [nil])
    defer {
      for text in words + environment { free(text) }
      posix_spawn_file_actions_destroy(&actions)
      posix_spawnattr_destroy(&attributes)
    }
    var id: pid_t = 0
    let result = posix_spawn(&id, "/bin/sh", &actions, &attributes, words, environment)
    try #require(result == 0, "\(arguments)")
    self.id = id
  }

  /// Waits for its end. Either this or ``stop()`` must be called, once.
  func succeeds() async -> Bool {
    await withCheckedContinuation { done in Thread.detachNewThread { done.resume(returning: reap() == 0) } }
  }

  func stop() {
    // A child of a dispatch thread inherits a mask that blocks gentler signals.
    kill(id, SIGKILL)
    _ = reap()
  }

  private func reap() -> Int32 {
    var status: Int32 = -1
    while waitpid(id, &status, 0) < 0, errno == EINTR {}
    return status
  }
}
