import Foundation
import Restive
import RestiveTesting

extension Fixture {
  /// Serves "/tickets" in pages by `Link` header. `ids` is asked anew for each request, by its count from 0.
  func servePages(of size: Int, withTotal: Bool = true, ids: @escaping @Sendable (Int) -> [Int]) {
    let served = Log<Void>()
    server.on(.get, "/tickets") { request in
      let (all, page) = (ids(served.values.count), request.query["page"].flatMap { Int($0) } ?? 1)
      served.append(())
      let links =
        (page > 1 ? [#"</tickets?page=\#(page - 1)>; rel="prev""#] : [])
        + (page * size < all.count ? [#"</tickets?page=\#(page + 1)>; rel="next""#] : [])
      var headers: HTTPHeaders = ["Link": links.joined(separator: ", ")]
      headers["X-Total-Count"] = withTotal ? "\(all.count)" : nil
      return .json(ticketList(all.dropFirst((page - 1) * size).prefix(size)), headers: headers)
    }
  }
}
