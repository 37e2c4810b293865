import Foundation
import RestiveHTTP
import RestiveMapping

/// A real HTTP/1.1 server on 127.0.0.1, for tests, demos and benchmarks.
///
///     let server = try LoopbackServer()
///     server.on(.get, "users/:id") { request in .json(#"{"id": \#(request.arguments["id"] ?? "0")}"#) }
///     let client = RESTClient(baseURL: server.url)
///
/// It keeps connections alive and gives each a thread. Releasing it stops it.
public final class LoopbackServer: StubHost {
  /// The stubs and the record of requests.
  public let stubs: StubTable
  /// The port, which stays the same through ``stop()`` and ``restart()``.
  public let port: UInt16
  /// The root URL, which ends in a slash.
  public let url: URL

  private let connections: ConnectionSet
  private let listener: Locked<Listener>

  /// Starts a server on a free port.
  ///
  /// - Parameter recordsRequests: Pass `false` for a long run, so that memory stays flat.
  public init(recordsRequests: Bool = true) throws {
    let socket = try Socket(boundTo: 0)
    port = try socket.port()
    // The text is a valid URL for any port.
    url = URL(string: "http://127.0.0.1:\(port)/")!
    stubs = StubTable(recordsRequests: recordsRequests)
    connections = ConnectionSet(stubs: stubs)
    listener = Locked(Listener(socket: socket))
    try restart()
  }

  deinit { stop() }

  /// A `close`, `reset` or `stall` that strikes once that many bytes of a request have come, before any stub sees it.
  public var requestFault: NetworkFault? {
    get { connections.requestFault.withLock { $0 } }
    set { connections.requestFault.withLock { $0 = newValue } }
  }

  /// Closes every connection, cancels running handlers, and refuses new connections. Stubs and records are kept.
  public func stop() {
    listener.withLock { listener in
      guard let acceptor = listener.acceptor.take() else { return }
      acceptor.stop(port: port)
      listener.socket = nil
      // Holding the port without listening keeps anyone else from taking it.
      listener.socket = try? Socket(boundTo: port)
    }
    connections.closeAll()
  }

  /// Listens again on the same port. It does nothing if the server is running.
  public func restart() throws {
    try listener.withLock { listener in
      guard listener.acceptor == nil else { return }
      let socket = try listener.socket ?? Socket(boundTo: port)
      try socket.listen()
      listener = Listener(socket: socket, acceptor: Acceptor(socket: socket, connections: connections))
    }
  }

  /// Returns once a connection is open, or the task is cancelled.
  public func waitUntilConnected() async {
    for await count in connections.count.stream() where count > 0 { return }
  }

  /// Returns once no connection is open, or the task is cancelled.
  public func waitUntilDisconnected() async {
    for await count in connections.count.stream() where count == 0 { return }
  }

  private struct Listener {
    var socket: Socket?
    var acceptor: Acceptor?
  }
}

/// The thread that accepts connections.
private final class Acceptor: Sendable {
  private let socket: Locked<Socket?>
  private let ended: DispatchSemaphore = DispatchSemaphore(value: 0)

  init(socket: Socket, connections: ConnectionSet) {
    self.socket = Locked(socket)
    DedicatedThread.start(name: "restive.accept") {
      while let listening = self.socket.withLock({ $0 }) {
        if let peer = try? listening.accept(), self.socket.withLock({ $0 != nil }) { connections.serve(peer) }
      }
      self.ended.signal()
    }
  }

  /// Returns once the thread has let go of the socket. A connection is the portable way to wake it.
  func stop(port: UInt16) {
    socket.withLock { $0 = nil }
    if (try? Socket(connectedTo: port)) != nil { ended.wait() }
  }
}

/// The open connections of a server.
private final class ConnectionSet: Sendable {
  let requestFault: Locked<NetworkFault?> = Locked(nil)
  let count: Broadcast<Int> = Broadcast(0)
  private let stubs: StubTable
  private let state: Locked<(accepted: Int, open: [Int: (socket: Socket, task: Task<Void, Never>)])> = Locked((0, [:]))

  init(stubs: StubTable) { self.stubs = stubs }

  func serve(_ socket: Socket) {
    count.update { $0 += 1 }
    state.withLock { state in
      state.accepted += 1
      let task = ThreadExecutor.run { [number = state.accepted] thread in await self.run(number, on: thread) }
      state.open[state.accepted] = (socket, task)
    }
  }

  func closeAll() {
    for (socket, task) in state.withLock({ $0.open.values }) {
      socket.shutDown()
      task.cancel()
    }
  }

  private func run(_ number: Int, on thread: ThreadExecutor) async {
    if let socket = state.withLock({ $0.open[number]?.socket }) {
      let connection = ServerConnection(socket: socket, number: number, stubs: stubs, on: thread) { [requestFault] in
        requestFault.withLock { $0 }
      }
      // However a connection ends, that is the end of it.
      try? await connection.serve()
    }
    state.withLock { $0.open[number] = nil }
    count.update { $0 -= 1 }
  }
}
