import Foundation
import Restive
import RestiveTesting

/// A small issue tracker on the loopback interface, which answers as Gitea does.
struct EmbeddedServer {
  static let repo: String = "demo/tracker"

  let server: LoopbackServer
  private let exports: AsyncStream<Void>

  init() throws {
    let tracker = Tracker()
    let (exports, didReceiveExport) = AsyncStream<Void>.makeStream()
    self.exports = exports
    server = try LoopbackServer()

    let repositories = #"{"ok":true,"data":[{"id":2,"full_name":"demo/tracker"},{"id":1,"full_name":"demo/other"}]}"#
    server.on(.get, "/repos/search", reply: .json(repositories))
    for path: PathPattern in ["/repos/issues/search", "/repos/demo/tracker/issues"] {
      server.on(.get, path) { Self.page(of: await tracker.issues(matching: $0.query), for: $0) }
    }
    server.on(.post, "/repos/demo/tracker/issues") { .json("\(await tracker.add(try $0.value()))", status: 201) }
    server.on(nil, "/repos/demo/tracker/issues/:number") { request in
      let issue = await tracker.edit(request.arguments["number"], request.method == .patch ? try request.value() : [:])
      return issue.map { .json("\($0)") } ?? StubResponse(status: 404)
    }
    server.on(nil, "/repos/demo/tracker/issues/:number/comments") { request in
      guard request.method == .post else { return .json("\(JSONValue(await tracker.comments[request.path] ?? []))") }
      return .json("\(await tracker.comment(try request.value(), at: request.path))", status: 201)
    }
    server.on(.post, "/repos/demo/tracker/issues/:number/assets", reply: .json(#"{"id":1,"name":"trace.txt"}"#))
    server.on(.get, "/repos/demo/tracker/export") { _ in
      didReceiveExport.yield()
      return .never
    }
  }

  func waitForExport() async {
    for await _ in exports { return }
  }

  private static func page(of all: [JSONValue], for request: ReceivedRequest) -> StubResponse {
    let page = request.query["page"].flatMap { Int($0) } ?? 1
    var headers: HTTPHeaders = ["X-Total-Count": "\(all.count)"]
    let filter = request.target.prefix(
      upTo: request.target.firstRange(of: "&page=")?.lowerBound ?? request.target.endIndex)
    if page * 30 < all.count { headers["Link"] = "<\(filter)&page=\(page + 1)>; rel=\"next\"" }
    return .json("\(JSONValue(Array(all.dropFirst((page - 1) * 30).prefix(30))))", headers: headers)
  }
}

private actor Tracker {
  private(set) var comments: [String: [JSONValue]] = [:]
  private var all: [JSONValue] = (1...100).map {
    issue($0, ["title": "\($0 % 9 == 0 ? "Crash" : "Slow") on screen \($0)", "state": $0 % 4 == 0 ? "closed" : "open"])
  }

  /// Newest first.
  func issues(matching query: [String: String]) -> [JSONValue] {
    all.reversed().filter { issue in
      ["all", issue["state"]?.string].contains(query["state"])
        && query["q"].map { issue["title"]?.string?.lowercased().contains($0) == true } != false
    }
  }

  func add(_ fields: JSONValue) -> JSONValue {
    all.append(Self.issue(all.count + 1, fields))
    return all[all.count - 1]
  }

  func edit(_ number: String?, _ changes: JSONValue) -> JSONValue? {
    guard let index = all.firstIndex(where: { $0["number"]?.description == number }) else { return nil }
    for (key, value) in changes.members ?? [] { all[index][key] = value }
    return all[index]
  }

  func comment(_ fields: JSONValue, at path: String) -> JSONValue {
    let comment: JSONValue = ["id": JSONValue(comments.values.joined().count + 1), "body": fields["body"] ?? ""]
    comments[path, default: []].append(comment)
    return comment
  }

  private static func issue(_ number: Int, _ fields: JSONValue) -> JSONValue {
    let labels: [JSONValue] = [[], [["id": 1, "name": "bug"]], [["id": 1, "name": "bug"], ["id": 2, "name": "ui"]]]
    return [
      "id": JSONValue(1000 + number), "number": JSONValue(number), "title": fields["title"] ?? "", "body": "",
      "state": fields["state"] ?? "open", "user": ["id": JSONValue(number % 3 + 1), "login": "user\(number % 3)"],
      "labels": labels[number % 3], "milestone": number % 5 == 1 ? ["id": 1, "title": "v1.0"] : .null,
      "updated_at": "2030-01-15T12:00:00Z", "repository": ["full_name": JSONValue(EmbeddedServer.repo)],
    ]
  }
}
