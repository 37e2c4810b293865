#if os(Linux)
  import CRestiveSQLite
  import Foundation
  import Synchronization

  /// Kills this process at its n-th SQLite step. A step is the start of a statement or a write to a file, and a write
  /// that is hit is left half done.
  enum KillSwitch {
    private static let steps: Atomic<Int> = Atomic(0)
    private static let fatalStep: Atomic<Int> = Atomic(0)

    static var stepsTaken: Int { steps.load(ordering: .relaxed) }

    /// Call it before any store is opened. Step 0 never comes.
    static func arm(at step: Int) {
      fatalStep.store(step, ordering: .relaxed)
      typealias Write = @convention(c) (Int32, UnsafeRawPointer?, Int, off_t) -> Int
      typealias Extension = @convention(c) (OpaquePointer?, OpaquePointer?, OpaquePointer?) -> Int32
      let write: Write = { file, bytes, count, offset in
        KillSwitch.step { _ = pwrite(file, bytes, count / 2, offset) }
        return pwrite(file, bytes, count, offset)
      }
      let trace: Extension = { database, _, _ in
        sqlite3_trace_v2(
          database, UInt32(SQLITE_TRACE_STMT),
          { _, _, _, _ in
            KillSwitch.step {}
            return 0
          }, nil)
      }
      // Unsafe invariant: SQLite casts both pointers back to exactly these types.
      let system = sqlite3_vfs_find(nil)
      for name in ["pwrite", "pwrite64"] {
        _ = system?.pointee.xSetSystemCall(system, name, unsafeBitCast(write, to: sqlite3_syscall_ptr.self))
      }
      sqlite3_auto_extension(unsafeBitCast(trace, to: (@convention(c) () -> Void).self))
    }

    static func fire() -> Never {
      kill(getpid(), SIGKILL)
      while true { pause() }
    }

    private static func step(lastAct: () -> Void) {
      guard steps.add(1, ordering: .relaxed).newValue == fatalStep.load(ordering: .relaxed) else { return }
      lastAct()
      fire()
    }
  }

  /// The answer of SQLite's own check of a file.
  func integrityCheck(of file: URL) -> String? {
    // Pointer invariant: both handles are closed before this returns, and the text is copied first.
    var (database, statement): (OpaquePointer?, OpaquePointer?) = (nil, nil)
    sqlite3_open(file.path, &database)
    defer { sqlite3_close(database) }
    sqlite3_prepare_v2(database, "PRAGMA integrity_check", -1, &statement, nil)
    defer { sqlite3_finalize(statement) }
    return sqlite3_step(statement) == SQLITE_ROW ? String(cString: sqlite3_column_text(statement, 0)) : nil
  }
#endif
