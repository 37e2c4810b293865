import Foundation
import RestiveHTTP
import Testing

/// `openssl s_server`, with an authority, a server certificate for 127.0.0.1 and a client certificate made for it.
private final class TLSServer {
  let folder: Folder
  private(set) var port: Int = 0
  private let output: Pipe = Pipe()
  private var process: ChildProcess?

  static func isAvailable() async -> Bool {
    guard isInstalled("openssl") else { return false }
    return (try? await run("openssl", "version", in: Folder()).text.hasPrefix("OpenSSL 3")) ?? false
  }

  init(requiresClientCertificate: Bool = false) async throws {
    folder = try Folder()
    let script = """
      set -e
      make() {
        name=$1; shift
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=$name \
          -keyout $name.key -out $name.pem "$@"
      }
      signed='-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:false'
      make authority
      make stranger
      make server $signed -addext subjectAltName=IP:127.0.0.1 -addext extendedKeyUsage=serverAuth
      make client $signed -addext extendedKeyUsage=clientAuth
      openssl pkcs12 -export -in client.pem -inkey client.key -passout pass:secret -out client.p12
      openssl pkey -in server.key -pubout -outform der -out server.der
      openssl dgst -sha256 -binary -out server.pin server.der
      """
    try await run("sh", "-c", script, in: folder)
    let arguments =
      "openssl s_server -accept 127.0.0.1:0 -www -cert server.pem -key server.key".split(separator: " ").map(
        String.init)
      + (requiresClientCertificate ? ["-Verify", "1", "-verify_return_error", "-CAfile", "authority.pem"] : [])
    process = try ChildProcess(arguments, in: folder, output: output.fileHandleForWriting)
    try output.fileHandleForWriting.close()
    var printed = ""
    while printed.firstMatch(of: #/ACCEPT .*:\d+\n/#) == nil {
      let more = output.fileHandleForReading.availableData
      try #require(!more.isEmpty)
      printed += more.text
    }
    port = try #require(printed.firstMatch(of: #/ACCEPT .*:(\d+)/#).flatMap { Int($0.1) })
  }

  deinit { process?.stop() }

  var trust: TrustPolicy { .anchors(pemFile: folder["authority.pem"]) }
  var pin: String { get throws { try Data(contentsOf: folder["server.pin"]).base64EncodedString() } }
  var url: URL? { URL(string: "https://127.0.0.1:\(port)/") }

  /// Returns `nil` if a request gets through, and else the code of its failure.
  func outcome(_ kind: TransportKind? = nil, _ configure: (inout RESTClient.Configuration) -> Void) async throws
    -> TransportError.Code?
  {
    do {
      try await RESTClient(baseURL: url, transport: kind?.make(), configure: configure).get(RequestPath(#require(url)))
      return nil
    } catch let error as TransportError {
      return error.code
    }
  }
}

@Suite(.timeLimit(.minutes(10)), .enabled("OpenSSL 3 is not installed") { await TLSServer.isAvailable() })
struct TrustTests {
  @Test func theChainAndTheHostNameAreChecked() async throws {
    let server = try await TLSServer()
    #expect(try await server.outcome { $0.trust = server.trust } == nil)
    #expect(try await server.outcome { _ in } == .secureConnectionFailed)
    #expect(try await server.outcome(.urlSession) { _ in } != nil)
    for name in ["stranger.pem", "missing.pem"] {
      #expect(try await server.outcome { $0.trust = .anchors(pemFile: server.folder[name]) } == .secureConnectionFailed)
    }
    let misnamed = RESTClient(baseURL: URL(string: "https://localhost:\(server.port)")) { $0.trust = server.trust }
    let error = try await failure(TransportError.self) { try await misnamed.post("") }
    #expect(error.code == .secureConnectionFailed && !error.mayHaveReachedServer)
    withExtendedLifetime(server) {}
  }

  @Test func pinsAreCheckedOnTopOfTheChain() async throws {
    let server = try await TLSServer()
    let (right, wrong) = (try server.pin, Data(count: 32).base64EncodedString())
    #expect(try await server.outcome { $0.trust = server.trust.pinning(publicKeys: [wrong, right]) } == nil)
    for policy in [
      server.trust.pinning(publicKeys: [wrong]), server.trust.pinning(publicKeys: []),
      .system.pinning(publicKeys: [right]),
    ] {
      #expect(try await server.outcome { $0.trust = policy } == .secureConnectionFailed)
    }
    for kind in TransportKind.allCases where kind.isLimited {
      #expect(try await server.outcome(kind) { $0.trust = server.trust.pinning(publicKeys: [right]) } == .other)
    }
  }

  @Test func aClientCertificateIsShownOnlyToTheBaseOrigin() async throws {
    let server = try await TLSServer(requiresClientCertificate: true)
    func outcome(password: String?, base: URL?) async throws -> TransportError.Code? {
      try await server.outcome {
        ($0.trust, $0.baseURL) = (server.trust, base)
        $0.clientCertificate = password.map { .pkcs12(file: server.folder["client.p12"], password: $0) }
      }
    }
    #expect(try await outcome(password: "secret", base: server.url) == nil)
    #expect(try await outcome(password: "wrong", base: server.url) == .secureConnectionFailed)
    #expect(try await outcome(password: nil, base: server.url) != nil)
    #expect(try await outcome(password: "secret", base: URL(string: "https://depot.example")) != nil)
  }

  @Test func thePublicKeyIsFoundInACertificate() async throws {
    let folder = try await TLSServer().folder
    let text = try ["server.pem", "authority.pem"].map { try Data(contentsOf: folder[$0]).text }.joined()
    let certificates = CertificateEncoding.certificates(inPEM: text)
    try #require(certificates.count == 2)
    #expect(try CertificateEncoding.publicKeyInfo(in: certificates[0]) == Data(contentsOf: folder["server.der"]))
    #expect(certificates[0].indices.allSatisfy { CertificateEncoding.publicKeyInfo(in: certificates[0][..<$0]) == nil })
  }
}
