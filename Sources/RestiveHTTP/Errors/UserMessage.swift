import Foundation
import RestiveMapping

/// Chooses what to tell the app's user about a response that reports a failure.
package enum UserMessage {
  /// The statuses whose bodies speak of what the user entered or may do. Those of others are written for developers.
  private static let explainedStatuses: Set<Int> = [400, 402, 403, 409, 410, 422, 423, 451]
  /// The keys under which servers put a message, or the object or list that holds it. The most specific come first.
  private static let messageKeys: [String] = [
    "detail", "error_description", "message", "non_field_errors", "errors", "error",
  ]

  /// The server's own message if it is fit to be shown, and otherwise a sentence for the status.
  ///
  /// The secrets in `body` must be hidden already. A message that held one is not shown.
  package static func text(status: Int, body: JSONValue?, request: PreparedRequest? = nil) -> String {
    // A 401 to a password speaks of what the user entered. Any other speaks of a token that the user never saw.
    let isRefusedSignIn = status == 401 && request?.hasSecretInBody == true
    let standard = isRefusedSignIn ? "Your sign-in was not accepted. Check what you entered." : sentence(for: status)
    guard isRefusedSignIn || explainedStatuses.contains(status), let body else { return standard }
    return messages(in: body).first { isProse($0) && !$0.contains(Redaction.placeholder) } ?? standard
  }

  private static func sentence(for status: Int) -> String {
    switch status {
    case 401: "You are not signed in. Sign in to continue."
    case 403: "You do not have permission to do this."
    case 404: "This item could not be found."
    case 407, 511: "This network requires you to sign in to it."
    case 408, 504: "The server took too long to answer."
    case 409, 412: "This conflicts with what is on the server."
    case 410: "This item is no longer available."
    case 413: "This is too large to send."
    case 429: "There have been too many requests. Try again later."
    case 502, 503: "The server is not available right now. Try again later."
    case 400..<500: "The server did not accept the request."
    case 500...: "Something went wrong on the server."
    default: "The server's answer could not be used."
    }
  }

  /// Each text in a body that may be its message, the likeliest first.
  private static func messages(in value: JSONValue, depth: Int = 0) -> [String] {
    if let text = value.string { return [text.trimmingCharacters(in: .whitespacesAndNewlines)] }
    guard depth < 4 else { return [] }
    if let first = value.array?.first { return messages(in: first, depth: depth + 1) }
    let nested = messageKeys.compactMap { value[$0] }.flatMap { messages(in: $0, depth: depth + 1) }
    // Django and Rails list messages by field, as in {"due_date": ["This field is required."]}.
    let isByField = value.members?.allSatisfy { $0.value.array != nil } == true
    let byField = (isByField ? value.members ?? [] : []).compactMap { key, member -> String? in
      guard !messageKeys.contains(key), let text = member.array?.first?.string, isProse(text) else { return nil }
      return "\(key.prefix(1).uppercased())\(key.dropFirst().replacing("_", with: " ")): \(text)"
    }
    // RFC 9457 and JSON:API sum a problem up in its title. Only an HTTP status beside it tells that from a record's.
    let isProblem = value["status"]?.scalarText.flatMap { Int($0) }.map((400..<600).contains) == true
    let title = isProblem ? value["title"]?.string : nil
    return nested + byField + [title].compactMap(\.self)
  }

  /// Whether a text is one short line of words, with nothing that looks like an address, code, a type's name or a token.
  private static func isProse(_ text: String) -> Bool {
    let words = text.split(separator: " ")
    // Chinese and Japanese put no spaces between words. In ASCII, a single word is a code such as "invalid".
    guard text.count <= 200, words.count > 1 || !text.allSatisfy(\.isASCII),
      !text.contains(where: { $0.isNewline || "/\\<>{}[]=_`".contains($0) }), !text.utf8.contains(where: \.isControl),
      // These two turn the text after them round.
      !text.unicodeScalars.contains(where: { $0 == "\u{202D}" || $0 == "\u{202E}" })
    else { return false }
    return !words.contains { word in
      let pairs = zip(word.utf8, word.utf8.dropFirst())
      let isCamelCase = zip(word, word.dropFirst()).contains { $0.isLowercase && $1.isUppercase }
      let isDotted = pairs.contains { ($0 == .dot || $0 == .colon) && $1.isLetter }
      let isToken = word.utf8.count { $0.isLetter || $0.isDigit } >= 12 && word.utf8.contains(where: \.isDigit)
      let isAddress = pairs.count { $0 == .dot && $1.isDigit } >= 3
      return isCamelCase || isDotted || isToken || isAddress
    }
  }
}
