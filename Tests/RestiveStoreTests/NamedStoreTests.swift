import Foundation
import RestiveStore
import Testing

@Suite struct NamedStoreTests {
  @Test(arguments: ["", "..", ".hidden", "a/b", "a/\u{301}b", "a\0", String(repeating: "é", count: 128)])
  func aNameThatCannotBeAFoldersIsRefused(name: String) {
    #expect(#expect(throws: StoreError.self) { try ObjectStore.folder(named: name) }?.code == .cannotOpen)
    #expect(throws: StoreError.self) { try ObjectStore.folder(named: "a", appGroup: name) }
  }

  #if os(Linux)
    @Test func eachNameHasAFolderInTheUsersData() async {
      await #expect(processExitsWith: .success) {
        let home = URL.temporaryDirectory.appending(path: "restive-\(UUID())")
        defer { try? FileManager.default.removeItem(at: home) }
        setenv("HOME", home.path, 1)
        setenv("XDG_DATA_HOME", "relative", 1)
        let own = "\(home.path)/.local/share/\(ProcessInfo.processInfo.processName)/Restive/ann@example.com"
        try #require(ObjectStore.folder(named: "ann@example.com").path == own)

        try await ObjectStore(named: "ann@example.com", protection: .complete).save(Ticket(id: 1, title: "a"))
        #expect(try await ObjectStore(named: "ann@example.com").count(Ticket.all) == 1)
        #expect(try await ObjectStore(named: "bob").count(Ticket.all) == 0)
        #expect(try FileManager.default.attributesOfItem(atPath: own)[.posixPermissions] as? Int == 0o700)

        setenv("XDG_DATA_HOME", home.path + "/data", 1)
        #expect(throws: StoreError.self) { try ObjectStore(named: "a", appGroup: "group.b") { $0.isReadOnly = true } }
        #expect(!FileManager.default.fileExists(atPath: home.path + "/data"))
        try await ObjectStore(named: "a", appGroup: "group.b").save(Ticket(id: 1, title: "a"))
        #expect(try await ObjectStore(named: "a", appGroup: "group.b") { $0.isReadOnly = true }.count(Ticket.all) == 1)
        #expect(FileManager.default.fileExists(atPath: home.path + "/data/group.b/Restive/a/store.sqlite"))
      }
    }
  #endif
}
