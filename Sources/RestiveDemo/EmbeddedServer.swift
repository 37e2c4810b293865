import Foundation
import Restive
import RestiveTesting

/// A small issue tracker on the loopback interface, which answers as Gitea does.
struct EmbeddedServer {
  static let repo: String = "demo/tracker"

  let server: LoopbackServer
  private let exports: AsyncStream<Void>

  init() throws {
    let issues = Issues()
    let (exports, didReceiveExport) = AsyncStream<Void>.makeStream()
    self.exports = exports
    server = try LoopbackServer()

    server.on(.get, "/repos/demo/tracker/issues") { request in
      let (all, page) = (await issues.all, request.query["page"].flatMap { Int($0) } ?? 1)
      var headers: HTTPHeaders = ["X-Total-Count": "\(all.count)"]
      if page * 30 < all.count { headers["Link"] = "<?state=all&page=\(page + 1)>; rel=\"next\"" }
      return .json(JSONValue(Array(all.dropFirst((page - 1) * 30).prefix(30))).description, headers: headers)
    }
    server.on(.post, "/repos/demo/tracker/issues") { .json(await issues.add(try $0.value()).description, status: 201) }
    server.on(nil, "/repos/demo/tracker/issues/:number") { request in
      let changes = request.method == .patch ? try request.value() : [:]
      guard let issue = await issues.edit(request.arguments["number"], changes) else {
        return StubResponse(status: 404)
      }
      return .json(issue.description)
    }
    server.on(.get, "/repos/demo/tracker/export") { _ in
      didReceiveExport.yield()
      return .never
    }
  }

  func waitForExport() async {
    for await _ in exports { return }
  }
}

private actor Issues {
  private(set) var all: [JSONValue] = (1...75).map { issue($0, title: "Crash in screen \($0)") }

  func add(_ fields: JSONValue) -> JSONValue {
    all.append(Self.issue(all.count + 1, title: fields["title"] ?? ""))
    return all[all.count - 1]
  }

  func edit(_ number: String?, _ changes: JSONValue) -> JSONValue? {
    guard let index = all.firstIndex(where: { $0["number"]?.description == number }) else { return nil }
    for (key, value) in changes.members ?? [] { all[index][key] = value }
    return all[index]
  }

  private static func issue(_ number: Int, title: JSONValue) -> JSONValue {
    [
      "id": JSONValue(1000 + number), "number": JSONValue(number), "title": title, "state": "open",
      "user": ["id": JSONValue(number % 3), "login": "user\(number % 3)"],
      "labels": number % 2 == 1 ? [["id": 1, "name": "bug"]] : [], "updated_at": "2030-01-15T12:00:00Z",
      "repository": ["full_name": JSONValue(EmbeddedServer.repo)],
    ]
  }
}
