import Foundation
import RestiveHTTP
import Testing

@Suite struct CookieTests {
  let jar: CookieJar = CookieJar()

  @Test(arguments: [
    ("a=1", "https://api.depot.example/v2/x", true), ("a=1", "https://api.depot.example/v22", false),
    ("a=1", "https://x.api.depot.example/v2", false),
    ("a=1; Domain=.Depot.Example", "https://www.depot.example/v2", true),
    ("a=1; Domain=depot.example; Domain=", "https://www.depot.example/v2", true),
    ("a=1; Domain=example", "https://other.example/v2", false),
    ("a=1; Domain=other.example", "https://other.example/v2", false),
    ("a=1;\tpath=/", "http://api.depot.example/", true), ("a=1; Path=/; secure", "http://api.depot.example/", false),
  ])
  func cookiesGoOnlyWhereTheyBelong(cookie: String, target: String, isSent: Bool) throws {
    jar.store(cookie, from: try #require(URL(string: "https://api.depot.example/v2/login")))
    let url = try #require(URL(string: target))
    #expect(jar.values(for: url) == (isSent ? ["a": "1"] : [:]))
    jar.removeAll()
    #expect(jar.values(for: url).isEmpty)
  }

  @Test(arguments: [
    ("Max-Age=0", false), ("Max-Age=-1", false), ("Max-Age=0; Max-Age=soon", false), ("Max-Age=+0", true),
    ("Max-Age=99999999999999999999; Expires=Thu, 01 Jan 1970 00:00:00 GMT", true),
    ("expires=Thu, 01-Jan-1970 00:00:00 GMT", false), ("Expires=Thursday, 01 January 70 0:0:1", false),
    ("Expires=Thu Jan 01 1970 00:00:00 GMT+0000 (UTC)", false), ("Expires=1 Jan 1970 00:00:00; Expires=never", false),
    ("Expires=31 Feb 1970 00:00:00", true), ("Expires=Wed, 01 Jan 2200 00:00:00 GMT", true),
    ("Domain=depot.example; Max-Age=0", false),
  ])
  func aCookieReplacesOrDeletesItsNamesake(attributes: String, isKept: Bool) throws {
    let url = try #require(URL(string: "https://depot.example:8443/"))
    jar.store("a=old", from: url)
    jar.store("a=new; \(attributes)", from: url)
    #expect(jar.values(for: url) == (isKept ? ["a": "new"] : [:]))
  }
}
