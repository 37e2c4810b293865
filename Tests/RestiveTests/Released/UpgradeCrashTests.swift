#if os(Linux) && compiler(>=6.3)
  import Foundation
  import Restive
  import Testing

  /// Kills a process while it upgrades the release's file: at every third step, or at each when RESTIVE_LONG is set.
  @Suite struct UpgradeCrashTests {
    @Test func aKilledUpgradeLosesNoQueuedWrite() async throws {
      let recorded = try String(contentsOf: ReleasedStore.files.appending(path: "1.0.0-requests.txt"), encoding: .utf8)
      let trial = try TemporaryFolder()
      defer { withExtendedLifetime(trial) {} }
      let steps = try #require(await upgrade(ReleasedStore.copy(into: trial), killingAt: 0))
      #expect(steps > 20)

      for step in stride(
        from: 1, through: steps, by: ProcessInfo.processInfo.environment["RESTIVE_LONG"] == nil ? 3 : 1)
      {
        let folder = try TemporaryFolder()
        let file = try ReleasedStore.copy(into: folder)
        #expect(await upgrade(file, killingAt: step) == nil, "step \(step)")

        #expect(integrityCheck(of: file) == "ok", "step \(step)")
        let app = try ReleasedStore(at: file)
        app.acceptWrites()
        #expect(try await app.sendWrites() == recorded.split(separator: "\n").map(String.init), "step \(step)")
        withExtendedLifetime(folder) {}
      }
    }

    /// Returns the number of steps taken if the child got to its end.
    private func upgrade(_ file: URL, killingAt step: Int) async -> Int? {
      let result = await #expect(processExitsWith: .signal(SIGKILL), observing: [\.standardOutputContent]) {
        [step = step as Int, file = file as URL] in
        KillSwitch.arm(at: step)
        let store = try ObjectStore(at: file)
        FileHandle.standardOutput.write(Data("\nsteps \(KillSwitch.stepsTaken)\n".utf8))
        withExtendedLifetime(store) { KillSwitch.fire() }
      }
      return String(decoding: result?.standardOutputContent ?? [], as: UTF8.self).split(separator: "\n")
        .last { $0.hasPrefix("steps ") }.flatMap { Int($0.dropFirst(6)) }
    }
  }
#endif
