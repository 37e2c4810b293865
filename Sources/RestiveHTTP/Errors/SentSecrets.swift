import Foundation
import RestiveMapping

/// The secrets that a request carried, which a server may quote in its refusal.
///
/// They are worked out only when a refusal is described or stored, so a request that succeeds does not pay for them.
struct SentSecrets {
  /// The fewest bytes that any of them has.
  static let shortest: Int = 4

  /// For a log, where a word that is hidden by chance does no harm.
  private(set) var all: Set<String> = []

  /// For what the app reads or shows. It leaves out short words, which a server may well use for something else.
  var distinctive: Set<String> { all.filter { $0.utf8.count >= 6 || !$0.utf8.allSatisfy(\.isLetter) } }

  /// The credentials that the client may have added to the request that `response` answers.
  ///
  /// A name in a query is weak evidence, as `sort_key` shows, so there only a value that looks random counts.
  init(credentialsOf response: RESTResponse) {
    add(queryOf: response)
    all = all.filter { Self.looksRandom($0.utf8) }
    for headers in [response.request.headers, response.sentHeaders] {
      for field in headers { add(header: field.name, field.value) }
    }
  }

  /// Whatever has a secret's name, in the whole of the request that `response` answers.
  init(of response: RESTResponse) {
    self.init(credentialsOf: response)
    add(queryOf: response)
    let request = response.request
    guard let data = request.body?.onlyData, let type = request.headers["Content-Type"].map({ MediaType($0) }) else {
      return
    }
    if type.essence == MediaType.form.essence {
      add(form: String(decoding: data, as: UTF8.self))
    } else if type.isJSON, let value = try? JSONValue(parsing: data) {
      value.withStack { add(json: value, under: nil) }
    }
  }

  /// Whether a text is unlikely to be a word, a number or a setting, and so to turn up by chance.
  static func looksRandom(_ text: some Collection<UInt8>) -> Bool {
    text.count >= 20 || (text.count >= 8 && text.contains(where: \.isLetter) && text.contains(where: \.isDigit))
  }

  private mutating func add(queryOf response: RESTResponse) {
    for location in [response.request.location, response.location] { add(form: location.query ?? "") }
  }

  private mutating func add(header name: String, _ value: String) {
    if name.equalsIgnoringCase("Cookie") {
      // Many cookies hold a setting, such as `locale=english`.
      for cookie in Self.pairs(in: value) where SecretName.matches(cookie.name) || Self.looksRandom(cookie.value.utf8) {
        add(escaped: cookie.value, named: cookie.name)
      }
    } else if SecretName.matches(name) {
      add(credential: value, named: name)
    } else {
      // It may be a URL, as in `Referer`.
      add(form: value)
    }
  }

  /// Takes `abc`, `Bearer abc`, `Token token="abc"` or `Basic` with a user and password.
  private mutating func add(credential: String, named name: String) {
    let words = credential.split(separator: " ", maxSplits: 1).map(String.init)
    guard let value = words.last else { return }
    add(credential, named: name)
    add(value, named: name)
    for pair in Self.pairs(in: value) where SecretName.matches(pair.name) { add(escaped: pair.value, named: pair.name) }
    guard words[0].equalsIgnoringCase("Basic"), let login = Data(base64Encoded: value) else { return }
    // Without a password, the user's name is an API key.
    let secret = login.split(separator: .colon, maxSplits: 1).last ?? Data()
    add(String(decoding: secret, as: UTF8.self), named: "password")
  }

  private mutating func add(form: String) {
    for item in form.utf8.split(separator: UInt8(ascii: "&")) {
      guard let equals = Redaction.equalsSignBeforeSecret(in: item) else { continue }
      add(escaped: String(Substring(item[equals...].dropFirst())), named: String(Substring(item[..<equals])))
    }
  }

  /// `secretName` is the key that marks `value`, or something around it, as a secret.
  private mutating func add(json value: JSONValue, under secretName: String?) {
    if let secretName, let text = value.scalarText { add(text, named: secretName) }
    for element in value.array ?? [] { add(json: element, under: secretName) }
    for (key, member) in value.members ?? [] { add(json: member, under: SecretName.matches(key) ? key : secretName) }
  }

  private mutating func add(escaped text: String, named name: String) {
    for spelling in [text, PercentCoding.decode(text), PercentCoding.decode(text, plusIsSpace: true)] {
      if let spelling { add(spelling, named: name) }
    }
  }

  private mutating func add(_ text: String, named name: String) {
    // To hide "a", or the password "password", would garble what the server says, and give the secret away.
    let isCommon = [name.lowercased(), "password"].contains { $0.contains(text.lowercased()) }
    guard text.utf8.count >= Self.shortest, !isCommon else { return }
    all.insert(text)
    // A message may quote the request's JSON as it came, with its escapes.
    all.insert(String(decoding: JSONValue(text).serialized().dropFirst().dropLast(), as: UTF8.self))
    // A server may quote only the part that matters, as of `user:key` or of a signed cookie.
    for part in text.utf8.split(whereSeparator: { !$0.isLetter && !$0.isDigit }) where Self.looksRandom(part) {
      all.insert(String(Substring(part)))
    }
  }

  /// Reads `a=1; b="2"`, or the same with commas.
  private static func pairs(in text: String) -> [(name: String, value: String)] {
    text.split { $0 == ";" || $0 == "," }.compactMap { item in
      let sides = item.split(separator: "=", maxSplits: 1).map { $0.trimmingCharacters(in: [" ", "\""]) }
      return sides.count == 2 ? (sides[0], sides[1]) : nil
    }
  }
}
