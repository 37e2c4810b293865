import Dispatch
import FoundationNetworking

public struct NWInterface {
  public enum InterfaceType: Sendable { case other, wifi, cellular, wiredEthernet, loopback }
}
public struct NWPath: Sendable {
  public enum Status: Sendable { case satisfied, unsatisfied, requiresConnection }
  public let status: Status
  public func usesInterfaceType(_ type: NWInterface.InterfaceType) -> Bool { false }
}
public final class NWPathMonitor: @unchecked Sendable {
  public init() {}
  @preconcurrency public var pathUpdateHandler: (@Sendable (_ newPath: NWPath) -> Void)?
  public func start(queue: DispatchQueue) {}
}

public enum NWEndpoint: Sendable {
  public struct Host: Sendable { public init(_ string: String) {} }
  public struct Port: Sendable, ExpressibleByIntegerLiteral { public init(integerLiteral value: UInt16) {} }
  case hostPort(host: Host, port: Port)
}
public class NWProtocolTLS { public class Options { public init() {} } }
@available(macOS 14, iOS 17, tvOS 17, watchOS 10, *)
public struct ProxyConfiguration: Sendable {
  public init(socksv5Proxy: NWEndpoint) {}
  public init(httpCONNECTProxy: NWEndpoint, tlsOptions: NWProtocolTLS.Options? = nil) {}
  public func applyCredential(username: String, password: String) {}
}
extension URLSessionConfiguration {
  @available(macOS 14, iOS 17, tvOS 17, watchOS 10, *)
  public var proxyConfigurations: [ProxyConfiguration] {
    get { [] }
    set {}
  }
}
