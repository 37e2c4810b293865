// How the request for a collection is told apart from others, and pointed at one of its pages.
extension RESTRequest {
  /// The body as a value; an empty object if there is none.
  var bodyValue: JSONValue {
    get throws {
      guard let body else { return [:] }
      guard let value = try body.value else {
        throw RouteError.misconfigured("A listing cannot start with a body of bytes or parts. Use .json or .form.")
      }
      return value
    }
  }

  /// What the collection's mark is kept under. This spelling is part of the file format.
  func collectionKey(_ client: ClientSnapshot) throws -> String {
    try client.location(of: self).storageKey
      + (method == .get ? "" : " \(method) \(bodyValue.description.stableDigest)") + client.audienceKey(options)
  }

  mutating func set(_ name: String, to value: JSONValue, inBody: Bool) throws {
    guard inBody, method.sendsParametersInBody else {
      return setPosition(value.scalarText, as: name)
    }
    var members = try bodyValue
    members[name] = value
    body = .encoded(members, as: body?.encoding)
  }

  /// The GET of a URL that a server gave. Credentials stay with `home`, which this request went to.
  func following(_ target: AbsoluteURL, from home: AbsoluteURL) -> RESTRequest {
    RESTRequest(
      .get, RequestPath(raw: target.text), options: target.origin == home.origin ? options : options.withoutCredentials)
  }
}

extension ClientSnapshot {
  /// Ends each key under which something is kept of an answer, since a server shows less to a request without
  /// credentials. This spelling is part of the file format.
  func audienceKey(_ options: RequestOptions) -> String { isAnonymous(options) ? " anonymous" : "" }
}

extension APISnapshot {
  /// What the key of a validator or a resource ends in: whom the answer was for, and how it was read.
  func keyEnding(for request: RESTRequest, of client: ClientSnapshot) -> String {
    client.audienceKey(request.options) + fingerprint
  }
}

extension AbsoluteURL {
  /// The URL as it is written to disk: without its secrets, but with an FNV-1a digest that keeps apart URLs which
  /// differ only in those. This spelling is part of the file format.
  var storageKey: String {
    let redacted = Redaction.url(text)
    guard redacted != text else { return text }
    return "\(redacted) \(text.stableDigest)"
  }

  /// The items of the query that are credentials, as a server's link would echo them, and as they are written to disk.
  var secretItems: [(text: String, hidden: String)] {
    (query ?? "").split(separator: "&").map { (String($0), Redaction.url(String($0))) }
      .filter { $0 != $1 && !$0.hasSuffix("=") }
  }

  func hidingItsSecrets(in link: String) -> String {
    secretItems.reduce(link) { $0.replacing($1.text, with: $1.hidden) }
  }

  func restoringItsSecrets(in link: String) -> String {
    secretItems.reduce(link) { $0.replacing($1.hidden, with: $1.text) }
  }
}
