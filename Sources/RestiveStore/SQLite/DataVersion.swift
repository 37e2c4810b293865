/// SQLite's `data_version`, which changes for a connection when any other has committed.
///
/// Asked of the one connection that a store writes with, it tells of all commits but the store's own.
struct DataVersion {
  private let connection: SQLConnection
  private var last: Int64

  init(of connection: SQLConnection) throws {
    self.connection = connection
    last = try connection.integer("PRAGMA data_version")
  }

  /// Whether it has changed since the last call. If the file cannot be read just now, the next call will tell.
  mutating func advance() -> Bool {
    guard let version = try? connection.integer("PRAGMA data_version"), version != last else { return false }
    last = version
    return true
  }
}
