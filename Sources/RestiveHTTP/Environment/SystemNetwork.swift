import Foundation
import RestiveMapping

#if canImport(Network)
  import Network

  /// The link as the Network framework reports it.
  final class SystemNetwork: Sendable {
    let links: Broadcast<NetworkLink> = Broadcast(.unknown)
    private let monitor: NWPathMonitor = NWPathMonitor()

    init() {
      monitor.pathUpdateHandler = { [links] path in links.update { $0 = Self.link(of: path) } }
      monitor.start(queue: DispatchQueue(label: "restive.network"))
    }

    // The framework pushes each change, so there is nothing to ask for.
    func refresh() {}
    func watch() -> @Sendable () -> Void { {} }

    private static func link(of path: NWPath) -> NetworkLink {
      #if os(watchOS)
        // For most apps the path stays unsatisfied there, while URLSession works (Apple's TN3135).
        if path.status == .unsatisfied { return .unknown }
      #else
        if path.status == .unsatisfied { return .offline }
      #endif
      if path.status == .requiresConnection { return .connectionRequired }
      if path.usesInterfaceType(.wifi) { return .wifi }
      if path.usesInterfaceType(.cellular) { return .cellular }
      return path.usesInterfaceType(.wiredEthernet) ? .wired : .unknown
    }
  }
#else
  /// The link as the kernel's list of interfaces shows it, read at most once a second and only when asked for.
  final class SystemNetwork: Sendable {
    let links: Broadcast<NetworkLink> = Broadcast(SystemNetwork.presentLink())
    private let lastRead: Locked<ContinuousClock.Instant> = Locked(.now)

    func refresh() {
      let isDue = lastRead.withLock { last in
        guard last.duration(to: .now) >= .seconds(1) else { return false }
        last = .now
        return true
      }
      if isDue { links.update { $0 = Self.presentLink() } }
    }

    /// Keeps the link fresh until the returned closure is called.
    func watch() -> @Sendable () -> Void {
      let task = Task.detached {
        while true {
          try await Task.sleep(for: .seconds(1))
          self.refresh()
        }
      }
      return { task.cancel() }
    }

    private static func presentLink() -> NetworkLink {
      // The list is the system's, and is freed before this returns.
      var list: UnsafeMutablePointer<ifaddrs>?
      guard getifaddrs(&list) == 0, let first = list else { return .unknown }
      defer { freeifaddrs(first) }
      let names = sequence(first: first.pointee) { $0.ifa_next?.pointee }.filter { interface in
        let family = interface.ifa_addr.map { Int32($0.pointee.sa_family) }
        return interface.ifa_flags & UInt32(IFF_RUNNING | IFF_LOOPBACK) == UInt32(IFF_RUNNING)
          && (family == AF_INET || family == AF_INET6)
      }.map { String(cString: $0.ifa_name) }
      let kinds: [(prefix: String, link: NetworkLink)] = [("e", .wired), ("wl", .wifi), ("ww", .cellular)]
      return kinds.first { kind in names.contains { $0.hasPrefix(kind.prefix) } }?.link
        ?? (names.isEmpty ? .offline : .unknown)
    }
  }
#endif
